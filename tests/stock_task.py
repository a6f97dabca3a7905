"""A user's task on Isaac Lab's own JointPositionAction, to which a hold is added."""

from isaaclab.envs import mdp
from isaaclab.utils import configclass
from isaaclab_rl.rsl_rl import RslRlMLPModelCfg, RslRlOnPolicyRunnerCfg, RslRlPpoAlgorithmCfg
from my_robot.task import LiftEnvCfg

import actionlab
import stock_names  # noqa: F401


@configclass
class ActionsCfg:
    arm = mdp.JointPositionActionCfg(asset_name="robot", joint_names=[".*"], scale={"shoulder": 2.5, "elbow": 0.7})


@configclass
class StockEnvCfg(LiftEnvCfg):
    def __post_init__(self):
        self.sim.physics = actionlab.physics_presets()
        self.actions = ActionsCfg()


@configclass
class StockAgentCfg(RslRlOnPolicyRunnerCfg):
    device = "cpu"
    experiment_name = "stock"
    num_steps_per_env = 16
    max_iterations = 3
    save_interval = 100
    clip_actions = 1.0
    obs_groups = {"actor": ["policy"], "critic": ["policy"]}
    actor = RslRlMLPModelCfg(
        hidden_dims=[16], activation="elu", distribution_cfg=RslRlMLPModelCfg.GaussianDistributionCfg(init_std=0.5)
    )
    critic = RslRlMLPModelCfg(hidden_dims=[16], activation="elu")
    algorithm = RslRlPpoAlgorithmCfg(
        num_learning_epochs=2,
        num_mini_batches=2,
        learning_rate=1e-3,
        schedule="adaptive",
        gamma=0.9,
        lam=0.8,
        entropy_coef=0.01,
        desired_kl=0.01,
        max_grad_norm=1.0,
        value_loss_coef=1.0,
        use_clipped_value_loss=True,
        clip_param=0.2,
    )


def held_env_cfg():
    cfg = StockEnvCfg()
    cfg.actions.hold = actionlab.HoldCfg(max_steps=4, switch_cost=0.01)
    return cfg


def held_agent_cfg():
    cfg = StockAgentCfg()
    cfg.algorithm.class_name = "actionlab.learning.ppo:DecisionPPO"
    return cfg
