"""The Model dashboard: what moved, by how much, and whether the data can be trusted."""

from collections.abc import Callable

from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.models.dashboard import VariableOption

from generate import promql, states
from generate.grafana import TARGET, Panels, chosen, frame, several, variable
from generate.panels import About, Column, Line, figure, graph, listing, timeline
from generate.promql import Scope
from generate.states import NOT_SCRAPED, VERDICT_STATES, WORKING
from monitor.stats.wording import PER

_AT = Scope({label: chosen(label) for label in ("model", "segment", "window")}, TARGET)
_CLASS = _AT.pin("class", chosen("class"))
_SEGMENTS = _AT.pin("segment", '!="all"').pin("window", chosen("segment_window")).per("segment")

_NO_LABELS = "No mature labels in this window, or the estimates are withheld"
_NO_POSITIVE = "Needs two classes, and outcomes in this window"


def _banded(name: str, scope: Callable[[str], str]) -> list[Line]:
    return [
        Line("live", scope(f"{name}_ratio")),
        Line("lower 95% limit", scope(f"{name}_lower_ratio"), "lower"),
        Line("upper 95% limit", scope(f"{name}_upper_ratio"), "upper"),
    ]


def _verdict() -> Panels:
    meaning = (
        "Steady is said only where a large change would have been seen. Cannot tell: labels are missing, stale, "
        "biased or too few."
    )
    return [
        figure(About("Verdict", meaning, NOT_SCRAPED, "none", 8), states.verdict(_AT), states=VERDICT_STATES),
        states.firing_alerts(_AT, 16),
        timeline(
            About("Verdict over time", "A gap is a time with no scrape.", NOT_SCRAPED, "none", 24, 4),
            states.verdict(_AT),
            "verdict",
            VERDICT_STATES,
        ),
    ]


def _accuracy() -> Panels:
    figures = {
        "reported_accuracy_ratio": ("Reported", "Accuracy in the evaluation.", "No evaluation is configured"),
        "expected_accuracy_ratio": ("Expected", "The evaluation's recalls at the live class mix.", _NO_LABELS),
        "accuracy_ratio": ("Live", "Accuracy on the window's mature labels.", _NO_LABELS),
        "majority_baseline_ratio": ("Majority baseline", "Always guessing the commonest class.", _NO_LABELS),
    }
    return [
        *(figure(About(*words, width=6, height=4), _AT(metric)).decimals(2) for metric, words in figures.items()),
        graph(
            About(
                "Accuracy against the majority baseline",
                "Live apart from expected: the recalls changed. Expected apart from reported: the class mix did.",
                _NO_LABELS,
                width=24,
            ),
            Line("reported", _AT("reported_accuracy_ratio"), "reference"),
            Line("expected", _AT("expected_accuracy_ratio"), "second"),
            Line("live", _AT("accuracy_ratio")),
            Line("majority baseline", _AT("majority_baseline_ratio"), "faint"),
        ),
    ]


def _gap() -> Panels:
    return [
        graph(
            About(
                "Live minus reported accuracy, by cause",
                "The three sum to the gap. With a rare class a large fall in its recall barely shows here: see "
                "the recalls below.",
                "Needs mature labels, and recalls from an evaluation or a reference",
                width=24,
            ),
            Line("the evaluation had another mix", _AT("accuracy_gap_ratio", cause="evaluation_mix"), "reference"),
            Line("the prior moved", _AT("accuracy_gap_ratio", cause="prior"), "second"),
            Line("the recalls changed", _AT("accuracy_gap_ratio", cause="rates")),
        )
    ]


def _rates() -> Panels:
    limit = " Dotted: the nearest change that a month at this volume would show. A smaller one can go unseen."
    prevalence = graph(
        About("Prevalence of $class", f"The share of outcomes that truly are this class.{limit}", _NO_LABELS, width=24),
        *_banded("prevalence", _CLASS),
        Line("reference", _CLASS("reference_prevalence_ratio"), "reference"),
        Line("detectable rise", _CLASS("detectable_prevalence_ratio", direction="up"), "faint"),
        Line("detectable fall", _CLASS("detectable_prevalence_ratio", direction="down"), "faint"),
    )
    recall = graph(
        About("Recall of $class", f"The share of this class that is predicted rightly.{limit}", _NO_LABELS, width=24),
        *_banded("recall", _CLASS),
        Line("reference", _CLASS("reference_recall_ratio"), "reference"),
        Line("evaluation", _CLASS("evaluation_recall_ratio"), "second"),
        Line("detectable fall", _CLASS("detectable_recall_ratio"), "faint"),
    )
    visible = listing(
        About(
            "What could be seen",
            "The nearest prevalence and recall that a month at this volume would show. A dash: no such change "
            "could be seen, so silence says nothing about it.",
            "The reference is still being learned, so silence says nothing yet",
            width=24,
            height=5,
        ),
        ["class"],
        Column("Usual prevalence", _AT("reference_prevalence_ratio", "class")),
        Column("A rise to", _AT("detectable_prevalence_ratio", "class", direction="up")),
        Column("A fall to", _AT("detectable_prevalence_ratio", "class", direction="down")),
        Column("Usual recall", _AT("reference_recall_ratio", "class")),
        Column("A fall in recall to", _AT("detectable_recall_ratio", "class")),
        Column("Labelled rows in the window", _AT("mature_outcomes", "class"), "locale"),
    )
    return [*(panel.repeat("class").repeat_direction("h").max_per_row(3) for panel in (prevalence, recall)), visible]


def _queue() -> Panels:
    def positive(metric: str) -> str:
        return promql.of_positive(_AT, _AT(metric, "class"))

    return [
        graph(
            About(f"Flagged per {PER:,}", "Outcomes predicted positive. Needs no labels.", _NO_POSITIVE, "locale"),
            Line("live", promql.review_queue(_AT)),
            Line("reference", promql.usual_review_queue(_AT), "reference"),
        ),
        graph(
            About(
                "Precision", "The share of the queue that is truly positive.", "Needs two classes, and labelled flags"
            ),
            *_banded("precision", positive),
            Line("reference", promql.usual_precision(_AT), "reference"),
        ),
    ]


def _decision() -> Panels:
    no_advice = "Needs scores, 50 labels of each class, and costs or review_capacity"
    at = _AT.pin("segment", '="all"')

    def advised(title: str, description: str, unit: str = "percentunit") -> About:
        return About(title, description, no_advice, unit, 6, 4)

    return [
        figure(
            advised("Best threshold", "Of least cost at the live prior, or of best recall within capacity.", "none"),
            at("best_threshold"),
        ).decimals(4),
        figure(advised("Its recall", "Of the positive class."), at("best_threshold_recall_ratio")),
        figure(advised("Its precision", "Of the positive class."), at("best_threshold_precision_ratio")),
        figure(
            advised(f"Its queue per {PER:,}", "The outcomes that it would flag.", "locale"),
            f"round({PER} * {at('best_threshold_queue_ratio')})",
        ),
        graph(
            About(
                "Cost per outcome",
                "A model under the majority baseline is still worth running while it costs less than never flagging.",
                "Needs costs in the config, and mature labels",
                "none",
            ),
            Line("the model", at("cost_per_outcome", policy="model")),
            Line("best threshold", at("cost_per_outcome", policy="best_threshold"), "second"),
            Line("never flagging", at("cost_per_outcome", policy="never_flag"), "faint"),
        ).min(0),
        graph(
            About(
                "How well the scores rank",
                "Average precision moves with the prior. ROC AUC does not, so a fall in it is the model's.",
                "Needs two classes, scores and mature labels.",
                "none",
            ),
            Line("average precision", at("average_precision_ratio")),
            Line("ROC AUC", at("roc_auc_ratio"), "second"),
        ),
    ]


def _before_labels() -> Panels:
    whole = _CLASS.pin("segment", '="all"')
    share = graph(
        About(
            "Predicted as $class",
            "A lasting shift raises flag_rate_shifted.",
            "No outcomes in this window",
            width=24,
        ),
        Line("live", whole("predicted_ratio")),
        Line("reference", whole("reference_predicted_ratio"), "reference"),
    )
    provisional = graph(
        About(
            "Provisional prevalence of $class",
            "Up to now, from predictions or scores alone. True only if the model is unchanged.",
            "Withheld: the rates are not known well enough, or no longer fit",
            width=24,
        ),
        *_banded("provisional_prevalence", whole),
        Line("reference", whole("reference_prevalence_ratio"), "reference"),
    )
    return [panel.repeat("class").repeat_direction("h").max_per_row(3) for panel in (share, provisional)]


def _segments() -> Panels:
    def change(name: str) -> str:
        return f"{_SEGMENTS(f'{name}_ratio', 'class')} - {_SEGMENTS(f'reference_{name}_ratio', 'class')}"

    about = About(
        "Segments, worst first",
        "By verdict, over the segment window. Prevalence is the positive class's; the change in recall is that of "
        "the class that fell most from its reference.",
        "This model has no segments",
        width=24,
    )
    return [
        listing(
            about,
            ["segment"],
            Column("Verdict", states.verdict(_SEGMENTS), "none", VERDICT_STATES),
            Column("Change in recall", f"min by (segment) ({change('recall')})"),
            Column("Balanced accuracy", _SEGMENTS("balanced_accuracy_ratio")),
            Column("Prevalence", promql.of_positive(_SEGMENTS, _SEGMENTS("prevalence_ratio", "class"))),
            Column("Usual prevalence", promql.of_positive(_SEGMENTS, _SEGMENTS("reference_prevalence_ratio", "class"))),
            Column("Labelled rows", f"sum by (segment) ({_SEGMENTS('mature_outcomes', 'class')})", "locale"),
            links={"segment": states.model_link("segment")},
        )
    ]


def _pipeline() -> Panels:
    def small(title: str, description: str, empty: str, unit: str = "s") -> About:
        return About(title, description, empty, unit, 6, 4)

    def per_hour(counter: str) -> str:
        return f"3600 * rate({_AT.series(counter)}[$__rate_interval])"

    return [
        figure(
            small("Sources", "Whether the last pull of each succeeded.", NOT_SCRAPED, "none"),
            _AT("source_up", "source"),
            "{{source}}",
            WORKING,
        ),
        figure(
            small("Newest outcome", "The age of the latest prediction.", "No outcome has been read"),
            f"time() - {_AT('newest_outcome_timestamp_seconds')}",
        ),
        figure(
            small("Labels take", "Younger rows are left out of the estimates.", "Not known yet"),
            _AT("label_maturity_seconds"),
        ),
        figure(
            small("Last cycle", "The age of every figure on this page.", NOT_SCRAPED),
            f"time() - {_AT('last_cycle_timestamp_seconds')}",
        ),
        graph(
            About(
                "Label coverage",
                "The share of rows with a label, by predicted class. Lines far apart need labels.mode to be set.",
                "No outcomes in this window",
            ),
            Line("predicted {{class}}", _AT("label_coverage_ratio", "class"), "many"),
        ).min(0),
        graph(
            About("Rows per hour", "Rows of the sources. The log names each refused one.", NOT_SCRAPED, "short"),
            Line("read", f"sum({per_hour('rows_read_total')})"),
            Line("refused", f"sum({per_hour('rows_rejected_total')})", "second"),
        ).min(0),
    ]


def dashboard() -> Dashboard:
    variables = [
        variable("model", _AT.series("model_up", "model")),
        variable("segment", _AT.series("verdict", "segment")).current(VariableOption(text="all", value="all")),
        variable("window", _AT.series("outcomes", "window"), "window"),
        several(variable("class", _AT.series("mature_outcomes", "window"))),
        variable("segment_window", _SEGMENTS.series("outcomes", "window"), "window"),
    ]
    rows = {
        "Verdict": _verdict(),
        "Accuracy": _accuracy(),
        "The gap by cause": _gap(),
        "Prevalence and recall": _rates(),
        "Review queue": _queue(),
        "Costs and threshold, for the whole model": _decision(),
        "Before labels arrive, for the whole model": _before_labels(),
        "Segments": _segments(),
        "Labels and pipeline": _pipeline(),
    }
    return frame("Model", "Did the prior move, or did the model get worse?", variables, rows)
