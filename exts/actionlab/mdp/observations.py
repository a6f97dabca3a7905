"""Observations of the generalized action's state, and of time.

Some have no columns where the action space or the hold does not call for them, so one task serves every preset.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from ..actions.hold_cfg import HoldCfg
from ..common.configs import terms_of
from .declarations import Declaration, declare

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv


@declare(Declaration("joint_position", relative=True))
def joint_position(env: ManagerBasedRLEnv, action_name: str = "joints", only_with_c1: bool = False) -> Tensor:
    """q, in the action's joint order. ``only_with_c1`` suits wheels, whose angle matters only to a law that uses it."""
    term = env.action_manager.get_term(action_name)
    return term.action[:, :0] if only_with_c1 and not term.uses_position else term.q


@declare(Declaration("joint_velocity"))
def joint_velocity(env: ManagerBasedRLEnv, action_name: str = "joints", only_with_c2: bool = False) -> Tensor:
    """q̇, in the action's joint order."""
    term = env.action_manager.get_term(action_name)
    return term.action[:, :0] if only_with_c2 and not term.uses_velocity else term.qd


@declare(Declaration("integrator"))
def integrator(env: ManagerBasedRLEnv, action_name: str = "joints") -> Tensor:
    """h, where c4 ≠ 0."""
    term = env.action_manager.get_term(action_name)
    return term.h if term.integrates else term.h[:, :0]


@declare(Declaration("elapsed_time", mirrors={"left_right": [1], "front_back": [1]}))
def elapsed_time(env: ManagerBasedRLEnv, horizon: float) -> Tensor:
    """The seconds since the episode began, where there is a hold (TARC's Definition 1).

    It stops at ``horizon``, so a policy that runs longer than it trained sees nothing new.
    """
    holds = any(isinstance(term, HoldCfg) and term.max_steps != 1 for term in terms_of(env.cfg.actions).values())
    seconds = (env.episode_length_buf[:, None] * env.step_dt).clamp(max=horizon)
    return seconds if holds else seconds[:, :0]


@declare(Declaration("phase"))
def phase(env: ManagerBasedRLEnv, frequency: float) -> Tensor:
    """A clock that runs from 0 to 1, ``frequency`` times a second."""
    return (env.episode_length_buf[:, None].double() * (env.step_dt * frequency) + 1e-9).frac().float()


@declare(Declaration("clock"))
def clock(env: ManagerBasedRLEnv, frequency: float) -> Tensor:
    """The sine and cosine of :func:`phase`."""
    angle = 2 * math.pi * phase(env, frequency)
    return torch.cat([angle.sin(), angle.cos()], dim=1)
