"""The check that ends a hold early."""

from __future__ import annotations

import torch
from torch import Tensor, nn

NEVER = 1e30
"""The limit of a check that has not been fitted."""


class WakeUp(nn.Module):
    """Compares some of the policy's inputs with what a linear model expected, and its commands with their last values.

    The model reads all the inputs of the step before, and then the action that is being held.
    """

    watched: Tensor
    """The places of the inputs that are predicted."""
    weight: Tensor
    bias: Tensor
    limit: Tensor
    """How far each of those may be from its prediction."""
    commands: Tensor
    """The places of the inputs that are commands."""
    command_limit: Tensor
    """How far each of those may move in one control step."""

    def __init__(self, watched: int, sources: int, commands: int) -> None:
        super().__init__()
        self.register_buffer("watched", torch.zeros(watched, dtype=torch.long))
        self.register_buffer("weight", torch.zeros(watched, sources))
        self.register_buffer("bias", torch.zeros(watched))
        self.register_buffer("limit", torch.full((watched,), NEVER))
        self.register_buffer("commands", torch.zeros(commands, dtype=torch.long))
        self.register_buffer("command_limit", torch.full((commands,), NEVER))

    @classmethod
    def like(cls, weights: dict[str, Tensor]) -> WakeUp | None:
        """Returns an empty check of the size of the one in an actor's weights, if they have one."""
        if "wake_up.weight" not in weights:
            return None
        watched, sources = weights["wake_up.weight"].shape
        return cls(watched, sources, len(weights["wake_up.commands"]))

    @staticmethod
    def arithmetic(watched: int, sources: int, commands: int) -> int:
        """Returns the multiply-adds of one check. A subtraction or a comparison counts as one too."""
        return watched * (sources + 2) + 2 * commands

    def forward(self, before: Tensor, action: Tensor, now: Tensor) -> Tensor:
        """Returns whether to wake, for each row of inputs."""
        alarms = torch.zeros_like(now[:, 0])
        if len(self.watched):
            expected = nn.functional.linear(torch.cat([before, action], dim=1), self.weight, self.bias)
            alarms = alarms + ((now[:, self.watched] - expected).abs() > self.limit).float().sum(1)
        if len(self.commands):
            alarms = alarms + ((now - before)[:, self.commands].abs() > self.command_limit).float().sum(1)
        return alarms > 0
