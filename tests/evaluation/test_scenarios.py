"""Full stick, late kicks, and the jitter of the torque."""

import pytest
import torch

import actionlab
from actionlab.evaluation.evaluate import evaluate
from actionlab.evaluation.metrics import Episodes
from actionlab.evaluation.protocol import Protocol, Scenario
from actionlab.policy.run import Run
from actionlab_assets.evobot import WHEELS
from helpers import BACK_ENDS, EVOBOT, GAIT, GO1, constant, lifted, task

pytestmark = pytest.mark.integration


def never_falling(name, scenario):
    def configure(cfg):
        Protocol.of(name).scenario(scenario).configure(cfg)
        cfg.terminations.fell = cfg.terminations.sank = cfg.curriculum = None

    return configure


@pytest.mark.parametrize(("name", "limits"), [(EVOBOT, [1, 1]), (GO1, [1.5, 0.8, 1.2]), (GAIT, [1.5, 0.8, 1.2])])
def test_full_stick_jumps_between_the_ends_and_the_middle_every_two_and_a_half_seconds(name, limits):
    with task(name, num_envs=60, configure=never_falling(name, "full_stick")) as env:
        commands = []
        for _ in range(260):
            commands.append(env.unwrapped.command_manager.get_command("velocity") / torch.tensor(limits))
            env.step(constant(env, 0.0))
    commands = torch.stack(commands)
    assert (commands.diff(dim=0).flatten(1).any(1).nonzero().flatten() + 1).tolist() == [125, 250]
    values, counts = commands[::125].unique(return_counts=True)
    assert values.tolist() == [-1, 0, 1]
    assert (counts / counts.sum()).tolist() == pytest.approx([1 / 3] * 3, abs=0.08)


def test_the_recipes_full_stick_reaches_no_other_scenario():
    with task(GO1, num_envs=200, configure=never_falling(GO1, "joystick")) as env:
        assert (env.unwrapped.command_manager.get_command("velocity")[:, 0].abs() < 1.5).all()


def test_each_kick_comes_once_and_up_to_a_fifth_of_a_second_late():
    with task(EVOBOT, num_envs=100, configure=never_falling(EVOBOT, "push")) as env:
        kicks = [[] for _ in range(100)]
        for step in range(1, 320):
            env.step(constant(env, 0.0))
            for index in env.unwrapped.extras.pop("pushed", []):
                kicks[index].append(step)
    lateness = torch.tensor(kicks) - torch.tensor([150, 300])
    assert lateness.unique().tolist() == list(range(11))
    assert (lateness[:, 0] != lateness[:, 1]).any()


def test_the_rates_around_a_push_follow_each_episodes_own_kick():
    episodes, kicks, nobody = Episodes(2, 0.1, (1.0,), "cpu"), torch.tensor([10, 12]), torch.zeros(2, dtype=torch.bool)
    for step in range(20):
        episodes.add(torch.ones(2), (kicks <= step) & (step < kicks + 3), nobody, nobody, {}, {})
        episodes.note_push((kicks == step + 1).nonzero().flatten())
    metrics = episodes.metrics(0.0)
    assert metrics["quiet_hz"].tolist() == [0, 0]
    assert metrics["pushed_hz"].tolist() == pytest.approx([10, 10])


@pytest.mark.parametrize("physics", BACK_ENDS)
def test_the_torque_of_every_physics_step_is_kept(physics):
    action = actionlab.GeneralizedActionCfg.torque(WHEELS, 1.0, motor=actionlab.MotorCfg(ramp=20.0))
    with lifted(action, physics) as env:
        env.step(constant(env, 1.0))
        torques = env.unwrapped.action_manager.get_term("joints").torques
        assert torques[:, 0, 0].tolist() == pytest.approx([0.1, 0.2, 0.3, 0.4])


def test_torque_change_is_in_newton_metres_per_second(monkeypatch):
    def crawling(cfg):
        """The motors change their torque as fast as they can all the time: 2 N m per second on each wheel."""
        cfg.episode_length_s, cfg.actions.joints.motor.ramp = 0.2, 2.0
        cfg.events.pose.params["pose_range"]["pitch"] = (0.4, 0.4)
        cfg.commands.velocity.standing, cfg.commands.velocity.full_stick = 1.0, 0.0

    monkeypatch.setitem(Protocol.of(EVOBOT).scenarios, "crawling", Scenario(crawling))
    metrics = evaluate(Run.open("evobot"), "crawling", 2, seed=0).metrics
    assert metrics["torque_change"]["mean"] == pytest.approx(2 * 2**0.5, rel=1e-3)
