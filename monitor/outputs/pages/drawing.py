"""The geometry of a plot, in percent of its frame. The frame stretches to any width, and its text does not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.outputs.pages.axes import Axis
from monitor.stats.arrays import Floats, Ints, runs
from monitor.stats.trend import Period


@dataclass(frozen=True)
class Shape:
    """A line, a band or a dot. `style` is its CSS class, and `name` its entry in the legend."""

    style: str
    name: str
    path: str


@dataclass(frozen=True)
class Stretch:
    """A period that is shaded, or that has a tooltip."""

    style: str
    name: str
    left: float
    width: float


@dataclass(frozen=True)
class Plot:
    title: str
    note: str
    x: Axis
    y: Axis
    shapes: Sequence[Shape]
    stretches: Sequence[Stretch] = ()
    tips: Sequence[Stretch] = ()


def path(x: Axis, y: Axis, xs: Floats, ys: Floats) -> str:
    """A line through these points. A single one is drawn as a dot."""
    points = zip(x.place(xs).tolist(), (100 - y.place(ys)).tolist(), strict=True)
    return "M" + " ".join(f"{left:.2f},{top:.2f}" for left, top in points) + "h0"


def line(x: Axis, y: Axis, edges: Ints, values: Floats) -> str:
    """Through the middle of each step. It breaks where a value is unknown."""
    return "".join(path(x, y, times, values[steps]) for times, steps in _runs(edges, values))


def band(x: Axis, y: Axis, edges: Ints, lower: Floats, upper: Floats) -> str:
    lower, upper = lower.clip(y.low, y.high), upper.clip(y.low, y.high)
    return "".join(
        path(x, y, np.r_[times, times[::-1]], np.r_[upper[steps], lower[steps][::-1]]) + "Z"
        for times, steps in _runs(edges, lower + upper)
    )


def _runs(edges: Ints, values: Floats) -> list[tuple[Floats, Ints]]:
    """For each run of known values: the times of its points, and their steps. It reaches to its outer edges."""
    middles = (edges[:-1] + edges[1:]) / 2
    return [(np.r_[edges[a], middles[a:b], edges[b]], np.r_[a, a:b, b - 1]) for a, b in runs(~np.isnan(values))]


def stretches(x: Axis, style: str, name: str, periods: Sequence[Period]) -> list[Stretch]:
    """Those that lie on the axis. A short one is widened until it can be seen."""
    placed = x.place(np.reshape(periods, (-1, 2))).tolist()
    clipped = [(max(left, 0), min(right, 100)) for left, right in placed if right > 0 and left <= 100]
    return [Stretch(style, name, round(min(a, 99.6), 2), round(max(b - a, 0.4), 2)) for a, b in clipped]
