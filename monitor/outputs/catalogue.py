"""Every metric and alert that priorwatch has. Nothing is exported that is not listed here."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from monitor.stats.snapshot import Alert

PREFIX = "priorwatch_"
Severity = Literal["info", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")


@dataclass(frozen=True)
class Metric:
    name: str
    labels: tuple[str, ...]
    help: str
    type: Literal["gauge", "counter"] = "gauge"


@dataclass(frozen=True)
class AlertKind:
    name: str
    severity: Severity
    summary: str
    #: Whether each segment has it too.
    segmented: bool = False

    @property
    def alertname(self) -> str:
        return "Priorwatch" + self.name.title().replace("_", "")

    def severity_for(self, segment: str) -> Severity:
        return "warning" if self.severity == "critical" and segment != "all" else self.severity


_MODEL = ("model",)
_SEGMENT = (*_MODEL, "segment")
_WINDOW = (*_SEGMENT, "window")
_CLASS = (*_WINDOW, "class")


def _with_limits(name: str, labels: tuple[str, ...], help: str) -> list[Metric]:
    return [
        Metric(f"{name}_ratio", labels, help),
        Metric(f"{name}_lower_ratio", labels, f"Lower 95% limit of {name}_ratio."),
        Metric(f"{name}_upper_ratio", labels, f"Upper 95% limit of {name}_ratio."),
    ]


_METRICS = [
    Metric("outcomes", (*_WINDOW, "actual", "predicted"), "Rows in the window, unweighted, immature ones too."),
    Metric("mature_outcomes", _CLASS, "Labelled rows behind the estimates, by true class."),
    *_with_limits("prevalence", _CLASS, "Share of outcomes that truly are this class."),
    *_with_limits("recall", _CLASS, "Share of this class that was predicted rightly."),
    *_with_limits("precision", _CLASS, "Share of the predictions of this class that were right."),
    Metric("accuracy_ratio", _WINDOW, "Live accuracy. Read it beside majority_baseline_ratio."),
    Metric("majority_baseline_ratio", _WINDOW, "Accuracy of always guessing the commonest class."),
    *_with_limits("balanced_accuracy", _WINDOW, "Mean of the recalls, which the class mix does not move."),
    Metric("matthews_correlation", _WINDOW, "Matthews correlation coefficient."),
    Metric("expected_accuracy_ratio", _WINDOW, "The evaluation's recalls at the live class mix."),
    Metric("accuracy_gap_ratio", (*_WINDOW, "cause"), "Terms that sum to live minus reported accuracy."),
    Metric("predicted_ratio", _CLASS, "Share of outcomes predicted as this class."),
    Metric("label_coverage_ratio", _CLASS, "Share of the rows predicted as this class that have a label."),
    *_with_limits(
        "provisional_prevalence", _CLASS, "Prevalence from predictions or scores alone, if the model is unchanged."
    ),
    Metric("average_precision_ratio", _WINDOW, "Area under the precision-recall curve of the scores."),
    Metric("roc_auc_ratio", _WINDOW, "Area under the ROC curve of the scores."),
    Metric("cost_per_outcome", (*_WINDOW, "policy"), "Cost of errors under model, never_flag or best_threshold."),
    Metric("best_threshold", _WINDOW, "The score threshold of least cost, or of best recall within review_capacity."),
    Metric("best_threshold_recall_ratio", _WINDOW, "The positive class's recall at best_threshold."),
    Metric("best_threshold_precision_ratio", _WINDOW, "The positive class's precision at best_threshold."),
    Metric("best_threshold_queue_ratio", _WINDOW, "Share of outcomes that best_threshold would flag."),
    Metric("review_capacity_ratio", _MODEL, "Share of outcomes that can be reviewed, as configured."),
    Metric("reference_predicted_ratio", (*_MODEL, "class"), "Usual share of outcomes predicted as this class."),
    Metric("reported_accuracy_ratio", _MODEL, "Accuracy in the evaluation."),
    Metric("evaluation_prevalence_ratio", (*_MODEL, "class"), "Share of this class in the evaluation."),
    Metric("evaluation_recall_ratio", (*_MODEL, "class"), "Recall of this class in the evaluation."),
    Metric("reference_prevalence_ratio", (*_SEGMENT, "class"), "Usual share of this class."),
    Metric("reference_recall_ratio", (*_SEGMENT, "class"), "Usual recall of this class."),
    Metric(
        "detectable_prevalence_ratio",
        (*_SEGMENT, "class", "direction"),
        "The nearest prevalence, up or down, that a month at the present volume would show.",
    ),
    Metric(
        "detectable_recall_ratio",
        (*_SEGMENT, "class"),
        "The highest recall that a month at the present volume would show as a drop.",
    ),
    Metric(
        "audits_needed", (*_MODEL, "window"), "More labels on unflagged rows that would settle the positive recall."
    ),
    Metric("verdict", (*_SEGMENT, "verdict"), "1 for the one verdict that holds."),
    Metric("alert", (*_SEGMENT, "alert", "class"), "1 while the alert fires. Only recall_dropped has a class."),
    Metric("window_end_timestamp_seconds", _MODEL, "Where the estimates' windows end: later rows are not mature."),
    Metric("label_maturity_seconds", _MODEL, "How long labels take, as declared or learned."),
    Metric("newest_outcome_timestamp_seconds", _MODEL, "Time of the latest prediction."),
    Metric("rows_read_total", _MODEL, "Rows accepted from all sources, repeats included.", "counter"),
    Metric("rows_rejected_total", (*_MODEL, "reason"), "Rows that were not counted.", "counter"),
    Metric(
        "bad_scores_total", _MODEL, "Rows that were counted, but left out of the curves for their score.", "counter"
    ),
    Metric("source_up", (*_MODEL, "source"), "1 if the last pull succeeded, even with nothing new."),
    Metric("last_success_timestamp_seconds", (*_MODEL, "source"), "Time of the last pull that succeeded."),
    Metric("model_up", _MODEL, "1 if the model's ledger works and its figures are current."),
    Metric("model_info", _MODEL, "Always 1. Also carries the model's alerts.extra_labels."),
    Metric("positive_class_info", (*_MODEL, "class"), "1 for the positive class of a two-class model."),
    Metric("last_cycle_timestamp_seconds", _MODEL, "Time of the snapshot that is being served."),
    Metric("cycle_duration_seconds", _MODEL, "How long the last pull and assessment took."),
    Metric("interval_seconds", (), "The configured time between cycles."),
    Metric("build_info", ("version", "python_version"), "Always 1."),
    Metric("runbook_info", ("url",), "Always 1. The shipped rules and dashboards link to this runbook."),
    Metric("config_last_reload_successful", (), "0 if the last reload failed, so the config before it still runs."),
    Metric("config_last_reload_success_timestamp_seconds", (), "When the running config was loaded."),
    Metric("alertmanager_last_success_timestamp_seconds", (), "When an Alertmanager last accepted a push."),
    Metric("alertmanager_push_failures_total", (), "Pushes that an Alertmanager did not accept.", "counter"),
]
METRICS = {metric.name: metric for metric in _METRICS}

_ALERTS = [
    AlertKind("accuracy_diverged", "critical", "the prior moved, and the reported accuracy no longer holds", True),
    AlertKind("prior_drift", "warning", "the class mix has left its reference", True),
    AlertKind("recall_dropped", "critical", "the recall of a class fell", True),
    AlertKind("evaluation_mix_mismatch", "info", "the reported accuracy was measured at another class mix", True),
    AlertKind("below_baseline", "info", "accuracy is under the majority baseline", True),
    AlertKind("flag_rate_shifted", "warning", "the mix of predictions moved; labels will tell why"),
    AlertKind("labels_biased", "warning", "late or selective labels would bias the estimates"),
    AlertKind("source_down", "warning", "a source keeps failing"),
    AlertKind("outcomes_stale", "warning", "no new outcomes are arriving"),
    AlertKind("labels_stale", "warning", "no new labels are arriving"),
    AlertKind("rows_rejected", "warning", "many rows are being refused"),
]
ALERTS = {alert.name: alert for alert in _ALERTS}


def severity_of(alert: "Alert") -> Severity:
    return ALERTS[alert.name].severity_for(alert.segment)


def reaches(severity: Severity, least: Severity) -> bool:
    return SEVERITIES.index(severity) >= SEVERITIES.index(least)
