"""The mathematics of holding an action."""

import torch
from torch import Tensor


class HoldClock:
    """For each environment, the action being held and the control steps it has left."""

    def __init__(self, num_envs: int, action_dim: int, device: str) -> None:
        self.action = torch.zeros(num_envs, action_dim, device=device)
        self.remaining = torch.zeros(num_envs, dtype=torch.long, device=device)

    @property
    def due(self) -> Tensor:
        """Which environments decide on the next step."""
        return self.remaining == 0

    def step(self, action: Tensor, steps: Tensor | int) -> Tensor:
        """Takes ``action`` for ``steps`` steps where a decision is due, and returns the actions for this step."""
        due = self.due
        self.action.copy_(torch.where(due[:, None], action, self.action))
        self.remaining.copy_(torch.where(due, steps, self.remaining) - 1)
        return self.action

    def end(self, where: Tensor) -> None:
        """Makes a decision due at once."""
        self.remaining.masked_fill_(where, 0)

    def reset(self, env_ids: Tensor | slice) -> None:
        self.action[env_ids] = 0.0
        self.remaining[env_ids] = 0
