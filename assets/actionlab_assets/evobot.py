"""The evoBOT look-alike: its figures and its articulation."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

import yaml
from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.assets import ArticulationCfg
from isaaclab.sim import UsdFileCfg

from actionlab.errors import UserError, require_number, unknown
from actionlab.files import read_yaml, write_whole

from . import DATA
from .evobot_model import evobot_usd

WHEELS = ["left_wheel_joint", "right_wheel_joint"]
FIGURES: dict[str, Any] = yaml.safe_load((DATA / "evobot.yaml").read_bytes())
SHIPPED_USD = str(DATA / "evobot.usda")
_MAY_BE_ZERO = ("response_time", "delay", "friction", "armature")

EVOBOT_CFG = ArticulationCfg(
    prim_path="{ENV_REGEX_NS}/Robot",
    spawn=UsdFileCfg(usd_path=SHIPPED_USD),
    actuators={
        # The damping only makes Newton create a drive. The action term replaces it.
        "wheels": ImplicitActuatorCfg(joint_names_expr=WHEELS, stiffness=0.0, damping=1.0),
        "arm": ImplicitActuatorCfg(joint_names_expr=["arm_joint"], stiffness=0.0, damping=0.0),
    },
)


def read_figures(path: Path) -> dict[str, Any]:
    """The shipped figures, with those of a robot file in their place."""
    figures = {part: dict(values) for part, values in FIGURES.items()}
    for part, values in read_yaml(path).items():
        if part not in figures:
            raise unknown(f"section of {path}:", part, figures)
        if not isinstance(values, dict):
            raise UserError(f"{path}: '{part}' must hold figures such as '{next(iter(figures[part]))}: …'.")
        for name, value in values.items():
            if name not in figures[part]:
                raise unknown(f"figure in '{part}' of {path}:", name, figures[part])
            _check(f"{path}: {part}.{name}", value, figures[part][name], part == "sensors", name in _MAY_BE_ZERO)
            figures[part][name] = value
    return figures


def _check(label: str, value: Any, shipped: Any, is_sensor: bool, may_be_zero: bool) -> None:
    if not isinstance(shipped, list):
        return require_number(label, value, 0, above=not may_be_zero)
    if not isinstance(value, list) or len(value) != len(shipped):
        raise UserError(f"{label} must be a list of {len(shipped)} numbers, not {value!r}.")
    for index, entry in enumerate(value):
        require_number(label, entry, -1e9 if is_sensor and index == 0 else 0, above=not is_sensor)
    return None


def apply_figures(robot: ArticulationCfg, figures: dict[str, Any]) -> None:
    """Makes an articulation that began as :data:`EVOBOT_CFG` follow ``figures``. A USD of the user's own is kept."""
    wheel, motor, shoulder = figures["wheel"], figures["motor"], figures["shoulder"]
    wheels, arm = robot.actuators["wheels"], robot.actuators["arm"]
    wheels.joint_effort_limit, wheels.armature = motor["torque_limit"], wheel["armature"]
    wheels.friction = wheels.dynamic_friction = motor["friction"]
    wheels.joint_velocity_limit = 2 * motor["speed_limit"]  # the action's motor enforces the limit on every back end
    arm.joint_effort_limit, arm.stiffness, arm.damping = (shoulder[k] for k in ("torque_limit", "stiffness", "damping"))
    if robot.spawn.usd_path != SHIPPED_USD:
        return
    robot.init_state.pos = (0.0, 0.0, wheel["radius"] - wheel["tyre_sink"])
    if any(figures[part] != FIGURES[part] for part in ("wheel", "body", "shoulder", "arms")):
        digest = hashlib.sha256(json.dumps(figures, sort_keys=True).encode()).hexdigest()[:16]
        path = Path.home() / ".cache" / "actionlab" / f"evobot-{digest}.usda"
        write_whole(path, evobot_usd(figures))
        robot.spawn.usd_path = str(path)
