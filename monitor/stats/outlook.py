"""Each window's provisional prevalence: which known rates to use, and whether they still hold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.spelling import DAY
from monitor.stats.arrays import Floats, ratio
from monitor.stats.counts import Tally
from monitor.stats.curves import Histogram, Scores
from monitor.stats.estimates import LabelMode, estimate, predicted_share
from monitor.stats.labels import as_declared
from monitor.stats.policy import Policy
from monitor.stats.provisional import Profile, Provisional, Ranges, from_predictions, from_scores
from monitor.stats.reference import ENOUGH_ROWS, Reference
from monitor.stats.sampling import labelled_scores
from monitor.stats.usual import SPANS


def profile_of(tally: Tally, mode: LabelMode) -> Profile:
    """How the whole model's labelled rows were predicted."""
    confusion, counted = estimate(tally, mode).confusion[0], tally.labelled[0]
    shares = ratio(confusion, confusion.sum(1, keepdims=True))
    # Where labels are thin for one prediction, a class's rates are only as sure as its thinnest cell.
    thinnest = np.where(counted > 0, ratio(counted, confusion), ratio(counted.sum(0), confusion.sum(0), np.inf)).min(1)
    return Profile(shares, np.nan_to_num(confusion.sum(1) * thinnest))


@dataclass(frozen=True)
class Outlook:
    policy: Policy
    reference: Reference
    scores: Scores | None
    #: A recall is known to have dropped.
    worse: bool

    def over(self, outcomes: Tally, start: float, end: float) -> Provisional | None:
        """For the outcomes of this span, labelled or not. None if there are none."""
        rows, classes = outcomes.rows[0].sum(), outcomes.rows.shape[-1]
        if not rows:
            return None
        if self.worse:
            return Provisional.withhold(classes, "a recall has dropped, so the known rates no longer hold")
        profile, ranges = self._known
        if profile is None:
            return Provisional.withhold(classes, "that takes the rates of an evaluation or a learned reference")
        profile, found = profile.worth(self._steady_rows(end - start)), None
        predicted = predicted_share(outcomes)[0]
        if self.scores and ranges and (live := self.scores(start, end)).serves(outcomes.rows[0], None):
            found = from_scores(live, predicted, ranges, profile.rows)
        return found or from_predictions(predicted, rows, profile)

    @cached_property
    def _known(self) -> tuple[Profile | None, Ranges | None]:
        """Production's own rates, once they are learned, and until then the evaluation's."""
        policy, learned = self.policy, self.reference.recall_rows.only(0)
        evaluation = policy.evaluation
        if len(learned.rows) and not (policy.reference.is_evaluation and evaluation and evaluation.history):
            tally, mode = as_declared(learned, policy).tally(), policy.label_mode
            profile = profile_of(tally, mode)
            if (profile.rows >= ENOUGH_ROWS).all() or evaluation is None:
                known = labelled_scores(self.scores, learned, mode) if self.scores else None
                return profile, self._ranges(known, mode) if known and known.serves(tally.rows[0], mode) else None
        if evaluation is None or evaluation.predicted is None:
            return None, None
        return Profile(evaluation.predicted, evaluation.rows), self._ranges(evaluation.scores, "complete")

    def _ranges(self, known: Histogram | None, mode: LabelMode) -> Ranges | None:
        positive = self.policy.positive
        return Ranges.of(known, mode, positive) if self.scores and known and positive is not None else None

    def _steady_rows(self, seconds: float) -> Floats:
        """Rates wobble from day to day, which no number of rows removes. This many rows have as much noise."""
        misses, rows = self.reference.misses, np.full(self.reference.recall.shape[1], np.inf)
        measured = (misses.segment == 0) & np.isfinite(misses.days)
        wobble, rate = misses.wobble[measured, abs(SPANS * DAY - seconds).argmin()], misses.hourly[measured].mean(1)
        np.minimum.at(rows, misses.label[measured], np.maximum(1 / (wobble * rate * (1 - rate)), ENOUGH_ROWS))
        return rows
