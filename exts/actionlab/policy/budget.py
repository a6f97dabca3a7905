"""The mathematics of keeping to a budget of decisions, for the simulator and the exports alike.

A controller keeps a *debt*: the seconds that it would take to earn the decisions which it has made beyond its budget.
The debt may reach the *reserve*, which pays for a burst after a push. It is negative while decisions have been saved.
"""

import torch
from torch import Tensor

PULL = 3.0
"""How strongly the scores are drawn to the mean hold that the budget allows."""
MOST_SAVED = 3.0
"""In reserves. It bounds the burst that can follow a long quiet time."""
AIMED_ROOM = 1.25
"""How far below the reserve the debt is steered, in reserves."""
LEAST_ROOM = 1e-12
"""With so little room, no score can outweigh the pull to the longest hold."""


def pull_towards(mean_hold: Tensor, lengths: Tensor) -> Tensor:
    """Returns what to add to the scores, as [..., holds], so that they favour holds of about ``mean_hold`` steps.

    It is -PULL·log²(length / mean_hold), without the part that is the same for all lengths.
    """
    logarithms = lengths.log()
    return PULL * logarithms * (2 * mean_hold.log().unsqueeze(-1) - logarithms)


def affordable_hold(debt: Tensor, budget_hz: Tensor, control_period: float, reserve: float) -> Tensor:
    """Returns the mean hold to aim for, in steps. It grows from the budget's as the reserve runs out."""
    room = (1 - debt / reserve).clamp(min=LEAST_ROOM)
    return AIMED_ROOM / (room * budget_hz * control_period)


def next_debt(debt: Tensor, decided: Tensor, budget_hz: Tensor, control_period: float, reserve: float) -> Tensor:
    """Returns the debt after one control step."""
    spent = torch.where(decided, 1 / budget_hz, torch.zeros_like(debt))
    return (debt + spent - control_period).clamp(min=-MOST_SAVED * reserve)
