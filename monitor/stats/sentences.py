"""What each alert says: plain sentences, with the figures that a person needs to act."""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from monitor.spelling import DAY, format_duration
from monitor.stats.arrays import Bools, Floats, take
from monitor.stats.attribution import Attribution, attribute
from monitor.stats.counts import Counts
from monitor.stats.curves import Scores
from monitor.stats.decision import Decision, decide
from monitor.stats.estimates import Estimates, estimate, predicted_share
from monitor.stats.labels import Bias, as_declared
from monitor.stats.pipeline import Silence, SourceHealth
from monitor.stats.rates import accuracy_at
from monitor.stats.snapshot import Figures
from monitor.stats.streams import Stream
from monitor.stats.wording import PER, amount, mix, named, percent, when


class Change:
    """One segment over the buckets since a change began."""

    def __init__(self, figures: Figures, counts: Counts, scores: Scores | None, segment: int, onset: float) -> None:
        self._figures, self._scores, self._segment, self._onset = figures, scores, segment, onset
        self._cells = counts.between(onset, figures.maturity.frontier)
        estimates = self._estimate(self._cells.only(segment))
        self._live, self._confusion = estimates.rates, estimates.confusion[0]
        self._usual_mix = figures.reference.prevalence[segment]
        self._usual_recall = figures.reference.recall[segment]
        self._expected = float(accuracy_at(self._live.prevalence[0], figures.claim.recall[segment]))
        self._most_moved = _most_moved(self._live.prevalence[0], self._usual_mix, figures.positive)

    def prior_drift(self) -> str:
        return self._prior_drift

    @cached_property
    def _prior_drift(self) -> str:
        figures, label = self._figures, self._most_moved[0]

        def share(confusion: Floats) -> Stream:
            return Stream(confusion[:, label].sum(-1), confusion.sum((1, 2)))

        segments = self._segments(figures.reference.share_rows, share, figures.drift.prior.on[:, -1], flip=False)
        return _joined(
            self._prevalence(), self._cause(), segments.sentence, self._accuracies(), self._queue(), self._advice
        )

    def accuracy_diverged(self) -> str:
        return _joined(f"The {self._claimed} accuracy no longer holds, because the prior moved.", self._prior_drift)

    def recall_dropped(self, label: int) -> str:
        figures = self._figures
        name = named(figures.classes[label]) + (" (the specificity)" if figures.positive == 1 - label else "")
        usual, live = self._usual_recall[label], self._live.recall[0, label]
        evaluated = figures.policy.evaluation.recall[label] if figures.policy.evaluation else np.nan
        sources = {"reference": usual, "evaluation": evaluated}
        against = [f"{percent(value)} in the {source}" for source, value in sources.items() if not np.isnan(value)]

        def missed(confusion: Floats) -> Stream:
            return Stream(confusion[:, label].sum(-1) - confusion[:, label, label], confusion[:, label].sum(-1))

        segments = self._segments(
            figures.reference.recall_rows, missed, figures.drift.recall.on[:, label, -1], flip=True
        )
        if np.isnan(usual) or (usual < evaluated and abs(live - usual) < (evaluated - live) / 2):
            began = "" if np.isnan(usual) and self._onset > figures.drift.times[0] + DAY else " from the first day"
            cause = f"It has been below the evaluation's{began}: the model is worse, or that set is unlike production."
        else:
            cause = "The model got worse at this class; a change in prevalence alone cannot do that."
        return _joined(
            f"Recall of {name} is {percent(live)} since {when(self._onset)}, against {' and '.join(against)}.",
            None if segments.by_mix else cause,
            segments.sentence,
            self._prevalence("In that time"),
            self._accuracies(),
            self._queue(),
            self._advice,
        )

    @cached_property
    def _advice(self) -> str | None:
        """The costs and the best threshold at the prior since the change."""
        figures = self._figures
        if self._segment or figures.positive is None:
            return None
        longest = figures.longest(0).decision
        # While the recalls hold, the scores of each class do too, and the longest window has more of them.
        if longest and longest.curve and not figures.drift.recall.on[0, :, -1].any():
            decision: Decision | None = longest.at(self._live.prevalence[0, figures.positive])
        else:
            # An earlier version's errors and scores say nothing of this one's.
            cells, policy = self._cells.only(0), figures.policy
            cells = as_declared(take(cells, cells.bucket >= (policy.since or 0)), policy)
            tally = cells.tally()
            decision = decide(policy, cells, tally, estimate(tally, policy.label_mode), self._scores)
        return (
            _joined(decision.cost_sentence, decision.advice_sentence if decision.advice else None) if decision else None
        )

    def _estimate(self, cells: Counts) -> Estimates:
        return estimate(as_declared(cells, self._figures.policy).tally(), self._figures.policy.label_mode)

    def _segments(self, before: Counts, rate: Callable[[Floats], Stream], firing: Bools, flip: bool) -> Attribution:
        if self._segment or len(firing) < 3:
            return Attribution()
        was, now = (rate(np.nan_to_num(self._estimate(cells).confusion)) for cells in (before, self._cells))
        return attribute(self._figures.segments, was, now, np.flatnonzero(firing).tolist(), flip)

    @property
    def _claimed(self) -> str:
        return "reported" if self._figures.policy.evaluation else "reference"

    def _prevalence(self, opening: str | None = None) -> str:
        classes, live, usual = self._figures.classes, self._live.prevalence[0], self._usual_mix
        parts = [
            f"{named(classes[c])} is {percent(live[c])}"
            + ("" if np.isnan(usual[c]) else f" (usually {percent(usual[c])})")
            for c in self._most_moved
        ]
        return f"{opening or f'Since {when(self._onset)}'} the prevalence of {', of '.join(parts)}."

    def _cause(self) -> str:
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


def _most_moved(live: Floats, usual: Floats, positive: int | None) -> list[int]:
    """The classes worth naming."""
    moved = np.nan_to_num(abs(live - usual) / np.sqrt(usual + 1e-9))
    return np.argsort(-moved)[:3].tolist() if positive is None else [positive]


def _joined(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))


def flag_rate_shifted(figures: Figures, counts: Counts, onset: float, now: float) -> str:
    classes, usual = figures.classes, figures.flags.usual
    live = predicted_share(counts.between(onset, now).only(0).tally())[0]
    parts = [
        f"{percent(live[c])} as {named(classes[c])} (usually {percent(usual[c])})"
        for c in _most_moved(live, usual, figures.positive)
    ]
    drift = figures.drift
    told = figures.maturity.frontier > onset and (drift.prior.on[0, -1:].any() or drift.recall.on[0, :, -1:].any())
    latest = figures.windows_of(0)[0]
    guess = latest.provisional.sentence(classes, figures.positive) if latest.provisional else None
    return _joined(
        f"Since {when(onset)} the model has predicted {', '.join(parts)}.",
        "The prior, the inputs or the model changed; labels will tell.",
        "They already show a change: see this model's other alerts."
        if told
        else guess and f"Over {latest.name}: {guess}",
    )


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
    worth = window.decision.cost_sentence if window.decision and not segment else None
    prevalence, baseline = live.prevalence[segment].tolist(), live.majority_baseline.item(segment)
    return (
        f"Accuracy over {window.name} is {percent(live.accuracy.item(segment))} at "
        f"{mix(figures.classes, prevalence, figures.positive)}, and always guessing "
        f"{named(figures.classes[prevalence.index(baseline)])} scores {percent(baseline)}. "
        + (
            "That is usual for a rare class: judge the model by recall and precision."
            if live.balanced_accuracy[segment] > 1 / len(figures.classes) and baseline > 0.75
            else "The recalls show which classes it gets wrong."
        )
        + (f" {worth}" if worth else "")
    )


def labels_biased(figures: Figures, bias: Bias) -> str:
    audit = figures.longest(0).audit
    # Audits are only the whole answer where there are none: otherwise the mode must be declared first.
    unaudited = audit.explain(figures.classes) if audit and not audit.audited else ""
    return _joined(bias.explain(figures.classes, "labels.mode: ", "labels.maturity"), unaudited)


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
