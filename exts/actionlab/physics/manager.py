"""Isaac Lab's physics manager for the CPU solver."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import warp as wp
from isaaclab.physics import PhysicsManager
from isaaclab_newton.physics import NewtonManager, NewtonMJWarpManager
from newton import Model
from torch import Tensor

from ..common.errors import UserError
from .cfg import MuJoCoCpuSolverCfg
from .engine import MotorArrays
from .solver import SolverMuJoCoCpu

if TYPE_CHECKING:
    from isaaclab.assets import Articulation


class NewtonMuJoCoCpuManager(NewtonMJWarpManager):
    """Newton's scene, state and sensors, stepped by :class:`SolverMuJoCoCpu`. Isaac Lab needs the name's prefix."""

    _solver: SolverMuJoCoCpu

    @classmethod
    def fuse(cls, decimation: int) -> bool:
        """Makes one step last ``decimation`` physics steps, unless something has to run between them."""
        if cls._adapter is not None or cls._state_force_callbacks or cls._num_substeps > 1:
            return False
        if not PhysicsManager._sim.cfg.use_newton_actuators:
            return False
        cls._solver.substeps = decimation
        return True

    @classmethod
    def set_coarse_dt(cls, coarse_dt: float | None) -> None:
        cls._solver.coarse_dt = coarse_dt

    @classmethod
    def add_motors(cls, asset: Articulation, joint_ids: Tensor, shared: MotorArrays) -> None:
        """Has the solver drive some joints of ``asset`` by the torque law, and report their torque to it."""
        model = cls.get_model()
        layout = asset.root_view.frequency_layouts[Model.AttributeFrequency.JOINT_DOF]
        selected = layout.slice if layout.slice is not None else layout.indices.numpy()
        dofs = layout.offset + np.arange(model.joint_dof_count)[selected]
        joints = asset.map_joint_ids_to_backend(joint_ids.tolist())
        cls._solver.add_motors(dofs[list(joints)], shared)
        efforts = (asset.actuators.applied_effort.torch.numpy(), asset.actuators.computed_effort.torch.numpy())

        def report() -> None:
            for effort in efforts:
                effort[:, joint_ids.numpy()] = shared.torque

        cls.register_post_step_callback(report)

    @classmethod
    def step(cls) -> None:
        super().step()
        PhysicsManager._sim_time += (cls._solver.substeps - 1) * cls.get_physics_dt()

    @classmethod
    def _build_solver(cls, model: Model, solver_cfg: MuJoCoCpuSolverCfg) -> None:
        cfg = PhysicsManager._cfg
        unsupported = {
            "a CUDA device": not wp.get_device(model.device).is_cpu,
            "particles, cloth or deformable bodies": model.particle_count > 0,
            "Newton's collision pipeline (collision_cfg)": cfg.collision_cfg is not None,
            "debug_mode": cfg.debug_mode,
        }
        for feature in (feature for feature, used in unsupported.items() if used):
            raise UserError(f"physics=mujoco_cpu does not support {feature}. Use physics=newton_mjwarp.")
        options = cls._filter_solver_kwargs(SolverMuJoCoCpu.__base__, solver_cfg)
        NewtonManager._solver = SolverMuJoCoCpu(model, solver_cfg.max_contacts, **options)
        NewtonManager._use_single_state = True
        NewtonManager._needs_collision_pipeline = False
        NewtonManager._supports_rigid_body_force_input = True

    @classmethod
    def _apply_deterministic_request(cls, cfg: object) -> wp.DeterministicMode:
        return wp.DeterministicMode.NOT_GUARANTEED  # Warp's mode is for CUDA; this solver always repeats itself
