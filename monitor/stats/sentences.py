"""What each alert says: plain sentences, with the figures that a person needs to act."""

from collections.abc import Mapping

import numpy as np

from monitor.spelling import format_duration
from monitor.stats.counts import Counts
from monitor.stats.estimates import estimate
from monitor.stats.labels import Bias, as_declared
from monitor.stats.pipeline import Silence, SourceHealth
from monitor.stats.rates import accuracy_at
from monitor.stats.snapshot import Figures
from monitor.stats.wording import PER, amount, mix, percent, when


class Change:
    """One segment over the buckets since a change began."""

    def __init__(self, figures: Figures, counts: Counts, segment: int, onset: float) -> None:
        cells = as_declared(counts.between(onset, figures.maturity.frontier).only(segment), figures.policy)
        estimates = estimate(cells.tally(), figures.policy.label_mode)
        self._figures, self._segment, self._onset = figures, segment, onset
        self._live, self._confusion = estimates.rates, estimates.confusion[0]
        self._usual_mix, self._usual_recall = (figures.reference.prevalence[segment], figures.reference.recall[segment])
        self._expected = float(accuracy_at(self._live.prevalence[0], figures.claim.recall[segment]))

    def prior_drift(self) -> str:
        return _joined(self._prevalence(), self._attribution(), self._accuracies(), self._queue())

    def accuracy_diverged(self) -> str:
        return _joined(f"The {self._claimed} accuracy no longer holds, because the prior moved.", self.prior_drift())

    def recall_dropped(self, label: int) -> str:
        figures = self._figures
        name = figures.classes[label] + (" (the specificity)" if figures.positive == 1 - label else "")
        usual, live = self._usual_recall[label], self._live.recall[0, label]
        evaluated = figures.policy.evaluation.recall[label] if figures.policy.evaluation else np.nan
        against = [
            f"{percent(value)} in the {source}"
            for source, value in (("reference", usual), ("evaluation", evaluated))
            if not np.isnan(value)
        ]
        from_the_start = usual < evaluated and abs(live - usual) < (evaluated - live) / 2
        return _joined(
            f"Recall of {name} is {percent(live)} since {when(self._onset)}, against {' and '.join(against)}.",
            "It has been below the evaluation's from the first day, so the evaluation set may not be like production."
            if from_the_start
            else "The model got worse at this class; a change in prevalence alone cannot do that.",
            self._prevalence(),
            self._accuracies(),
            self._queue(),
        )

    @property
    def _claimed(self) -> str:
        return "reported" if self._figures.policy.evaluation else "reference"

    def _prevalence(self) -> str:
        classes, live, usual = self._figures.classes, self._live.prevalence[0], self._usual_mix
        moved = np.argsort(-np.nan_to_num(abs(live - usual) / np.sqrt(usual + 1e-9)))[:3]
        parts = [
            f"{classes[c]} is {percent(live[c])}" + ("" if np.isnan(usual[c]) else f" (usually {percent(usual[c])})")
            for c in ([self._figures.positive] if self._figures.positive is not None else moved)
        ]
        return f"Since {when(self._onset)} the prevalence of {', '.join(parts)}."

    def _attribution(self) -> str:
        figures = self._figures
        if figures.drift.recall.on[self._segment, :, -1].any():
            return "A recall has dropped too, so the model is also worse."
        fell = figures.positive is not None and (self._live.prevalence[0] < self._usual_mix)[figures.positive]
        if fell and figures.policy.label_mode == "sampled":
            return "With sampled labels this may be the prior or recall: audits of unflagged rows will tell."
        return "No recall is known to have dropped, so the cause is the class mix."

    def _accuracies(self) -> str:
        live = f"live accuracy {percent(self._live.accuracy[0])}"
        baseline = f"the majority baseline {percent(self._live.majority_baseline[0])}"
        if np.isnan(self._expected):
            return f"That makes {live}, and {baseline}."
        claimed = percent(self._figures.claim.accuracy[self._segment])
        return (
            f"The {self._claimed} accuracy is {claimed}, expected accuracy at this mix {percent(self._expected)}, "
            f"{live}, and {baseline}."
        )

    def _queue(self) -> str:
        positive = self._figures.positive
        if positive is None or np.isnan(self._confusion).any():
            return ""
        flagged = PER * self._confusion[:, positive].sum() / self._confusion.sum()
        sentence = f"The review queue is {amount(flagged)} per {PER:,}"
        if flagged:
            sentence += f" at a precision of {percent(self._live.precision[0, positive])}"
        recall = np.where(np.isnan(self._usual_recall), self._figures.claim.recall[self._segment], self._usual_recall)
        caught = self._usual_mix[positive] * recall[positive]
        usual = caught + self._usual_mix[1 - positive] * (1 - recall[1 - positive])
        return sentence + (f" (usually {amount(PER * usual)} at {percent(caught / usual)})." if usual > 0 else ".")


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def evaluation_mix_mismatch(figures: Figures, segment: int) -> str:
    window, claim = figures.longest(segment), figures.claim
    live = window.estimates.rates
    return (
        f"The reported accuracy of {percent(claim.accuracy[segment])} was measured at "
        f"{mix(figures.classes, claim.prevalence[segment], figures.positive)}, and production has "
        f"{mix(figures.classes, live.prevalence[segment], figures.positive)}. At that mix the same recalls give "
        f"{percent(window.expected_accuracy[segment])}; live accuracy over {window.name} is "
        f"{percent(live.accuracy[segment])}, and the majority baseline {percent(live.majority_baseline[segment])}. "
        "Quote the recalls, not the accuracy."
    )


def below_baseline(figures: Figures, segment: int) -> str:
    window = figures.longest(segment)
    live = window.estimates.rates
    return (
        f"Accuracy over {window.name} is {percent(live.accuracy[segment])} at "
        f"{mix(figures.classes, live.prevalence[segment], figures.positive)}, and always guessing "
        f"{figures.classes[live.prevalence[segment].argmax()]} scores {percent(live.majority_baseline[segment])}. "
        "That is usual for a rare class: judge the model by recall and precision."
    )


def labels_biased(figures: Figures, bias: Bias) -> str:
    return bias.explain(figures.classes, "labels.mode: ", "labels.maturity")


def source_down(sources: Mapping[str, SourceHealth]) -> str:
    return " ".join(
        f"The source of {name} has failed {health.failures} pulls in a row: {health.error}."
        for name, health in sources.items()
    )


def stale(what: str, silence: Silence, setting: str, now: float) -> str:
    return (
        f"No new {what} since {when(silence.since)}: that is {format_duration(now - silence.since)}, and "
        f"{format_duration(silence.allowed)} is allowed. Check the job that delivers them, or set {setting} "
        "if this is usual."
    )


def rows_rejected(refused: Mapping[str, int], read: int) -> str:
    reasons = ", ".join(f"{rows:,} {reason}" for reason, rows in sorted(refused.items(), key=lambda r: -r[1]))
    return f"Of {read:,} rows read in the last day, these were not counted: {reasons}. The log names file and line."
