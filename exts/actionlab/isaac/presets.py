"""The presets that every task shares: action spaces and holds."""

from __future__ import annotations

from typing import Any

from isaaclab_tasks.utils import PresetCfg, preset

from ..actions.generalized_cfg import GAINS, GeneralizedActionCfg, PerJoint, spaces_from, typed_configclass
from ..actions.hold_cfg import HoldCfg
from ..common.configs import fields_of, get_path, set_path, terms_of
from ..common.errors import UserError, unknown
from ..common.names import HOLDS, SPACES
from .adoption import AdoptionCfg, derived_term, observe_integrator
from .alternatives import alternatives_of, each_alternative, preset_names_in, with_back_ends
from .editing import entries_of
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
    position_scale: PerJoint,
    velocity_scale: PerJoint,
    torque_scale: PerJoint,
    default: str | GeneralizedActionCfg = "position",
    points: dict[str, dict[str, Any]] | None = None,
    **shared: Any,
) -> PresetCfg:
    """A generalized action term with all seven action spaces, and ``learned``, as presets.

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
    gains = dict(zip(GAINS, (kp, kd, position_scale, velocity_scale, torque_scale), strict=True))
    return _as_presets(spaces_from(joint_names, gains, **shared), default, points)


def _as_presets(
    spaces: dict[str, GeneralizedActionCfg], default: str | GeneralizedActionCfg, points: dict[str, dict] | None
) -> PresetCfg:
    for name in (*(points or {}), *([default] if isinstance(default, str) else [])):
        if name not in spaces:
            raise unknown("action space", name, SPACES)
    for name, fields in (points or {}).items():
        spaces[name] = spaces[name].replace(**fields)
    choices = {"default": spaces[default] if isinstance(default, str) else default} | spaces
    return preset(
        **{name: term.replace(learned=preset(default=term.learned, learned=True)) for name, term in choices.items()}
    )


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
    cfg: Any,
    joint_names: list[str] | None = None,
    *,
    switch_cost: float = 0.005,
    replaces: str | None = None,
    **gains: Any,
) -> None:
    """Gives a manager-based task every preset: the action spaces, the holds, ``deploy`` and the back ends.

    With no further argument, the task stays as it is until a preset is chosen, and each of its joint actions keeps its
    name. With ``joint_names`` or ``replaces``, the task gets a generalized action named ``joints``.

    Args:
        cfg: The environment's configuration. Call this in its ``__post_init__``.
        joint_names: Name patterns of the joints to drive. By default, those of the task's joint actions.
        switch_cost: The cost of a decision under the hold presets.
        replaces: The name of the action term that drove those joints until now. Its order, offset and clip stay.
        gains: The arguments of :func:`action_presets`. Gains and scales that are left out are derived from the task.
    """
    if not hasattr(cfg.actions, "__dataclass_fields__") and not (isinstance(cfg.actions, dict) and cfg.actions):
        cfg.actions = ActionsCfg()
    known = {*GAINS, "default", "points", *vars(GeneralizedActionCfg())}
    for name in gains.keys() - known:
        raise unknown("argument of add_presets", name, sorted(known))
    adoption = getattr(cfg, "actionlab", None) or AdoptionCfg()
    if "deploy" not in preset_names_in(cfg):
        adoption.deploy = preset(default=False, deploy=True)
    if joint_names is not None or replaces is not None:
        cfg.actions = each_alternative(cfg.actions, lambda actions: _with_joints(actions, joint_names, replaces, gains))
        observe_integrator(cfg, "joints", replaces)
    else:
        adoption.space, adoption.gains = preset(default=None, **{name: name for name in SPACES}), gains
        adoption.learned = preset(default=False, learned=True)
    cfg.actionlab, cfg.robot_file, cfg.identified = adoption, getattr(cfg, "robot_file", None), {}
    adoption.hold_is_added |= not all(map(_has_hold, alternatives_of(cfg.actions)))
    cfg.actions = each_alternative(cfg.actions, lambda actions: _with_hold(actions, switch_cost))
    with_back_ends(cfg)
    for sim in alternatives_of(cfg.sim):
        offer_recorder(sim)


def _has_hold(actions: Any) -> bool:
    return any(isinstance(term, HoldCfg) for term in terms_of(actions).values())


def _with_hold(actions: Any, switch_cost: float) -> Any:
    if not _has_hold(actions):
        if fields_of(actions).get("hold") is not None:
            raise UserError("The task has an action term named 'hold', which is the name of the hold. Rename it.")
        set_path(actions, "hold", hold_presets(switch_cost))
    return actions


def _with_joints(actions: Any, joint_names: list[str] | None, replaces: str | None, gains: dict[str, Any]) -> Any:
    """Puts the term ``joints`` where the replaced one was, so that the other terms keep their columns."""

    def spaces(like: Any) -> PresetCfg:
        if like is None and set(GAINS) <= gains.keys():
            return action_presets(joint_names or [], **gains)
        terms = {space: derived_term(space, like, gains, joint_names) for space in SPACES}
        return _as_presets(terms, gains.get("default", "position"), None)

    if replaces is None:
        set_path(actions, "joints", spaces(None))
        return actions
    joints, entries = each_alternative(get_path(actions, replaces), spaces), entries_of(actions)
    before = dict(entries)
    entries.clear()
    for name, term in before.items():
        entries |= {name: None, "joints": joints} if name == replaces else {name: entries.get(name, term)}
    return actions


def when_holding(value: Any, *, otherwise: Any, **exceptions: Any) -> PresetCfg:
    """A setting that has ``value`` under each of the hold presets, except those that are named."""
    return preset(default=otherwise, **dict.fromkeys(HOLDS, value) | exceptions)
