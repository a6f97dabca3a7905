"""The configuration of the CPU solver, and the presets that select a back end."""

from __future__ import annotations

from typing import Any

import torch
from isaaclab.utils import configclass
from isaaclab_newton.physics import MJWarpSolverCfg, NewtonCfg, NewtonSolverCfg
from isaaclab_ov.physics import OvPhysxCfg
from isaaclab_physx.physics import PhysxCfg
from isaaclab_tasks.utils import PresetCfg, preset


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


@configclass
class MuJoCoWarpSolverCfg(MJWarpSolverCfg):
    """MuJoCo Warp, with the joints' speed limits, and with terrain that collides where it is drawn."""

    class_type: type | str = "{DIR}.warp_manager:NewtonMuJoCoWarpManager"


SHARED_OPTIONS = ("solver", "integrator", "cone", "impratio", "iterations", "ls_iterations", "tolerance")
"""The fields that both MuJoCo back ends have."""


def physics_presets(*, nconmax: int = 64, njmax: int = 300, **mujoco_options: Any) -> PresetCfg:
    """The ``physics=`` choices for a task's ``sim.physics``. The default depends on whether there is CUDA.

    Args:
        nconmax: The most contacts in one environment, on MuJoCo Warp.
        njmax: The most constraint rows in one environment, on MuJoCo Warp.
        mujoco_options: Fields of :class:`MuJoCoCpuSolverCfg`, given to both MuJoCo back ends.
    """
    cpu = MuJoCoCpuSolverCfg(**mujoco_options)
    warp = MuJoCoWarpSolverCfg(nconmax=nconmax, njmax=njmax, **{name: getattr(cpu, name) for name in SHARED_OPTIONS})
    choices = {
        "mujoco_cpu": NewtonCfg(solver_cfg=cpu),
        "newton_mjwarp": NewtonCfg(solver_cfg=warp),
        "ovphysx": OvPhysxCfg(),
        "isaacsim_physx": PhysxCfg(),
    }
    return preset(default=choices[default_back_end()], **choices)


def default_back_end() -> str:
    return "newton_mjwarp" if torch.cuda.is_available() else "mujoco_cpu"


def back_end_of(physics: object) -> str | None:
    """Returns the name of the back end that a task's ``sim.physics`` chooses, if it is one of ours."""
    solver = getattr(physics, "solver_cfg", None)
    if isinstance(solver, MuJoCoCpuSolverCfg):
        return "mujoco_cpu"
    if isinstance(solver, MJWarpSolverCfg):
        return "newton_mjwarp"
    if isinstance(physics, OvPhysxCfg):
        return "ovphysx"
    if isinstance(physics, PhysxCfg):
        return "isaacsim_physx"
    return None


def is_own_solver(physics: object) -> bool:
    """Whether actionlab sets this back end up, and not Isaac Lab."""
    return isinstance(getattr(physics, "solver_cfg", None), MuJoCoCpuSolverCfg | MuJoCoWarpSolverCfg)


def uses_cpu_solver(physics: object) -> bool:
    return back_end_of(physics) == "mujoco_cpu"
