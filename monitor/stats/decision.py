"""What one set of outcomes means for the review queue: its costs, its curve, and the threshold to use."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monitor.stats.advice import ENOUGH_LABELS, Advice, best_recall, least_cost
from monitor.stats.arrays import Floats, ratio
from monitor.stats.counts import Counts, Tally
from monitor.stats.curves import Curve, Histogram, Scores
from monitor.stats.estimates import Estimates, LabelMode
from monitor.stats.policy import Policy
from monitor.stats.rates import restate
from monitor.stats.sampling import labelled_scores
from monitor.stats.stakes import POLICIES, Stakes, worth
from monitor.stats.wording import PER, amount, exact, number, percent

#: A saving smaller than this share is within what advice can be off by.
_WORTHWHILE = 0.02


@dataclass(frozen=True)
class Decision:
    """For a model of two classes."""

    stakes: Stakes
    #: [actual, predicted], weighted; NaN if withheld.
    confusion: Floats
    positive: int
    curve: Curve | None = None
    #: Why scores that exist give no curve.
    withheld: str | None = None

    def with_scores(self, histogram: Histogram, rows: Floats, mode: LabelMode) -> "Decision":
        """`rows` are the same outcomes by [actual, predicted], with a score or not."""
        if np.isnan(self.confusion).any() or not histogram.rows.any():
            return self
        if not histogram.serves(rows, mode):
            reason = "Whether a row has a score depends on its prediction or its label, so the curves are withheld."
            return replace(self, withheld=f"{reason} Give every row its score.")
        return replace(self, curve=Curve.of(histogram, mode, self.positive))

    def at(self, prevalence: float) -> "Decision":
        mix = np.where(np.arange(2) == self.positive, prevalence, 1 - prevalence)
        curve = self.curve.at(prevalence) if self.curve and 0 < prevalence < 1 else None
        return replace(self, confusion=restate(self.confusion, mix, 1), curve=curve)

    @cached_property
    def advice(self) -> Advice | None:
        if self.curve is None or self._obstacle(self.curve):
            return None
        if self.stakes.capacity > 0:
            return best_recall(self.curve, self.stakes, self.stakes.capacity)
        return self._cheapest(self.curve)

    @property
    def costs(self) -> dict[str, float]:
        """For each outcome, by policy. Those that are unknown are left out."""
        costs = dict(zip(POLICIES, self.stakes.of_policies(self.confusion, self.positive).tolist(), strict=True))
        costs["best_threshold"] = self.advice.cost if self.advice else np.nan
        return {policy: cost for policy, cost in costs.items() if not np.isnan(cost)}

    def sentences(self) -> list[str]:
        backward = self.curve and self.curve.roc_auc < 0.4 and not self.stakes.is_declared
        warning = (
            "Here the higher scores go with the negative class; check which class is positive." if backward else None
        )
        return [text for text in (self.cost_sentence, self.withheld, warning, self.advice_sentence) if text]

    @property
    def cost_sentence(self) -> str | None:
        if "model" not in (costs := self.costs):
            return None
        below_baseline = bool(np.trace(self.confusion) < self.confusion.sum(1).max())
        return worth(costs["model"], costs["never_flag"], below_baseline)

    @property
    def advice_sentence(self) -> str | None:
        curve, advice, stakes = self.curve, self.advice, self.stakes
        if curve is None:
            return self._queue_sentence
        if not stakes.is_declared:
            return None
        if advice is None:
            return f"No threshold is advised: {self._obstacle(curve)}."
        if not stakes.capacity > 0:
            if not advice.queue:
                return "No threshold on the scores costs less than never flagging."
            return f"The threshold of least cost is {_outcome(advice)}{self._saving(advice)}."
        fits = f"the review capacity of {percent(stakes.capacity)}"
        if not advice.queue:
            return f"No threshold fits {fits}: {percent(curve.queue[0])} of the rows share the highest score."
        sentence = f"The best recall within {fits} comes at the threshold {_outcome(advice)}."
        if (cheapest := self._cheapest(curve)) and cheapest.queue and cheapest.cost < advice.cost * (1 - _WORTHWHILE):
            sentence += f" With no regard to capacity, the least cost would come at {_outcome(cheapest)}."
        return sentence

    @property
    def _queue_sentence(self) -> str | None:
        queue, capacity = ratio(self.confusion[:, self.positive].sum(), self.confusion.sum()), self.stakes.capacity
        if np.isnan(queue * capacity):
            return None
        fit = "fits within" if queue <= capacity else f"is {number(float(queue / capacity))} times"
        return f"The queue {fit} the review capacity of {percent(capacity)}."

    def _cheapest(self, curve: Curve) -> Advice | None:
        return least_cost(curve, self.stakes, self._present_cost) if self.stakes.has_costs else None

    @property
    def _present_cost(self) -> float:
        return float(self.stakes.of_policies(self.confusion, self.positive)[0])

    def _saving(self, advice: Advice) -> str:
        saving = 1 - advice.cost / self._present_cost if self._present_cost else 0
        return f", {saving:.0%} less than now" if saving >= _WORTHWHILE else ", which is no gain worth a change"

    @staticmethod
    def _obstacle(curve: Curve) -> str | None:
        if (fewest := min(curve.positive_rows.sum(), curve.negative_rows.sum())) < ENOUGH_LABELS:
            return f"that takes {ENOUGH_LABELS} labelled rows of each class, and one has {fewest:.0f}"
        if curve.roc_auc <= 0.5:
            return "a higher score must mean the positive class, and here it does not"
        return None


def decide(policy: Policy, cells: Counts, tally: Tally, estimates: Estimates, scores: Scores | None) -> Decision | None:
    """For the whole model. `tally` and `estimates` are those of `cells`."""
    if policy.positive is None:
        return None
    decision = Decision(policy.stakes, estimates.confusion[0], policy.positive)
    if scores is None:
        return decision
    return decision.with_scores(labelled_scores(scores, cells, policy.label_mode), tally.rows[0], policy.label_mode)


def _outcome(advice: Advice) -> str:
    cost = "" if np.isnan(advice.cost) else f", at a cost of {number(advice.cost)} per outcome"
    return (
        f"{exact(advice.threshold)}: recall {percent(advice.recall, 1)}, precision "
        f"{percent(advice.precision, 1)} and a queue of {amount(PER * advice.queue)} per {PER:,}{cost}"
    )
