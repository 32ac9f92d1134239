"""Which segments lie behind a change in an overall rate: their own rates, or only their share of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.stats.arrays import Floats, ratio
from monitor.stats.streams import Stream
from monitor.stats.wording import percent

#: The mix is the cause when it explains this much of the change.
_MOSTLY = 0.7


@dataclass(frozen=True)
class Attribution:
    by_mix: bool = False
    sentence: str = ""


def attribute(segments: Sequence[str], before: Stream, after: Stream, firing: Sequence[int], flip: bool) -> Attribution:
    """Streams are totals by segment. `firing` are the segments in alarm; `flip` shows rates as 1 − rate."""
    usual, live = ratio(*before), ratio(*after)
    change = live[0] - usual[0]
    columns = np.array([name.partition("=")[0] for name in segments])
    if not abs(change) > 0:
        return Attribution()
    was, now = before.trials / before.trials[0], after.trials / after.trials[0]
    # A segment that is new has no rate of its own to leave, so all that it brings is a change of mix.
    own = np.nan_to_num(np.where(np.isnan(usual), live, usual))
    mix = (now - was) * (own - usual[0]) / change
    within = now * np.nan_to_num(live - own) / change

    def rate(value: float) -> str:
        return percent(1 - value if flip else value)

    def leading(parts: Floats) -> list[int]:
        order = np.argsort(-parts)[:3]
        return [int(s) for s in order if parts[s] >= max(0.15, parts[order[0]] / 4)]

    for column in dict.fromkeys(columns[1:]):
        members = (columns == column) & (np.arange(len(segments)) > 0)
        if mix[members].sum() >= _MOSTLY and not members[list(firing)].any():
            shifts = [
                f"{segments[s]} went from {percent(was[s])} to {percent(now[s])} of them at its usual {rate(own[s])}"
                for s in leading(np.where(members, mix, 0))[:2]
            ]
            detail = f" Of the rows in question, {', and '.join(shifts)}." if shifts else ""
            return Attribution(True, f"No {column} has changed by itself: the mix of segments changed.{detail}")
    # A segment stands out when it carries clearly more of the change than of the rows.
    notable = leading(np.where((within > 1.25 * now) & (np.arange(len(segments)) > 0), within, 0))
    if not notable:
        return Attribution(False, "No segment stands out.")
    named = [f"{segments[s]} ({rate(live[s])}, usually {rate(usual[s])})" for s in notable]
    return Attribution(False, f"Most of the change is in {', '.join(named)}.")
