"""How the Go1 is trained."""

import math
from typing import Any

from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from actionlab import AgentCfg, DecisionPpoCfg
from actionlab.isaac.machine import by_device, has_bfloat16
from actionlab.isaac.presets import when_holding

from ..common import activation, esser_ppo, or_paper
from .shared import PAPER_ENVS
from .terms import IMU

_TARC_STEPS = 20
_JOINTS = [-4, 5, 6, -1, 2, 3, -10, 11, 12, -7, 8, 9]
MIRROR = {
    "plane": "left_right",
    "actions": _JOINTS,
    "command": [1, -2, -3],
    "clock": [-1, -2],
}

# The IMU lies off the plane of symmetry, so its velocity is carried to that plane before it is mirrored.
_CENTRED = {"linear_velocity.0": {"angular_velocity.2": IMU[1]}, "linear_velocity.2": {"angular_velocity.0": -IMU[1]}}


def _recipe(input_mix: dict[str, Any], entropy: float = 0.003) -> DecisionPpoCfg:
    return DecisionPpoCfg(
        gamma=0.97,
        lam=0.9,
        num_learning_epochs=4,
        num_mini_batches=4,
        desired_kl=0.04,
        final_kl=0.008,
        final_std=0.05,
        entropy_coef=entropy,
        holds_open=preset(default=(0.25, 0.45), tarc10=(0.2, 0.65)),
        hold_practice=(0.3, 0.1),
        hold_noise=0.25,
        use_mixed_precision=has_bfloat16(),
        skip_surprises=True,
        reference_dt=0.02,
        coarse_dt=0.01,
        input_mix=input_mix,
        mirrors=[MIRROR],
    )


def _tarc_ppo() -> DecisionPpoCfg:
    """TARC's Appendix A.2, which takes MuJoCo Playground's settings for Brax."""
    return DecisionPpoCfg(
        gamma=0.97,
        lam=0.95,
        num_learning_epochs=4,
        num_mini_batches=32,
        learning_rate=3e-4,
        schedule="fixed",
        clip_param=0.3,
        entropy_coef=0.01,
        value_loss_coef=0.5,
    )


def _set_networks(agent: Any, paper_activation: str, paper_normalizes: bool) -> None:
    for model in (agent.actor, agent.critic):
        model.hidden_dims, model.activation = or_paper([192, 128], [512, 256, 128]), activation(paper_activation)
        model.obs_normalization = or_paper(True, paper_normalizes)
    agent.actor.distribution_cfg.init_std = or_paper(0.35, 1.0)


@configclass
class JoystickAgentCfg(AgentCfg):
    experiment_name = "go1_joystick"
    num_steps_per_env = or_paper(16, _TARC_STEPS)
    max_iterations = or_paper(
        when_holding(2400, otherwise=by_device(cpu=1800, cuda=2000)),
        math.ceil(600e6 / (PAPER_ENVS * _TARC_STEPS)),
    )
    obs_groups = {"actor": ["policy"], "critic": or_paper(["critic"], ["policy", "critic"])}
    algorithm = or_paper(
        _recipe(_CENTRED | {"command.0": {"command.2": IMU[1]}}, entropy=0.005),
        _tarc_ppo(),
    )

    def __post_init__(self) -> None:
        _set_networks(self, paper_activation="swish", paper_normalizes=True)


@configclass
class GaitAgentCfg(AgentCfg):
    experiment_name = "go1_gait"
    num_steps_per_env = or_paper(when_holding(48, otherwise=24), 48)
    max_iterations = or_paper(by_device(cpu=600, cuda=1000), 1000)
    obs_groups = {"actor": ["policy"], "critic": or_paper(["critic"], ["policy"])}
    algorithm = or_paper(_recipe(_CENTRED), esser_ppo())

    def __post_init__(self) -> None:
        _set_networks(self, paper_activation="elu", paper_normalizes=False)
