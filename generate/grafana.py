"""What both dashboards share: the variables, the frame, and the files that provision them."""

from collections.abc import Mapping, Sequence

from grafana_foundation_sdk.builders.dashboard import Dashboard, DashboardLink, DatasourceVariable, QueryVariable, Row
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models import dashboard as schema
from grafana_foundation_sdk.models import table
from grafana_foundation_sdk.models.common import DataSourceRef

from generate.promql import Scope, selector

Panels = Sequence[Builder[schema.Panel]]
#: By the title of each row.
Rows = Mapping[str, Panels]

DATASOURCE = DataSourceRef("prometheus", "${datasource}")
TARGET = ('job=~"$job"', 'instance=~"$instance"')
EVERYWHERE = Scope(target=TARGET)

DASHBOARD_PROVIDER = {
    "apiVersion": 1,
    "providers": [
        {"name": "priorwatch", "folder": "priorwatch", "type": "file", "options": {"path": "/etc/grafana/dashboards"}}
    ],
}
DATASOURCE_PROVIDER = {
    "apiVersion": 1,
    "datasources": [
        {
            "name": "Prometheus",
            "uid": "prometheus",
            "type": "prometheus",
            "access": "proxy",
            "url": "http://prometheus:9090",
            "isDefault": True,
        }
    ],
}


def chosen(variable: str) -> str:
    """Matches a variable's value as text. Grafana's default escaping lets a double quote end the string."""
    return f"=~`${{{variable}:regex}}`"


def variable(name: str, series: str, label: str | None = None) -> QueryVariable:
    return (
        QueryVariable(name)
        .label(name.replace("_", " ").capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({series}, {label or name})")
        # The one character that `chosen` cannot quote.
        .regex("/^[^`]*$/")
        .allow_custom_value(False)
        .refresh(schema.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(schema.VariableSort.NUMERICAL_ASC if label == "window" else schema.VariableSort.ALPHABETICAL_ASC)
    )


def several(one: QueryVariable) -> QueryVariable:
    return one.multi(True).include_all(True).current(schema.VariableOption(text="All", value="$__all"))


def frame(
    name: str,
    description: str,
    variables: Sequence[QueryVariable],
    rows: Rows,
) -> Dashboard:
    """Panels fill the grid from the left, in the order given."""
    runbook = variable("runbook", EVERYWHERE.series("runbook_info"), "url").hide(schema.VariableHide.HIDE_VARIABLE)
    dashboard = (
        Dashboard(f"priorwatch / {name}")
        .uid(f"priorwatch-{name.lower()}")
        .description(description)
        .tags(["priorwatch"])
        .readonly()
        .timezone("utc")
        .time("now-24h", "now")
        .refresh("1m")
        .tooltip(schema.DashboardCursorSync.CROSSHAIR)
        .link(
            DashboardLink("Dashboards").type(schema.DashboardLinkType.DASHBOARDS).tags(["priorwatch"]).keep_time(True)
        )
        .variables(
            [
                DatasourceVariable("datasource").label("Data source").type("prometheus"),
                several(variable("job", selector("build_info"))).all_value(".+"),
                several(variable("instance", selector("build_info", TARGET[0]))).all_value(".+"),
                *variables,
                runbook,
            ]
        )
    )
    for title, panels in rows.items():
        dashboard.with_row(Row(title))
        for panel in panels:
            dashboard.with_panel(panel)
    return _finished(dashboard)


def _finished(dashboard: Dashboard) -> Dashboard:
    """Numbers the panels, and takes out defaults of the SDK that Grafana's schema lacks or that hide the links."""
    built = dashboard.build()
    for number, panel in enumerate(built.panels or [], 1):
        panel.id_val = number
        if isinstance(panel, schema.Panel) and isinstance(panel.options, table.Options):
            panel.options.footer = None
    for each in built.templating.list_val or []:
        each.auto = each.auto_min = each.auto_count = None
    for link in built.links or []:
        link.placement = None  # type: ignore[assignment]
    return dashboard
