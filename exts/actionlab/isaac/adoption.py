"""What ``add_presets`` leaves to be done once a task's own presets and overrides have been applied."""

from __future__ import annotations

import copy
import math
import pkgutil
from typing import Any

import torch
from isaaclab.managers import ObservationGroupCfg, ObservationTermCfg

from ..actions.actuators import require_pd_actuator
from ..actions.generalized_cfg import COEFFICIENTS, GAINS, DeriveCfg, GeneralizedActionCfg, spaces_from
from ..actions.generalized_cfg import typed_configclass as configclass
from ..actions.hold_cfg import HoldCfg
from ..actions.stock import SPACE_OF
from ..common.configs import fields_of, get_path, set_path, terms_of
from ..common.errors import UserError, unknown
from ..common.names import SPACES
from ..mdp.observations import coefficients, integrator
from ..policy.arguments import selecting
from .alternatives import alternatives_of, each_alternative
from .deployable import make_deployable

_DECISION_PPO = "actionlab.learning.cfg:DecisionPpoCfg"
_LONGER_WITH_HOLDS = 2.5
"""A policy that chooses its hold has an action for each length to learn, from fewer decisions per step."""


@configclass
class AdoptionCfg:
    """The choices that have been made for a task. It is the task's field ``actionlab``."""

    space: Any = None
    """The action space for the task's joint actions, or None to leave them as they are."""
    gains: dict[str, Any] = {}
    """The arguments that ``add_presets`` was given for them."""
    deploy: Any = False
    learned: Any = False
    hold_is_added: bool = False
    """Whether the task came without a hold, so that the length of its training makes no allowance for one."""
    is_settled: bool = False

    def selectors(self) -> list[str]:
        """Returns the argument that makes these choices."""
        return selecting([name for name in (self.space, "deploy" * self.deploy, "learned" * self.learned) if name])


def derived_term(space: str, like: Any, gains: dict[str, Any], joint_names: list[str] | None = None) -> Any:
    """Returns a generalized action that stands in for ``like``, and derives what ``gains`` leave out."""
    for name in gains.get("points") or {}:
        if name not in SPACES:
            raise unknown("action space", name, SPACES)
    fields: dict[str, Any] = dict.fromkeys(COEFFICIENTS)
    if like is not None:
        fields |= {"asset_name": like.asset_name, "action_limit": getattr(like, "action_limit", None)}
    if not (names := joint_names or getattr(like, "joint_names", None)):
        raise UserError(f"A {type(like).__name__} names no joints. Give add_presets the joint names.")
    given = {name: gains.get(name) for name in GAINS}
    example = spaces_from([], dict.fromkeys(GAINS, 1.0))[space]
    fields |= {"derive": DeriveCfg(space=space, like=like if type(like) in SPACE_OF else None, **given)}
    fields |= {"joint_names": [names] if isinstance(names, str) else list(names), "action_gain": example.action_gain}
    fields |= {name: value for name, value in gains.items() if name not in (*GAINS, "default", "points")}
    return GeneralizedActionCfg(**fields | (gains.get("points") or {}).get(space, {}))


def observe_integrator(cfg: Any, action: str, old_name: str | None = None) -> None:
    """Lets every observation group see an action's h. Terms that refer to the action by ``old_name`` follow it."""

    def observing(group: Any) -> Any:
        if not isinstance(group, ObservationGroupCfg):
            return group
        for term in (term for value in terms_of(group).values() for term in alternatives_of(value)):
            if old_name is not None and getattr(term, "params", {}).get("action_name") == old_name:
                term.params["action_name"] = action
        if group.concatenate_terms:
            name = f"{action}_integrator" if hasattr(group, "integrator") else "integrator"
            params = {} if action == "joints" else {"action_name": action}
            setattr(group, name, ObservationTermCfg(func=integrator, params=params))
        return group

    def in_each_group(groups: Any) -> Any:
        for name, group in terms_of(groups).items():
            set_path(groups, name, each_alternative(group, observing))
        return groups

    cfg.observations = each_alternative(cfg.observations, in_each_group)


def observe_coefficients(cfg: Any) -> None:
    """Lets every flat observation group see the coefficients of each action that learns them."""
    for action in (name for name, term in terms_of(cfg.actions).items() if getattr(term, "learned", False)):
        for group in (group for group in terms_of(cfg.observations).values() if group.concatenate_terms):
            name = "coefficients" if action == "joints" else f"{action}_coefficients"
            setattr(group, name, ObservationTermCfg(func=coefficients, params={"action_name": action}))


def settle(env_cfg: Any, agent_cfg: Any = None) -> None:
    """Carries out the choices of a task that has them, once."""
    adoption = getattr(env_cfg, "actionlab", None)
    if adoption is None or adoption.is_settled:
        return
    adoption.is_settled = True
    if adoption.space or adoption.gains or adoption.deploy or adoption.learned or getattr(env_cfg, "robot_file", None):
        _replace_joint_actions(env_cfg, adoption)
    if adoption.deploy:
        make_deployable(env_cfg, agent_cfg)
    if hasattr(agent_cfg, "algorithm"):
        _fit_agent(env_cfg, agent_cfg, adoption)


def _replace_joint_actions(cfg: Any, adoption: AdoptionCfg) -> None:
    terms, default = terms_of(cfg.actions), adoption.gains.get("default")
    if any(isinstance(term, GeneralizedActionCfg) for term in terms.values()):
        return  # the task has chosen its own
    reasons = {name: _why_no_space(cfg, name, term) for name, term in terms.items() if not isinstance(term, HoldCfg)}
    if all(reasons.values()) and (adoption.space or adoption.gains or adoption.learned):
        raise UserError(" ".join(["No action space applies to this task.", *filter(None, reasons.values())]))
    for name in (name for name, reason in reasons.items() if reason is None):
        stock = terms[name]
        if isinstance(default, GeneralizedActionCfg) and not adoption.space:
            term = copy.deepcopy(default)
        elif adoption.space or adoption.gains or not hasattr(stock, "alpha"):  # the law has no place for a filter
            space = adoption.space or default or SPACE_OF[type(stock)]
            if space not in SPACES:
                raise unknown("action space", space, SPACES)
            term = derived_term(space, stock, adoption.gains)
        else:
            continue
        term.learned = term.learned or adoption.learned
        for field in fields_of(stock).keys() - stock.__dataclass_fields__.keys():  # set by Isaac Lab's overrides
            get_path(term, field)
            set_path(term, field, vars(stock).pop(field))
        set_path(cfg.actions, name, term)
        observe_integrator(cfg, name)


def _why_no_space(cfg: Any, name: str, term: Any) -> str | None:
    if type(term) not in SPACE_OF:
        return f"The action '{name}' is a {type(term).__name__}, which no torque law stands for. Holds still apply."
    refusals = []
    for group, actuator in (actuators := get_path(cfg.scene, term.asset_name).actuators).items():
        try:
            require_pd_actuator(group, actuator)
        except UserError as error:
            refusals.append(str(error))
    # Which joints an actuator has is known only with the robot's file. Until then, a mixed robot gets the benefit.
    drives_all = ".*" in term.joint_names
    return refusals[0] if refusals and (drives_all or len(refusals) == len(actuators)) else None


def _fit_agent(env_cfg: Any, agent_cfg: Any, adoption: AdoptionCfg) -> None:
    """Keeps the task's own settings for PPO, and has it learn from decisions where there is a hold."""
    if not torch.cuda.is_available():
        agent_cfg.device = "cpu"
    changes_inputs = adoption.deploy or adoption.learned or str(adoption.space).endswith("_ms")
    if getattr(agent_cfg.algorithm, "symmetry_cfg", None) and changes_inputs:
        raise UserError(
            "This preset changes the policy's inputs, and the agent's symmetry function expects the old ones. "
            "Add agent.algorithm.symmetry_cfg=None."
        )
    terms = terms_of(env_cfg.actions).values()
    holds = [term for term in terms if isinstance(term, HoldCfg) and term.max_steps != 1]
    if adoption.hold_is_added and any(hold.min_steps != hold.max_steps for hold in holds):
        agent_cfg.max_iterations = math.ceil(_LONGER_WITH_HOLDS * agent_cfg.max_iterations)
    if (holds or any(getattr(term, "learned", False) for term in terms)) and agent_cfg.algorithm.class_name == "PPO":
        own = {name: value for name, value in fields_of(agent_cfg.algorithm).items() if name != "class_name"}
        agent_cfg.algorithm = pkgutil.resolve_name(_DECISION_PPO)()
        vars(agent_cfg.algorithm).update(own)
        for hold in holds:
            hold.validate_config()
            hold.fit_to(env_cfg.decimation * env_cfg.sim.dt, env_cfg.episode_length_s)
            agent_cfg.num_steps_per_env = max(agent_cfg.num_steps_per_env, 2 * (hold.max_steps or 1))
