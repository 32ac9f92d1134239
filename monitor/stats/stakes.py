"""What errors cost, and how many flags can be reviewed."""

from dataclasses import dataclass

import numpy as np

from monitor.stats.arrays import Floats, ratio
from monitor.stats.wording import number

POLICIES = ("model", "never_flag")


@dataclass(frozen=True)
class Stakes:
    """NaN where nothing was declared."""

    miss: float = np.nan
    false_alarm: float = np.nan
    #: A share of all outcomes.
    capacity: float = np.nan

    @property
    def has_costs(self) -> bool:
        return self.miss > 0

    @property
    def is_declared(self) -> bool:
        return self.has_costs or self.capacity > 0

    def cost(self, missed: Floats, false_alarms: Floats) -> Floats:
        return self.miss * missed + self.false_alarm * false_alarms

    def of_policies(self, confusion: Floats, positive: int) -> Floats:
        """The cost for each outcome, with POLICIES on the last axis. `confusion` is [..., actual, predicted]."""
        shares = ratio(confusion, confusion.sum((-2, -1), keepdims=True))
        model = self.cost(shares[..., positive, 1 - positive], shares[..., 1 - positive, positive])
        return np.stack([model, self.miss * shares[..., positive, :].sum(-1)], -1)


def worth(model: float, never_flag: float, below_baseline: bool) -> str:
    """Whether the model pays for itself."""
    costs = f"Errors cost {number(model)} per outcome with the model, and {number(never_flag)} with no flags at all"
    if not model < never_flag:
        return f"{costs}, so at this threshold the model does not pay."
    although = " although it is under the majority baseline" * below_baseline
    return f"{costs}, so it is {'well ' * (model < never_flag * 0.8)}worth running{although}."
