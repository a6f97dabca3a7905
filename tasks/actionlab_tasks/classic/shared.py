"""What the classic tasks share."""

from typing import Any

from isaaclab.envs import mdp
from isaaclab.managers import ObservationTermCfg, RewardTermCfg, SceneEntityCfg, TerminationTermCfg
from isaaclab.utils import configclass

from ..common import or_paper


def observed(func: Any, **fields: Any) -> ObservationTermCfg:
    return ObservationTermCfg(func=func, clip=or_paper(None, (-5.0, 5.0)), **fields)


def per_step(func: Any) -> RewardTermCfg:
    """A reward that is not multiplied by the control step."""
    return RewardTermCfg(func=_undo_step_time, weight=1.0, params={"reward": func})


def _undo_step_time(env: Any, reward: Any) -> Any:
    return reward(env) / env.step_dt


def joints_of(asset: str, *names: str) -> dict[str, SceneEntityCfg]:
    return {"asset_cfg": SceneEntityCfg(asset, joint_names=list(names), preserve_order=True)}


@configclass
class TimeOutCfg:
    time_out = TerminationTermCfg(func=mdp.time_out, time_out=True)
