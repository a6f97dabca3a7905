"""The feet's state, worked out once per control step for all the terms that need it."""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from actionlab_assets.figures import GO1 as FIGURES
from actionlab_assets.figures import LEGS

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

RADIUS = FIGURES["foot_radius"]
_TOUCHING = RADIUS + 0.0005  # PhysX rests a foot on the floor, not in it
_FEET: WeakKeyDictionary[ManagerBasedRLEnv, Feet] = WeakKeyDictionary()


class Feet:
    """Tensors are [envs, legs], or [3, envs, legs] in the world frame. A foot is its sphere's centre."""

    def __init__(self, env: ManagerBasedRLEnv) -> None:
        names = env.scene["robot"].body_names
        self._calves = torch.tensor([names.index(f"{leg}_calf") for leg in LEGS], device=env.device)
        self.position, self.velocity = torch.zeros(2, 3, env.num_envs, 4, device=env.device)
        self.air_time, self.peak = torch.zeros(2, env.num_envs, 4, device=env.device)
        self.contact, self.previous_contact, self.landed = torch.zeros(3, env.num_envs, 4, device=env.device).bool()
        self.step = env.common_step_counter

    def update(self, env: ManagerBasedRLEnv) -> None:
        data = env.scene["robot"].data
        pose, velocity = (
            values.torch.index_select(1, self._calves).permute(2, 0, 1).contiguous()
            for values in (data.body_link_pose_w, data.body_link_vel_w)
        )
        x, y, z, w = pose[3:]
        shin = -2 * FIGURES["segment"] * torch.stack([x * z + w * y, y * z - w * x, 0.5 - x * x - y * y])
        self.position.copy_(pose[:3] + shin)
        self.velocity.copy_(velocity[:3] + torch.linalg.cross(velocity[3:], shin, dim=0))

        self.air_time.masked_fill_(self.contact, 0.0)
        self.peak.masked_fill_(self.contact, 0.0)
        self.previous_contact.copy_(self.contact)
        self.contact.copy_(self.position[2] < _TOUCHING)
        self.landed.copy_((self.air_time > 0) & (self.contact | self.previous_contact))
        self.air_time += env.step_dt
        self.peak.copy_(torch.maximum(self.peak, self.position[2]))
        self.step = env.common_step_counter


def feet_of(env: ManagerBasedRLEnv) -> Feet:
    if env not in _FEET:
        _FEET[env] = Feet(env)
    feet = _FEET[env]
    if feet.step != env.common_step_counter:
        feet.update(env)
    return feet


def reset_feet(env: ManagerBasedRLEnv, env_ids: Tensor | slice) -> None:
    feet = feet_of(env)
    for state in (feet.air_time, feet.peak, feet.contact, feet.previous_contact, feet.landed):
        state[env_ids] = 0
    feet.velocity[:, env_ids] = 0.0
    feet.position[2, env_ids] = RADIUS
