"""What the generalized action needs to know of a robot's actuators."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from isaaclab.actuators import DCMotorCfg, IdealPDActuatorCfg, ImplicitActuatorCfg
from torch import Tensor

from ..common.errors import UserError, unknown
from .generalized_cfg import PerJoint
from .law import UNLIMITED

if TYPE_CHECKING:
    from isaaclab.assets import Articulation


def matching(pattern: str, names: list[str]) -> list[str]:
    """The names that ``pattern`` matches, sorted, because each back end lists joints in its own order."""
    try:
        found = sorted(name for name in names if re.fullmatch(pattern, name))
    except re.error as error:
        raise UserError(f"The joint pattern '{pattern}' is not a regular expression: {error}.") from None
    if not found:
        raise unknown("joint", pattern, names)
    return found


def per_joint(field: str, value: PerJoint, names: list[str], default: float = 0.0) -> list[float]:
    """One value for each of ``names``; joints that no pattern matches get ``default``."""
    if not isinstance(value, dict):
        return [float(value)] * len(names)
    values: dict[str, float] = {}
    for pattern, number in value.items():
        for name in matching(pattern, names):
            if values.setdefault(name, float(number)) != number:
                raise UserError(f"Two patterns give '{name}' different values of {field}.")
    return [values.get(name, default) for name in names]


@dataclass
class Actuators:
    """The limits of some joints' actuators. Each tensor has one entry per joint."""

    effort: Tensor
    stall: Tensor
    speed: Tensor
    stiffness: Tensor
    damping: Tensor
    """The actuator's own gains."""
    has_drive: Tensor
    """Whether the solver has a damped drive on the joint. Newton creates none for an actuator without damping."""

    @classmethod
    def of(cls, asset: Articulation, names: list[str]) -> Actuators:
        joints = [_describe(asset, name) for name in names]
        fields = {}
        for field in cls.__dataclass_fields__:
            values = [min(joint[field], UNLIMITED) for joint in joints]
            fields[field] = torch.tensor(values, dtype=torch.float32, device=asset.device)
        return cls(**fields | {"has_drive": fields["has_drive"] > 0})


def _describe(asset: Articulation, joint: str) -> dict[str, float]:
    """Returns the fields of :class:`Actuators` for one joint."""
    groups = asset.cfg.actuators.items()
    owners = [(group, cfg) for group, cfg in groups if any(re.fullmatch(p, joint) for p in cfg.joint_names_expr)]
    if not owners:
        raise UserError(f"The joint '{joint}' has no actuator. Add an ImplicitActuatorCfg for it to the robot.")
    group, cfg = owners[0]
    if type(cfg) not in (ImplicitActuatorCfg, IdealPDActuatorCfg, DCMotorCfg):
        raise UserError(
            f"The actuator '{group}' is a {type(cfg).__name__}, whose torque the coefficients cannot replace. Give "
            "its joints an ImplicitActuatorCfg, IdealPDActuatorCfg or DCMotorCfg with the same limits. "
            "The action's `motor` models delay and lag."
        )

    def limit(*fields: str) -> float:
        """As in Isaac Lab, a joint that a dictionary leaves out gets zero."""
        value = next((getattr(cfg, field) for field in fields if getattr(cfg, field) is not None), UNLIMITED)
        if isinstance(value, dict):
            return next((number for pattern, number in value.items() if re.fullmatch(pattern, joint)), 0.0)
        return value

    data, index = asset.data, asset.joint_names.index(joint)
    effort = min(limit("actuator_effort_limit", "effort_limit"), float(data.joint_effort_limits.torch[0, index]))
    figures = {"effort": effort, "stall": UNLIMITED, "speed": UNLIMITED}
    if isinstance(cfg, ImplicitActuatorCfg):
        stiffness, damping = float(data.joint_stiffness.torch[0, index]), float(data.joint_damping.torch[0, index])
        return figures | {"stiffness": stiffness, "damping": damping, "has_drive": damping > 0}
    if isinstance(cfg, DCMotorCfg):
        figures |= {"stall": limit("saturation_effort"), "speed": limit("actuator_velocity_limit", "velocity_limit")}
    stiffness, damping = _explicit_gains(asset, group, joint)
    return figures | {"stiffness": stiffness, "damping": damping, "has_drive": False}


def _explicit_gains(asset: Articulation, group: str, joint: str) -> tuple[float, float]:
    """Reads the gains from the running actuator, because its configuration may leave them to the robot's file."""
    from isaaclab.actuators import ActuatorBase
    from isaaclab.actuators.newton import read_group_parameter

    actuator = asset.actuators[group]
    if isinstance(actuator, ActuatorBase):
        stiffness, damping = actuator.stiffness, actuator.damping
    else:
        stiffness = read_group_parameter(asset.actuators, group, "controller", "kp")
        damping = read_group_parameter(asset.actuators, group, "controller", "kd")
    _, names = asset.find_joints(asset.cfg.actuators[group].joint_names_expr)
    return float(stiffness[0, names.index(joint)]), float(damping[0, names.index(joint)])


def check_stability(
    asset: Articulation, names: list[str], stiffness: Tensor, damping: Tensor, has_drive: Tensor, dt: float
) -> None:
    """Refuses gains with which a free joint would gain energy.

    A joint of inertia I is stable while kp·dt² + 2·kd·dt < 4·I. Damping that the solver's drive integrates counts
    with the opposite sign.
    """
    load = stiffness * dt**2 + 2 * dt * torch.where(has_drive, -damping, damping)
    if not (load > 0).any():
        return
    ids = [asset.joint_names.index(name) for name in names]
    mass = asset.data.mass_matrix.torch[0].double()
    armature = torch.zeros_like(mass[0])
    armature[-asset.num_joints :] = asset.data.joint_armature.torch[0]
    inertia = 1 / torch.linalg.inv(mass + armature.diag()).diagonal()[-asset.num_joints :][ids]
    for joint in (load >= 4 * inertia).nonzero().flatten().tolist():
        sign = "-" if has_drive[joint] else "+"
        drive = "" if has_drive[joint] else ", or give the joint an ImplicitActuatorCfg with some damping"
        raise UserError(
            f"c1 = {-stiffness[joint]:g} and c2 = {-damping[joint]:g} are unstable on '{names[joint]}' at a physics "
            f"step of {dt:g} s. The stable limit is -c1 {sign} {2 / dt:g}·(-c2) < "
            f"{4 * inertia[joint] / dt**2:.0f}. Lower the gains or sim.dt{drive}."
        )
