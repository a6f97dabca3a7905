"""The hold term: the policy also chooses how long its action lasts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.utils.string import string_to_callable
from torch import Tensor

from ..common.errors import UserError
from ..policy.holds import decode_choice, without_column
from .assetless import AssetlessAction
from .hold_cfg import HoldCfg
from .hold_clock import HoldClock

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedEnv


def large_change_cost(env: ManagerBasedEnv, action: Tensor, previous_action: Tensor) -> Tensor:
    """A cost factor that charges for large changes of action: 1, plus ten times the norm of the change."""
    return 1 + 10 * (action - previous_action).norm(dim=1)


class Hold(AssetlessAction):
    """Keeps each environment's decision clock.

    A term cannot change what its siblings receive, so the wrapper of ``make_env`` passes every action through
    :meth:`substitute` first.
    """

    cfg: HoldCfg

    def __init__(self, cfg: HoldCfg, env: ManagerBasedEnv) -> None:
        super().__init__(cfg, env)
        self.choices = cfg.max_steps - cfg.min_steps + 1
        self.active = cfg.max_steps > 1
        self.switch_cost = float(cfg.switch_cost)
        """The present cost. Training changes it when the configuration names a rate."""
        self.decided = torch.ones(self.num_envs, dtype=torch.bool, device=self.device)
        """Which environments decided on the last step."""
        self.steps = torch.full((self.num_envs,), cfg.min_steps, device=self.device)
        """The hold that the last action asked for. It counts only where :attr:`decided`."""
        self.cost = torch.zeros(self.num_envs, device=self.device)
        """What each environment paid on the last step."""
        self.column = 0
        self._clock: HoldClock | None = None
        self._cost_factor = string_to_callable(cfg.cost_factor) if isinstance(cfg.cost_factor, str) else cfg.cost_factor
        slowest, fastest = (1 / (steps * env.step_dt) for steps in (cfg.max_steps, cfg.min_steps))
        if cfg.target_hz is not None and not (self.choices > 1 and slowest - 1e-6 <= cfg.target_hz <= fastest + 1e-6):
            raise UserError(
                f"hold.target_hz = {cfg.target_hz} is out of reach: holds of {cfg.min_steps} to {cfg.max_steps} steps "
                f"give {slowest:.3g} to {fastest:.3g} Hz. Name a rate in that range, or raise hold.max_steps."
            )

    def attach(self, column: int, total_action_dim: int) -> None:
        """Tells the term where its column lies in the whole action."""
        self.column = column
        self._clock = HoldClock(self.num_envs, total_action_dim, self.device)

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
        return self.clock.step(action, self.steps)

    def without_column(self, action: Tensor) -> Tensor:
        """The other terms' part of a whole action."""
        return without_column(action, self.column) if self.action_dim else action

    def process_actions(self, actions: Tensor) -> None:
        pass

    def apply_actions(self) -> None:
        pass

    def reset(self, env_ids: Tensor | slice | None = None) -> None:
        if self.active:
            self.clock.reset(slice(None) if env_ids is None else env_ids)
