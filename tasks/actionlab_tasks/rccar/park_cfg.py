"""``ActionLab-RCCar-Park``: turn round and stop on the goal (TARC, section 4.1)."""

from __future__ import annotations

from isaaclab.assets import AssetBaseCfg, RigidObjectCfg
from isaaclab.envs import mdp
from isaaclab.managers import ObservationGroupCfg
from isaaclab.managers import ObservationTermCfg as Observation
from isaaclab.managers import TerminationTermCfg as Termination
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sim import SimulationCfg, UsdFileCfg
from isaaclab.utils import configclass
from isaaclab_newton.physics import NewtonCfg

from actionlab import MuJoCoCpuSolverCfg, hold_presets
from actionlab.isaac.machine import by_device
from actionlab.isaac.presets import when_holding
from actionlab.mdp import observations
from actionlab.physics.none import NoPhysicsCfg
from actionlab.robots.tasks.parts import DEPLOY, FlatSceneCfg, TaskCfg
from actionlab_assets import DATA

from ..common import or_paper, per_step, steps_to_seconds
from . import terms
from .dynamics import DT
from .protocols import DECISION_COST

EPISODE_S = steps_to_seconds(200, DT)


@configclass
class VisibleSceneCfg(FlatSceneCfg):
    car = RigidObjectCfg(prim_path="{ENV_REGEX_NS}/Car", spawn=UsdFileCfg(usd_path=str(DATA / "rccar.usda")))
    bay = AssetBaseCfg(prim_path="{ENV_REGEX_NS}/Bay", spawn=UsdFileCfg(usd_path=str(DATA / "bay.usda")))


@configclass
class ActionsCfg:
    car = terms.CarCfg()
    hold = hold_presets(DECISION_COST)


@configclass
class PolicyCfg(ObservationGroupCfg):
    position = Observation(func=terms.position)
    heading = Observation(func=terms.heading)
    velocity = Observation(func=terms.velocity)
    last_actions = Observation(func=mdp.last_action, params={"action_name": "car"}, history_length=3)
    in_car_frame = or_paper(Observation(func=terms.in_car_frame), None)
    time = or_paper(None, Observation(func=observations.elapsed_time, params={"horizon": EPISODE_S}))


@configclass
class CriticCfg(ObservationGroupCfg):
    parameters = Observation(func=terms.parameters)


@configclass
class ObservationsCfg:
    policy = PolicyCfg()
    critic = or_paper(CriticCfg(), None)


@configclass
class RewardsCfg:
    parking = per_step(terms.parking)


@configclass
class TerminationsCfg:
    time_out = Termination(func=mdp.time_out, time_out=True)


@configclass
class ParkEnvCfg(TaskCfg):
    actionlab = DEPLOY
    decimation = 1
    episode_length_s = or_paper(EPISODE_S * 0.6, EPISODE_S)  # a trained car spends the rest standing on the goal
    sim = SimulationCfg(dt=DT, physics=NoPhysicsCfg())
    scene = InteractiveSceneCfg(
        num_envs=or_paper(by_device(cpu=when_holding(512, otherwise=1024), cuda=4096), 2048), env_spacing=8.0
    )
    actions = ActionsCfg()
    observations = ObservationsCfg()
    events: dict = {}
    rewards = RewardsCfg()
    terminations = TerminationsCfg()

    def play_mode(self) -> None:
        self.scene = VisibleSceneCfg(num_envs=1, env_spacing=8.0)
        self.sim.physics, self.sim.gravity = NewtonCfg(solver_cfg=MuJoCoCpuSolverCfg()), (0.0, 0.0, 0.0)
        super().play_mode()
