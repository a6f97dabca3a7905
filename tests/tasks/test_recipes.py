"""Recipes follow the robot and the papers, and give the shipped policies."""

import math
import runpy

import pytest
import torch

from actionlab.common.errors import UserError
from actionlab.common.shipped import shipped
from actionlab.isaac.overrides import resolve
from actionlab.isaac.session import build_learner
from actionlab.policy.run import Run
from actionlab_tasks.evobot import terms
from helpers import EVOBOT, GO1, ROOT, constant, joints, runner_on, task, train

pytestmark = pytest.mark.integration
SHIP = runpy.run_path(ROOT / "scripts" / "ship_policy.py")
OTHER_ROBOT = "wheel: {radius: 0.15, track: 0.8, mass: 7}\nbody: {mass: 62, com_height: 0.5}\narms: {mass: 24}"


@pytest.fixture(params=["", OTHER_ROBOT], ids=["look-alike", "another robot"])
def robot(request, tmp_path):
    (tmp_path / "robot.yaml").write_text(request.param)
    return [f"env.robot_file={tmp_path / 'robot.yaml'}"] if request.param else []


def at_rest(cfg):
    cfg.events.pose.params["pose_range"]["pitch"], cfg.events.push = (0.0, 0.0), None
    cfg.events.joints.params["velocity_range"] = (0.0, 0.0)
    cfg.commands.velocity.standing, cfg.commands.velocity.full_stick = 1.0, 0.0
    cfg.observations.policy.enable_corruption = False


@pytest.mark.parametrize("presets", [[], ["presets=deploy"]])
def test_the_networks_read_slip_and_settled_speed_of_the_robot_that_is_simulated(robot, presets):
    with task(EVOBOT, *robot, *presets, configure=at_rest) as env:
        learner, base = build_learner(env, env.agent_cfg), env.unwrapped
        for _ in range(8):
            obs = env.step(constant(env, 0.0) + torch.tensor([0.1, 0.25]))[0]

        def mixed(role):
            inputs = learner.inputs[role]
            values = (obs[inputs[0].group] @ learner.models[role].obs_normalizer.mix).split(
                [i.width for i in inputs], 1
            )
            return {term.name: value for term, value in zip(inputs, values, strict=True)}

        assert mixed("critic")["wheel_velocity"].abs().max() < 0.1 * joints(env).qd.abs().max()
        assert mixed("actor")["command"][:, 0].abs() == pytest.approx(terms.settling_error(base), rel=0.1)


def test_the_settled_speed_follows_the_robots_zero_dynamics(robot):
    """With s the settled speed, ds/dt = ω·(s - v) whatever the motors do."""
    with task(EVOBOT, *robot, "env.decimation=1", configure=at_rest) as env:
        base, balance, settled, gaps = env.unwrapped, env.unwrapped.cfg.balance, [], []
        for step in range(80):
            env.step(constant(env, 0.15 if step < 40 else -0.15))
            gap = balance.speed_per_pitch * terms.pitch(base) + balance.speed_per_pitch_rate * terms.pitch_rate(base)
            settled.append((terms.forward_velocity(base) + gap)[0, 0].item())
            gaps.append(gap[0, 0].item())
    rate = balance.speed_per_pitch / balance.speed_per_pitch_rate
    assert settled[-1] - settled[0] == pytest.approx(rate * 0.005 * sum(gaps[1:]), rel=0.05)


def test_a_factor_of_the_input_mix_that_names_nothing_is_refused():
    with task(EVOBOT) as env:
        env.agent_cfg.algorithm.input_mix = {"command.0": {"pitch.0": "-env.balance.radios"}}
        with pytest.raises(UserError, match="env.balance.radios"):
            build_learner(env, env.agent_cfg)


def test_the_go1s_paper_preset_is_tarcs():
    cfg, agent = resolve(GO1, ["presets=paper"])
    ppo, batch = agent.algorithm, cfg.scene.num_envs * agent.num_steps_per_env
    assert (cfg.scene.num_envs, batch / ppo.num_mini_batches, ppo.num_learning_epochs) == (8192, 5120, 4)
    assert agent.max_iterations == math.ceil(600e6 / batch)
    assert (ppo.gamma, ppo.lam, ppo.learning_rate, ppo.schedule) == (0.97, 0.95, 3e-4, "fixed")
    assert (ppo.clip_param, ppo.entropy_coef, ppo.value_loss_coef, ppo.coarse_dt) == (0.3, 0.01, 0.5, None)
    assert (agent.actor.hidden_dims, agent.actor.activation) == ([512, 256, 128], "swish")
    assert cfg.curriculum is None


@pytest.mark.parametrize("name", shipped("policy"))
def test_a_shipped_policy_is_the_whole_run_of_its_recorded_command(name):
    assert (shipped("policy")[name] / "command.txt").read_text().strip() == SHIP["command_of"](Run.open(name))


def test_a_run_with_an_override_or_one_cut_short_is_not_shipped(cwd):
    with pytest.raises(UserError, match="env.episode_length_s"):
        SHIP["command_of"](Run.open(train(EVOBOT, "env.episode_length_s=3.0")))
    with runner_on(EVOBOT, num_envs=16) as runner:
        runner.learn(1)
        runner.save(str(cwd / "model_0.pt"))
    with pytest.raises(UserError, match="has had 1 of"):
        SHIP["command_of"](Run.open(cwd / "model_0.pt"))
