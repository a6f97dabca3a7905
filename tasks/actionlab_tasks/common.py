"""What the tasks' configurations share."""

from __future__ import annotations

from typing import Any

from isaaclab.assets import AssetBaseCfg
from isaaclab.envs import ManagerBasedRLEnvCfg, mdp
from isaaclab.managers import EventTermCfg, RewardTermCfg, SceneEntityCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sim import DistantLightCfg, UsdFileCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import PresetCfg, preset

from actionlab import DecisionPpoCfg
from actionlab.isaac.adoption import AdoptionCfg
from actionlab.isaac.video import offer_recorder
from actionlab_assets import DATA


def or_paper(recipe: Any, paper: Any) -> PresetCfg:
    """A setting that the ``paper`` preset changes."""
    return preset(default=recipe, paper=paper)


def or_deploy(usual: Any, deploy: Any) -> PresetCfg:
    """A setting that the ``deploy`` preset changes."""
    return preset(default=usual, deploy=deploy)


DEPLOY = AdoptionCfg(deploy=or_deploy(False, True))
"""The library's own ``deploy`` preset, for a task that has none of its own."""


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


def ground_contact(friction: tuple[float, float], restitution: tuple[float, float]) -> EventTermCfg:
    """Draws the friction and restitution of each of the robot's colliders, whose material rules its contacts."""
    params: dict[str, Any] = {
        "static_friction_range": friction,
        "dynamic_friction_range": friction,
        "restitution_range": restitution,
    }
    params |= {"asset_cfg": SceneEntityCfg("robot"), "num_buckets": 256, "make_consistent": True}
    return EventTermCfg(func=mdp.randomize_rigid_body_material, mode="startup", params=params)


@configclass
class FlatSceneCfg(InteractiveSceneCfg):
    """A floor and a light that need no download."""

    ground = AssetBaseCfg(prim_path="/World/ground", spawn=UsdFileCfg(usd_path=str(DATA / "ground.usda")))
    light = AssetBaseCfg(prim_path="/World/light", spawn=DistantLightCfg(intensity=2500.0))


@configclass
class TaskCfg(ManagerBasedRLEnvCfg):
    min_reward: float | None = None
    """A floor under the sum of the reward terms. ``make_env`` applies it."""

    def __post_init__(self) -> None:
        offer_recorder(self.sim)

    def prepare(self) -> None:
        """``make_env`` calls this after all overrides."""

    def play_mode(self) -> None:
        self.scene.num_envs = 1
