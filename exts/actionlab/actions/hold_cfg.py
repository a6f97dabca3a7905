"""The configuration of the hold."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from isaaclab.managers import ActionTermCfg
from isaaclab.utils import configclass
from torch import Tensor

from ..common.errors import UserError, require_number

MAX_HOLD = 1000


@configclass
class HoldCfg(ActionTermCfg):
    """Lets the policy choose for how many control steps all the other action terms keep their actions.

    It needs ``actionlab:make_env`` as the task's entry point, and ``DecisionPPO`` to train.
    """

    class_type: type | str = "{DIR}.hold:Hold"
    asset_name: str = ""

    conditions: ClassVar[tuple[str, ...]] = ("switch_cost", "cost_factor", "target_hz")
    """The fields that are conditions of training. All others are part of a policy's spec."""

    max_steps: int = 1
    """The longest hold. At 1 the policy decides on every control step and pays nothing."""

    min_steps: int = 1
    """The shortest hold. Equal to :attr:`max_steps`, it gives a fixed, lower rate."""

    switch_cost: float = 0.0
    """What a decision costs, in units of the reward for one control step."""

    cost_factor: Callable[..., Tensor] | str | None = None
    """Makes the cost depend on state and action: ``cost_factor(env, action, previous_action)`` returns a factor on
    :attr:`switch_cost` for each environment. It may be given as ``"module:function"``."""

    target_hz: float | None = None
    """A mean rate of decisions. Training then adjusts the cost to reach it, starting from :attr:`switch_cost`."""

    def validate_config(self) -> None:
        for name, least in (("min_steps", 1), ("max_steps", self.min_steps)):
            steps = getattr(self, name)
            if type(steps) is not int or not least <= steps <= MAX_HOLD:
                raise UserError(
                    f"hold.{name} counts control steps: set it to a whole number from {least} to {MAX_HOLD}, "
                    f"not {steps!r}."
                )
        require_number("hold.switch_cost", self.switch_cost, 0)
        if self.target_hz is not None:
            require_number("hold.target_hz", self.target_hz, 0, above=True)
