"""``presets=deploy`` on any task: only inputs that a robot has, and the delays and errors that it has too."""

from __future__ import annotations

import copy
from typing import Any

from isaaclab.assets import ArticulationCfg
from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg, SceneEntityCfg

from ..actions.generalized_cfg import GeneralizedActionCfg
from ..actions.hold_cfg import HoldCfg
from ..common.configs import fields_of, get_path, set_path, terms_of
from ..common.errors import UserError
from ..mdp.declarations import declaration_of

HISTORY = 3
LONGEST_DELAY_S = 0.02
STIFFNESS_FACTORS, DAMPING_FACTORS = (0.9, 1.1), (0.8, 1.2)
_OF_THE_BODY = (mdp.base_ang_vel, mdp.projected_gravity)


def make_deployable(env_cfg: Any, agent_cfg: Any) -> None:
    """The critic keeps what the policy loses, if the agent is known."""
    groups = _groups_by_role(env_cfg, agent_cfg)
    acting = groups.get("student") or groups["actor"]
    for name in acting:
        for role in [role for role in groups if groups[role] is not acting and name in groups[role]]:
            set_path(env_cfg.observations, f"{name}_in_full", copy.deepcopy(get_path(env_cfg.observations, name)))
            groups[role] = [f"{name}_in_full" if own == name else own for own in groups[role]]
    if hasattr(agent_cfg, "obs_groups"):
        agent_cfg.obs_groups = groups
    driven = {term.asset_name for term in terms_of(env_cfg.actions).values() if not isinstance(term, HoldCfg)}
    for name in acting:
        _keep_to_sensors(env_cfg, name, driven)
    if laws := [term for term in terms_of(env_cfg.actions).values() if isinstance(term, GeneralizedActionCfg)]:
        for term in laws:
            _disturb_law(term)
    else:
        _disturb_without_law(env_cfg, acting, driven)


def _groups_by_role(env_cfg: Any, agent_cfg: Any) -> dict[str, list[str]]:
    """Where the agent names no groups, rsl_rl takes the one with the role's name, or else ``policy``."""
    present, named = terms_of(env_cfg.observations), getattr(agent_cfg, "obs_groups", None)
    groups = {role: list(names) for role, names in named.items()} if isinstance(named, dict) else {}
    roles = ("student", "teacher") if hasattr(agent_cfg, "student") else ("actor", "critic")
    for role in roles if hasattr(agent_cfg, "obs_groups") else ["actor"]:
        groups.setdefault(role, [role if role in present else "policy"])
    return groups


def _keep_to_sensors(env_cfg: Any, group_name: str, driven: set[str]) -> None:
    group = get_path(env_cfg.observations, group_name)
    lost = [name for name, term in terms_of(group).items() if _is_unmeasured(env_cfg, term, driven)]
    if len(lost) == len(terms_of(group)):
        raise UserError(f"presets=deploy would leave the group '{group_name}' empty: a robot has none of its inputs.")
    for name in lost:
        setattr(group, name, None)
    for term in terms_of(group).values():
        is_sensed = declaration_of(term.func).reads in ("joint_position", "joint_velocity", "action")
        if (is_sensed or term.func in _OF_THE_BODY) and group.history_length is None and not term.history_length:
            term.history_length, term.flatten_history_dim = HISTORY, True


def _is_unmeasured(env_cfg: Any, term: Any, driven: set[str]) -> bool:
    """What a task says of other objects stays, because it could not be solved without that."""
    entities = [entity.name for entity in term.params.values() if isinstance(entity, SceneEntityCfg)]
    is_object = any(
        name not in driven and hasattr(fields_of(env_cfg.scene).get(name), "init_state") for name in entities
    )
    return declaration_of(term.func).estimated and not is_object


def _disturb_law(term: GeneralizedActionCfg) -> None:
    if not any(term.motor.delay):
        term.motor.delay = (0.0, LONGEST_DELAY_S)
    term.randomize = term.randomize or {"c[134]": STIFFNESS_FACTORS, "c2": DAMPING_FACTORS}


def _disturb_without_law(env_cfg: Any, groups: list[str], driven: set[str]) -> None:
    """The readings are late in place of the action, and Isaac Lab's event draws the gains."""
    steps = max(round(LONGEST_DELAY_S / (env_cfg.decimation * env_cfg.sim.dt)), 1)
    for name in groups:
        for term in terms_of(get_path(env_cfg.observations, name)).values():
            is_reading = declaration_of(term.func).reads in ("sensor", "joint_position", "joint_velocity")
            if is_reading and term.func is not mdp.generated_commands:
                term.delay_max_lag = term.delay_max_lag or steps
    env_cfg.events = {} if env_cfg.events is None else env_cfg.events
    if any(event.func is mdp.randomize_actuator_gains for event in terms_of(env_cfg.events).values()):
        return
    for name in sorted(driven):
        if isinstance(fields_of(env_cfg.scene).get(name), ArticulationCfg):
            params: dict[str, Any] = {
                "stiffness_distribution_params": STIFFNESS_FACTORS,
                "damping_distribution_params": DAMPING_FACTORS,
            }
            params |= {"asset_cfg": SceneEntityCfg(name), "operation": "scale"}
            event = EventTermCfg(func=mdp.randomize_actuator_gains, mode="startup", params=params)
            set_path(env_cfg.events, f"{name}_gains", event)
