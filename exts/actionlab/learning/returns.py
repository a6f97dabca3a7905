"""Returns and advantages where one transition is a whole hold."""

from typing import NamedTuple

import torch
from torch import Tensor


class HoldReturn:
    """Sums each environment's present hold: its reward Σ γ^k·r_k - c, and its discount γ^n."""

    def __init__(self, num_envs: int, gamma: float, device: str) -> None:
        self.gamma = gamma
        self.reward = torch.zeros(num_envs, device=device)
        self.discount = torch.ones(num_envs, device=device)

    def add(self, reward: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
        """Adds one control step, and returns the sums so far. They start again where the hold ``ends``."""
        total, discount = self.reward + self.discount * reward, self.discount * self.gamma
        self.reward, self.discount = total.masked_fill(ends, 0.0), discount.masked_fill(ends, 1.0)
        return total, discount


class Surprised(NamedTuple):
    """The advantage of such a transition is only what its hold lost by going on, and not the surprise itself."""

    where: Tensor
    if_decided: Tensor | None = None
    """The return that it would have had with a decision straight after the surprise. None if there are no holds."""


def decision_advantages(
    rewards: Tensor,
    discounts: Tensor,
    values: Tensor,
    ends: Tensor,
    next_value: Tensor,
    lam: float,
    surprises: Surprised | None = None,
    taken: Tensor | None = None,
) -> Tensor:
    """Generalized advantage estimation over decisions, with λ applied once per decision.

    Args:
        rewards: [steps, envs]. Each hold's entry is at the control step on which it ended.
        discounts: γ^n, or zero where the episode ended.
        values: Of the state in which the decision was taken.
        ends: Which entries hold a transition. The result's other entries mean nothing.
        next_value: [envs], of the first decision whose hold has not ended.
        lam: λ.
        surprises: Transitions in which something happened that no action caused.
        taken: The value of that state with the hold that was taken, if it differs from ``values``. The advantage is
            measured against it, so that a hold which was only tried counts against no earlier decision.
    """
    advantages, taken = torch.zeros_like(rewards), values if taken is None else taken
    advantage = torch.zeros_like(next_value)
    for step in reversed(range(len(rewards))):
        advantages[step] = rewards[step] + discounts[step] * (next_value + lam * advantage) - taken[step]
        if surprises is not None:
            lost: Tensor | float = 0.0
            if surprises.if_decided is not None:
                lost = rewards[step] + discounts[step] * next_value - surprises.if_decided[step]
            advantages[step] = torch.where(surprises.where[step], lost, advantages[step])
        advantage = torch.where(ends[step], advantages[step], advantage)
        next_value = torch.where(ends[step], values[step], next_value)
    return advantages
