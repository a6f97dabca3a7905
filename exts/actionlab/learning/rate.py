"""Training for a named rate of decisions.

The cost alone cannot do it: a policy answers a new cost only over many updates, and on some tasks it prefers long holds
even when decisions are free. So after each update the hold's scores are also tilted back to the rate.
"""

import math

import torch
from torch import Tensor


class DualAscent:
    """Raises the cost while updates lead to too many decisions, and lowers it while they lead to too few.

    It works on the logarithms, so that it needs no knowledge of the reward's scale.
    """

    STEP, SPAN = 0.15, math.log(100)

    def __init__(self, target_hz: float, cost: float) -> None:
        self.target_hz = target_hz
        self.restart(cost)

    def restart(self, cost: float) -> None:
        self._start = self._log_cost = math.log(cost or 1e-3)

    def update(self, measured_hz: float) -> float:
        """The cost for the next rollout."""
        excess = min(max(math.log(measured_hz / self.target_hz), -0.5), 0.5)
        self._log_cost = min(max(self._log_cost + self.STEP * excess, self._start - self.SPAN), self._start + self.SPAN)
        return math.exp(self._log_cost)


def mean_choice(scores: Tensor) -> Tensor:
    """Of the likeliest holds, which are those that a deployed policy takes. ``scores`` is [decisions, choices]."""
    return scores.argmax(1).float().mean()


def tilt_to(scores: Tensor, wanted: float) -> Tensor:
    """What to add to each choice's score, in proportion to its length, for :func:`mean_choice` to be ``wanted``."""
    lengths = torch.arange(scores.shape[1], device=scores.device)
    reach = scores.max() - scores.min() + 1e-3
    low, high = -reach, reach
    for _ in range(24):
        middle = (low + high) / 2
        short = mean_choice(scores + middle * lengths) < wanted
        low, high = torch.where(short, middle, low), torch.where(short, high, middle)
    return high * lengths
