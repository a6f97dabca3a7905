"""The stages inside a recipe: a coarse physics step first, and numbers that move to their configured values."""

import math

import pytest

import actionlab
from actionlab.common.errors import UserError
from actionlab.physics.stepping import step_coarsely
from actionlab_assets.evobot import WHEELS
from helpers import EVOBOT, GO1, WHEEL_INERTIA, constant, joints, lifted, runner_on, task

pytestmark = pytest.mark.integration


def timestep(env):
    return env.unwrapped.sim.physics_manager._solver._models[0].opt.timestep


@pytest.mark.parametrize(
    ("coarse_dt", "taken"), [(None, 0.005), (0.001, 0.005), (0.01, 0.01), (0.015, 0.01), (1, 0.02)]
)
def test_a_coarse_step_covers_the_same_time(coarse_dt, taken):
    with lifted(actionlab.GeneralizedActionCfg.torque(WHEELS, 0.1)) as env:
        step_coarsely(env.unwrapped, coarse_dt)
        for _ in range(10):
            env.step(constant(env, 1.0))
        assert timestep(env) == pytest.approx(taken)
        assert joints(env).qd[0, 0].item() == pytest.approx(0.1 / WHEEL_INERTIA * 0.2, rel=0.02)


@pytest.mark.parametrize(("motor", "torque"), [({"ramp": 20.0}, 0.4), ({"lag": 0.02}, 1 - 1 / math.e)])
def test_a_coarse_step_keeps_the_motors_time_constants(motor, torque):
    with lifted(actionlab.GeneralizedActionCfg.torque(WHEELS, 1.0, motor=actionlab.MotorCfg(**motor))) as env:
        step_coarsely(env.unwrapped, 0.01)
        env.step(constant(env, 1.0))
        assert joints(env).torque[0, 0].item() == pytest.approx(torque, rel=1e-4)


def test_a_run_starts_coarse_and_finishes_fine_also_when_it_is_resumed(tmp_path):
    args, steps = ("agent.max_iterations=5", "agent.num_steps_per_env=1", "agent.algorithm.coarse_share=0.6"), []
    with runner_on(EVOBOT, *args, num_envs=16) as runner:
        runner.env.env.on_step = lambda *_: steps.append(timestep(runner.env))
        runner.learn(2)
        runner.save(str(tmp_path / "model_1.pt"))
        runner.env.step(constant(runner.env, 0.0))
    assert steps == pytest.approx([0.02, 0.02, 0.005]), "whoever uses the task after training finds its own step"
    steps.clear()
    with runner_on(EVOBOT, *args, num_envs=16) as runner:
        runner.load(str(tmp_path / "model_1.pt"))
        runner.env.env.on_step = lambda *_: steps.append(timestep(runner.env))
        runner.learn(3)
    assert steps == pytest.approx([0.02, 0.005, 0.005])


@pytest.mark.parametrize("setting", ["coarse_dt=0.0", "coarse_share=80.0"])
def test_a_senseless_stage_is_refused(setting):
    with pytest.raises(UserError, match=setting.partition("=")[0]), runner_on(EVOBOT, f"agent.algorithm.{setting}"):
        pass


def test_a_ramp_ends_at_what_the_user_configured_and_passes_over_a_removed_term():
    with task(GO1, "env.rewards.trot.weight=-2.0", "env.rewards.termination=None") as env:
        base, weights = env.unwrapped, []
        start, end = base.cfg.curriculum.harder.params["between"]
        for seconds in (0, start, (start + end) / 2, end, 10 * end):
            base.common_step_counter = round(seconds / base.step_dt)
            env.reset()
            weights.append(base.reward_manager.get_term_cfg("trot").weight)
        assert weights == pytest.approx([-6, -6, -4, -2, -2])
        assert base.command_manager.get_term("velocity").cfg.full_stick == pytest.approx(0.4)
