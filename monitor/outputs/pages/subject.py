"""The figures of a model or a segment, in the shapes that the templates take. Each is worked out when asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monitor.outputs.pages.plots import Alarms, Backdrop, TimePlots
from monitor.outputs.status import span, telling_window
from monitor.outputs.verdicts import VERDICT_WORDS
from monitor.stats.arrays import Bools, Floats, take
from monitor.stats.drift import memory
from monitor.stats.estimates import predicted_share
from monitor.stats.snapshot import Figures, Snapshot, Window
from monitor.stats.summary import Summary
from monitor.stats.trend import MOST_STEPS, model_trend, periods
from monitor.stats.wording import mix

_WITHHELD = "The labels are too uneven or too few to go by, so the figures that they would bias are withheld."


@dataclass(frozen=True)
class Subject:
    snapshot: Snapshot
    figures: Figures
    segment: int
    #: A replay's alerts. With them the plots show all history; without, as much as the drift rule remembers.
    episodes: Alarms | None = None
    most_steps: int = MOST_STEPS

    @cached_property
    def window(self) -> Window:
        return telling_window(self.figures, self.segment)

    @property
    def span(self) -> str:
        return span(self.snapshot, self.figures, self.window)

    @cached_property
    def summary(self) -> Summary:
        return self._summary(self.window, self.segment)

    @property
    def usual_prevalence(self) -> Floats:
        return self.figures.reference.prevalence[self.segment]  # type: ignore[no-any-return]

    @property
    def usual_recall(self) -> Floats:
        return self.figures.reference.recall[self.segment]  # type: ignore[no-any-return]

    @property
    def focus(self) -> int:
        """The class to show where there is room for one."""
        return self.plots.labels()[0] if self.plots else self.figures.positive or 0

    @cached_property
    def longest(self) -> Summary:
        """Curves and costs need many positives. Only the whole model has them."""
        window = self.figures.longest(self.segment)
        return replace(self._summary(window, self.segment), decision=None if self.segment else window.decision)

    @property
    def ahead(self) -> tuple[str, list[str]] | None:
        """The shortest window's name, and what its predictions say while their labels are missing."""
        figures = self.figures
        window = figures.windows_of(0)[0]
        if self.segment or window.outcomes.unlabelled[0].sum() <= window.outcomes.rows[0].sum() / 4:
            return None
        live, usual = (
            mix(figures.classes, shares, figures.positive)
            for shares in (predicted_share(window.outcomes)[0], figures.flags.usual)
        )
        said = [f"The predictions are {live}{'' if np.isnan(figures.flags.usual).any() else f' (usually {usual})'}."]
        if window.provisional:
            said.append(window.provisional.sentence(figures.classes, figures.positive))
        return window.name, said

    def windows(self) -> Iterator[tuple[str, Summary, float]]:
        """Each one's name, figures and expected accuracy."""
        for window in self.figures.windows:
            if self.segment in window.shown:
                yield window.name, self._summary(window, self.segment), window.expected_accuracy[self.segment]

    def segments(self) -> list[tuple[str, str, Summary]]:
        """Each one's name, verdict and figures, the most urgent first."""
        names, verdicts, order = self.figures.segments, self.snapshot.verdicts, list(VERDICT_WORDS)
        window = self.figures.longest(1)
        rows = [(name, verdicts[name], self._summary(window, index)) for index, name in enumerate(names) if index]
        return sorted(rows, key=lambda row: (order.index(row[1]), -row[2].rows))

    @cached_property
    def plots(self) -> TimePlots | None:
        figures, segment = self.figures, self.segment
        trend = model_trend(figures, segment, self._start() if self.episodes is None else -np.inf, self.most_steps)
        if trend is None or figures.dates is None:
            return None
        backdrop = Backdrop(
            self.usual_prevalence,
            self.usual_recall,
            figures.claim.recall[segment],
            float(figures.claim.accuracy[segment]),
            figures.policy.evaluation is not None,
            self._alarms() if self.episodes is None else self.episodes,
            self._pending(),
        )
        return TimePlots(trend, figures.classes, figures.positive, backdrop)

    def _start(self) -> float:
        """Alarms are known no further back than this, and a plot without them would read as quiet."""
        mature, times = self.figures.mature, self.figures.drift.times
        if len(times) == memory(mature.width):
            return float(times[0])
        return float(mature.by_bucket()[0][-memory(mature.width) :].min(initial=np.iinfo(np.int64).max))

    def _pending(self) -> tuple[float, float]:
        frontier, dates = self.figures.maturity.frontier, self.figures.dates
        assert dates
        return frontier, min(self.snapshot.time, dates[1] + self.figures.mature.width)

    def _alarms(self) -> Alarms:
        drift, segment = self.figures.drift, self.segment
        on: dict[tuple[str, str | None], Bools] = {
            ("prior_drift", None): drift.prior.on[segment],
            ("accuracy_diverged", None): drift.diverged[segment],
            **{("recall_dropped", name): drift.recall.on[segment, c] for c, name in enumerate(self.figures.classes)},
        }
        ends = drift.times + self.figures.mature.width
        return {alert: periods(firing, drift.times, ends) for alert, firing in on.items()}

    def _summary(self, window: Window, segment: int) -> Summary:
        estimates = window.estimates
        return Summary(
            self.figures.classes,
            self.figures.positive,
            float(window.mature.rows[segment].sum()),
            window.mature.labelled[segment],
            estimates.confusion[segment],
            take(estimates.rates, segment),
            estimates.intervals_of(segment),
            _WITHHELD if estimates.withheld[segment] else None,
        )
