"""Running without a network: local stand-ins for the scenery that Isaac Lab's tasks download."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from isaaclab import sim
from isaaclab.assets import ArticulationCfg
from isaaclab.markers import VisualizationMarkersCfg
from isaaclab.sensors import CameraCfg
from isaaclab.terrains import TerrainImporterCfg
from isaaclab.utils.assets import check_file_path

from ..common.configs import fields_of, terms_of
from ..common.errors import UserError

GROUND = str(Path(__file__).with_name("data") / "ground.usda")
_STOCK_GROUND = sim.GroundPlaneCfg().usd_path


def _is_remote(path: Any) -> bool:
    return isinstance(path, str) and "://" in path


def _nodes(node: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Yields every part of a configuration with its path. A part may be edited before what lies below it is visited."""
    yield path, node
    for name, value in enumerate(node) if isinstance(node, list) else fields_of(node).items():
        if isinstance(value, list) or fields_of(value):
            yield from _nodes(value, f"{path}.{name}")


def use_stand_ins(cfg: Any) -> None:
    """Replaces the ground, the sky, materials and markers, if the robots are local files and no camera sees them."""
    entities = terms_of(cfg.scene).values()
    robots = [getattr(entity.spawn, "usd_path", None) for entity in entities if isinstance(entity, ArticulationCfg)]
    if any(map(_is_remote, robots)):
        return
    is_seen = any(isinstance(entity, CameraCfg) for entity in entities)
    for _, node in _nodes(cfg, "env"):
        if isinstance(node, VisualizationMarkersCfg):
            node.markers = {name: _local_marker(marker) for name, marker in node.markers.items()}
        if is_seen:
            continue
        if isinstance(node, sim.GroundPlaneCfg) and node.usd_path == _STOCK_GROUND:
            node.usd_path, node.color = GROUND, None
        if isinstance(node, TerrainImporterCfg) and str(node.class_type).endswith(":TerrainImporter"):
            node.class_type = type(node.class_type)(f"{__package__}.local_terrain:LocalTerrainImporter")
        if _is_remote(getattr(node, "texture_file", None)):
            node.texture_file = None
        if _is_remote(getattr(getattr(node, "visual_material", None), "mdl_path", None)):
            node.visual_material = sim.PreviewSurfaceCfg(diffuse_color=(0.35, 0.37, 0.4))


def _local_marker(marker: Any) -> Any:
    """Isaac Lab's downloaded markers are arrows and frames of unit length."""
    if not _is_remote(getattr(marker, "usd_path", None)):
        return marker
    length, width, _ = marker.scale or (1.0, 1.0, 1.0)
    return sim.ConeCfg(radius=0.1 * width, height=length, axis="X", visual_material=marker.visual_material)


def require_files(cfg: Any) -> None:
    """Refuses a scene that names a USD file which cannot be had."""
    robots_first = sorted(terms_of(cfg.scene).items(), key=lambda item: not isinstance(item[1], ArticulationCfg))
    for path, node in _nodes(dict(robots_first), "env.scene"):
        file = getattr(node, "usd_path", None)
        if "visualizer_cfg" in path or not isinstance(file, str):
            continue
        if _is_remote(file) and not check_file_path(file):
            raise UserError(
                f"Cannot download {file}. Without a network, give a local file as {path}.usd_path=FILE. "
                "Once the robot is local, the ground, the sky, materials and markers need no download."
            )
        if not _is_remote(file) and not Path(file).is_file():
            raise UserError(f"{path}.usd_path is {file}, and there is no such file.")
