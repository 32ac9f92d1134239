"""Scores are rounded down so that they can be counted, each by about 1% of the rows that outrank it.

Fixed bins would suit only one kind of score. These steps are fitted to the data, so probabilities, logits and
ranks fare alike. Steps are powers of two: the arithmetic is exact in every engine, and scores that were rounded
under different fits still fall on shared values.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.stats.arrays import Floats

#: A score further from 0 is a placeholder or a fault.
LARGEST = 1e100
#: A step holds at most about this share of the rows above it.
_RESOLUTION = 0.012
#: The share of rows above the start of each piece. The pieces narrow toward the top, where the positives are.
_TAILS = np.concatenate([[1, 0.998, 0.993, 0.98], np.linspace(0.95, 0.3, 14), 0.25 * 0.8 ** np.arange(60)])
#: Fewer scores than this are kept as they are, and so are this many at the top.
_FEW, _TOP = 2000, 24


@dataclass(frozen=True)
class Rounding:
    """Scores below `ends[i]`, and not below the end before it, go down to a multiple of `steps[i]`."""

    ends: Sequence[float] = ()
    steps: Sequence[float] = ()

    def refitted(self, scores: Floats) -> "Rounding":
        """This one, if it still suits the scores: the same values in every batch make for fewer counts."""
        fitted = _fit(np.sort(scores))
        if not (self.ends and fitted.ends):
            return fitted
        probes = np.quantile(scores[:: len(scores) // 20_000 + 1], 1 - _TAILS[4:40], method="lower")
        old, new = (np.append(r.steps, 0)[np.searchsorted(r.ends, probes, "right")] for r in (self, fitted))
        return self if ((old <= 2 * new) & (new <= 4 * old)).mean() >= 0.9 else fitted


def _fit(ordered: Floats) -> Rounding:
    if len(ordered) < _FEW:
        return Rounding()
    tails = _TAILS[_TAILS * len(ordered) >= _TOP]
    knots, first = np.unique(ordered[((1 - tails) * len(ordered)).astype(int)], return_index=True)
    # Knots that fall on one tied score leave the piece above it the mass of the last of them.
    last = np.append(first[1:], len(tails)) - 1
    share = _RESOLUTION * tails[last[:-1]] / (tails[last[:-1]] - tails[last[:-1] + 1])
    # The floor keeps score / step finite for any score up to LARGEST.
    steps = 2 ** np.floor(np.log2((np.diff(knots) * share.clip(max=0.25)).clip(min=1e-200)))
    # A piece starts on a multiple of its own step, so that no score falls into the piece below.
    ends = np.maximum.accumulate(np.append(np.ceil(knots[1:-1] / steps[1:]) * steps[1:], knots[1:][-1:]))
    changes = np.diff(steps, append=0) != 0
    return Rounding(ends[changes].tolist(), steps[changes].tolist())
