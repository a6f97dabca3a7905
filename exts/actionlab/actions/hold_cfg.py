"""The configuration of the hold."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import ClassVar

from isaaclab.managers import ActionTermCfg
from isaaclab.utils import configclass
from torch import Tensor

from ..common.errors import UserError, require_number

MAX_HOLD = 1000
LONGEST_HOLD_S = 0.2
"""Where no number of steps is given."""

_RESERVE_SHARE, _LARGEST_RESERVE_S = 0.09, 2.0


@configclass
class HoldCfg(ActionTermCfg):
    """Lets the policy choose for how many control steps all the other action terms keep their actions.

    It needs ``actionlab:make_env`` as the task's entry point, and ``DecisionPPO`` to train.
    """

    class_type: type | str = "{DIR}.hold:Hold"
    asset_name: str = ""

    conditions: ClassVar[tuple[str, ...]] = ("switch_cost", "cost_factor", "target_hz", "budget_hz")
    """The fields that are conditions of training. All others are part of a policy's spec."""

    max_steps: int | None = 1
    """The longest hold. At 1 the policy decides on every control step and pays nothing. None stands for 0.2 s."""

    min_steps: int = 1
    """The shortest hold. Equal to :attr:`max_steps`, it gives a fixed, lower rate."""

    switch_cost: float = 0.0
    """What a decision costs, in units of the reward for one control step."""

    cost_factor: Callable[..., Tensor] | str | None = None
    """Makes the cost depend on state and action: ``cost_factor(env, action, previous_action)`` returns a factor on
    :attr:`switch_cost` for each environment. It may be given as ``"module:function"``."""

    target_hz: float | None = None
    """A mean rate of decisions. Training then adjusts the cost to reach it, starting from :attr:`switch_cost`."""

    wake_ups: bool = False
    """Ends a hold early when the policy's inputs depart from what was expected, or the command changes."""

    adaptive: bool = False
    """Trains one policy for all the rates that the holds allow, with costs that are found in training."""

    budget_hz: float | None = None
    """The mean rate that a trained adaptive policy keeps below. By default, the middle of its range."""

    reserve_s: float | None = None
    """By how many seconds of its budget an adaptive policy may run ahead. By default 9% of an episode, up to 2 s."""

    def fit_to(self, control_period: float, episode_s: float) -> None:
        """Fills in the fields that follow from the task."""
        if self.max_steps is None:
            self.max_steps = min(max(math.floor(LONGEST_HOLD_S / control_period + 1e-6), 2), MAX_HOLD)
        if self.adaptive is True and self.reserve_s is None:
            self.reserve_s = round(min(_RESERVE_SHARE * episode_s, _LARGEST_RESERVE_S), 6)

    def validate_config(self) -> None:
        for name, least in (("min_steps", 1), ("max_steps", self.min_steps)):
            steps = getattr(self, name)
            if name == "max_steps" and steps is None:
                continue
            if type(steps) is not int or not least <= steps <= MAX_HOLD:
                raise UserError(
                    f"hold.{name} counts control steps: set it to a whole number from {least} to {MAX_HOLD}, "
                    f"not {steps!r}."
                )
        require_number("hold.switch_cost", self.switch_cost, 0)
        for name in ("target_hz", "budget_hz", "reserve_s"):
            if getattr(self, name) is not None:
                require_number(f"hold.{name}", getattr(self, name), 0, above=True)
        for name in ("wake_ups", "adaptive"):
            if type(getattr(self, name)) is not bool:
                raise UserError(f"hold.{name} must be True or False, not {getattr(self, name)!r}.")
        self._require_no_conflict()

    def _require_no_conflict(self) -> None:
        if self.wake_ups and self.max_steps == 1:
            raise UserError("hold.wake_ups ends holds early, and there are none. Add a preset such as tarc10.")
        if self.adaptive and self.min_steps == self.max_steps:
            raise UserError("hold.adaptive needs holds of several lengths. Set hold.max_steps above hold.min_steps.")
        if self.adaptive and self.target_hz is not None:
            raise UserError(
                "An adaptive policy is trained for all rates. Drop hold.target_hz, and use --hz afterwards."
            )
        if self.budget_hz is not None and not self.adaptive:
            raise UserError("Only a policy trained with presets=adaptive keeps to hold.budget_hz.")
