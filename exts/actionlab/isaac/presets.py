"""The presets that every task shares: action spaces and holds."""

from __future__ import annotations

from typing import Any

from isaaclab.managers import ObservationTermCfg
from isaaclab_tasks.utils import PresetCfg, preset

from ..actions.generalized_cfg import GeneralizedActionCfg, PerJoint, typed_configclass
from ..actions.hold_cfg import HoldCfg
from ..common.configs import get_path, set_path, terms_of
from ..common.errors import unknown
from ..common.names import HOLDS, SPACES
from ..mdp.observations import integrator
from ..physics.cfg import physics_presets
from .video import offer_recorder


@typed_configclass
class ActionsCfg:
    joints: Any = None
    hold: HoldCfg | None = None


def action_presets(
    joint_names: list[str],
    *,
    kp: PerJoint,
    kd: PerJoint,
    position_scale: float,
    velocity_scale: float,
    torque_scale: PerJoint,
    default: str | GeneralizedActionCfg = "position",
    points: dict[str, dict[str, Any]] | None = None,
    **shared: Any,
) -> PresetCfg:
    """A generalized action term with all seven action spaces as presets.

    Args:
        joint_names: Name patterns of the joints.
        kp: The stiffness of the position spaces.
        kd: The damping of the position and velocity spaces.
        position_scale: The position target of a full action. Multi-step integrators reach it in ten steps.
        velocity_scale: The same for the velocity target.
        torque_scale: The torque of a full action.
        default: The space to use without a preset.
        points: Fields to replace in some spaces, such as ``{"velocity": {"c2": -2.0}}``.
        shared: Fields for every space, such as ``asset_name`` or ``motor``.
    """
    cfg = GeneralizedActionCfg
    spaces = {
        "position": cfg.position(joint_names, kp, kd, position_scale, **shared),
        "velocity": cfg.velocity(joint_names, kd, velocity_scale, **shared),
        "torque": cfg.torque(joint_names, torque_scale, **shared),
        "delta_position_ms": cfg.delta_position_ms(joint_names, kp, kd, position_scale / 10, **shared),
        "delta_position_os": cfg.delta_position_os(joint_names, kp, kd, position_scale, **shared),
        "delta_velocity_ms": cfg.delta_velocity_ms(joint_names, kd, velocity_scale / 10, **shared),
        "delta_velocity_os": cfg.delta_velocity_os(joint_names, kd, velocity_scale, **shared),
    }
    for name in (*(points or {}), *([default] if isinstance(default, str) else [])):
        if name not in spaces:
            raise unknown("action space", name, SPACES)
    for name, fields in (points or {}).items():
        spaces[name] = spaces[name].replace(**fields)
    return preset(default=spaces[default] if isinstance(default, str) else default, **spaces)


def hold_presets(switch_cost: Any) -> HoldCfg:
    """A hold term with ``tarc3``, ``tarc4``, ``tarc5``, ``tarc10`` and ``adaptive`` as presets.

    Without one it does nothing.
    """
    return HoldCfg(
        max_steps=preset(default=1, **HOLDS),
        switch_cost=switch_cost,
        wake_ups=preset(default=False, adaptive=True),
        adaptive=preset(default=False, adaptive=True),
    )


def add_presets(
    cfg: Any, joint_names: list[str], *, switch_cost: float = 0.005, replaces: str | None = None, **gains: Any
) -> None:
    """Gives a manager-based task every action-space and hold preset. Call it in the configuration's ``__post_init__``.

    It adds the action terms ``joints`` and ``hold``, lets every observation group see h where c4 ≠ 0, offers the
    ``physics=`` presets if the task has chosen no back end, and makes ``--video`` work without Isaac Sim.

    Args:
        cfg: The environment's configuration.
        joint_names: Name patterns of the joints to drive.
        switch_cost: The cost of a decision under the hold presets.
        replaces: The name of the action term that drove those joints until now.
        gains: The arguments of :func:`action_presets`.
    """
    if not hasattr(cfg.actions, "__dataclass_fields__"):
        cfg.actions = ActionsCfg()
    if replaces is not None:
        get_path(cfg.actions, replaces)
        set_path(cfg.actions, replaces, None)
    set_path(cfg.actions, "joints", action_presets(joint_names, **gains))
    set_path(cfg.actions, "hold", hold_presets(switch_cost))
    for group in terms_of(cfg.observations).values():
        group.integrator = ObservationTermCfg(func=integrator)
    if cfg.sim.physics is None:
        cfg.sim.physics = physics_presets()
    offer_recorder(cfg)


def when_holding(value: Any, *, otherwise: Any, **exceptions: Any) -> PresetCfg:
    """A setting that has ``value`` under each of the hold presets, except those that are named."""
    return preset(default=otherwise, **dict.fromkeys(HOLDS, value) | exceptions)
