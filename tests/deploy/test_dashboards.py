"""No Grafana runs here: the JSON is held against its schema and conventions, and its queries against Prometheus."""

import re
from itertools import product

import pytest

from tests.deploy.shipped import DASHBOARDS, panels, type_errors

each_dashboard = pytest.mark.parametrize("dashboard", DASHBOARDS.values(), ids=DASHBOARDS)
#: The core panel types in use: the name of each one's schema, and the type of its fields' own settings.
PLUGINS = {
    "stat": ("Stat", "Record<string, never>"),
    "table": ("Table", "Table.FieldConfig"),
    "timeseries": ("TimeSeries", "TimeSeries.FieldConfig"),
    "state-timeline": ("StateTimeline", "StateTimeline.FieldConfig"),
}


@each_dashboard
def test_variables_follow_the_linters_conventions(dashboard):
    variables = {variable["name"]: variable for variable in dashboard["templating"]["list"]}
    assert [variables["datasource"][key] for key in ("type", "query")] == ["datasource", "prometheus"]
    for name in ("job", "instance"):
        wanted = {"label": name.title(), "type": "query", "multi": True, "includeAll": True, "allValue": ".+"}
        assert wanted.items() <= variables[name].items()
    for variable in list(variables.values())[1:]:
        assert (variable["datasource"]["uid"], variable["refresh"]) == ("${datasource}", 2)
    assert dashboard["editable"] is False


@each_dashboard
def test_panels_follow_the_linters_conventions_and_word_their_emptiness(dashboard):
    for panel in panels(dashboard):
        defaults = panel["fieldConfig"]["defaults"]
        assert all([panel["title"], panel["description"], defaults["unit"], defaults["noValue"], panel["targets"]])
        assert panel["type"] in PLUGINS
        assert panel["datasource"]["uid"] == "${datasource}"
        for target in panel["targets"]:
            selectors = re.findall(r"\b(?:priorwatch_\w+|up(?=\{))(.{0,40})", target["expr"])
            assert selectors
            assert all(after.startswith('{job=~"$job", instance=~"$instance"') for after in selectors)
            assert target["expr"].count("rate(") == target["expr"].count("[$__rate_interval]")


@each_dashboard
def test_panels_tile_the_grid(dashboard):
    boxes = [panel["gridPos"] for panel in dashboard["panels"]]
    cells = [cell for b in boxes for cell in product(range(b["y"], b["y"] + b["h"]), range(b["x"], b["x"] + b["w"]))]
    assert sorted(cells) == list(product(range(max(cells)[0] + 1), range(24)))
    assert len({panel["id"] for panel in dashboard["panels"]}) == len(boxes)


@each_dashboard
def test_links_and_titles_use_only_variables_that_exist(dashboard):
    known = {variable["name"] for variable in dashboard["templating"]["list"]}
    assert set(re.findall(r"\$\{?([a-z]\w*)", str(dashboard))) <= known


def _typed(name, dashboard):
    yield name, "Dashboard", dashboard
    for panel in panels(dashboard):
        (plugin, custom), fields, title = PLUGINS[panel["type"]], panel["fieldConfig"], f"{name}: {panel['title']}"
        yield f"{title}: options", f"{plugin}.Options", panel["options"]
        yield f"{title}: custom", f"Partial<{custom}>", fields["defaults"].get("custom", {})
        for setting in (setting for override in fields["overrides"] for setting in override["properties"]):
            owner, _, key = setting["id"].rpartition(".")
            yield f"{title}: {key}", f"Partial<{custom if owner else 'FieldConfig'}>", {key: setting["value"]}


def test_json_fits_grafanas_schema_and_a_misspelling_would_not(tmp_path):
    imports = ['import type {Dashboard, FieldConfig} from "@grafana/schema";']
    for plugin, _ in PLUGINS.values():
        path = f"@grafana/schema/dist/esm/raw/composable/{plugin.lower()}/panelcfg/x/{plugin}PanelCfg_types.gen"
        imports.append(f'import type * as {plugin} from "{path}";')
    broken = [
        ("a key", "Dashboard", {"schemaVersion": 1, "panels": [{"type": "stat", "tilte": ""}]}),
        ("a value", "Partial<TimeSeries.FieldConfig>", {"lineStyle": {"fill": "dashed"}}),
    ]
    values = [value for name, dashboard in DASHBOARDS.items() for value in _typed(name, dashboard)]
    errors = type_errors(tmp_path, imports, [*values, *broken])
    assert errors.keys() == {"a key", "a value"}, errors
