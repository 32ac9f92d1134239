"""The Prometheus rules: the daemon's own alerts for when it does not push, and alerts about the daemon."""

from typing import Any

from generate.descriptions import DESCRIPTIONS, ask
from generate.promql import selector
from monitor.outputs.catalogue import ALERTS, AlertKind

_UP = 'up{job=~".*priorwatch.*"}'
_HELD, _UNPUSHED = "job:priorwatch_alert:held", "job:priorwatch_alert:unpushed"


def _last(metric: str, within: str = "15m") -> str:
    """Outlasts a failed scrape or a restart."""
    return f"last_over_time({selector(metric)}[{within}])"


def _anywhere(series: str) -> str:
    """An alert is the same alert after the daemon has moved to another address."""
    return f"max without (instance, pod) ({series})"


_GAUGE = _anywhere(selector("alert"))
_RECORDS = {
    # Only a 0 resolves an alert at once. With no value it is held for 15 minutes, or for as long as scrapes fail.
    _HELD: f"""{_GAUGE} == 1
or ({_HELD} unless {_GAUGE}) and {_anywhere(_last("alert"))}
or ({_HELD} unless {_GAUGE}) and on (job) min_over_time({_UP}[5m]) == 0""",
    # A rule that has taken an alert over keeps it: standing down would tell Alertmanager that it had resolved.
    _UNPUSHED: f"""{_HELD} unless on (job, model) (
  {_last("model_info", "5m")}
  and on (job, instance) time() - {_last("alertmanager_last_success_timestamp_seconds", "5m")} < 300
)
or {_HELD} and {_UNPUSHED}""",
}

#: Alerts that the daemon cannot be trusted to raise about itself: the condition, and how long it must hold.
DAEMON_ALERTS = {
    AlertKind("daemon_down", "critical", "priorwatch cannot be scraped"): (f"{_UP} == 0", "5m"),
    AlertKind("daemon_absent", "critical", "priorwatch is not among Prometheus's targets"): (
        f"absent({_UP})\nor (0 * max by (job) (last_over_time({_UP}[1d])) unless on (job) {_UP}) and on () {_UP}",
        "5m",
    ),
    AlertKind("daemon_stuck", "critical", "priorwatch answers, but its cycles do not finish"): (
        f"""max without (model) (time() - {_last("last_cycle_timestamp_seconds")})
  > 3 * {_last("interval_seconds")} + 900
or {_last("interval_seconds")} unless on (job, instance) {_last("last_cycle_timestamp_seconds")}""",
        "15m",
    ),
    AlertKind("model_down", "critical", "the model's ledger fails"): (
        f"""max without (job, instance, pod) (
  {_last("model_info")} and on (job, instance, model) {_last("model_up")} == 0
)""",
        "2m",
    ),
    AlertKind("reload_failed", "warning", "the new config was refused"): (
        f"{_last('config_last_reload_successful')} == 0",
        "5m",
    ),
    AlertKind("push_failing", "warning", "an Alertmanager does not take the pushed alerts"): (
        f"increase({selector('alertmanager_push_failures_total')}[5m]) > 0",
        "10m",
    ),
}

_SUBJECT = (
    '{{ or $labels.model $labels.instance $labels.job "priorwatch" }}'
    '{{ with $labels.segment }}{{ if ne . "all" }} ({{ . }}){{ end }}{{ end }}'
)


def _runbook(kind: AlertKind) -> str:
    latest = f"topk(1, {_last('runbook_info', '1d')})"
    return "{{ with " + ask(latest) + ' }}{{ . | first | label "url" }}{{ else }}docs/runbook.md{{ end }}#' + kind.name


def _alert(kind: AlertKind, expression: str, wait: str | None = None) -> dict[str, Any]:
    severity: str = kind.severity
    if kind.segmented and (lesser := kind.severity_for("a segment")) != severity:
        severity = '{{ if eq $labels.segment "all" }}' + severity + "{{ else }}" + lesser + "{{ end }}"
    return {
        "alert": kind.alertname,
        "expr": expression,
        **({"for": wait} if wait else {}),
        "labels": {"severity": severity},
        "annotations": {
            "summary": f"{_SUBJECT}: {kind.summary}",
            "description": DESCRIPTIONS[kind.name],
            "runbook_url": _runbook(kind),
        },
    }


def _raised(kind: AlertKind) -> str:
    """What is left are the labels of the pushed alert, so Alertmanager takes both for one."""
    # Info findings hold for good in every segment, and each alert's figures are looked up on each evaluation.
    whole = ', segment="all"' if kind.severity == "info" else ""
    return f'max without (job, alert) ({_UNPUSHED}{{alert="{kind.name}"{whole}}})'


def rule_file() -> dict[str, Any]:
    records = [{"record": name, "expr": expression} for name, expression in _RECORDS.items()]
    models = [_alert(kind, _raised(kind)) for kind in ALERTS.values()]
    daemon = [_alert(kind, *condition) for kind, condition in DAEMON_ALERTS.items()]
    return {
        "groups": [
            {"name": "priorwatch-models", "rules": [*records, *models]},
            {"name": "priorwatch-daemon", "rules": daemon},
        ]
    }
