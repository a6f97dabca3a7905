"""How evoBOT is trained."""

from typing import Any

from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from actionlab import AgentCfg, DecisionPpoCfg
from actionlab.isaac.machine import by_device
from actionlab.isaac.presets import when_holding
from actionlab.robots.tasks.parts import or_deploy

from ..common import activation, esser_ppo, or_brief, or_paper

LEFT_RIGHT = {"plane": "left_right", "actions": [2, 1], "command": [1, -2], "arm_command": [1]}
FRONT_BACK = {"plane": "front_back", "actions": [-1, -2], "command": [-1, -2], "arm_command": [-1]}

_TIPPING = {"pitch.-1": "-env.balance.speed_per_pitch", "pitch_rate.-1": "-env.balance.speed_per_pitch_rate"}
_SETTLED = _TIPPING | {"forward_velocity.-1": -1.0}
_FROM_ENCODERS = _TIPPING | {
    "wheel_velocity.-1": "-env.balance.speed_per_wheel_rate",
    "wheel_velocity.-2": "-env.balance.speed_per_wheel_rate",
    "pitch_rate.-1": "-env.balance.speed_per_pitch_rate_from_encoders",
}
_SLIP = {"pitch_rate.-1": 1.0, "forward_velocity.-1": "-env.balance.wheel_rate_per_speed"}
# The networks read errors (the first is `terms.settling_error`) and wheel slip, but not the speed itself. Being
# symmetric, they then give no torque exactly when the robot is upright at its commanded speed, whatever that is.
TRACKING_ERRORS: dict[str, Any] = {
    "forward_velocity.-1": {"command.0": -1.0},
    "wheel_velocity.-2": _SLIP | {"yaw_rate.-1": "env.balance.wheel_rate_per_yaw_rate"},
    "wheel_velocity.-1": _SLIP | {"yaw_rate.-1": "-env.balance.wheel_rate_per_yaw_rate"},
    "command.0": or_deploy(_SETTLED, _FROM_ENCODERS),
    "command.1": {"yaw_rate.-1": -1.0},
}


def _recipe(coarse_dt: Any) -> DecisionPpoCfg:
    return DecisionPpoCfg(
        gamma=0.96,
        lam=0.85,
        holds_open=(0.01, 0.15),
        schedule="fixed",
        learning_rate=3e-3,
        final_learning_rate=5e-5,
        reference_dt=0.02,
        coarse_dt=coarse_dt,
        skip_surprises=True,
        input_mix=TRACKING_ERRORS,
        mirrors=[LEFT_RIGHT, FRONT_BACK],
    )


def _brief() -> DecisionPpoCfg:
    """For the published reward, which needs the published horizon: with the recipe's, the robot only tips over."""
    return _recipe(coarse_dt=0.01).replace(gamma=0.99, lam=0.95, num_mini_batches=4, entropy_coef=0.0, input_mix={})


@configclass
class VelocityAgentCfg(AgentCfg):
    experiment_name = "evobot_velocity"
    num_steps_per_env = or_brief(preset(default=12, adaptive=32), 48, 16)
    max_iterations = or_brief(by_device(cpu=when_holding(600, adaptive=900, otherwise=450), cuda=1000), 500, 245)
    obs_groups = {"actor": ["policy"], "critic": or_paper(["critic"], ["policy"])}
    algorithm = or_brief(_recipe(coarse_dt=or_deploy(0.02, 0.01)), esser_ppo(), _brief())

    def __post_init__(self) -> None:
        self.actor.distribution_cfg.std_range = or_paper((0.08, 1.0), (1e-6, 1e6))
        self.actor.distribution_cfg.init_std = or_paper(0.3, 1.0)
        for model in (self.actor, self.critic):
            model.hidden_dims = or_brief([64, 64], [128, 64], [64, 64])
            model.obs_normalization = or_brief(True, False, True)
            model.activation = activation()


@configclass
class WholeBodyAgentCfg(VelocityAgentCfg):
    experiment_name = "evobot_wholebody"
    max_iterations = or_paper(by_device(cpu=1800, cuda=2000), 1000)
    algorithm = or_brief(_recipe(coarse_dt=0.01), esser_ppo(), _brief())

    def __post_init__(self) -> None:
        super().__post_init__()
        self.actor.hidden_dims = self.critic.hidden_dims = or_paper([96, 96], [128, 64])
