"""Working out a generalized action's coefficients from a task's own action and actuators."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from ..common.errors import UserError, note
from .actuators import Actuators, inertias_of, per_joint
from .generalized_cfg import COEFFICIENTS, GAINS, DeriveCfg, GeneralizedActionCfg, PerJoint, spaces_from
from .stock import StockAction

if TYPE_CHECKING:
    from isaaclab.assets import Articulation

_LARGEST_POSITION_SCALE = 1.0
_DAMPING_RATIO = 0.7
_NO_LIMIT = 1e5


class Gains(NamedTuple):
    """As in :data:`GAINS`, with an entry per joint."""

    kp: Tensor
    kd: Tensor
    position_scale: Tensor
    velocity_scale: Tensor
    torque_scale: Tensor


def fill_in(
    cfg: GeneralizedActionCfg, asset: Articulation, names: list[str], stock: StockAction | None, dt: float
) -> None:
    """Gives numbers to the coefficients that are None, and prints them.

    In the space of the term that it stands in for, they are that term's own. In any other, a full action asks for the
    same torque as it did there.
    """
    assert cfg.derive is not None and cfg.derive.space is not None
    derive, space, actuators = cfg.derive, cfg.derive.space, Actuators.of(asset, names)
    if stock is not None and stock.joint_names != names:
        stock = None
    if stock is not None and stock.space == space and all(getattr(derive, name) is None for name in GAINS):
        if stock.has_bias:
            raise UserError(f"A generalized action cannot follow the offset of a {type(derive.like).__name__}.")
        table = stock.coefficients(actuators).T.tolist()
    else:
        gains = torch.stack(_gains(derive, asset, names, actuators, stock, dt)).T.tolist()
        table = [spaces_from([], dict(zip(GAINS, own, strict=True)))[space].coefficients() for own in gains]
    for field, values in zip(COEFFICIENTS, zip(*table, strict=True), strict=True):
        if getattr(cfg, field) is None:
            setattr(cfg, field, _by_joint(names, values))
    note(_describe(cfg, space, names))


def _gains(
    given: DeriveCfg, asset: Articulation, names: list[str], actuators: Actuators, stock: StockAction | None, dt: float
) -> Gains:
    def unless_given(field: str, derived: Tensor) -> Tensor:
        if (value := getattr(given, field)) is None:
            return derived
        numbers = derived.new_tensor(per_joint(field, value, names, torch.nan))
        return torch.where(numbers.isnan(), derived, numbers)

    ids = [asset.joint_names.index(name) for name in names]
    space, scale = (None, torch.empty(0)) if stock is None else (stock.space, stock.scale.abs())
    reach = asset.data.joint_pos_limits.torch[0, ids].diff()[:, 0] / 2
    position = scale if space in ("position", "delta_position_os") else reach.clamp(max=_LARGEST_POSITION_SCALE)
    position = unless_given("position_scale", position)
    kp, kd = unless_given("kp", actuators.stiffness), unless_given("kd", actuators.damping)

    torque = {"torque": scale, "velocity": kd * scale if space else kd}.get(space or "", kp * position)
    torque = unless_given("torque_scale", torch.where(torque > 0, torque, torch.inf).minimum(actuators.effort))
    for joint in (torque >= _NO_LIMIT).nonzero().flatten().tolist():
        raise UserError(
            f"Nothing says how strong '{names[joint]}' is. Give its actuator an effort limit, or pass torque_scale."
        )
    if (kp == 0).any() or (kd == 0).any():  # the gains that are made up stay well within the stable range
        inertia = inertias_of(asset, names).float()
        kp = unless_given("kp", torch.where(kp > 0, kp, (torque / position).minimum(inertia / (2 * dt) ** 2)))
        kd = unless_given("kd", torch.where(kd > 0, kd, 2 * _DAMPING_RATIO * (kp * inertia).sqrt()))
    top_speed = actuators.speed.minimum(asset.data.joint_vel_limits.torch[0, ids])
    velocity = scale if space == "velocity" else (torque / kd.clamp(min=1e-9)).minimum(top_speed)
    return Gains(kp, kd, position, unless_given("velocity_scale", velocity), torque)


def _by_joint(names: list[str], values: tuple[float, ...]) -> PerJoint:
    if len(set(values)) == 1:
        return values[0] + 0.0
    return {re.escape(name): value + 0.0 for name, value in zip(names, values, strict=True)}


def _describe(cfg: GeneralizedActionCfg, space: str, names: list[str]) -> str:
    columns = [per_joint(field, getattr(cfg, field), names) for field in COEFFICIENTS]
    joints_by_law: dict[str, list[str]] = {}
    for name, values in zip(names, zip(*columns, strict=True), strict=True):
        law = ", ".join(f"{field} = {value:.4g}" for field, value in zip(COEFFICIENTS, values, strict=True))
        joints_by_law.setdefault(law, []).append(name)
    lines = [f"  {law} on {', '.join(joints)}" for law, joints in joints_by_law.items()]
    return "\n".join([f"The action space '{space}' has these coefficients, from the task's own figures:", *lines])
