"""One segment's rates through time, for plots. They are worked out on request, so that no cycle pays for them."""

from dataclasses import dataclass

import numpy as np

from monitor.spelling import DAY, HOUR, MINUTE
from monitor.stats.arrays import Bools, Floats, Ints, runs
from monitor.stats.counts import Counts, Tally
from monitor.stats.coverage import Coverage
from monitor.stats.estimates import LabelMode, estimate
from monitor.stats.snapshot import Figures

_STEPS = (
    5 * MINUTE,
    15 * MINUTE,
    *(n * HOUR for n in (1, 3, 6, 12)),
    *(n * DAY for n in (1, 2, 4, 7, 14, 28, 91, 364)),
)
#: Weeks begin here.
MONDAY = 4 * DAY
#: A step is long enough to hold this many rows of the rarest class, as far as the number of steps allows.
_ROWS, _FEWEST = 100, 20
MOST_STEPS = 120

#: A start and an end, in seconds.
Period = tuple[float, float]


@dataclass(frozen=True)
class Trend:
    """The first axis is the step. What is undefined or withheld is NaN."""

    #: One more than there are steps.
    edges: Ints
    step: int
    #: [step, class, 3]: the estimate, and its lower and upper limits.
    prevalence: Floats
    recall: Floats
    accuracy: Floats
    majority_baseline: Floats
    withheld: Bools


def report_trend(counts: Counts, mode: LabelMode, withheld: bool) -> Trend | None:
    """None unless the rows have times, on several days."""
    dated = counts.between(counts.width, np.inf).only(0)
    if len(np.unique(dated.bucket)) < 2:
        return None
    edges, step = _edges(dated, MOST_STEPS)
    return _trend(dated, edges, step, mode, np.full(len(edges) - 1, withheld))


def model_trend(figures: Figures, segment: int, start: float, most: int = MOST_STEPS) -> Trend | None:
    """The mature buckets from `start` on; None if the segment has none."""
    policy, frontier = figures.policy, figures.maturity.frontier
    mature = figures.mature.between(start, np.inf)
    if policy.since is not None:
        mature = mature.between(policy.since + mature.width - 1, np.inf)
    own = mature.only(segment)
    if not len(own.rows):
        return None
    edges, step = _edges(own, most)
    whole = mature.only(0).between(edges[0], edges[-1]) if segment else own

    # A step may be too small to show a bias. It is judged with the shortest window that holds it, else with all.
    guarded = policy.label_mode != "sampled"
    uneven = guarded and any(Coverage.of(cells.tally()).uneven[0] for cells in (own, whole))
    distrusted = np.full(len(edges) - 1, uneven)
    lengths = policy.all_windows
    for window in sorted(figures.windows, key=lambda window: -lengths[window.name]):
        distrusted[edges[:-1] > frontier - lengths[window.name] - own.width] = window.estimates.withheld[segment]
    if guarded:
        distrusted |= Coverage.of(_by_step(whole, edges)).uneven[1:]
    if figures.bias:
        distrusted |= edges[1:] > frontier - figures.bias.span
    return _trend(own, edges, step, policy.label_mode, distrusted)


def periods(on: Bools, starts: Ints, ends: Ints) -> list[Period]:
    """Each run of True, from the start of its first entry to the end of its last."""
    first, after = runs(on).T
    return list(zip(starts[first].tolist(), ends[after - 1].tolist(), strict=True))


def _edges(cells: Counts, most: int) -> tuple[Ints, int]:
    start, end = int(cells.bucket[0]), int(cells.bucket[-1]) + cells.width
    rarest = np.bincount(cells.actual, cells.rows, len(cells.classes) + 1)[:-1].min()
    least = (end - start) / np.clip(rarest / _ROWS, _FEWEST, most)
    step = next((n for n in (cells.width, *_STEPS) if n >= least and n % cells.width == 0), _STEPS[-1])
    inner = np.arange(start - (start - MONDAY) % step, end, step)
    # A sliver at either end would have a band as wide as the plot, so it joins its neighbour.
    inner = inner[(inner >= start + step / 2) & (inner <= end - step / 2)]
    return np.array([start, *inner, end]), step


def _by_step(cells: Counts, edges: Ints) -> Tally:
    """Group 0 is empty: `estimate` takes it for the whole model, whose bias would spoil every other group."""
    return cells.tally_by(np.searchsorted(edges, cells.bucket, "right"), len(edges))


def _trend(cells: Counts, edges: Ints, step: int, mode: LabelMode, distrusted: Bools) -> Trend:
    found = estimate(_by_step(cells, edges), mode)
    withheld = found.withheld[1:] | distrusted

    def shown(values: Floats) -> Floats:
        return np.where(withheld, np.nan, values[1:].T).T

    prevalence, recall = (
        shown(np.stack([getattr(found.rates, name), *found.intervals[name]], -1)) for name in ("prevalence", "recall")
    )
    accuracy, baseline = shown(found.rates.accuracy), shown(found.rates.majority_baseline)
    return Trend(edges, step, prevalence, recall, accuracy, baseline, withheld)
