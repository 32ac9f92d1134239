"""What each plot shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from monitor.outputs.pages.axes import Axis, share_axis, time_axis
from monitor.outputs.pages.drawing import Plot, Shape, Stretch, band, line, path, stretches
from monitor.stats.arrays import Floats
from monitor.stats.rates import accuracy_at
from monitor.stats.trend import Period, Trend, periods
from monitor.stats.wording import mix, named, percent, when

#: With more classes than this, only those with an alert, and then the commonest, are plotted.
MOST_CLASSES = 6

#: When each alert fired, by its name and class.
Alarms = Mapping[tuple[str, str | None], Sequence[Period]]
#: A line's style, its name, and its value in each step or in all of them.
_Line = tuple[str, str, Floats | float]


@dataclass(frozen=True)
class Backdrop:
    """What a trend is drawn against. A file on its own has none of it."""

    #: By class.
    usual_prevalence: Floats | None = None
    usual_recall: Floats | None = None
    claimed_recall: Floats | None = None
    claimed_accuracy: float = np.nan
    #: Whether the claim is an evaluation's, rather than the reference standing in for one.
    evaluated: bool = False
    alarms: Alarms = field(default_factory=dict)
    #: The time whose rows are not mature.
    pending: Period = (0, 0)


@dataclass(frozen=True)
class TimePlots:
    trend: Trend
    classes: Sequence[str]
    positive: int | None
    backdrop: Backdrop

    def all(self) -> list[Plot]:
        labels = self.labels()
        shares = labels[:1] if len(self.classes) == 2 else labels
        return [*map(self.prevalence, shares), *map(self.recall, labels), self.accuracy()]

    def labels(self) -> list[int]:
        """The classes to plot, the most telling first."""
        alarmed = {name for (_, name), fired in self.backdrop.alarms.items() if fired}
        size = np.nansum(self.trend.prevalence[..., 0], 0)
        order = sorted(
            range(len(self.classes)), key=lambda c: (c != self.positive, self.classes[c] not in alarmed, -size[c])
        )
        return order[:MOST_CLASSES]

    def prevalence(self, label: int) -> Plot:
        usual = _of(self.backdrop.usual_prevalence, label)
        return self._banded(
            f"Prevalence of {named(self.classes[label])}",
            "The prior: how much of this class there truly is.",
            self.trend.prevalence[:, label],
            [("usual", f"usual {percent(usual)}", usual)],
            ("prior_drift", None),
        )

    def recall(self, label: int) -> Plot:
        backdrop, name = self.backdrop, self.classes[label]
        is_negative = len(self.classes) == 2 and self.positive == 1 - label
        usual = _of(backdrop.usual_recall, label)
        evaluated = _of(backdrop.claimed_recall if backdrop.evaluated else None, label)
        levels: list[_Line] = [("usual", f"usual {percent(usual)}", usual)]
        if percent(evaluated) != percent(usual):
            levels.append(("claimed", f"evaluation {percent(evaluated)}", evaluated))
        return self._banded(
            f"Recall of {named(name)}" + (" (specificity)" if is_negative else ""),
            "The model: how much of this class it gets right.",
            self.trend.recall[:, label],
            levels,
            ("recall_dropped", name),
        )

    def accuracy(self) -> Plot:
        trend, backdrop = self.trend, self.backdrop
        shares, claimed = trend.prevalence[..., 0], backdrop.claimed_accuracy
        lines: list[_Line] = [
            ("live", "live", trend.accuracy),
            ("claimed", f"{'reported' if backdrop.evaluated else 'reference'} {percent(claimed)}", claimed),
            ("usual", "majority baseline", trend.majority_baseline),
        ]
        note = "The baseline always guesses the commonest class."
        if backdrop.claimed_recall is not None:
            lines.insert(1, ("expected", "expected", accuracy_at(shares, backdrop.claimed_recall)))
            note = "Expected moves with the class mix alone. Live leaves it when a recall changes."
        tips = [
            f"{percent(live)} at {mix(self.classes, share, self.positive)}, baseline {percent(baseline)}"
            for live, share, baseline in zip(trend.accuracy, shares, trend.majority_baseline, strict=True)
        ]
        return self._plot("Accuracy", note, lines, None, tips, ("accuracy_diverged", None))

    def _banded(
        self, title: str, note: str, values: Floats, levels: Sequence[_Line], alert: tuple[str, str | None]
    ) -> Plot:
        tips = [f"{percent(live)} ({percent(lower)} to {percent(upper)})" for live, lower, upper in values.tolist()]
        return self._plot(title, note, [("live", "live", values[:, 0]), *levels], values[:, 1:], tips, alert)

    def _plot(
        self,
        title: str,
        note: str,
        lines: Sequence[_Line],
        limits: Floats | None,
        tips: Sequence[str],
        alert: tuple[str, str | None],
    ) -> Plot:
        """The first line is the live one; without it, the others would only suggest that something is known."""
        trend, edges = self.trend, self.trend.edges
        known = ~np.isnan(lines[0][2])
        waiting, end = self.backdrop.pending
        x = time_axis(edges[0], max(edges[-1], end))
        if not known.any():
            why = "Withheld, since the labels would bias it." if trend.withheld.any() else "No labelled rows to plot."
            return Plot(title, why, x, share_axis(0, 1), [])
        y = _fitted([values for _, _, values in lines], None if limits is None else limits[known])
        shapes = [
            Shape(style, name, line(x, y, edges, values) if isinstance(values, np.ndarray) else _level(x, y, values))
            for style, name, values in lines
            if not np.isnan(values).all()
        ]
        if limits is not None:
            shapes.insert(1, Shape("band", "95% limits", band(x, y, edges, *limits.T)))
        pending = [(waiting, end)] if x.place(end) - x.place(waiting) > 1 else []
        shaded = [
            *stretches(x, "pending", "labels pending", pending),
            *stretches(x, "withheld", "withheld", periods(trend.withheld, edges[:-1], edges[1:])),
            *stretches(x, "alarm", alert[0], self.backdrop.alarms.get(alert, ())),
        ]
        places = x.place(edges).round(2).tolist()
        hovers = [
            Stretch("tip", f"From {when(edges[n])}: {tips[n]}", places[n], round(places[n + 1] - places[n], 2))
            for n in np.flatnonzero(known).tolist()
        ]
        return Plot(title, note, x, y, shapes, shaded, hovers)


def _of(values: Floats | None, label: int) -> float:
    return np.nan if values is None else float(values[label])


def _level(x: Axis, y: Axis, value: float) -> str:
    return path(x, y, np.array([x.low, x.high]), np.full(2, value))


def _fitted(lines: Sequence[Floats | float], limits: Floats | None) -> Axis:
    """Every line is in view, and most of the band: one thin step must not flatten the rest."""
    values = np.hstack(lines)
    if limits is not None:
        # From the nearer of 0 and 1 to half as far again, so that noise does not fill the frame like a change.
        middle = np.nanmedian(lines[0])
        reach = [round(middle), 1.5 * middle - 0.5 * round(middle)]
        values = np.r_[values, reach, np.quantile(limits[:, 0], 0.05), np.quantile(limits[:, 1], 0.95)]
    low, high = np.nanmin(values), np.nanmax(values)
    # A line on the frame's edge would pass for the axis.
    margin = (high - low) / 100
    return share_axis(max(low - margin, 0), min(high + margin, 1))
