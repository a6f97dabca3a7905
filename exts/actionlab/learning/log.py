"""What DecisionPPO adds to the training log."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..isaac.env import TaskEnv
from ..policy.holds import decode_choice
from .ranks import mean_over_ranks
from .rate import Costs
from .storage import DecisionStorage


class DecisionLog:
    def __init__(self, task: TaskEnv, device: str, is_multi_gpu: bool) -> None:
        self._task, self._is_multi_gpu = task, is_multi_gpu
        self._running = torch.zeros(3, task.unwrapped.num_envs, device=device)
        """Of each environment's episode: the return, the penalised return, and 1 once it has ended."""
        self._finished = torch.zeros(3, device=device)
        """The sums of those over the episodes that have ended."""
        self._wake_ups = torch.zeros((), device=device)
        self.entries: dict[str, Any] = {}

    def add_step(self, rewards: Tensor, penalized: Tensor, done: Tensor, extras: dict[str, Any]) -> None:
        self._running += torch.stack([rewards, penalized, done.float()])
        self._finished += (self._running * done).sum(1)
        self._running.masked_fill_(done, 0.0)
        if (hold := self._task.hold) is not None and hold.cfg.wake_ups:
            self._wake_ups += hold.woken.sum().to(done.device)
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
        seconds = rollout.ends.numel() * task.unwrapped.step_dt
        log["Decisions/control_hz"] = decisions.num_envs / seconds
        log["Simulation/divergences"] = float(task.divergences)
        if hold is not None and hold.cfg.wake_ups:
            log["Decisions/wake_up_hz"] = float(self._wake_ups) / seconds
            self._wake_ups.zero_()

    def add_choices(self, decisions: Any, costs: Costs) -> None:
        """Adds the share of each hold, and the cost of a decision. An adaptive run has a cost for each of its rates."""
        hold, log = self._task.hold, self.entries
        assert hold is not None
        choices = decode_choice(decisions.actions[0, :, hold.column], hold.choices)
        counts = mean_over_ranks(choices.bincount(minlength=hold.choices).float(), self._is_multi_gpu)
        for steps, share in zip(hold.lengths, (counts / counts.sum()).tolist(), strict=True):
            log[f"Holds/{steps}"] = share
        if costs.levels == 1:
            log["Decisions/switch_cost"] = float(costs.cost)
            return
        for level, (cost, rate) in enumerate(zip(costs.cost.tolist(), costs.rate.tolist(), strict=True), start=1):
            log[f"Levels/{level}_switch_cost"] = cost
            log[f"Levels/{level}_control_hz"] = rate / self._task.unwrapped.step_dt
