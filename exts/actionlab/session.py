"""Running a task, or a trained policy on its task, outside Isaac Lab's commands."""

from __future__ import annotations

import contextlib
import copy
import io
from collections.abc import Callable, Iterator
from typing import Any

import torch
from isaaclab.app import launch_simulation
from isaaclab.utils import to_dict
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper, check_rsl_rl_version, handle_deprecated_rsl_rl_cfg
from rsl_rl.algorithms import PPO
from rsl_rl.models import MLPModel
from rsl_rl.utils import resolve_callable

from .env import TaskEnv, make_env
from .errors import UserError
from .runs import Run, load_checkpoint


def quiet() -> contextlib.AbstractContextManager:
    """Hides the tables that Isaac Lab and rsl_rl print while they build things."""
    return contextlib.redirect_stdout(io.StringIO())


@contextlib.contextmanager
def open_env(
    env_cfg: Any, clip_actions: float | None = None, build: Callable[[Any], TaskEnv] = make_env
) -> Iterator[RslRlVecEnvWrapper]:
    """Builds and resets a task. One may be open at a time."""
    with contextlib.ExitStack() as stack:
        with quiet():
            # Entered by hand, because the launcher prints a traceback for any exception that passes through it.
            launcher = launch_simulation(env_cfg)
            launcher.__enter__()
            stack.callback(launcher.__exit__, None, None, None)
            env = build(env_cfg)
            stack.callback(env.close)
            wrapped = RslRlVecEnvWrapper(env, clip_actions)
        yield wrapped


def build_learner(env: RslRlVecEnvWrapper, agent_cfg: Any) -> PPO:
    """The agent's algorithm with fresh networks."""
    with quiet():
        cfg = to_dict(handle_deprecated_rsl_rl_cfg(copy.deepcopy(agent_cfg), check_rsl_rl_version())) | {
            "multi_gpu": None
        }
        algorithm = resolve_callable(cfg["algorithm"]["class_name"])
        return algorithm.construct_algorithm(env.get_observations(), env, cfg, env.device)


@contextlib.contextmanager
def open_policy(
    run: Run,
    num_envs: int,
    seed: int = 0,
    physics: str | None = None,
    configure: Callable[[Any], None] | None = None,
    play: bool = False,
) -> Iterator[tuple[RslRlVecEnvWrapper, MLPModel]]:
    """A run's task and its deterministic policy. ``configure`` may edit the environment's configuration first."""
    with quiet():
        env_cfg, agent_cfg = run.rebuild([f"physics={physics}"] if physics else [], play)
    env_cfg.scene.num_envs, env_cfg.seed, env_cfg.sim.visualizer_cfgs = num_envs, seed, []
    env_cfg.compute_final_obs = False
    if configure is not None:
        configure(env_cfg)
    with open_env(env_cfg, agent_cfg.clip_actions) as env:
        learner = build_learner(env, agent_cfg)
        try:
            learner.load(load_checkpoint(run.checkpoint), {"actor": True}, strict=True)
        except RuntimeError as error:
            raise UserError(
                f"{run.checkpoint} does not fit {run.task}: {str(error).splitlines()[-1].strip()}"
            ) from None
        learner.eval_mode()
        with torch.no_grad():
            yield env, learner.get_policy()
