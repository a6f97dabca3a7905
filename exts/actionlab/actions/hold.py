"""The hold term: the policy also chooses how long its action lasts."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import torch
from isaaclab.utils.string import string_to_callable
from torch import Tensor

from ..common.errors import UserError
from ..policy.holds import decode_choice, without_column
from ..policy.rates import RateRange
from .assetless import AssetlessAction
from .budget import Budget
from .hold_cfg import HoldCfg
from .hold_clock import HoldClock

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedEnv
    from rsl_rl.models import MLPModel


def large_change_cost(env: ManagerBasedEnv, action: Tensor, previous_action: Tensor) -> Tensor:
    """A cost factor that charges for large changes of action: 1, plus ten times the norm of the change."""
    return 1 + 10 * (action - previous_action).norm(dim=1)


class Change(NamedTuple):
    """One control step, as a wake-up sees it. Each field has a row per environment."""

    before: Tensor
    """The policy's inputs."""
    action: Tensor
    now: Tensor
    done: Tensor
    """Where the episode ended in between."""


class Hold(AssetlessAction):
    """Keeps each environment's decision clock.

    A term cannot change what its siblings receive, so the wrapper of ``make_env`` passes every action through
    :meth:`substitute` first, and calls :meth:`watch` after the step.
    """

    cfg: HoldCfg

    def __init__(self, cfg: HoldCfg, env: ManagerBasedEnv) -> None:
        super().__init__(cfg, env)
        self.lengths = range(cfg.min_steps, (cfg.max_steps or cfg.min_steps) + 1)
        self.choices, self.active = len(self.lengths), self.lengths[-1] > 1
        self.switch_cost: float | Tensor = float(cfg.switch_cost)
        """The present cost, for all environments or for each. Training changes it."""
        self.decided = torch.ones(self.num_envs, dtype=torch.bool, device=self.device)
        """Which environments decided on the last step."""
        self.steps = torch.full((self.num_envs,), cfg.min_steps, device=self.device)
        """The hold that the last action asked for. It counts only where :attr:`decided`."""
        self.cost = torch.zeros(self.num_envs, device=self.device)
        """What each environment paid on the last step."""
        self.woken = torch.zeros_like(self.decided)
        """Which environments' holds were ended early after the last step."""
        self.budget: Budget | None = None
        if cfg.adaptive and cfg.reserve_s is not None:
            self.budget = Budget(self.num_envs, self.lengths, env.step_dt, cfg.reserve_s, self.device)
        self.on_change: Callable[[Change], None] | None = None
        """Is given each step that a wake-up has checked."""
        self.column = 0
        self._policy: MLPModel | None = None
        self._inputs = torch.empty(0)
        self._clock: HoldClock | None = None
        self._cost_factor = string_to_callable(cfg.cost_factor) if isinstance(cfg.cost_factor, str) else cfg.cost_factor
        rates = RateRange.of(self.lengths, env.step_dt)
        if cfg.target_hz is not None and not (
            self.choices > 1 and rates.lowest - 1e-6 <= cfg.target_hz <= rates.highest + 1e-6
        ):
            raise UserError(
                f"hold.target_hz = {cfg.target_hz} is out of reach: holds of {cfg.min_steps} to {cfg.max_steps} steps "
                f"give {rates.lowest:.3g} to {rates.highest:.3g} Hz. "
                "Name a rate in that range, or raise hold.max_steps."
            )

    def attach(self, column: int, total_action_dim: int) -> None:
        """Tells the term where its column lies in the whole action."""
        self.column = column
        self._clock = HoldClock(self.num_envs, total_action_dim, self.device)

    def follow(self, policy: MLPModel) -> None:
        """Uses a policy's wake-up check from now on, and keeps the policy to the budget."""
        self._policy = policy
        if self.budget is not None:
            reached = self.lengths[: int(policy.distribution.opened)]
            self.budget.range = RateRange.of(reached, self._env.step_dt)
            self.budget.set(self.cfg.budget_hz)
            policy.distribution.pull = self.budget.pull

    @contextlib.contextmanager
    def without_budget(self) -> Iterator[None]:
        """A learner sets the rates itself."""
        assert self._policy is not None
        budget, self.budget = self.budget, None
        if budget is not None:
            self._policy.distribution.pull = None
        try:
            yield
        finally:
            self.budget = budget
            self.follow(self._policy)

    @property
    def clock(self) -> HoldClock:
        if self._clock is None:
            raise UserError('A hold needs its task registered with entry_point="actionlab:make_env".')
        return self._clock

    @property
    def action_dim(self) -> int:
        return int(self.choices > 1)

    @property
    def raw_actions(self) -> Tensor:
        return self.steps[:, None][:, : self.action_dim].float()

    @property
    def processed_actions(self) -> Tensor:
        return self.raw_actions

    def substitute(self, action: Tensor) -> Tensor:
        """The action to apply: the new one where a decision is due, else the held one.

        The hold's own column becomes zero, so that terms such as ``action_rate_l2`` do not see it.
        """
        self.decided = self.clock.due
        if self.choices > 1:
            self.steps = self.cfg.min_steps + decode_choice(action[:, self.column], self.choices)
            action = action.clone()
            action[:, self.column] = 0.0
        self.cost = self.switch_cost * self.decided
        if self._cost_factor is not None:
            factor = self._cost_factor(self._env, self.without_column(action), self.without_column(self.clock.action))
            self.cost = self.cost * factor
        if self.budget is not None:
            self.budget.count_step(self.decided)
        if self.cfg.wake_ups:
            self._inputs = self._policy_inputs()
        return self.clock.step(action, self.steps)

    def watch(self, done: Tensor) -> None:
        """Ends the holds whose latest inputs are not what the policy expected."""
        if not self.cfg.wake_ups or self._policy is None:
            return
        change = Change(self._inputs, self.without_column(self.clock.action), self._policy_inputs(), done)
        check = self._policy.wake_up
        alarmed = check(*(part.to(check.weight.device) for part in (change.before, change.action, change.now)))
        self.woken = alarmed.to(self.device) & ~self.clock.due
        if self.budget is not None:
            self.woken &= self.budget.has_room
        self.clock.end(self.woken)
        if self.on_change is not None:
            self.on_change(change)

    def _policy_inputs(self) -> Tensor:
        if self._policy is None:
            return self._inputs
        return torch.cat([self._env.obs_buf[group] for group in self._policy.obs_groups], dim=1)

    def without_column(self, action: Tensor) -> Tensor:
        """The other terms' part of a whole action."""
        return without_column(action, self.column) if self.action_dim else action

    def process_actions(self, actions: Tensor) -> None:
        pass

    def apply_actions(self) -> None:
        pass

    def reset(self, env_ids: Tensor | slice | None = None) -> None:
        ids = slice(None) if env_ids is None else env_ids
        if self.active:
            self.clock.reset(ids)
        if self.budget is not None:
            self.budget.debt[ids] = 0.0
