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
LEAST_ROOM = 0.4
"""It bounds the pull. A walking robot that is suddenly made to take its longest hold falls."""
REPAYMENT = 1.01
"""Once the reserve is gone, a hold must earn this many decisions."""
BARRIER = 1e4
"""What a hold's score then loses for each step by which it is too short. No network's scores outweigh that."""


def pull_towards(mean_hold: Tensor, lengths: Tensor) -> Tensor:
    """Returns what to add to the scores, as [..., holds], so that they favour holds of about ``mean_hold`` steps.

    It is -PULL·log²(length / mean_hold), without the part that is the same for all lengths.
    """
    logarithms = lengths.log()
    return PULL * logarithms * (2 * mean_hold.log().unsqueeze(-1) - logarithms)


def pull_of_budget(debt: Tensor, budget_hz: Tensor, control_period: float, reserve: float, lengths: Tensor) -> Tensor:
    """Returns what to add to the scores, as [..., holds], to keep to a budget.

    The pull is to the budget's mean hold, and to longer ones as the reserve runs out. When it is gone, the policy
    chooses among the holds that pay for themselves.
    """
    mean_hold = 1 / (budget_hz * control_period)
    room = (1 - debt / reserve).clamp(min=LEAST_ROOM)
    shortest = torch.where(debt < reserve, torch.zeros_like(debt), REPAYMENT * mean_hold)
    too_short = (shortest.unsqueeze(-1) - lengths).clamp(min=0)
    return pull_towards(AIMED_ROOM * mean_hold / room, lengths) - BARRIER * too_short


def next_debt(debt: Tensor, decided: Tensor, budget_hz: Tensor, control_period: float, reserve: float) -> Tensor:
    """Returns the debt after one control step."""
    spent = torch.where(decided, 1 / budget_hz, torch.zeros_like(debt))
    return (debt + spent - control_period).clamp(min=-MOST_SAVED * reserve)
