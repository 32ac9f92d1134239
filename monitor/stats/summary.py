"""The figures for one set of outcomes, as `report` and `project` show them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from monitor.errors import InputError
from monitor.stats.arrays import Floats
from monitor.stats.rates import Rates, rates, restate, rogan_gladen, two_class
from monitor.stats.stakes import Stakes

if TYPE_CHECKING:
    from monitor.stats.audits import Audit
    from monitor.stats.counts import Counts
    from monitor.stats.decision import Decision
    from monitor.stats.estimates import LabelMode
    from monitor.stats.intervals import Interval
    from monitor.stats.provisional import Provisional


@dataclass(frozen=True)
class Summary:
    classes: tuple[str, ...]
    positive: int | None
    rows: float
    #: [actual, predicted]: the labelled rows as counted, and as weighted to stand for the population.
    counted: Floats
    weighted: Floats
    rates: Rates
    intervals: "Mapping[str, Interval]" = field(default_factory=dict)
    #: Why some figures are missing.
    withheld: str | None = None
    audit: "Audit | None" = None
    #: With two classes.
    decision: "Decision | None" = None

    def at(self, prevalence: float, rows: float) -> "Summary":
        """The same model where the positive class has this prevalence. The others keep their proportions."""
        others = np.where(np.arange(len(self.classes)) == self.positive, 0, self.weighted.sum(1))
        mix = others / others.sum() * (1 - prevalence)
        mix[self.positive] = prevalence
        confusion = restate(self.weighted, mix, rows)
        decision = self.decision and self.decision.at(prevalence)
        return Summary(self.classes, self.positive, rows, confusion, confusion, rates(confusion), decision=decision)

    def queue(self, per: float) -> dict[str, float] | None:
        """What reviewing every flagged row would mean, for each `per` outcomes."""
        if self.positive is None or not self.weighted.sum() > 0:
            return None
        scaled = self.weighted * per / self.weighted.sum()
        caught, flagged = scaled[self.positive, self.positive], scaled[:, self.positive].sum()
        missed = scaled[self.positive].sum() - caught
        return {"caught": caught, "missed": missed, "false_alarms": flagged - caught, "queue": flagged}


@dataclass(frozen=True)
class Report:
    overall: Summary
    per: float
    rejected: int = 0
    projected: Summary | None = None
    segments: Mapping[str, Summary] = field(default_factory=dict)
    #: A file's rows by day, and how they came to have a label. Rows with no time are in bucket 0.
    counts: "Counts | None" = None
    mode: "LabelMode" = "complete"
    #: For rows that have no label yet.
    provisional: "Provisional | None" = None
    bad_scores: int = 0
    #: The same figures at each of several prevalences.
    what_if: Sequence[Summary] = ()


def projection(
    recall: float, specificity: float, prevalence: float, rows: float, stakes: Stakes | None = None
) -> Summary:
    confusion, decision = two_class(recall, specificity), None
    if stakes and stakes.is_declared:
        # It brings in scipy, which would double the time that a plain projection takes.
        from monitor.stats.decision import Decision

        decision = Decision(stakes, confusion, 0)
    whole = Summary(("positive", "negative"), 0, 2, confusion, confusion, rates(confusion), decision=decision)
    return whole.at(prevalence, rows)


def implied_prevalence(flagged: float, recall: float, specificity: float) -> float:
    least, most = round(1 - specificity, 15), recall
    if not least < most:
        raise InputError("a model whose recall and specificity add up to 1 or less says nothing of the prevalence")
    if not least <= flagged <= most:
        raise InputError(
            f"at any prevalence such a model flags from {least:g} to {most:g}, never {flagged:g}; "
            "check the rates, or the model has changed"
        )
    return float(np.clip(round(rogan_gladen(flagged, recall, specificity), 14), 0, 1))


def plain(value: float) -> float | None:
    """For JSON: None if undefined, and without the last digits' float noise."""
    return None if np.isnan(value) else float(f"{value:.14g}")
