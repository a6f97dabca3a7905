"""What the classic tasks share."""

from typing import Any

from isaaclab.envs import mdp
from isaaclab.managers import ObservationTermCfg, SceneEntityCfg, TerminationTermCfg
from isaaclab.utils import configclass

from ..common import or_paper


def observed(func: Any, **fields: Any) -> ObservationTermCfg:
    return ObservationTermCfg(func=func, clip=or_paper(None, (-5.0, 5.0)), **fields)


def joints_of(asset: str, *names: str) -> dict[str, SceneEntityCfg]:
    return {"asset_cfg": SceneEntityCfg(asset, joint_names=list(names), preserve_order=True)}


@configclass
class TimeOutCfg:
    time_out = TerminationTermCfg(func=mdp.time_out, time_out=True)
