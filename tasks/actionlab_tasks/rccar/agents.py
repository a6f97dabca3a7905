"""How the car is trained."""

from isaaclab.utils import configclass

from actionlab import AgentCfg, DecisionPpoCfg
from actionlab.isaac.machine import by_device

from ..common import or_paper

MIRROR = {"plane": "left_right", "actions": [-1, 2]}
_PAPER = DecisionPpoCfg(
    gamma=0.9,
    clip_param=0.3,
    value_loss_coef=0.5,
    entropy_coef=0.01,
    learning_rate=3e-4,
    schedule="fixed",
    max_grad_norm=1e5,
    num_mini_batches=32,
)


@configclass
class ParkAgentCfg(AgentCfg):
    experiment_name = "rccar_park"
    num_steps_per_env = or_paper(32, 160)
    max_iterations = or_paper(by_device(cpu=300, cuda=600), 247)
    obs_groups = {"actor": ["policy"], "critic": or_paper(["policy", "critic"], ["policy"])}
    algorithm = or_paper(
        DecisionPpoCfg(
            gamma=0.98,
            lam=0.9,
            reward_scale=0.05,
            num_learning_epochs=3,
            schedule="fixed",
            learning_rate=3e-3,
            final_learning_rate=5e-5,
            final_std=0.03,
            entropy_coef=0.005,
            holds_open=(0.0, 0.01),
            hold_practice=(0.3, 0.1),
            mirrors=[MIRROR],
        ),
        _PAPER,
    )

    def __post_init__(self) -> None:
        # With less noise, some seeds settle early on a poor manoeuvre, and never learn to park.
        self.actor.distribution_cfg.init_std = or_paper(1.0, 0.5)
        self.actor.hidden_dims = or_paper([64, 64, 64], [32] * 5)
        self.critic.hidden_dims = or_paper([96, 96], [128] * 4)
