"""A rollout whose transitions are holds."""

from __future__ import annotations

import copy

import torch
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDict
from torch import Tensor

from .returns import Surprised


class DecisionStorage(RolloutStorage):
    """Has a slot for every control step, and files each decision at the step on which its hold ends.

    A hold that outlasts one rollout is therefore learnt from in the next, whole.
    """

    def __init__(self, num_envs: int, steps: int, obs: TensorDict, num_actions: int, device: str) -> None:
        super().__init__("rl", num_envs, steps, obs, [num_actions], device)
        self.ends = torch.zeros(steps, num_envs, dtype=torch.bool, device=device)
        self.surprised = torch.zeros_like(self.ends)
        self.if_decided = torch.zeros(steps, num_envs, device=device)
        """As in :class:`Surprised`."""
        self.discounts = torch.zeros(steps, num_envs, device=device)
        """γ^n, or zero where the episode ended."""

    def add_hold(
        self, transition: RolloutStorage.Transition, discount: Tensor, ends: Tensor, surprises: Surprised
    ) -> None:
        self.ends[self.step], self.discounts[self.step], self.surprised[self.step] = ends, discount, surprises.where
        if surprises.if_decided is not None:
            self.if_decided[self.step] = surprises.if_decided
        self.add_transition(transition)

    def spread(self, values: Tensor, slots: Tensor) -> Tensor:
        """Returns a value for each decision, as [steps, envs] with each in its slot."""
        dense = torch.zeros_like(self.discounts)
        dense.view(-1)[slots] = values
        return dense

    def packed(self) -> tuple[RolloutStorage, Tensor]:
        """The finished decisions alone, as a rollout of one step, and the flat index of each one's slot."""
        slots = self.ends.flatten().nonzero().flatten()
        rows = slice(None) if len(slots) == self.ends.numel() else slots
        packed = copy.copy(self)
        packed.num_envs, packed.num_transitions_per_env = len(slots), 1
        for name in ("observations", "actions", "actions_log_prob"):
            setattr(packed, name, getattr(self, name).flatten(0, 1)[rows].unsqueeze(0))
        packed.distribution_params = tuple(p.flatten(0, 1)[rows].unsqueeze(0) for p in self.distribution_params or ())
        return packed, slots
