"""The configuration of the CPU solver, and the presets that select a back end."""

from __future__ import annotations

from typing import Any

import torch
from isaaclab.utils import configclass
from isaaclab_newton.physics import MJWarpSolverCfg, NewtonCfg, NewtonSolverCfg
from isaaclab_ov.physics import OvPhysxCfg
from isaaclab_physx.physics import PhysxCfg
from isaaclab_tasks.utils import PresetCfg, preset

from ..names import BACK_ENDS


@configclass
class MuJoCoCpuSolverCfg(NewtonSolverCfg):
    """MuJoCo's C engine on as many threads as torch uses. The fields are MuJoCo's options of the same names."""

    class_type: type | str = "{DIR}.manager:NewtonMuJoCoCpuManager"
    solver_type: str = "mujoco_cpu"

    solver: str = "newton"
    integrator: str = "implicitfast"
    cone: str = "pyramidal"
    impratio: float = 1.0
    iterations: int = 20
    ls_iterations: int = 50
    tolerance: float = 1e-6

    max_contacts: int = 64
    """The most contacts of one environment that contact sensors can report. More is an error."""


def physics_presets(*, nconmax: int = 64, njmax: int = 300, **mujoco_options: Any) -> PresetCfg:
    """The ``physics=`` choices for a task's ``sim.physics``. The default depends on whether there is CUDA.

    Args:
        nconmax: The most contacts in one environment.
        njmax: The most constraint rows in one environment, on MuJoCo Warp.
        mujoco_options: Fields of :class:`MuJoCoCpuSolverCfg`, given to both MuJoCo back ends.
    """
    cpu = MuJoCoCpuSolverCfg(max_contacts=nconmax, **mujoco_options)
    shared = ("solver", "integrator", "cone", "impratio", "iterations", "ls_iterations", "tolerance")
    warp = MJWarpSolverCfg(nconmax=nconmax, njmax=njmax, **{name: getattr(cpu, name) for name in shared})
    choices = (NewtonCfg(solver_cfg=cpu), NewtonCfg(solver_cfg=warp), OvPhysxCfg(), PhysxCfg())
    return preset(default=choices[torch.cuda.is_available()], **dict(zip(BACK_ENDS, choices, strict=True)))


def uses_cpu_solver(physics: object) -> bool:
    return isinstance(getattr(physics, "solver_cfg", None), MuJoCoCpuSolverCfg)
