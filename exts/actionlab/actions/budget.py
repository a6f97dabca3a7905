"""Each environment's account of its decisions."""

from __future__ import annotations

import torch
from torch import Tensor

from ..policy.budget import next_debt, pull_of_budget
from ..policy.rates import RateRange


class Budget:
    """Keeps an adaptive policy to a mean rate, by pulling its scores towards longer holds as it runs into debt."""

    def __init__(self, num_envs: int, lengths: range, control_period: float, reserve: float, device: str) -> None:
        self.range = RateRange.of(lengths, control_period)
        """The budgets that can be kept."""
        self.hz = torch.full((num_envs,), self.range.budget(None), device=device)
        self.debt = torch.zeros(num_envs, device=device)
        self._lengths = torch.tensor(lengths, dtype=torch.float32, device=device)
        self._period, self._reserve = control_period, reserve

    def set(self, hz: float | None) -> float:
        """Changes the budget, also in the middle of an episode, and returns it. None stands for the default."""
        budget = self.range.budget(hz)
        self.hz.fill_(budget)
        return budget

    @property
    def has_room(self) -> Tensor:
        """Which environments can afford a wake-up."""
        return self.debt < self._reserve

    def pull(self) -> Tensor:
        """Returns what to add to the scores of the next decision."""
        return pull_of_budget(self.debt, self.hz, self._period, self._reserve, self._lengths)

    def count_step(self, decided: Tensor) -> None:
        self.debt.copy_(next_debt(self.debt, decided, self.hz, self._period, self._reserve))
