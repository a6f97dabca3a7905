"""FrankaCabinet's observations and rewards."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import torch
from isaaclab.utils.math import matrix_from_quat
from torch import Tensor

from actionlab.mdp.constants import constant
from actionlab.mdp.declarations import reading
from actionlab_assets.figures import GRASP, HANDLE

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

OPEN = 0.39


class _Grip(NamedTuple):
    to_handle: Tensor
    alignment: Tensor
    """The cosines between the hand and the way into the drawer, and between the fingers' travel and the vertical."""
    fingers: Tensor
    """How far each is open."""
    clearance: Tensor
    """How far the left finger is above the handle, and the right one below it."""


def _grip(env: ManagerBasedRLEnv) -> _Grip:
    robot, cabinet = env.scene["robot"], env.scene["cabinet"]
    hand = robot.data.body_link_pose_w.torch[:, robot.body_names.index("panda_link7")]
    _, travel, forward = -matrix_from_quat(hand[:, 3:]).permute(2, 0, 1)
    handle = cabinet.data.body_link_pos_w.torch[:, cabinet.body_names.index("drawer")] + constant(HANDLE, env.device)
    to_handle = handle - hand[:, :3] - GRASP * forward
    fingers = robot.data.joint_pos.torch[:, -2:]
    clearance = fingers * travel[:, 2:] + to_handle[:, 2:] * constant((-1.0, 1.0), env.device)
    return _Grip(to_handle, torch.stack([-forward[:, 0], travel[:, 2]], dim=1), fingers, clearance)


def opening(env: ManagerBasedRLEnv) -> Tensor:
    return env.scene["cabinet"].data.joint_pos.torch[:, 0]


def is_open(env: ManagerBasedRLEnv) -> Tensor:
    return opening(env) > OPEN


@reading("m", "from the point between the fingertips to the handle, in the cabinet's frame")
def to_handle(env: ManagerBasedRLEnv) -> Tensor:
    return _grip(env).to_handle


def published_reward(env: ManagerBasedRLEnv) -> Tensor:
    """With each finger's own position. The published code reads the left one twice, so it never straddles."""
    grip, out = _grip(env), opening(env)
    distance = grip.to_handle.norm(dim=1)
    straddles = 0.5 * (grip.clearance > 0).all(1)
    return (
        2 / (1 + distance.square()).square() * (1 + (distance <= 0.02))
        + 0.25 * (grip.alignment * grip.alignment.abs()).sum(1)
        + straddles * (10 + 200 * (0.04 - grip.clearance).sum(1))
        + 10 * (0.04 - grip.fingers).sum(1) * (distance <= 0.03)
        + 7.5 * out * (1 + straddles)
        + 0.5 * (out > 0.01)
        + straddles * ((out > 0.2) + 2.0 * (out > OPEN))
        - 0.01 * env.action_manager.action.square().sum(1)
    )


def work_left(env: ManagerBasedRLEnv) -> Tensor:
    """The recipe's reward. It is never positive, so finishing pays; the published one pays more for stopping short."""
    grip = _grip(env)
    distance = grip.to_handle.norm(dim=1)
    near = torch.exp(-(distance / 0.03).square())
    closed = 1 - grip.fingers.mean(1) / 0.04
    reach = 3 * distance + 0.5 * (1 - torch.exp(-distance / 0.05)) + 0.3 * (1 - grip.alignment).sum(1)
    return -(reach + 0.15 * closed * (1 - near) + 0.5 * (1 - closed * near) + 5 * (0.4 - opening(env)))
