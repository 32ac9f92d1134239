"""Whether recall can be known from the labels at hand, and how many more audits would settle it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.stats.arrays import Floats
from monitor.stats.intervals import Interval, WeightedRows, share_interval
from monitor.stats.wording import percent

#: Recall is settled once its 95% interval is no wider than this.
_SETTLED = 0.1


@dataclass(frozen=True)
class Audit:
    """The rows of a two-class model that were not flagged. Only their labels can show what it missed."""

    positive: int
    unflagged: int
    audited: int
    #: More audits that would settle recall: 0 if it is settled, None if auditing every row would not.
    needed: int | None

    def explain(self, classes: Sequence[str]) -> str:
        if self.needed == 0:
            return ""
        recall, goal = f"Recall of {classes[self.positive]}", f"settle it to about ±{percent(_SETTLED / 2)}"
        known = "cannot be known closely" if self.audited else "cannot be known"
        state = (
            f"{recall} {known} from the labels at hand: {self.audited:,} of the {self.unflagged:,} rows "
            f"predicted {classes[1 - self.positive]} have one, and only those can show a miss."
        )
        if self.needed is None:
            return (
                f"{state} Even auditing them all would not {goal}: that takes more rows, or more flagged ones reviewed."
            )
        return f"{state} Auditing about {self.needed:,} more of them, picked at random, would {goal}."


def plan_audit(rows: Floats, positive: int | None) -> Audit | None:
    """`rows` is [actual, predicted], with the unlabelled last."""
    if positive is None or rows.shape != (3, 2) or not rows[2, 1 - positive]:
        return None
    flagged, unflagged = rows.sum(0)[[positive, 1 - positive]]
    reviewed, audited = rows[:2].sum(0)[[positive, 1 - positive]]
    if not reviewed:
        return None
    caught, found = rows[positive, positive] * flagged / reviewed, rows[positive, 1 - positive]

    def recall_limits(missed: float, audits: Floats) -> Interval:
        def weighing(total: float, each: Floats) -> WeightedRows:
            return WeightedRows(np.full_like(each, total), total * each, each)

        return share_interval(
            weighing(caught, np.full_like(audits, flagged / reviewed)), weighing(missed, unflagged / audits)
        )

    needed: int | None = 0
    if not audited or not np.ptp(recall_limits(found * unflagged / audited, np.array([audited]))) <= _SETTLED:
        # Audits that found nothing are planned as if half a miss had come; with none, for the worst case.
        missed = (
            min(max(found, 0.5) * unflagged / audited, max(caught, found * unflagged / audited)) if audited else caught
        )
        more = np.geomspace(1, unflagged - audited, 300).round()
        lower, upper = recall_limits(missed, audited + more)
        enough = more[upper - lower <= _SETTLED]
        needed = int(min(float(f"{enough[0] * 1.05:.2g}"), unflagged - audited)) if len(enough) else None
    return Audit(positive, int(unflagged), int(audited), needed)
