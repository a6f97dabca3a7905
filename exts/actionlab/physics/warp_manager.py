"""Isaac Lab's physics manager for actionlab's ``newton_mjwarp`` preset."""

from __future__ import annotations

from typing import Any

from isaaclab_newton.physics import NewtonCollisionPipelineCfg, NewtonManager, NewtonMJWarpManager
from newton import Model
from newton.solvers import SolverMuJoCo

from .meshes import has_concave_scenery
from .speed_limits import SolverWithSpeedLimits

CONTACTS_ON_MESHES = 300
"""The room for each environment's contacts and near misses, on average. A foot may touch many triangles."""
_ROWS_ON_MESHES, _TRIANGLE_PAIRS = 1000, 1000


def collides_in_newton(model: Model) -> bool:
    """Turns Newton's collision pipeline on if the scene needs it, and returns whether it is on."""
    if NewtonManager._collision_cfg is None and has_concave_scenery(model):
        pairs = _TRIANGLE_PAIRS * max(model.world_count, 1000)
        NewtonManager._collision_cfg = NewtonCollisionPipelineCfg(max_triangle_pairs=pairs)
    return NewtonManager._collision_cfg is not None


class NewtonMuJoCoWarpManager(NewtonMJWarpManager):
    """MuJoCo Warp, with the joints' speed limits, and with terrain that collides where it is drawn."""

    @classmethod
    def _create_solver(cls, model: Model, solver_cfg: Any) -> SolverMuJoCo:
        return SolverWithSpeedLimits(model, **cls._filter_solver_kwargs(SolverMuJoCo, solver_cfg))

    @classmethod
    def _build_solver(cls, model: Model, solver_cfg: Any) -> None:
        if collides_in_newton(model):
            contacts, rows = max(solver_cfg.nconmax or 0, CONTACTS_ON_MESHES), max(solver_cfg.njmax, _ROWS_ON_MESHES)
            solver_cfg = solver_cfg.replace(use_mujoco_contacts=False, nconmax=contacts, njmax=rows)
        super()._build_solver(model, solver_cfg)
