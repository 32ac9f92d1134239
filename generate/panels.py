"""The few kinds of panel that the dashboards use. Colour means state; figures are drawn in blue and grey."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Literal, TypeVar

from grafana_foundation_sdk.builders import common, prometheus, stat, statetimeline, table, timeseries
from grafana_foundation_sdk.builders.dashboard import FieldColor, ThresholdsConfig
from grafana_foundation_sdk.models import common as look
from grafana_foundation_sdk.models import dashboard as schema
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from generate.grafana import DATASOURCE

#: For each value, from 0 up, its text and colour.
States = Sequence[tuple[str, str]]
_Panel = TypeVar("_Panel", stat.Panel, statetimeline.Panel, table.Panel, timeseries.Panel)


@dataclass(frozen=True)
class About:
    title: str
    description: str
    #: What it means when there is nothing to show.
    empty: str
    unit: str = "percentunit"
    width: int = 12
    height: int = 8


@dataclass(frozen=True)
class Line:
    name: str
    query: str
    #: A band is a `lower` line followed by its `upper` one.
    style: Literal["live", "second", "reference", "faint", "lower", "upper", "many"] = "live"


@dataclass(frozen=True)
class Column:
    name: str
    query: str
    unit: str = "percentunit"
    states: States = ()


_STYLES: dict[str, dict[str, object]] = {
    "live": {"color": {"mode": "fixed", "fixedColor": "blue"}, "custom.lineWidth": 2},
    "second": {"color": {"mode": "fixed", "fixedColor": "purple"}},
    "reference": {"custom.lineStyle": {"fill": "dash", "dash": [10, 10]}},
    "faint": {"custom.lineStyle": {"fill": "dot", "dash": [0, 10]}, "custom.lineWidth": 2},
    "lower": {"color": {"mode": "fixed", "fixedColor": "blue"}, "custom.lineWidth": 0},
    "upper": {"color": {"mode": "fixed", "fixedColor": "blue"}, "custom.lineWidth": 0, "custom.fillOpacity": 15},
    "many": {"color": {"mode": "shades", "fixedColor": "blue"}},
}


def _described(panel: _Panel, about: About, queries: Sequence[prometheus.Dataquery]) -> _Panel:
    return (
        panel.title(about.title)
        .description(about.description)
        .no_value(about.empty)
        .unit(about.unit)
        .span(about.width)
        .height(about.height)
        .datasource(DATASOURCE)
        .color_scheme(FieldColor().mode(schema.FieldColorModeId.FIXED).fixed_color("text"))
        .thresholds(ThresholdsConfig().mode(schema.ThresholdsMode.ABSOLUTE).steps([schema.Threshold(color="text")]))
        .targets([query.ref_id(name) for name, query in zip(ascii_uppercase, queries, strict=False)])
    )


def _query(expression: str, legend: str = "__auto") -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(DATASOURCE).expr(expression).legend_format(legend)


def _settings(values: Mapping[str, object]) -> list[schema.DynamicConfigValue]:
    return [schema.DynamicConfigValue(key, value) for key, value in values.items()]


def _mappings(states: States) -> list[schema.ValueMapping]:
    results = {str(n): schema.ValueMappingResult(text, colour, index=n) for n, (text, colour) in enumerate(states)}
    return [schema.ValueMap(results)] if states else []


def _legend(shown: bool) -> common.VizLegendOptions:
    legend = common.VizLegendOptions().display_mode(look.LegendDisplayMode.LIST)
    return legend.placement(look.LegendPlacement.BOTTOM).show_legend(shown)


def figure(about: About, query: str, legend: str = "__auto", states: States = ()) -> stat.Panel:
    """The value now. It is an instant query, so an old value never looks current."""
    return (
        _described(stat.Panel(), about, [_query(query, legend).instant()])
        .mappings(_mappings(states))
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .graph_mode(look.BigValueGraphMode.NONE)
        .color_mode(look.BigValueColorMode.VALUE)
        .text_mode(look.BigValueTextMode.VALUE if legend == "__auto" else look.BigValueTextMode.VALUE_AND_NAME)
    )


def graph(about: About, *lines: Line) -> timeseries.Panel:
    panel = (
        _described(timeseries.Panel(), about, [_query(line.query, line.name).range() for line in lines])
        .legend(_legend(True))
        .tooltip(common.VizTooltipOptions().mode(look.TooltipDisplayMode.MULTI))
        .show_points(look.VisibilityMode.NEVER)
        .span_nulls(False)
    )
    for index, line in enumerate(lines):
        band = {"custom.fillBelowTo": lines[index - 1].name} if line.style == "upper" else {}
        panel.override_by_query(ascii_uppercase[index], _settings({**_STYLES[line.style], **band}))
    return panel


def timeline(about: About, query: str, legend: str, states: States) -> statetimeline.Panel:
    return (
        _described(statetimeline.Panel(), about, [_query(query, legend).range()])
        .mappings(_mappings(states))
        .legend(_legend(False))
        .tooltip(common.VizTooltipOptions().mode(look.TooltipDisplayMode.SINGLE))
    )


def listing(
    about: About, labels: Sequence[str], *columns: Column, links: Mapping[str, tuple[str, str]] | None = None
) -> table.Panel:
    """A row for each value of `labels`, sorted down the first column. `links` gives a label's title and URL."""
    queries = [_query(column.query).instant().format(PromQueryFormat.TABLE) for column in columns]
    # Grafana names the value after its query only when there are several.
    values = [f"Value #{name}" for name in ascii_uppercase[: len(columns)]] if len(columns) > 1 else ["Value"]
    names = {label: label for label in labels} | {key: c.name for key, c in zip(values, columns, strict=True)}
    layout = {
        "excludeByName": {"Time": True},
        "indexByName": {key: index for index, key in enumerate(names)},
        "renameByName": names,
    }
    panel = (
        _described(table.Panel(), about, queries)
        .with_transformation(schema.DataTransformerConfig("merge", options={}))
        .with_transformation(schema.DataTransformerConfig("organize", options=layout))
        .sort_by([common.TableSortByFieldState().display_name(columns[0].name).desc(True)])
        .cell_options(look.TableAutoCellOptions())
    )
    # The panel's own text for no data would fill every empty cell.
    for label in labels:
        found = [{"title": title, "url": url} for key, (title, url) in (links or {}).items() if key == label]
        panel.override_by_name(label, _settings({"unit": "string", "noValue": "–", "links": found}))
    for column in columns:
        coloured = {"mappings": _mappings(column.states), "custom.cellOptions": look.TableColorTextCellOptions()}
        settings = {"unit": column.unit, "noValue": "–", **(coloured if column.states else {})}
        panel.override_by_name(column.name, _settings(settings))
    return panel
