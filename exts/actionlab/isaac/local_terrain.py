"""A terrain importer whose flat ground needs no download. Import it only after the launch."""

from isaaclab.sim import GroundPlaneCfg
from isaaclab.terrains import TerrainImporter

from .offline import GROUND


class LocalTerrainImporter(TerrainImporter):
    def import_ground_plane(self, name: str, size: tuple[float, float] | None = None) -> None:
        self.terrain_prim_paths.append(f"{self.cfg.prim_path}/{name}")
        ground = GroundPlaneCfg(usd_path=GROUND, physics_material=self.cfg.physics_material, color=None)
        ground.func(self.terrain_prim_paths[-1], ground)
