"""Running a task, or a trained policy on its task, outside Isaac Lab's commands."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper
from rsl_rl.algorithms import PPO
from rsl_rl.models import MLPModel
from rsl_rl.utils import resolve_callable

from ..common.errors import UserError
from ..physics.cfg import back_end_of
from ..policy.checkpoint import load_checkpoint, policy_weights
from ..policy.network import build_network
from ..policy.run import Run
from ..policy.spec import PolicySpec
from .env import TaskEnv, build_env, task_env_in
from .launching import is_installed, launch
from .overrides import presets_of
from .process import quiet
from .rebuild import Rebuilt, runner_cfg_of


@contextlib.contextmanager
def open_env(
    env_cfg: Any, clip_actions: float | None = None, build: Callable[[Any], TaskEnv] = build_env
) -> Iterator[RslRlVecEnvWrapper]:
    """Launches, builds and resets a task. One may be open at a time."""
    launch(env_cfg)
    with quiet():
        env = build(env_cfg)
    with contextlib.closing(env):
        yield RslRlVecEnvWrapper(env, clip_actions)


def build_learner(env: RslRlVecEnvWrapper, agent_cfg: Any) -> PPO:
    """Returns the agent's algorithm with fresh networks, on the environment's device."""
    cfg: dict[str, Any] = runner_cfg_of(agent_cfg) | {"multi_gpu": None}
    with quiet():
        algorithm = resolve_callable(cfg["algorithm"]["class_name"])
        return algorithm.construct_algorithm(env.get_observations(), env, cfg, env.device)


def trained_network(rebuilt: Rebuilt, env: RslRlVecEnvWrapper) -> MLPModel:
    """Returns a run's deterministic policy, for the task that ``rebuilt`` has built."""
    assert rebuilt.spec is not None
    weights = policy_weights(load_checkpoint(rebuilt.run.checkpoint))
    try:
        policy = build_network(rebuilt.spec, weights, env.get_observations(), env.device)
    except UserError as error:
        raise UserError(f"{rebuilt.run.checkpoint}: {error}") from None
    if (hold := task_env_in(env).hold) is not None:
        hold.follow(policy)
    return policy


def trained_back_end(run: Run) -> str | None:
    """Returns the back end that trained a run, if it is known, installed here, and a preset of the task."""
    name = run.record.physics
    if name is None or not is_installed(name):
        return None
    with quiet():
        return name if name in presets_of(run.task) else None


@dataclass
class Session:
    """A trained policy on its running task."""

    env: RslRlVecEnvWrapper
    policy: MLPModel
    spec: PolicySpec

    @property
    def back_end(self) -> str | None:
        return back_end_of(self.env.unwrapped.cfg.sim.physics)

    def keep_to(self, hz: float | None) -> float | None:
        """Gives an adaptive policy a budget, or with None its default one. Returns it, or None for any other policy."""
        hold = task_env_in(self.env).hold
        if hold is None or hold.budget is None:
            return None
        return hold.budget.set(hold.cfg.budget_hz if hz is None else hz)


@contextlib.contextmanager
def open_policy(
    run: Run,
    num_envs: int,
    seed: int = 0,
    physics: str | None = None,
    configure: Callable[[Any], None] | None = None,
    *,
    play: bool = False,
    as_trained: bool = True,
    finish: Callable[[Any], None] | None = None,
) -> Iterator[Session]:
    """Opens a run's task and its deterministic policy.

    Args:
        run: The policy.
        num_envs: How many environments to simulate.
        seed: The seed of the environments.
        physics: The back end, if not this machine's default.
        configure: Edits the environment's configuration, before the task's own ``prepare``.
        play: Whether to apply the task's play mode.
        as_trained: Whether the overrides of training apply.
        finish: Edits the environment's configuration last of all.
    """
    rebuilt = Rebuilt(run, [f"physics={physics}"] if physics else [], play, as_trained)
    cfg = rebuilt.env_cfg
    cfg.scene.num_envs, cfg.seed, cfg.sim.visualizer_cfgs, cfg.compute_final_obs = num_envs, seed, [], False

    def build(cfg: Any) -> TaskEnv:
        if configure is not None:
            rebuilt.configure(configure)
        return rebuilt.build(finish=finish)

    with open_env(cfg, rebuilt.agent_cfg.clip_actions, build) as env, torch.no_grad():
        assert rebuilt.spec is not None
        yield Session(env, trained_network(rebuilt, env), rebuilt.spec)
