"""Who runs the physics steps of a control step: the environment's loop, or the solver in one call."""

from __future__ import annotations

from typing import TYPE_CHECKING

from isaaclab.envs import mdp
from torch import Tensor

from ..actions.generalized_cfg import GeneralizedActionCfg
from ..actions.hold_cfg import HoldCfg
from ..configs import terms_of
from .cfg import uses_cpu_solver

if TYPE_CHECKING:
    from isaaclab.assets import Articulation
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


def attach_motors(
    env: ManagerBasedEnv, asset: Articulation, joint_ids: Tensor, table: Tensor, forward: Tensor, torque: Tensor
) -> bool:
    """Sees to it that the torque law is evaluated on every physics step.

    Returns:
        True if the solver evaluates it, reading ``table`` and ``forward`` and updating ``torque`` in place. Otherwise
        the environment calls ``apply_actions`` on every physics step, even where Newton would run them all itself.
    """
    if fuse_substeps(env):
        env.sim.physics_manager.add_motors(asset, joint_ids, table, forward, torque)
        return True
    if env._physics_handles_decimation:
        env.sim.physics_manager.set_decimation(1)
        env._physics_handles_decimation = False
    return False
