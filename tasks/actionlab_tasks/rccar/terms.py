"""The car as an action term, and what can be read from it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, ClassVar

import torch
from isaaclab.managers import ActionTermCfg
from isaaclab.utils import configclass
from torch import Tensor

from actionlab.actions.assetless import AssetlessAction
from actionlab.common.errors import UserError, require_range
from actionlab.mdp.declarations import reading

from . import dynamics

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

_START_SPEEDS = (0.005, 0.005, 0.02)


class Car(AssetlessAction):
    """Queues the action, and moves the car. If the scene has a body named ``car``, that body shows it."""

    cfg: CarCfg

    def __init__(self, cfg: CarCfg, env: ManagerBasedRLEnv) -> None:
        super().__init__(cfg, env)
        if not math.isclose(env.step_dt, dynamics.DT):
            raise UserError("The car runs at 30 Hz. For a lower rate, set env.actions.hold.min_steps and max_steps.")
        nominal, low, high = torch.tensor(list(dynamics.PARAMETERS.values()), device=self.device).T
        self._ranges = (low, high) if cfg.randomize else (nominal, nominal)
        self._starts = torch.tensor([cfg.start_x, cfg.start_y, cfg.start_heading], device=self.device).T
        self._speeds = torch.tensor(_START_SPEEDS, device=self.device)
        self.params = nominal.repeat(self.num_envs, 1)
        self.state = torch.zeros(self.num_envs, 6, device=self.device)
        self.queue = torch.zeros(self.num_envs, cfg.delay + 1, 2, device=self.device)
        """The action being applied, then those that wait, oldest first."""
        self._body = env.scene.rigid_objects.get("car")

    @property
    def action_dim(self) -> int:
        return 2

    @property
    def raw_actions(self) -> Tensor:
        return self.queue[:, -1]

    @property
    def processed_actions(self) -> Tensor:
        return self.queue[:, 0]

    def process_actions(self, actions: Tensor) -> None:
        self.queue.copy_(torch.cat([self.queue[:, 1:], actions.clamp(-1, 1)[:, None]], dim=1))

    def apply_actions(self) -> None:
        self.state.copy_(dynamics.step(self.state, self.processed_actions, self.params))
        self._show()

    def reset(self, env_ids: Tensor | slice | None = None) -> None:
        ids = slice(None) if env_ids is None else env_ids
        self.queue[ids] = 0.0
        self.params[ids] = torch.lerp(self._ranges[0], self._ranges[1], torch.rand_like(self.params[ids]))
        pose = torch.lerp(self._starts[0], self._starts[1], torch.rand_like(self.state[ids, :3]))
        self.state[ids] = torch.cat([pose, torch.randn_like(pose) * self._speeds], dim=1)
        self._show()

    def push(self, kick: Tensor) -> None:
        """Adds forward, leftward and yaw velocity."""
        self.state[:, 3:] += torch.stack([*dynamics.rotate(kick[:, 0], kick[:, 1], self.state[:, 2]), kick[:, 2]], 1)

    def _show(self) -> None:
        if self._body is not None:
            x, y, heading = self.state[:, :3].T
            zero = torch.zeros_like(x)
            pose = torch.stack([x, y, zero, zero, zero, (heading / 2).sin(), (heading / 2).cos()], dim=1)
            pose[:, :3] += self._env.scene.env_origins
            self._body.write_root_pose_to_sim_index(root_pose=pose)


@configclass
class CarCfg(ActionTermCfg):
    class_type: type = Car
    asset_name: str = ""
    action_limit: float = 1.0

    conditions: ClassVar[tuple[str, ...]] = ("randomize", "start_x", "start_y", "start_heading")
    """The fields that are conditions of training. All others are part of a policy's spec."""

    delay: int = 3
    """Control steps from an action to its effect."""
    randomize: bool = True
    """Draws a new car for each episode, or else uses the nominal one."""
    start_x: tuple[float, float] = (1.0, 3.0)
    start_y: tuple[float, float] = (-2.3, 1.5)
    start_heading: tuple[float, float] = (-math.pi, math.pi)

    def validate_config(self) -> None:
        if type(self.delay) is not int or not 0 <= self.delay <= 30:
            raise UserError(f"The car's delay is a whole number of control steps from 0 to 30, not {self.delay!r}.")
        for name in ("start_x", "start_y", "start_heading"):
            require_range(name, getattr(self, name))


def _car(env: ManagerBasedRLEnv) -> Car:
    return env.action_manager.get_term("car")


@reading("m", "x and y of the car in the goal's frame", left_right=[1, -2])
def position(env: ManagerBasedRLEnv) -> Tensor:
    return _car(env).state[:, :2]


@reading("1", "sine and cosine of the heading in the goal's frame", left_right=[-1, 2])
def heading(env: ManagerBasedRLEnv) -> Tensor:
    angle = _car(env).state[:, 2]
    return torch.stack([angle.sin(), angle.cos()], dim=1)


@reading("m/s, m/s, rad/s", "velocity along the goal's x and y, and yaw rate", left_right=[1, -2, -3])
def velocity(env: ManagerBasedRLEnv) -> Tensor:
    return _car(env).state[:, 3:]


@reading(
    "m, m, m/s, m/s", "the position and the velocity above, turned into the car's frame", left_right=[1, -2, 3, -4]
)
def in_car_frame(env: ManagerBasedRLEnv) -> Tensor:
    p_x, p_y, angle, v_x, v_y, _ = _car(env).state.T
    return torch.stack([*dynamics.rotate(p_x, p_y, -angle), *dynamics.rotate(v_x, v_y, -angle)], dim=1)


@reading("SI", "the car's parameters, of which the last is its steering offset", left_right=[*range(1, 17), -17])
def parameters(env: ManagerBasedRLEnv) -> Tensor:
    return _car(env).params


def parking(env: ManagerBasedRLEnv) -> Tensor:
    """The published reward of one step."""
    return dynamics.reward(_car(env).state, _car(env).processed_actions)
