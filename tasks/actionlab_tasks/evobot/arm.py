"""The commanded arm, its payload, and the curriculum that brings both in."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
from isaaclab.managers import CommandTerm, CommandTermCfg, CurriculumTermCfg, EventTermCfg, ManagerTermBase
from isaaclab.utils import configclass
from torch import Tensor

from actionlab.common.configs import REQUIRED
from actionlab.mdp.declarations import reading
from actionlab.mdp.rewards import tracking_exp

from .terms import pitch

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

_BOX_SIDE = 0.3


def _arm(env: ManagerBasedRLEnv) -> slice:
    index = env.scene["robot"].joint_names.index("arm_joint")
    return slice(index, index + 1)


class ArmCommand(CommandTerm):
    """An angle for the arm, towards which its drive's set point moves at the shoulder's speed."""

    cfg: ArmCommandCfg

    def __init__(self, cfg: ArmCommandCfg, env: ManagerBasedRLEnv) -> None:
        super().__init__(cfg, env)
        self.limit = cfg.limit
        self._goal, self._set_point = torch.zeros(2, self.num_envs, 1, device=self.device)
        self._joint = torch.tensor([_arm(env).start], device=self.device)

    @property
    def command(self) -> Tensor:
        return self._goal

    def reset(self, env_ids: Tensor | slice | None = None) -> dict[str, Any]:
        self._set_point[slice(None) if env_ids is None else env_ids] = 0.0
        self._send()
        return super().reset(env_ids)

    def _resample_command(self, env_ids: Tensor | slice) -> None:
        self._goal[env_ids] = self._goal[env_ids].uniform_(-self.limit, self.limit)

    def _update_command(self) -> None:
        most = self._env.cfg.robot["shoulder"]["speed"] * self._env.step_dt
        self._set_point += (self._goal - self._set_point).clamp(-most, most)
        self._send()

    def _send(self) -> None:
        self._env.scene["robot"].actuators.target_command.set_position_index(
            value=self._set_point, joint_ids=self._joint
        )

    def _update_metrics(self) -> None:
        pass


@configclass
class ArmCommandCfg(CommandTermCfg):
    class_type: type = ArmCommand
    limit: float = REQUIRED


@reading("rad", "of the arm from hanging down, positive swinging backwards", left_right=[1], front_back=[-1])
def arm_angle(env: ManagerBasedRLEnv) -> Tensor:
    return env.scene["robot"].data.joint_pos.torch[:, _arm(env)]


@reading("rad/s", "of the arm", left_right=[1], front_back=[-1])
def arm_velocity(env: ManagerBasedRLEnv) -> Tensor:
    return env.scene["robot"].data.joint_vel.torch[:, _arm(env)]


@reading("N m", "of the shoulder's motor", left_right=[1], front_back=[-1])
def arm_torque(env: ManagerBasedRLEnv) -> Tensor:
    return env.scene["robot"].actuators.applied_effort.torch[:, _arm(env)] * (env.episode_length_buf[:, None] > 0)


@reading("kg", "of the arm with its load", estimated=True, left_right=[1], front_back=[1])
def arm_mass(env: ManagerBasedRLEnv) -> Tensor:
    robot = env.scene["robot"]
    return robot.data.body_mass.torch[:, robot.body_names.index("arm_link"), None]


def _height(env: ManagerBasedRLEnv, along_arm: float) -> Tensor:
    robot, lean = env.cfg.robot, pitch(env)
    return (
        robot["wheel"]["radius"] + robot["shoulder"]["height"] * lean.cos() - along_arm * (lean + arm_angle(env)).cos()
    )


@reading("m", "of grab_center above level ground", left_right=[1], front_back=[1])
def gripper_height(env: ManagerBasedRLEnv) -> Tensor:
    return _height(env, env.cfg.robot["arms"]["grab_distance"])


def gripper_on_ground(env: ManagerBasedRLEnv) -> Tensor:
    """Whether the tips reach the level on which the wheels stand. The arms have no collider."""
    return _height(env, env.cfg.robot["arms"]["length"])[:, 0] <= 0


class payload(ManagerTermBase):
    """Makes a box at ``grab_center`` part of the arm. Each environment keeps its own share of the mass range."""

    def __init__(self, cfg: EventTermCfg, env: ManagerBasedRLEnv) -> None:
        super().__init__(cfg, env)
        self._share = torch.rand(env.num_envs, 1, device=env.device)
        self._empty: list[Tensor] = []

    def __call__(self, env: ManagerBasedRLEnv, env_ids: None, mass: tuple[float, float]) -> None:
        robot = env.scene["robot"]
        arm, data = [robot.body_names.index("arm_link")], robot.data
        self._empty = self._empty or [
            v.torch[:, arm] for v in (data.body_mass, data.body_com_pose_b, data.body_inertia)
        ]
        own, com, inertia = (values.clone() for values in self._empty)
        box = mass[0] + (mass[1] - mass[0]) * self._share
        apart = -env.cfg.robot["arms"]["grab_distance"] - com[..., 2]
        com[..., 2] += apart * box / (own + box)
        inertia[..., ::4] += (box * _BOX_SIDE**2 / 6)[..., None]
        inertia[..., 0:5:4] += (apart.square() * own * box / (own + box))[..., None]
        robot.set_masses_index(masses=own + box, body_ids=arm)
        robot.set_coms_index(coms=com, body_ids=arm)
        robot.set_inertias_index(inertias=inertia, body_ids=arm)


class stages(ManagerTermBase):
    """Moves to the next stage once the tracking reward has been high enough for a while.

    A stage gives shares of the configured payload, arm range and command range.
    """

    def __init__(self, cfg: CurriculumTermCfg, env: ManagerBasedRLEnv) -> None:
        super().__init__(cfg, env)
        self.stage, self._applied = 0, -1
        self._scores: list[Tensor] = []
        self._since = 0

    def __call__(
        self,
        env: ManagerBasedRLEnv,
        env_ids: Tensor,
        shares: list[tuple[float, ...]],
        threshold: float,
        window_s: float,
    ) -> dict[str, float]:
        if self._applied == self.stage < len(shares) - 1:
            # A robot that has just been put upright has earned nothing yet.
            settled = env.episode_length_buf * env.step_dt > 1.0
            self._scores.append((tracking_exp(env, linear=2 / 3, yaw=1 / 3) * settled).mean())
            if (env.common_step_counter - self._since) * env.step_dt >= window_s:
                self.stage += int(torch.stack(self._scores).mean() > threshold)
                self._scores, self._since = [], env.common_step_counter
        if self._applied != self.stage:
            self._apply(env, *shares[min(self.stage, len(shares) - 1)])
        return {"stage": self.stage}

    def state_dict(self) -> dict[str, int]:
        return {"stage": self.stage}

    def load_state_dict(self, state: dict[str, int]) -> None:
        self.stage, self._applied = state["stage"], -1
        self(self._env, torch.empty(0), **self.cfg.params)

    def _apply(self, env: ManagerBasedRLEnv, load: float, arm: float, speed: float) -> None:
        event = env.event_manager.get_term_cfg("payload")
        event.func(env, None, [load * bound for bound in event.params["mass"]])
        arm_command, velocity = (env.command_manager.get_term(name) for name in ("arm", "velocity"))
        arm_command.limit = arm * arm_command.cfg.limit
        velocity.limits = speed * torch.tensor(velocity.cfg.limits, device=env.device)
        self._applied, self._scores, self._since = self.stage, [], env.common_step_counter
