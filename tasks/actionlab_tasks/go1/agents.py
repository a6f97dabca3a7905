"""How the Go1 is trained."""

from typing import Any

from isaaclab.utils import configclass

from actionlab import AgentCfg, DecisionPpoCfg
from actionlab.isaac.machine import by_device, has_bfloat16
from actionlab.isaac.presets import when_holding

from ..common import activation, esser_ppo, or_paper
from .terms import IMU

_JOINTS = [-4, 5, 6, -1, 2, 3, -10, 11, 12, -7, 8, 9]
MIRROR = {
    "plane": "left_right",
    "actions": _JOINTS,
    "command": [1, -2, -3],
    "clock": [-1, -2],
}

# The IMU lies off the plane of symmetry, so its velocity is carried to that plane before it is mirrored.
_CENTRED = {"linear_velocity.0": {"angular_velocity.2": IMU[1]}, "linear_velocity.2": {"angular_velocity.0": -IMU[1]}}


def _recipe(input_mix: dict[str, dict[str, float]]) -> DecisionPpoCfg:
    return DecisionPpoCfg(
        gamma=0.97,
        lam=0.9,
        num_learning_epochs=5,
        num_mini_batches=4,
        desired_kl=0.04,
        final_kl=0.008,
        final_std=0.05,
        entropy_coef=0.003,
        hold_entropy=8.0,
        use_mixed_precision=has_bfloat16(),
        skip_surprises=True,
        reference_dt=0.02,
        input_mix=input_mix,
        mirrors=[MIRROR],
    )


def _set_networks(agent: Any, paper_normalizes: bool) -> None:
    for model in (agent.actor, agent.critic):
        model.hidden_dims, model.activation = or_paper([192, 128], [512, 256, 128]), activation()
        model.obs_normalization = or_paper(True, paper_normalizes)
    agent.actor.distribution_cfg.init_std = or_paper(0.35, 1.0)


@configclass
class JoystickAgentCfg(AgentCfg):
    experiment_name = "go1_joystick"
    num_steps_per_env = or_paper(when_holding(48, otherwise=24), 24)
    max_iterations = or_paper(
        when_holding(by_device(cpu=600, cuda=1500), otherwise=by_device(cpu=1000, cuda=2000)), 1000
    )
    obs_groups = {"actor": ["policy"], "critic": or_paper(["critic"], ["policy", "critic"])}
    algorithm = or_paper(
        _recipe(_CENTRED | {"command.0": {"command.2": IMU[1]}}),
        DecisionPpoCfg(
            num_learning_epochs=5,
            num_mini_batches=4,
            learning_rate=3e-4,
            schedule="fixed",
            entropy_coef=0.001,
            use_clipped_value_loss=True,
        ),
    )

    def __post_init__(self) -> None:
        _set_networks(self, paper_normalizes=True)


@configclass
class GaitAgentCfg(AgentCfg):
    experiment_name = "go1_gait"
    num_steps_per_env = or_paper(when_holding(48, otherwise=24), 48)
    max_iterations = or_paper(by_device(cpu=260, cuda=1000), 1000)
    obs_groups = {"actor": ["policy"], "critic": or_paper(["critic"], ["policy"])}
    algorithm = or_paper(_recipe(_CENTRED), esser_ppo())

    def __post_init__(self) -> None:
        _set_networks(self, paper_normalizes=False)
