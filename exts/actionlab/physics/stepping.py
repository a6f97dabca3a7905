"""Who runs the physics steps of a control step: the environment's loop, or the solver in one call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
from isaaclab.envs import mdp
from isaaclab.sensors import ContactSensorCfg

from ..actions.generalized import GeneralizedAction
from ..actions.generalized_cfg import GeneralizedActionCfg
from ..actions.hold_cfg import HoldCfg
from ..common.configs import terms_of
from .cfg import uses_cpu_solver

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedEnv

_CONSTANT_WITHIN_A_STEP = (
    GeneralizedActionCfg,
    HoldCfg,
    mdp.JointPositionActionCfg,
    mdp.JointVelocityActionCfg,
    mdp.JointEffortActionCfg,
    mdp.JointPositionToLimitsActionCfg,
    mdp.BinaryJointPositionActionCfg,
)


def _looks_between_control_steps(sensor: Any, control_period: float) -> bool:
    """A sensor is read when a term asks for it, except one that keeps a history of contacts."""
    is_fast = getattr(sensor, "update_period", control_period) < control_period - 1e-9
    return is_fast and isinstance(sensor, ContactSensorCfg) and sensor.history_length > 0


def _has_fast_sensors(env: ManagerBasedEnv) -> bool:
    sensors = [sensor.cfg for sensor in env.scene.sensors.values()]
    if not env.cfg.scene.lazy_sensor_update:
        return bool(sensors)
    return any(_looks_between_control_steps(sensor, env.step_dt) for sensor in sensors)


def fuse_substeps(env: ManagerBasedEnv) -> bool:
    """Has the CPU solver run a whole control step in one call, if nothing acts or senses in between."""
    if not uses_cpu_solver(env.cfg.sim.physics):
        return False
    if _has_fast_sensors(env):
        step_singly(env)
        return False
    constant = all(type(term) in _CONSTANT_WITHIN_A_STEP for term in terms_of(env.cfg.actions).values())
    if not (constant and env.sim.physics_manager.fuse(env.cfg.decimation)):
        return False
    env._physics_handles_decimation = True
    return True


def settle_stepping(env: ManagerBasedEnv) -> None:
    """Fuses the physics steps of a finished task, and keeps the efforts that its joints report up to date."""
    if not fuse_substeps(env):
        return
    terms = map(env.action_manager.get_term, env.action_manager.active_terms)
    by_law = {
        (term.cfg.asset_name, j) for term in terms if isinstance(term, GeneralizedAction) for j in term.joint_names
    }
    for name, asset in env.scene.articulations.items():
        driven = [joint for cfg in asset.cfg.actuators.values() for joint in asset.find_joints(cfg.joint_names_expr)[1]]
        if others := [asset.joint_names.index(joint) for joint in driven if (name, joint) not in by_law]:
            env.sim.physics_manager.report_drives(asset, torch.tensor(others))


def step_coarsely(env: ManagerBasedEnv, coarse_dt: float | None) -> None:
    """Has the CPU solver cover each control step in physics steps of up to ``coarse_dt``, or with None in the task's.

    Nothing above the solver notices. Other back ends, and tasks that act between physics steps, keep their own step.
    """
    if uses_cpu_solver(env.cfg.sim.physics):
        env.sim.physics_manager.set_coarse_dt(coarse_dt)


def step_singly(env: ManagerBasedEnv) -> None:
    """Has the environment call ``apply_actions`` on every physics step, even where Newton would run them all itself."""
    if env._physics_handles_decimation:
        env.sim.physics_manager.set_decimation(1)
        env._physics_handles_decimation = False


class SteppedGeneralizedAction(GeneralizedAction):
    """Sees to it that the torque law is evaluated on every physics step: by the CPU solver, or else by the term."""

    def __init__(self, cfg: GeneralizedActionCfg, env: ManagerBasedEnv) -> None:
        super().__init__(cfg, env)
        self._in_solver = fuse_substeps(env)
        if self._in_solver:
            from .engine import MotorArrays  # it loads Numba and MuJoCo, which only this back end needs

            shared = MotorArrays(
                motors=self._motor_table.numpy(),
                forward=self._forward.numpy(),
                torque=self.torque.numpy(),
                torques=self.torques.numpy(),
            )
            env.sim.physics_manager.add_motors(self._asset, self.joint_ids, shared)
        else:
            step_singly(env)

    def apply_actions(self) -> None:
        if not self._in_solver:
            super().apply_actions()
