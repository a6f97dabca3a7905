"""What the papers' tasks share."""

from __future__ import annotations

from typing import Any

from isaaclab.managers import RewardTermCfg
from isaaclab_tasks.utils import PresetCfg, preset

from actionlab import DecisionPpoCfg


def or_paper(recipe: Any, paper: Any) -> PresetCfg:
    """A setting that the ``paper`` preset changes."""
    return preset(default=recipe, paper=paper)


def or_brief(recipe: Any, paper: Any, brief: Any) -> PresetCfg:
    """A setting that ``paper`` changes, unless ``brief`` does, which learns a published task in minutes on a CPU."""
    # Isaac Lab lists only the innermost presets of a setting, so ``brief`` goes there.
    return or_paper(*(preset(default=usual, brief=brief) for usual in (recipe, paper)))


def steps_to_seconds(steps: int, step_dt: float) -> float:
    return steps * step_dt - 1e-9  # Isaac Lab rounds the step count up


def per_step(func: Any) -> RewardTermCfg:
    """A reward that is not multiplied by the control step."""
    return RewardTermCfg(func=_undo_step_time, weight=1.0, params={"reward": func})


def _undo_step_time(env: Any, reward: Any) -> Any:
    return reward(env) / env.step_dt


def activation(paper: str = "elu") -> PresetCfg:
    """Swish, or the paper's. Isaac Lab takes the text of an override for a preset's name, so each has one."""
    return preset(default="swish", paper=paper, **{name: name for name in ("swish", "elu", "relu", "lrelu", "tanh")})


def esser_ppo() -> DecisionPpoCfg:
    """Tables 4.3 and A.1: at 4096 environments and 48 steps, six minibatches of 32,768."""
    return DecisionPpoCfg(
        num_learning_epochs=5, num_mini_batches=6, learning_rate=5e-4, desired_kl=0.008, entropy_coef=0.0
    )
