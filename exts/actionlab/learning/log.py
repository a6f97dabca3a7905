"""What DecisionPPO adds to the training log."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..isaac.env import TaskEnv
from .storage import DecisionStorage


class DecisionLog:
    def __init__(self, task: TaskEnv, device: str, is_multi_gpu: bool) -> None:
        self._task, self._is_multi_gpu = task, is_multi_gpu
        self._running = torch.zeros(3, task.unwrapped.num_envs, device=device)
        """Of each environment's episode: the return, the penalised return, and 1 once it has ended."""
        self._finished = torch.zeros(3, device=device)
        """The sums of those over the episodes that have ended."""
        self.entries: dict[str, Any] = {}

    def add_step(self, rewards: Tensor, penalized: Tensor, done: Tensor, extras: dict[str, Any]) -> None:
        self._running += torch.stack([rewards, penalized, done.float()])
        self._finished += (self._running * done).sum(1)
        self._running.masked_fill_(done, 0.0)
        self.entries = extras.setdefault("log", {})

    def add_rollout(self, rollout: DecisionStorage, decisions: Any) -> None:
        """``decisions`` is the rollout's packed storage."""
        task, hold, log = self._task, self._task.hold, self.entries
        plain, penalized, episodes = self._finished.tolist()
        self._finished.zero_()
        if episodes:
            log |= {"Decisions/return": plain / episodes, "Decisions/penalized_return": penalized / episodes}
        actions = rollout.actions if hold is None else hold.without_column(rollout.actions)
        limit = task.action_limits.min().to(actions.device)
        log["Decisions/action_change"] = actions.clamp(-limit, limit).diff(dim=0).norm(dim=-1).mean()
        log["Decisions/control_hz"] = decisions.num_envs / (rollout.ends.numel() * task.unwrapped.step_dt)
        log["Simulation/divergences"] = float(task.divergences)
        if hold is None or hold.choices == 1:
            return
        _, _, hold_log_p = decisions.distribution_params
        counts = hold_log_p[0].argmax(1).bincount(minlength=hold.choices).float()
        if self._is_multi_gpu:
            torch.distributed.all_reduce(counts)
        for steps, share in enumerate((counts / counts.sum()).tolist(), start=hold.cfg.min_steps):
            log[f"Holds/{steps}"] = share
        log["Decisions/switch_cost"] = hold.switch_cost
