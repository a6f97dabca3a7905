"""Converting policies between action spaces."""

import shlex

import my_robot  # noqa: F401
import pytest
import torch

import actionlab
from actionlab import export
from actionlab.apps.cli import main
from actionlab.common.names import SPACES
from actionlab.evaluation.evaluate import evaluate
from actionlab.isaac.rebuild import Rebuilt
from actionlab.isaac.session import build_learner, open_env, open_policy, trained_network
from actionlab.learning import transfer as transferring
from actionlab.learning.imitation import explore_like
from actionlab.policy.checkpoint import checkpoints_in, load_checkpoint
from actionlab.policy.record import Record
from actionlab.policy.run import Run
from helpers import GAIT, isaaclab, joints, newest_run, slow, task, untrained

pytestmark = pytest.mark.integration
ONCE = "env.actions.joints.update=control"


def transfer(run, space, overrides, out, steps, plain=False):
    result = actionlab.transfer(run.checkpoint, out, to=space, overrides=overrides, steps=steps, plain=plain)
    return result.run, result.error


def rollout(run, steps=25):
    """The torques, and the law applied to the actions that the term reports."""
    with open_policy(run, 2) as session:
        env, policy = session.env, session.policy
        torch.manual_seed(0)
        term, obs, h, torques, by_law = joints(env), env.reset()[0], 0, [], []
        for _ in range(steps):
            q, qd = term.q, term.qd
            obs = env.step(policy(obs))[0]
            h = h + term.processed_actions
            c1, c2, c3, c4 = term.nominal
            by_law.append((c1 * q + c2 * qd + c3 * term.processed_actions + c4 * h).clamp(-6, 6))
            torques.append(term.torque.clone())
    return torch.stack(torques), torch.stack(by_law)


@pytest.mark.parametrize(("source", "target"), list(zip(SPACES, SPACES[3:] + SPACES[:3], strict=True)))
def test_with_one_update_per_step_the_solved_action_gives_the_teachers_torque(tmp_path, source, target):
    teacher = untrained(tmp_path, "MyRobot-Lift", f"presets={source},tarc3", ONCE)
    student, error = transfer(teacher, target, [], tmp_path / "student", steps=1)
    (wanted, _), (torques, by_law) = rollout(teacher), rollout(student)
    assert error is None
    assert student.record.args[0] == f"presets=tarc3,{target}"
    assert wanted.abs().max() > 0.1
    torch.testing.assert_close(torques, wanted, atol=2e-3, rtol=0)
    torch.testing.assert_close(by_law, wanted, atol=2e-3, rtol=0)


def test_other_gains_on_the_action_are_solved_twice_over_and_export(tmp_path):
    first, error = transfer(Run.open("evobot"), "torque", [], tmp_path / "first", steps=1)
    gains = ["env.actions.joints.c3=1.5", "env.actions.joints.c4=4"]
    second, again = transfer(first, None, gains, tmp_path / "second", steps=1)
    assert error is again is None
    assert [second.record.spec.settings[f"actions.joints.{c}"] for c in ("c3", "c4")] == [1.5, 4]
    torch.testing.assert_close(rollout(second)[0], rollout(Run.open("evobot"))[0], atol=1e-2, rtol=0)
    assert set(export(second.checkpoint, tmp_path).differences) == {"controller", "policy.onnx", "controller.c"}


def test_the_loaded_teacher_reproduces_its_own_actions():
    run = Run.open("evobot")
    rebuilt = Rebuilt(run)
    cfg = rebuilt.env_cfg
    cfg.scene.num_envs, cfg.observations.policy.enable_corruption = 4, False
    teaching = transferring._Teaching(run, cfg.actions.joints, "joints")
    with open_env(cfg, build=lambda _: rebuilt.build(finish=teaching.add_inputs)) as env, torch.no_grad():
        teacher, actor = teaching.teacher, trained_network(rebuilt, env)
        obs = env.get_observations()
        for _ in range(20):
            torch.testing.assert_close(teacher.outputs(obs), action := actor(obs))
            teacher.action = action.clamp(-1, 1)
            obs = env.step(action)[0]


@pytest.mark.parametrize(("name", "plain"), [slow("evobot", False), ("evobot-tarc", True)])
def test_a_distilled_policy_drives_as_its_teacher(tmp_path, name, plain):
    student, error = transfer(Run.open(name), "velocity", [], tmp_path, steps=200_000, plain=plain)
    ours, theirs = (evaluate(run, "steady", 8, seed=1).metrics for run in (student, Run.open(name)))
    assert error < 0.1
    assert ours["survival"]["mean"] == 1
    assert ours["lin_vel_error"]["mean"] < theirs["lin_vel_error"]["mean"] + 0.04
    assert ours["control_hz"]["mean"] == pytest.approx(theirs["control_hz"]["mean"], rel=0.2)
    assert (student.record.spec.settings["actions.joints.source"] is None) == plain


@pytest.mark.smoke
def test_the_printed_command_trains_on(cwd, tmp_path, capsys):
    words = ["transfer", "go1-gait", "--out", str(tmp_path / "new"), "--steps", "1", "env.actions.joints.c1=-25"]
    assert main(words) == 0
    train = shlex.split(capsys.readouterr().out.splitlines()[-1])
    isaaclab(*train[1:], "--num_envs", 16, "--max_iterations", 1)
    old, new = (load_checkpoint(checkpoints_in(f)[0]) for f in (tmp_path / "new", newest_run(tmp_path)))
    assert new["actionlab"]["record"]["spec"]["settings"]["actions.joints.c1"] == -25
    weights = (content["actor_state_dict"]["mlp.0.weight"].flatten() for content in (old, new))
    assert 0.95 < torch.cosine_similarity(*weights, dim=0) < 1


def test_a_torque_policy_that_explores_like_position_control_holds_the_pose():
    # A reset would lift the robots that have sunk.
    with task(GAIT, "presets=torque", "env.terminations.sank=None", num_envs=32) as env:
        learner = build_learner(env, env.agent_cfg)

        @torch.no_grad()
        def height():
            obs = env.reset()[0]
            for _ in range(12):
                obs = env.step(learner.actor(obs))[0]
            like = torch.corrcoef(torch.stack([learner.actor(obs).flatten(), -joints(env).q.flatten()]))
            return env.unwrapped.scene["robot"].data.root_link_pos_w.torch[:, 2].mean(), like[0, 1]

        before = height()
        explore_like(env, learner, Record(GAIT, ["presets=torque"], spec=None), "position")
        after = height()
    assert after[0] > before[0] + 0.02
    assert after[1] > 0.6 > before[1]
