"""No physics engine, for tasks whose action term is the whole simulation."""

from __future__ import annotations

from typing import Any

from isaaclab.physics import PhysicsCfg, PhysicsEvent, PhysicsManager
from isaaclab.scene_data import SceneDataBackend
from isaaclab.utils import configclass


class NoPhysicsManager(PhysicsManager):
    @classmethod
    def initialize(cls, sim_context: Any) -> None:
        super().initialize(sim_context)

    @classmethod
    def reset(cls, soft: bool = False) -> None:
        cls.dispatch_event(PhysicsEvent.PHYSICS_READY)

    @classmethod
    def forward(cls) -> None:
        pass

    @classmethod
    def step(cls) -> None:
        PhysicsManager._sim_time += cls.get_physics_dt()

    @classmethod
    def get_scene_data_backend(cls) -> SceneDataBackend:
        return SceneDataBackend()


@configclass
class NoPhysicsCfg(PhysicsCfg):
    class_type: type = NoPhysicsManager
