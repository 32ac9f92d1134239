"""Which buckets the figures read, and which they would read once labels that are missing or biased came right."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from monitor.spelling import DAY
from monitor.stats.arrays import Floats
from monitor.stats.assess import assess
from monitor.stats.counts import Counts
from monitor.stats.estimates import LabelMode
from monitor.stats.reference import ENOUGH_ROWS
from monitor.stats.snapshot import Figures

#: The whole model's counts are few, and a later config may want them as its reference.
_HISTORY = 365 * DAY

Spans = list[tuple[float, float]]


@dataclass(frozen=True)
class Needs:
    #: Each list takes in the one before: for the windows, the drift rule, and the whole model's history.
    recent: Spans
    watched: Spans
    history: Spans
    #: For each segment, when its reference period ends, or how far it has come.
    ends: dict[str, float]
    #: The same for the predictions, which have a reference of their own, with or without labels.
    flags_end: float
    #: Here the scores are only ever read as one sum, by a reference that is still being learned.
    pooled: tuple[float, float] | None


def find_needs(counts: Counts, figures: Figures, oldest: float, delay: float) -> Needs:
    """Rows from `oldest` on may still get a label, and labels take `delay`. Ages count from the data, not the clock."""
    whole, width = counts.only(0), counts.width
    latest = float(figures.flags.times[-1])
    settled = min(oldest, latest - delay)
    longest = max([*figures.policy.windows.values(), *figures.policy.segment_windows.values()])
    recent, watched, ends = [(settled - width, np.inf)], [], np.zeros(len(counts.segments))
    for view in (figures, *_prospects(counts, figures, settled)):
        judged = view.drift.times[view.drift.times <= latest]
        recent += [(end - longest - width, end + width) for end in (*judged[-1:], min(view.maturity.frontier, latest))]
        if len(judged):
            watched.append((judged[0], judged[-1] + width))
            ends = np.maximum(ends, _reference_ends(view, settled, judged[-1] + width))
    history = [(latest - _HISTORY, np.inf)]
    if len(labelled := whole.bucket[whole.is_labelled & (whole.bucket <= latest)]):
        # The first bucket after the last label tells how long rows have waited for one.
        history.append(
            (labelled[-1] - _HISTORY, whole.bucket[whole.bucket > labelled[-1]].min(initial=int(latest)) + width)
        )
    return Needs(
        recent,
        recent + watched,
        recent + watched + history,
        dict(zip(counts.segments, ends, strict=True)),
        figures.flags.ready,
        _pooled(figures, recent),
    )


def _prospects(counts: Counts, figures: Figures, settled: float) -> Iterator[Figures]:
    """The figures if good labels followed the settled counts, in each label mode that the user might choose."""
    if figures.drift.times.max(initial=0) >= settled:
        return
    past, labels = counts.between(-np.inf, settled), np.arange(len(counts.classes))
    # One well labelled bucket, so long after the rest that no bias counts as recent.
    later = int(counts.bucket[-1]) + _HISTORY
    ones = np.ones(len(labels))
    cells = {"bucket": np.full(len(labels), later), "segment": labels * 0, "actual": labels, "predicted": labels}
    mended = past + replace(past, **cells, rows=ones, weight=ones, squares=ones)  # type: ignore[arg-type]
    frozen = {**figures.reference.starts, "flags": figures.flags.start}
    for mode in _modes(counts.only(0), figures):
        policy = replace(figures.policy, label_mode=mode, maturity=0)
        # Where only positives are reported, a later one would turn all the time with none into negatives.
        given, now = (past, settled) if mode == "positives_only" else (mended, later + counts.width)
        yield assess(given, policy, now, frozen=frozen)


def _modes(whole: Counts, figures: Figures) -> set[LabelMode]:
    """The declared one, and under a bias, any other that could explain the labels."""
    modes = {figures.policy.label_mode}
    if figures.bias:
        if len(whole.classes) == 2:
            modes.add("positives_only")
        tally = whole.tally()
        if tally.labelled[0, tally.rows[0].sum(0).argmax()].sum() >= ENOUGH_ROWS:
            modes.add("sampled")
    return modes


def _reference_ends(view: Figures, settled: float, judged_until: float) -> Floats:
    ends = np.where(view.reference.learning, np.inf, 0)
    for usual in (view.reference.shares, view.reference.misses):
        np.maximum.at(ends, usual.segment, usual.ready)
    return np.where(ends > max(settled, judged_until), judged_until, ends)


def _pooled(figures: Figures, recent: Spans) -> tuple[float, float] | None:
    reference = figures.reference
    start = reference.starts["recall"].get("all")
    # Sampled labels' scores are read by spell.
    if start is None or figures.bias or not reference.learning[0] or figures.policy.label_mode == "sampled":
        return None
    return max([start, *reference.misses.ready[reference.misses.segment == 0]]), min(recent)[0]
