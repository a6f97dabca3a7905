"""Cartpole, BallBalance and FrankaCabinet."""

import math

import pytest
import torch

import actionlab
from actionlab.isaac.session import build_learner
from actionlab_tasks.classic import ball_cfg, cabinet_terms
from helpers import constant, joints, task, train

pytestmark = pytest.mark.integration
MUJOCO = ("mujoco_cpu", "newton_mjwarp")


def test_the_cartpoles_policy_is_symmetric_also_where_it_reads_its_coefficients():
    with task("ActionLab-Cartpole", "presets=position,learned") as env:
        actor, obs = build_learner(env, env.agent_cfg).actor, env.get_observations()
        image = obs.clone()
        image["policy"][:, :-4] *= -1
        assert actor(obs).abs().min() > 0
        torch.testing.assert_close(actor(image), -actor(obs))


def test_the_cartpoles_reward_by_hand_until_it_falls():
    with task("ActionLab-Cartpole", num_envs=1) as env:
        assert env.max_episode_length == 500
        for _ in range(500):
            obs, reward, done, _ = env.step(constant(env, 0.01))
            if done:
                break
            _, speed, angle, spin = obs["policy"][0].tolist()
            assert reward.item() == pytest.approx(1 - angle**2 - 0.01 * abs(speed) - 0.005 * abs(spin), abs=1e-5)
        assert reward.item() == pytest.approx(-2)
        assert abs(angle) > 1.3


@pytest.mark.parametrize("physics", MUJOCO)
def test_the_tray_stands_on_pinned_feet_and_catches_the_ball(physics):
    with task("ActionLab-BallBalance", f"physics={physics}") as env:
        for _ in range(70):
            env.step(constant(env, 0.5))
        tray = env.unwrapped.scene["robot"].data.root_link_pos_w.torch - env.unwrapped.scene.env_origins
        knee, ball = joints(env).q.mean().item(), ball_cfg.ball_position(env.unwrapped)
    assert knee == pytest.approx(0.3, abs=0.02)
    height = 0.05 + 2 * 0.36 * math.cos(math.pi / 4 - knee / 2)  # two links of 0.36 m, with the foot beneath the hip
    torch.testing.assert_close(tray, torch.tensor([0, 0, height]).expand(4, 3), atol=0.015, rtol=0)
    assert ball[:, 2].tolist() == pytest.approx([height + 0.11] * 4, abs=0.03)


@pytest.mark.parametrize("physics", MUJOCO)
def test_the_arm_has_the_pandas_kinematics(physics):
    """At the maker's ready pose the hand points down, 0.307 m ahead of the base, with its flange 0.59 m up."""
    ready = (0, -math.pi / 4, 0, -3 * math.pi / 4, 0, math.pi / 2, math.pi / 4)

    def at_ready(cfg):
        cfg.scene.robot.init_state.joint_pos |= {f"panda_joint{n}": angle for n, angle in enumerate(ready, start=1)}
        cfg.events.arm.params["position_range"], cfg.sim.gravity = (0, 0), (0, 0, 0)

    with task("ActionLab-FrankaCabinet", f"physics={physics}", "presets=paper", configure=at_ready) as env:
        reward = env.step(constant(env, 0.0))[1]
        to_handle = cabinet_terms.to_handle(env.unwrapped)[0]
    grasp, handle = torch.tensor([1 - 0.307, 0, 0.59 + 0.107 - 0.205]), torch.tensor([0.3515, 0.01, 0.7172])
    torch.testing.assert_close(to_handle, handle - grasp, atol=2e-3, rtol=0)
    assert reward[0].item() == pytest.approx(2 / (1 + to_handle.square().sum().item()) ** 2, abs=1e-3)


@pytest.mark.slow
def test_the_whole_default_run_ends_with_a_policy_that_keeps_the_ball(cwd):
    run = train("ActionLab-BallBalance", envs=None, iterations=None)
    (result,) = actionlab.evaluate(run, "training", episodes=128, seed=101)
    assert result.metrics["survival"]["mean"] > 0.9
