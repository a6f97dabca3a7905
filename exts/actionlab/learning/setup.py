"""Fitting the runner's configuration and the networks to the task."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from isaaclab.utils import to_dict
from isaaclab_rl.rsl_rl import RslRlPpoAlgorithmCfg, check_rsl_rl_version, handle_deprecated_rsl_rl_cfg

from ..env import TaskEnv
from ..errors import UserError
from .cfg import DecisionPpoCfg
from .structure import Layout, MixedNormalization, Symmetry, mix_matrix

if TYPE_CHECKING:
    from .ppo import DecisionPPO

_OPTIONS = [name for name in vars(DecisionPpoCfg()) if name not in vars(RslRlPpoAlgorithmCfg())]


@contextlib.contextmanager
def plain_errors(task: TaskEnv) -> Iterator[None]:
    """Under Isaac Lab's commands, ends on bad input with its message and no traceback."""
    try:
        yield
    except UserError as error:
        if task.unwrapped.cfg.log_dir is None:
            raise
        raise SystemExit(f"Error: {error}") from None


def layout_of(task: TaskEnv, groups: list[str]) -> Layout:
    manager = task.unwrapped.observation_manager
    return [
        (name, math.prod(shape))
        for group in groups
        for name, shape in zip(manager.active_terms[group], manager.group_obs_term_dim[group], strict=True)
    ]


def steps_per_iteration(configured: int, reference_dt: float | None, step_dt: float) -> int:
    return configured if reference_dt is None else max(1, round(configured * reference_dt / step_dt))


def fit_to_task(cfg: dict[str, Any], task: TaskEnv) -> dict[str, Any]:
    """Edits the runner's ``cfg`` into one that rsl_rl's PPO takes, and returns the settings that only we know."""
    if task.trained_agent_cfg is not None:
        trained = to_dict(handle_deprecated_rsl_rl_cfg(task.trained_agent_cfg, check_rsl_rl_version()))
        cfg |= {name: trained[name] for name in ("actor", "critic", "algorithm", "obs_groups")}
    algorithm, env, hold = cfg["algorithm"], task.unwrapped, task.hold
    options = {name: algorithm.pop(name, getattr(DecisionPpoCfg(), name)) for name in _OPTIONS}
    if algorithm.get("rnd_cfg") or "RNN" in cfg["actor"]["class_name"] + cfg["critic"]["class_name"]:
        raise UserError("DecisionPPO has no recurrent networks or RND. Give the observations a history, or use PPO.")
    env.cfg.compute_final_obs = task.folder is not None or env.cfg.compute_final_obs

    if options["reference_dt"] is not None:
        ratio = env.step_dt / options["reference_dt"]
        algorithm["gamma"] **= ratio
        algorithm["lam"] **= ratio if hold is None else 1.0
    cfg["num_steps_per_env"] = steps_per_iteration(cfg["num_steps_per_env"], options["reference_dt"], env.step_dt)
    if hold is None:
        return options
    certain = env.num_envs * (cfg["num_steps_per_env"] // hold.cfg.max_steps)
    if task.folder is not None and certain < 2 * algorithm["num_mini_batches"]:
        raise UserError(
            f"With holds of {hold.cfg.max_steps} steps, a rollout may have too few decisions to learn from. "
            "Raise agent.num_steps_per_env or the number of environments."
        )
    if hold.choices > 1:
        distribution = cfg["actor"]["distribution_cfg"]
        if distribution["class_name"] != "GaussianDistribution":
            raise UserError(f"A hold needs the actor's GaussianDistribution, not {distribution['class_name']}.")
        distribution |= {"class_name": "actionlab.learning.distribution:HoldDistribution", "column": hold.column}
        distribution |= {"choices": hold.choices, "hold_entropy": options["hold_entropy"]}
    return options


def add_structure(learner: DecisionPPO, options: dict[str, Any]) -> list[Symmetry]:
    """Gives the networks their input mix, and returns what keeps them symmetric."""
    terms = sorted({name for layout in learner.layouts.values() for name, _ in layout})
    symmetries = []
    for name, layout in learner.layouts.items():
        model = getattr(learner, name)
        if options["input_mix"]:
            if not model.obs_normalization:
                raise UserError(f"agent.algorithm.input_mix needs agent.{name}.obs_normalization=True.")
            model.obs_normalizer = MixedNormalization(mix_matrix(layout, options["input_mix"], terms)).to(
                learner.device
            )
        if options["mirrors"]:
            actions = model.distribution.output_dim if name == "actor" else 0
            symmetries.append(Symmetry(model, layout, options["mirrors"], actions))
    return symmetries
