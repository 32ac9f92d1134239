"""Verdicts and alerts as numbers that sort worst first, with their words and colours."""

from grafana_foundation_sdk.builders import table

from generate.panels import About, Column, listing
from generate.promql import Scope, grouping
from monitor.outputs.catalogue import ALERTS, SEVERITIES
from monitor.stats.snapshot import VERDICTS

_VERDICTS = {
    "steady": ("Steady", "green"),
    "learning": ("Learning", "blue"),
    "unknown": ("Cannot tell", "yellow"),
    "prior_moved": ("The prior moved", "orange"),
    "model_worse": ("The model got worse", "red"),
    "both": ("The prior moved and the model got worse", "dark-red"),
}
VERDICT_STATES = [*_VERDICTS.values(), ("Not reporting", "purple")]
WORKING = [("Failing", "red"), ("Working", "green")]
NOT_SCRAPED = "priorwatch is not being scraped"

_SEVERITY_STATES = list(zip(SEVERITIES, ("text", "orange", "red"), strict=True))


def verdict(scope: Scope) -> str:
    """An index into VERDICT_STATES."""
    ranks = {name: list(_VERDICTS).index(name) for name in VERDICTS}
    holding = " or ".join(f"{rank} * ({scope.series('verdict', verdict=name)} == 1)" for name, rank in ranks.items())
    return f"max{grouping(scope.keep)} ({holding})"


def verdict_or_silence(scope: Scope) -> str:
    """A model that was there in the time range stays in view when its daemon falls silent."""
    seen = f"group{grouping(scope.keep)} (last_over_time({scope.series('model_info')}[$__range]))"
    return f"{verdict(scope)} or {len(_VERDICTS)} * {seen}"


def model_link(*labels: str) -> tuple[str, str]:
    """From a table's row to the Model dashboard."""
    own = {"model": "${model:percentencode}", "segment": "all"}
    own |= {label: f"${{__data.fields.{label}:percentencode}}" for label in labels}
    kept = [f"${{{name}:queryparam}}" for name in ("datasource", "job", "instance")]
    parameters = [*(f"var-{name}={value}" for name, value in own.items()), *kept, "${__url_time_range}"]
    return "Open in the Model dashboard", f"/d/priorwatch-model?{'&'.join(parameters)}"


def _firing(scope: Scope) -> str:
    """Each firing alert's index in SEVERITIES."""
    parts = []
    for segment, match in (("all", '="all"'), ("a segment", '!="all"')):
        for rank, severity in enumerate(SEVERITIES):
            names = [kind.name for kind in ALERTS.values() if kind.severity_for(segment) == severity]
            # A segment's info findings only repeat the model's.
            if names and (segment == "all" or severity != "info"):
                among = scope.pin("segment", match).pin("alert", f'=~"{"|".join(names)}"')
                parts.append(f"{rank} * ({among.series('alert')} == 1)")
    return f"max by (model, segment, alert, class) ({' or '.join(parts)})"


def firing_alerts(scope: Scope, width: int) -> table.Panel:
    about = About(
        "Firing alerts",
        "Most severe first. An alert's name leads to its section of the runbook. Info findings page nobody, and "
        "are shown for the whole model only.",
        "No alert is firing in any model that reports",
        "none",
        width,
    )
    links = {
        "model": model_link("model"),
        "segment": model_link("model", "segment"),
        "alert": ("What to do", "${runbook:raw}#${__data.fields.alert}"),
    }
    severity = Column("Severity", _firing(scope), "none", _SEVERITY_STATES)
    return listing(about, ["model", "segment", "alert", "class"], severity, links=links)
