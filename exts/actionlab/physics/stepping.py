"""Who runs the physics steps of a control step: the environment's loop, or the solver in one call."""

from __future__ import annotations

from typing import TYPE_CHECKING

from isaaclab.envs import mdp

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


def fuse_substeps(env: ManagerBasedEnv) -> bool:
    """Has the CPU solver run a whole control step in one call, if no action term or actuator acts in between."""
    constant = all(type(term) in _CONSTANT_WITHIN_A_STEP for term in terms_of(env.cfg.actions).values())
    if not (constant and uses_cpu_solver(env.cfg.sim.physics) and env.sim.physics_manager.fuse(env.cfg.decimation)):
        return False
    env._physics_handles_decimation = True
    return True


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
