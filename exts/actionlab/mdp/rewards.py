"""Rewards for tracking a velocity command, and penalties that do not depend on the action space."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import ManagerTermBase, RewardTermCfg
from torch import Tensor

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv


def tracking_errors(command: Tensor, measured: Tensor) -> tuple[Tensor, Tensor]:
    """The norm of the linear velocity's error, and the size of the yaw rate's."""
    error = command - measured
    return error[:, :-1].norm(dim=1), error[:, -1].abs()


def velocity_errors(env: ManagerBasedRLEnv) -> tuple[Tensor, Tensor]:
    """:func:`tracking_errors` of the command named ``velocity``."""
    term = env.command_manager.get_term("velocity")
    return tracking_errors(term.command, term.measured)


def tracking_exp(env: ManagerBasedRLEnv, linear: float, yaw: float, sigma: float = 0.25) -> Tensor:
    """The weighted sum of exp(-error²/σ) over the linear velocity and the yaw rate."""
    linear_error, yaw_error = velocity_errors(env)
    return linear * torch.exp(-linear_error.square() / sigma) + yaw * torch.exp(-yaw_error.square() / sigma)


def tracking_sharp(
    env: ManagerBasedRLEnv,
    slopes: tuple[float, float],
    peaks: tuple[float, float] = (0.0, 0.0),
    width: float = 0.1,
    ceiling: float | None = None,
) -> Tensor:
    """For each error, -slope·error + peak·exp(-error/width). It still pays for precision where a square is flat.

    With a ``ceiling``, errors level off towards it. After a hard reversal, braking recklessly then gains little.
    """
    errors = [error if ceiling is None else ceiling * (error / ceiling).tanh() for error in velocity_errors(env)]
    terms = zip(errors, slopes, peaks, strict=True)
    linear, yaw = (peak * torch.exp(-error / width) - slope * error for error, slope, peak in terms)
    return linear + yaw


def tilt_beyond(env: ManagerBasedRLEnv, sine: float, asset_name: str = "robot") -> Tensor:
    """How far the sine of the tilt exceeds ``sine``. Near falls teach more than falls, because they are less rare."""
    return (env.scene[asset_name].data.projected_gravity_b.torch[:, :2].norm(dim=1) - sine).clamp(min=0)


def fall(env: ManagerBasedRLEnv) -> Tensor:
    """Its weight is paid once, whatever the control step, when an episode ends before its time.

    A bonus for living would do the same, but it lifts every value far above the differences that the critic must find.
    """
    return env.termination_manager.terminated / env.step_dt


def torque_change_l2(env: ManagerBasedRLEnv, action_name: str = "joints") -> Tensor:
    term = env.action_manager.get_term(action_name)
    return (term.torque - term.previous_torque).square().sum(1)


def power_l2(env: ManagerBasedRLEnv, action_name: str = "joints") -> Tensor:
    """Summed over the joints after squaring, so that they cannot cancel."""
    term = env.action_manager.get_term(action_name)
    return (term.torque * term.qd).square().sum(1)


class joint_change_l2(ManagerTermBase):
    """The squared change of ``q`` or ``qd`` over one control step; with ``per_second``, of its rate.

    It is zero on an episode's first step. Isaac Lab's own joint acceleration spans one physics step on some back ends
    and one control step on others.
    """

    def __init__(self, cfg: RewardTermCfg, env: ManagerBasedRLEnv) -> None:
        super().__init__(cfg, env)
        self._previous: Tensor | None = None

    def __call__(self, env: ManagerBasedRLEnv, of: str, per_second: bool, action_name: str = "joints") -> Tensor:
        now = getattr(env.action_manager.get_term(action_name), of)
        previous, self._previous = now if self._previous is None else self._previous, now
        change = (now - previous).square().sum(1) / (env.step_dt**2 if per_second else 1.0)
        return change.masked_fill(env.episode_length_buf <= 1, 0.0)
