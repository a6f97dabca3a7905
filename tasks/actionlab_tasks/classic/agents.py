"""How the classic tasks are trained."""

from typing import Any

from isaaclab.utils import configclass

from actionlab import AgentCfg, DecisionPpoCfg
from actionlab.isaac.machine import by_device
from actionlab.isaac.presets import when_holding

from ..common import activation, or_paper

_CARTPOLE_MIRROR = {"actions": [-1], "pole_angle": [-1], "pole_velocity": [-1]}
"""Left and right are alike. A policy that does not know this can drift off one end of the rail."""

_FAR_SIGHTED = {"lam": 0.95, "schedule": "fixed", "learning_rate": 2e-3, "final_learning_rate": 2e-5, "final_kl": None}
"""With shorter returns, and updates that stay large, a policy that kept the ball can drift until it drops it."""


def _algorithm(gamma: float, reward_scale: float, batches: int, rate: float, paper_scale: float, **own: Any) -> Any:
    """The recipe, or rl_games' settings, whose minibatches have 8192 samples. ``own`` are for the recipe alone."""
    recipe = DecisionPpoCfg(gamma=gamma, lam=0.9, reward_scale=reward_scale, desired_kl=0.02, final_kl=0.005)
    paper = DecisionPpoCfg(
        num_learning_epochs=8,
        num_mini_batches=batches,
        learning_rate=rate,
        desired_kl=0.008,
        entropy_coef=0.0,
        value_loss_coef=2.0,  # rl_games halves its coefficient of 4
        reward_scale=paper_scale,
    )
    return or_paper(recipe.replace(**own), paper)


@configclass
class _ClassicAgentCfg(AgentCfg):
    num_steps_per_env = when_holding(32, otherwise=16)

    def set_networks(self, recipe: list[int], paper: list[int], init_std: float) -> None:
        for model in (self.actor, self.critic):
            model.hidden_dims, model.activation = or_paper(recipe, paper), activation()
        self.actor.distribution_cfg.init_std = or_paper(init_std, 1.0)


@configclass
class CartpoleAgentCfg(_ClassicAgentCfg):
    experiment_name = "cartpole"
    max_iterations = or_paper(120, 100)
    algorithm = _algorithm(
        gamma=0.98, reward_scale=0.05, batches=1, rate=3e-4, paper_scale=0.1, mirrors=[_CARTPOLE_MIRROR]
    )

    def __post_init__(self) -> None:
        self.set_networks([32, 32], [32, 32], init_std=0.2)
        # Without a floor the noise vanishes, and late updates then spoil the policy on some seeds.
        self.actor.distribution_cfg.std_range = or_paper((0.05, 1.0), (1e-6, 1e6))


@configclass
class BallBalanceAgentCfg(_ClassicAgentCfg):
    experiment_name = "ball_balance"
    max_iterations = 250
    num_steps_per_env = or_paper(32, when_holding(32, otherwise=16))
    algorithm = _algorithm(gamma=0.99, reward_scale=0.05, batches=8, rate=3e-4, paper_scale=0.1, **_FAR_SIGHTED)

    def __post_init__(self) -> None:
        self.set_networks([64, 64], [128, 64, 32], init_std=0.5)


@configclass
class FrankaCabinetAgentCfg(_ClassicAgentCfg):
    experiment_name = "franka_cabinet"
    max_iterations = or_paper(by_device(cpu=200, cuda=400), 1500)
    algorithm = _algorithm(gamma=0.97, reward_scale=0.03, batches=8, rate=5e-4, paper_scale=0.01)

    def __post_init__(self) -> None:
        self.set_networks([128, 64], [256, 128, 64], init_std=0.5)
