"""The plot of precision against recall."""

import numpy as np

from monitor.outputs.pages.axes import share_axis
from monitor.outputs.pages.drawing import Plot, Shape, path
from monitor.stats.summary import Summary
from monitor.stats.wording import percent

#: Finer than a screen shows, and far fewer than a curve may have.
_CELLS = 400


def curve_plot(summary: Summary) -> Plot | None:
    decision = summary.decision
    if decision is None or decision.curve is None:
        return None
    recall, precision, unit = decision.curve.recall, decision.curve.precision, share_axis(0, 1)
    kept = np.flatnonzero(np.diff(np.floor(_CELLS * np.stack([recall, precision])), prepend=-1).any(0))
    # In steps, as average precision counts it: a straight line between two thresholds promises too much.
    steps = path(unit, unit, np.r_[0, recall[kept].repeat(2)[:-1]], precision[kept].repeat(2))
    rates, label = summary.rates, decision.positive
    chance = float(rates.prevalence[label])
    points = {"the model now": ("dot", rates.recall[label], rates.precision[label])}
    if advice := decision.advice:
        points["advised"] = "dot advised", advice.recall, advice.precision
    shapes = [
        *(
            Shape(style, name, path(unit, unit, np.array([x]), np.array([y])))
            for name, (style, x, y) in points.items()
            if not np.isnan(x + y)
        ),
        Shape("live", "each threshold", steps),
        Shape("usual", f"no skill {percent(chance)}", path(unit, unit, np.array([0.0, 1]), np.full(2, chance))),
    ]
    return Plot("Precision against recall", "Precision is up, and recall across.", unit, unit, shapes)
