"""The Go1's scenarios. The three command profiles are reconstructions of TARC's Fig. 4."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from actionlab.mdp.commands import Profile, at_full_stick, steps_profile
from actionlab.mdp.events import kicks_at

from . import gait_cfg, joystick_cfg
from .protocols import PUSHES


def _gentle_curve(time: Tensor) -> Tensor:
    return torch.stack(
        [torch.full_like(time, 0.5), torch.zeros_like(time), 0.4 * torch.sin(2 * math.pi * time / 20)], 1
    )


def _following(profile: Profile | None, push: Any = None) -> Callable[[Any], None]:
    def configure(cfg: Any) -> None:
        cfg.episode_length_s = joystick_cfg.EPISODE_S
        command = cfg.commands.velocity
        command.profile, command.standing, command.single_axis, command.full_stick = profile, 0.0, 0.0, 0.0
        command.resampling_time_range = (joystick_cfg.MEAN_WAIT_S, joystick_cfg.MEAN_WAIT_S)
        cfg.events.push, cfg.events.force_push = push, None

    return configure


def full_stick(cfg: Any) -> None:
    _following(None)(cfg)
    cfg.commands.velocity = at_full_stick(cfg.commands.velocity.replace(limits=joystick_cfg.LIMITS))


def joystick_reward(cfg: Any) -> None:
    cfg.rewards, cfg.min_reward = joystick_cfg.PublishedRewardsCfg(), 0.0
    cfg.terminations.fell.params["limit_angle"] = math.pi / 2


def gait_reward(cfg: Any) -> None:
    cfg.rewards, cfg.min_reward = gait_cfg.PublishedRewardsCfg(), 0.0
    cfg.terminations.sank = None


_SPEEDS = [(4 * index, (speed, 0, 0)) for index, speed in enumerate((0.3, 0.7, 1.2, 0.5, 0.0))]
joystick = _following(None)
gentle_curve = _following(_gentle_curve)
velocity_changes = _following(steps_profile(*_SPEEDS))
run_then_turn = _following(steps_profile((0, (1.5, 0, 0)), (3.5, (0, 0, 1.2)), (10, (0, 0, 0))))
push = _following(steps_profile((0, (0, 0, 0))), kicks_at(PUSHES, (0.0, 1.0, 0.0)))
