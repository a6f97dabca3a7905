"""Finding the switch cost that gives a named rate of decisions."""

import math


class DualAscent:
    """Raises the cost while the policy decides too often, and lowers it while too seldom.

    It works on the logarithms, so that it needs no knowledge of the reward's scale. The policy answers a change of cost
    only over many updates, so plain ascent would overshoot: a proportional term damps it.
    """

    STEP, DAMPING, SPAN = 0.15, 3.0, math.log(1e3)

    def __init__(self, target_hz: float, cost: float) -> None:
        self.target_hz = target_hz
        self.restart(cost)

    def restart(self, cost: float) -> None:
        self._start = self._log_cost = math.log(cost or 1e-3)

    @property
    def settled_cost(self) -> float:
        """The cost without the proportional term, which is what a checkpoint keeps."""
        return math.exp(self._log_cost)

    def update(self, measured_hz: float) -> float:
        """The cost for the next rollout."""
        excess = min(max(math.log(measured_hz / self.target_hz), -0.5), 0.5)
        self._log_cost = min(max(self._log_cost + self.STEP * excess, self._start - self.SPAN), self._start + self.SPAN)
        return math.exp(self._log_cost + self.DAMPING * excess)
