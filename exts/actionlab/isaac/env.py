"""The environment of every task: a stock environment in a thin wrapper."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import torch
from isaaclab.managers import TerminationTermCfg
from torch import Tensor

from ..actions.hold import Hold
from ..actions.hold_cfg import HoldCfg
from ..common.configs import set_path, terms_of
from ..common.errors import UserError
from ..mdp.terminations import diverged
from ..physics.cfg import is_own_solver
from ..physics.stepping import settle_stepping
from ..policy.distribution import without_hold
from ..policy.spec import PolicySpec
from .adoption import observe_coefficients, settle
from .describe import Description, describe, update_laws
from .editing import before_startup_events
from .final_observation import before_resets, peek
from .flat_groups import keep_integrators_to_flat_groups
from .machine import choose_device
from .notices import hide_notices
from .offline import require_files, use_stand_ins
from .origin import Origin
from .plain import source_of, to_plain
from .process import forget_imports
from .robot_file import apply_identified, read_robot_file
from .settings import derived_settings_of, own_settings_of, settings_of
from .video import set_up_recording

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv


def build_env(
    cfg: Any,
    origin: Origin | None = None,
    after_prepare: Callable[[Any], None] | None = None,
    render_mode: str | None = None,
) -> TaskEnv:
    """Builds a task whose runtime has been launched.

    Args:
        cfg: The environment's configuration.
        origin: How the run was asked for, if the task is built for training.
        after_prepare: Edits the configuration after the task's own ``prepare`` has.
        render_mode: As for any Gymnasium environment.
    """
    settle(cfg)
    choose_device(cfg)
    hide_notices(cfg.sim.physics)
    if origin is not None:
        origin.keep_files(cfg)
    for term in terms_of(cfg.actions).values():
        if isinstance(term, HoldCfg):
            term.fit_to(cfg.decimation * cfg.sim.dt, cfg.episode_length_s)
    settings, conditions = settings_of(cfg)
    read_robot_file(cfg)
    observe_coefficients(cfg)
    if hasattr(cfg, "prepare"):
        cfg.prepare()
    settings |= own_settings_of(cfg)
    apply_identified(cfg)
    if after_prepare is not None:
        after_prepare(cfg)
    use_stand_ins(cfg)
    require_files(cfg)
    _keep_terrain_exact(cfg)
    set_up_recording(cfg)
    cfg.sim.render_interval = max(cfg.sim.render_interval, cfg.decimation)
    set_path(cfg, "terminations.diverged", TerminationTermCfg(func=diverged))
    before_startup_events(cfg, "describe", _keep_description)
    keep_integrators_to_flat_groups(cfg)

    kind = pkgutil.resolve_name(cfg.class_type) if isinstance(cfg.class_type, str) else cfg.class_type
    forget_imports()
    env = kind(cfg, render_mode=render_mode)
    settle_stepping(env)
    settings |= derived_settings_of(env)
    task = TaskEnv(env, settings, conditions)
    task.origin = origin
    return task


def _keep_description(env: ManagerBasedRLEnv, env_ids: None) -> None:
    env.actionlab_description = describe(env)


def _keep_terrain_exact(cfg: Any) -> None:
    """Isaac Lab would turn some terrains into a height field, whose walls lean by a whole cell."""
    if is_own_solver(cfg.sim.physics):
        for entity in terms_of(cfg.scene).values():
            for tile in getattr(getattr(entity, "terrain_generator", None), "sub_terrains", {}).values():
                tile.convert_to_heightfield = False


class TaskEnv(gym.Wrapper):
    """Clips and holds actions, and keeps a diverged environment's numbers away from the learner."""

    unwrapped: ManagerBasedRLEnv

    def __init__(self, env: ManagerBasedRLEnv, settings: dict[str, Any], conditions: dict[str, Any]) -> None:
        super().__init__(env)
        self.description: Description = env.actionlab_description
        self.settings, self.conditions = settings, conditions
        self.origin: Origin | None = None
        """How the run was asked for, if a command or a study trains it."""
        self.cfg_as_given: Any = None
        """The configuration before anything edited it, if a script made the task."""
        self.on_step: Callable[[Tensor, Tensor], None] | None = None
        """Is given each step's rewards, and which episodes it has ended early."""
        self.divergences = torch.zeros((), dtype=torch.long, device=env.device)
        """How many episodes have ended because the simulation diverged."""
        self.hold: Hold | None = None
        self._min_reward = getattr(env.cfg, "min_reward", None)

        self.final_groups: list[str] = []
        """The observation groups that ``extras["final_obs"]`` holds after a step on which an episode ended."""
        if env.cfg.compute_final_obs:
            self.final_groups, env.cfg.compute_final_obs = list(self.description.groups), False
        self._stepping = False
        before_resets(env, self._keep_final_observation)

        manager = env.action_manager
        limits: list[float] = []
        for term in map(manager.get_term, manager.active_terms):
            if isinstance(term, Hold) and term.active:
                self.hold = term
                term.attach(len(limits), manager.total_action_dim)
            limits += [getattr(term.cfg, "action_limit", None) or torch.inf] * term.action_dim
        self.action_limits = torch.tensor(limits, device=env.device)

    def policy_spec(self, groups: list[str], network: dict[str, Any], clip_actions: float | None) -> PolicySpec:
        """Returns the spec of a network on this task, from the groups that it reads and rsl_rl's settings for it."""
        network = to_plain(network | {"class_name": source_of(network["class_name"])})
        if network.get("distribution_cfg"):
            network["distribution_cfg"] = without_hold(network["distribution_cfg"])
        return PolicySpec(
            control_period=self.unwrapped.step_dt,
            hold=self.description.hold,
            settings=self.settings,
            network=network,
            inputs=self.description.inputs(groups),
            actions=self.description.actions,
            robots=self.description.robots,
            clip_actions=clip_actions,
        )

    def follow_coefficients(self) -> None:
        """Brings the description and the settings up to date with coefficients that training has moved."""
        self.settings |= derived_settings_of(self.unwrapped)
        update_laws(self.description, self.unwrapped)

    def step(self, action: Tensor) -> tuple[dict[str, Tensor], Tensor, Tensor, Tensor, dict]:
        action = action.to(self.action_limits.device).clamp(-self.action_limits, self.action_limits)
        if self.hold is not None:
            action = self.hold.substitute(action)
        self._stepping = True
        obs, reward, terminated, truncated, extras = self.unwrapped.step(action)
        self._stepping = False
        if self.hold is not None:
            self.hold.watch(terminated | truncated)
        lost = self.unwrapped.termination_manager.get_term("diverged")
        self.divergences += lost.sum()
        if self._min_reward is not None:
            reward = reward.clamp(min=self._min_reward)
        reward = reward.masked_fill(lost, 0.0)
        if self.on_step is not None:
            self.on_step(reward, terminated)
        return obs, reward, terminated, truncated & ~terminated, extras

    def _keep_final_observation(self) -> None:
        if self._stepping and self.final_groups:
            self.unwrapped.extras["final_obs"] = peek(self.unwrapped, self.final_groups)


def find_task_env(env: Any) -> TaskEnv | None:
    """Returns the :class:`TaskEnv` beneath any further wrappers, if there is one."""
    while env is not None and not isinstance(env, TaskEnv):
        env = getattr(env, "env", None)
    return env


def task_env_in(env: Any) -> TaskEnv:
    """Returns the :class:`TaskEnv` beneath any further wrappers."""
    task = find_task_env(env)
    if task is None:
        raise UserError('DecisionPPO needs the task registered with entry_point="actionlab:make_env".')
    return task
