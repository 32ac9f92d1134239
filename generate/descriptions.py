"""What each rule's alert says: Prometheus templates that look the figures up."""

import re

from generate.promql import Scope, of_positive, review_queue, usual_review_queue
from monitor.stats.wording import PER

#: A window with fewer labelled rows of a class is too noisy to quote.
_ENOUGH_ROWS = 30

_PINS = {"model": "=$labels.model", "segment": "=$labels.segment", "window": "=$window"}
_AT = Scope(_PINS, look_back="15m")
_DAEMON = Scope(target=("job=$labels.job", "instance=$labels.instance"), look_back="15m")
_DIGITS = 'printf "%.3g"'
_VARIABLE = r"\$[\w.]+"


def ask(expression: str) -> str:
    """Template variables in the PromQL are passed with %q, so that a name stays text whatever is in it."""
    names = list(dict.fromkeys(re.findall(_VARIABLE, expression)))
    quoted = re.sub(_VARIABLE, lambda found: f"%[{names.index(found[0]) + 1}]q", expression)
    return f"query ({' '.join([f'printf `{quoted}`', *names])})"


def _value(expression: str, style: str = "humanizePercentage") -> str:
    return "{{ with " + ask(expression) + " }}{{ . | first | value | " + style + " }}{{ else }}unknown{{ end }}"


def _each(expression: str, text: str, order: str) -> str:
    """`text` for every result, with commas between."""
    found = ask(expression) + f' | sortByLabel "{order}"'
    return "{{ range $i, $_ := " + found + " }}{{ if $i }}, {{ end }}" + text + "{{ else }}unknown{{ end }}"


def _if(expression: str, text: str) -> str:
    return "{{ if " + ask(expression) + " }}" + text + "{{ end }}"


def _over_window(text: str, longest: bool = False) -> str:
    """Windows are the user's own, so one is chosen by its rows: the shortest that has enough, or the longest."""
    by_class = _AT("mature_outcomes", "window", "class")
    rows = f"sum by (window) ({by_class})"
    choice = f"topk(1, {rows})"
    if not longest:
        choice = f"bottomk(1, {rows} and min by (window) ({by_class}) >= {_ENOUGH_ROWS}) or {choice}"
    return _in_window(choice, text)


def _in_window(choice: str, text: str) -> str:
    head = "{{ with " + ask(choice) + ' }}{{ $window := . | first | label "window" }}'
    return f"{head}Over {{{{ $window }}}}, {text}{{{{ else }}}}The daemon is giving no figures now.{{{{ end }}}}"


def _with_limits(name: str, scope: Scope) -> str:
    live, lower, upper = (_value(scope(f"{name}{part}_ratio")) for part in ("", "_lower", "_upper"))
    return f"{live} ({lower} to {upper})"


def _prevalence(usually: str, usual_metric: str) -> str:
    """Of the positive class, or else of the three that are furthest from `usual_metric`."""
    live, positive = _AT("prevalence_ratio", "class"), _AT("positive_class_info", "class")
    moved = f"topk(3, abs({live} - {_AT(usual_metric, 'class')}))"
    one = _AT.pin("class", "=$class")
    text = "{{ $class := .Labels.class }}{{ $class }} is " + _with_limits("prevalence", one)
    text += f", against {_value(one(usual_metric))} {usually}"
    return f"the prevalence of {_each(f'{positive} or on () {moved}', text, 'class')}."


def _amount(expression: str) -> str:
    return _value(expression, 'printf "%.0f"')


_DRIFT = _prevalence("in the reference", "reference_prevalence_ratio")
_REPORTED = _AT("reported_accuracy_ratio")
_ACCURACIES = (
    f"{_if(_REPORTED, f'The reported accuracy is {_value(_REPORTED)}. ')}"
    f"Expected accuracy at this mix is {_value(_AT('expected_accuracy_ratio'))}, live accuracy "
    f"{_value(_AT('accuracy_ratio'))}, and the majority baseline {_value(_AT('majority_baseline_ratio'))}."
)
_QUEUE = _if(
    _AT("positive_class_info"),
    f" The review queue is {_amount(review_queue(_AT))} per {PER:,} (usually {_amount(usual_review_queue(_AT))}) "
    f"at a precision of {_value(of_positive(_AT, _AT('precision_ratio', 'class')))}.",
)
_COSTS = [_AT("cost_per_outcome", policy=policy) for policy in ("model", "never_flag")]
_ADVICE = _if(
    _COSTS[0],
    f" Errors cost {_value(_COSTS[0], _DIGITS)} per outcome, and {_value(_COSTS[1], _DIGITS)} with no flags at all.",
) + _if(
    _AT("best_threshold"),
    f" The best threshold is {_value(_AT('best_threshold'), 'print')}: recall "
    f"{_value(_AT('best_threshold_recall_ratio'))}, precision {_value(_AT('best_threshold_precision_ratio'))} and a "
    f"queue of {_amount(f'{PER} * ' + _AT('best_threshold_queue_ratio'))} per {PER:,}.",
)
_FALLEN = _AT.pin("class", "=$labels.class")
_RECALL = (
    f"the recall of {{{{ $labels.class }}}} is {_with_limits('recall', _FALLEN)}, against "
    f"{_value(_FALLEN('reference_recall_ratio'))} in the reference"
    + _if(_FALLEN("evaluation_recall_ratio"), f" and {_value(_FALLEN('evaluation_recall_ratio'))} in the evaluation")
)
_COVERAGE = "the share of rows with a label, by predicted class, is " + _each(
    _AT("label_coverage_ratio", "class"), "{{ .Labels.class }} {{ .Value | humanizePercentage }}", "class"
)
_REJECTED = f"round(sum by (reason) (increase({Scope(_PINS).series('rows_rejected_total')}[1d])))"


def _flag_rate() -> str:
    """Over the window with the fewest rows, which need no labels."""
    live, usual = (_AT(name, "class") for name in ("predicted_ratio", "reference_predicted_ratio"))
    one = _AT.pin("class", "=$class")
    text = "{{ $class := .Labels.class }}" + _value(one("predicted_ratio")) + " as {{ $class }}"
    text += f" (usually {_value(one('reference_predicted_ratio'))})"
    moved = _each(f"{_AT('positive_class_info', 'class')} or on () topk(3, abs({live} - {usual}))", text, "class")
    shortest = f"bottomk(1, sum by (window) ({_AT('outcomes', 'window', 'actual', 'predicted')}) > 0)"
    return _in_window(shortest, f"the model predicted {moved}.")


def _age(timestamp: str) -> str:
    return f"round(time() - {timestamp})"


DESCRIPTIONS = {
    "accuracy_diverged": "The reported accuracy no longer holds, because the prior moved. "
    + _over_window(f"{_DRIFT} {_ACCURACIES}{_QUEUE}{_ADVICE}"),
    "prior_drift": _over_window(f"{_DRIFT} {_ACCURACIES}{_QUEUE}{_ADVICE}"),
    "recall_dropped": _over_window(f"{_RECALL}. Meanwhile {_DRIFT} {_ACCURACIES}{_QUEUE}{_ADVICE}"),
    "flag_rate_shifted": f"{_flag_rate()} The prior, the inputs or the model changed; labels will tell.",
    "evaluation_mix_mismatch": _over_window(
        f"{_prevalence('in the evaluation', 'evaluation_prevalence_ratio')} {_ACCURACIES}", longest=True
    )
    + " Quote the recalls, not the accuracy.",
    "below_baseline": _over_window(
        f"accuracy is {_value(_AT('accuracy_ratio'))}, and always guessing the commonest class scores "
        f"{_value(_AT('majority_baseline_ratio'))}.",
        longest=True,
    )
    + " That is usual for a rare class: judge the model by recall and precision.",
    "labels_biased": _over_window(f"{_COVERAGE}.", longest=True)
    + " Estimates are withheld until labels.mode or labels.maturity says how labels arrive.",
    "source_down": "Failing source: "
    + _each(f"{_AT('source_up', 'source')} == 0", "{{ .Labels.source }}", "source")
    + ". Time since its last good pull: "
    + _value(f"max({_age(_AT('last_success_timestamp_seconds', 'source'))})", "humanizeDuration")
    + ". The log gives the cause.",
    "outcomes_stale": "The newest outcome is "
    + _value(_age(_AT("newest_outcome_timestamp_seconds")), "humanizeDuration")
    + " old. Check the job that delivers outcomes, or set alerts.stale_after if this is usual.",
    "labels_stale": _over_window(f"{_COVERAGE}.")
    + " Check the job that delivers labels, or set labels.maturity or labels.stale_after if this is usual.",
    "rows_rejected": "Rows refused, in the last day or else in all: "
    + _each(
        f"{_REJECTED} > 0 or on () {_AT('rows_rejected_total', 'reason')} > 0",
        '{{ .Value | printf "%.0f" }} {{ .Labels.reason }}',
        "reason",
    )
    + ". The log names file and line.",
    # The served runbook is down with the daemon, so these two say what to do.
    "daemon_down": "Scrapes of {{ $labels.instance }} have failed for at least 5 minutes, so no model there is "
    "watched. Read the target's error in Prometheus, then the daemon's log. Alerts that were firing are held.",
    "daemon_absent": "Prometheus has had no target for "
    '{{ with $labels.job }}the job {{ . }}{{ else }}any job with "priorwatch" in its name{{ end }} '
    "for at least 5 minutes, so its models are not watched. Check the scrape config, and that the daemon is deployed.",
    "daemon_stuck": "Cycles should end every "
    + _value(_DAEMON("interval_seconds"), "humanizeDuration")
    + ". Time since the last one: "
    + _each(
        f"topk(5, {_age(_DAEMON('last_cycle_timestamp_seconds', 'model'))})",
        "{{ .Labels.model }} {{ .Value | humanizeDuration }}",
        "model",
    )
    + ". The figures that it serves are old.",
    "model_down": "The ledger cannot be used, so there are no figures and no alert can begin or end. "
    "Time since the last good pull: "
    + _value(_age(_AT("last_success_timestamp_seconds")), "humanizeDuration")
    + ". The log gives the cause.",
    "reload_failed": "The daemon still runs the config that it loaded "
    + _value(_age(_DAEMON("config_last_reload_success_timestamp_seconds")), "humanizeDuration")
    + " ago, and the new one may not start. The log names the line.",
    "push_failing": '{{ $value | printf "%.0f" }} pushes failed in the last 5 minutes. '
    "The log names the Alertmanager and the cause.",
}
