"""The observation from which a time-out is bootstrapped."""

import pytest
import torch
from isaaclab.managers import ManagerTermBase, ObservationGroupCfg, ObservationTermCfg
from isaaclab.utils.modifiers import DigitalFilterCfg
from isaaclab.utils.noise import GaussianNoiseCfg

import stock_task  # noqa: F401
from helpers import constant, task

pytestmark = pytest.mark.integration


def steps_lived(env):
    return env.episode_length_buf[:, None].float()


class calls(ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.count = torch.zeros(env.num_envs, 1)

    def __call__(self, env):
        return self.count.add_(1)


def rollout(final):
    """Ten steps, in which the first environment times out after six."""

    def configure(cfg):
        cfg.episode_length_s, cfg.compute_final_obs = 0.4 - 1e-9, final
        group = cfg.observations["critic"] = ObservationGroupCfg(enable_corruption=True)
        group.history = ObservationTermCfg(func=steps_lived, history_length=3)
        group.late = ObservationTermCfg(func=steps_lived, delay_min_lag=2, delay_max_lag=2)
        group.mean = ObservationTermCfg(func=steps_lived, modifiers=[DigitalFilterCfg(A=[0.0], B=[0.5, 0.5])])
        group.calls = ObservationTermCfg(func=calls)
        group.noisy = ObservationTermCfg(func=steps_lived, noise=GaussianNoiseCfg(std=1.0))

    with task("Stock-Lift", num_envs=2, configure=configure) as env:
        env.episode_length_buf[0] = 14
        steps = [env.step(constant(env, 0.1)) for _ in range(10)]
        return torch.stack([obs["critic"] for obs, *_ in steps]), env.unwrapped.extras.get("final_obs")


def test_it_has_the_last_step_and_changes_nothing_else():
    (seen, final), (undisturbed, _) = rollout(final=True), rollout(final=False)
    assert final["critic"][0, :5].tolist() == [18, 19, 20, 18, 19.5]
    assert seen.equal(undisturbed)
