"""What Isaac Lab's ``train`` saves beside its checkpoints: the task's name, and both configurations."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..common.errors import UserError

MANIFEST = "run.json"
"""Isaac Lab's first file in a run's folder."""

_BACK_ENDS = {
    "MuJoCoCpuManager": "mujoco_cpu",
    "MuJoCoWarpManager": "newton_mjwarp",
    "MJWarpManager": "newton_mjwarp",
    "OvPhysxManager": "ovphysx",
    ":PhysxManager": "isaacsim_physx",
}
"""By the end of its manager's name."""


def parse_settings(text: str | bytes) -> Any:
    """Reads YAML without running any of Python's tags. What they hold stays as plain values."""
    import yaml

    class Loader(yaml.SafeLoader):
        pass

    def plainly(loader: Any, tag: str, node: Any) -> Any:
        if isinstance(node, yaml.SequenceNode):
            return loader.construct_sequence(node, deep=True)
        return loader.construct_mapping(node, deep=True) if isinstance(node, yaml.MappingNode) else tag

    Loader.add_multi_constructor("tag:yaml.org,2002:python/", plainly)
    return yaml.load(text, Loader)


def saved_settings(folder: Path, name: str) -> dict[str, Any] | None:
    """Returns a run's ``env`` or ``agent`` configuration, if it was saved."""
    import yaml

    path = folder / "params" / f"{name}.yaml"
    try:
        saved = parse_settings(path.read_bytes()) if path.is_file() else None
    except yaml.YAMLError:
        saved = ""
    if not isinstance(saved, dict | None):
        raise UserError(f"{path} is damaged.")
    return saved


def saved_task(folder: Path) -> tuple[str | None, str | None]:
    """Returns the task and the agent that a run's folder names."""
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes()) if path.is_file() else {}
        return manifest.get("task"), manifest.get("metadata", {}).get("agent")
    except (ValueError, AttributeError):
        raise UserError(f"{path} is damaged.") from None


def saved_back_end(env_settings: dict[str, Any]) -> str | None:
    """Isaac Sim's PhysX is the back end of a task that chose none."""
    manager = str((env_settings["sim"].get("physics") or {}).get("class_type", ":PhysxManager"))
    known = next((name for ending, name in _BACK_ENDS.items() if manager.endswith(ending)), None)
    return known or ("newton_mjwarp" if "newton" in manager.lower() else None)


def order_on(back_end: str) -> str:
    """Returns Isaac Lab's name for the convention by which a back end orders joints."""
    return "physx" if "physx" in back_end else "mjwarp"
