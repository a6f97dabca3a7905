"""Converting policies between action spaces."""

import json
import shlex

import my_robot  # noqa: F401
import pytest
import torch

from actionlab.cli import main
from actionlab.deploy.export import export
from actionlab.evaluation.evaluate import evaluate
from actionlab.learning import transfer as transferring
from actionlab.learning.imitation import explore_like
from actionlab.learning.transfer import transfer
from actionlab.names import SPACES
from actionlab.runs import Run, checkpoints_in, load_checkpoint, new_record
from actionlab.session import build_learner, open_env, open_policy
from helpers import DATA, GAIT, joints, newest_run, task, untrained

pytestmark = pytest.mark.integration
ONCE = "env.actions.joints.update=control"


def rollout(run, steps=25):
    """The torques, and the law applied to the actions that the term reports."""
    with open_policy(run, 2) as (env, policy):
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
    assert student.record["args"][0] == f"presets=tarc3,{target}"
    assert wanted.abs().max() > 0.1
    torch.testing.assert_close(torques, wanted, atol=2e-3, rtol=0)
    torch.testing.assert_close(by_law, wanted, atol=2e-3, rtol=0)


def test_other_gains_on_the_action_are_solved_twice_over_and_export(tmp_path):
    first, error = transfer(Run.open("evobot"), "torque", [], tmp_path / "first", steps=1)
    gains = ["env.actions.joints.c3=1.5", "env.actions.joints.c4=4"]
    second, again = transfer(first, None, gains, tmp_path / "second", steps=1)
    assert error is again is None
    assert [second.record["env"][f"actions.joints.{c}"] for c in ("c3", "c4")] == [1.5, 4]
    torch.testing.assert_close(rollout(second)[0], rollout(Run.open("evobot"))[0], atol=1e-2, rtol=0)
    assert set(export(second, tmp_path)) == {"controller", "policy.onnx", "controller.c"}


def test_the_loaded_teacher_reproduces_its_own_actions():
    run = Run.open("evobot")
    cfg = run.rebuild()[0]
    cfg.scene.num_envs, cfg.observations.policy.enable_corruption = 4, False
    teacher = transferring._teacher(run, cfg.actions.joints, cfg, "joints")
    with open_env(cfg) as env, torch.no_grad():
        learner = build_learner(env, run.rebuild()[1])
        learner.load(load_checkpoint(run.checkpoint), {"actor": True}, strict=True)
        obs = env.get_observations()
        for _ in range(20):
            torch.testing.assert_close(teacher.outputs(obs), action := learner.actor(obs))
            teacher.action = action.clamp(-1, 1)
            obs = env.step(action)[0]


@pytest.mark.parametrize(("name", "plain"), [("evobot", False), ("evobot-tarc", True)])
def test_a_distilled_policy_drives_as_its_teacher(tmp_path, name, plain):
    student, error = transfer(Run.open(name), "velocity", [], tmp_path, steps=200_000, plain=plain)
    ours, theirs = (evaluate(run, "steady", 8, seed=1).metrics for run in (student, Run.open(name)))
    assert error < 0.1
    assert ours["survival"]["mean"] == 1
    assert ours["lin_vel_error"]["mean"] < theirs["lin_vel_error"]["mean"] + 0.04
    assert ours["control_hz"]["mean"] == pytest.approx(theirs["control_hz"]["mean"], rel=0.2)
    assert (student.record["env"]["actions.joints.source"] is None) == plain


@pytest.mark.smoke
def test_the_printed_command_trains_on(command, tmp_path, capsys):
    words = ["transfer", "go1-gait", "--out", str(tmp_path / "new"), "--steps", "1", "env.actions.joints.c1=-25"]
    assert main(words) == 0
    train = shlex.split(capsys.readouterr().out.splitlines()[-1])
    command(tmp_path, *train, "--num_envs", 16, "--max_iterations", 1)
    old, new = (load_checkpoint(checkpoints_in(f)[0]) for f in (tmp_path / "new", newest_run(tmp_path)))
    assert new["actionlab"]["record"]["env"]["actions.joints.c1"] == -25
    weights = (content["actor_state_dict"]["mlp.0.weight"].flatten() for content in (old, new))
    assert 0.95 < torch.cosine_similarity(*weights, dim=0) < 1


def test_a_torque_policy_that_explores_like_position_control_holds_the_pose():
    # A reset would lift the robots that have sunk.
    with task(GAIT, "presets=torque", "env.terminations.sank=None", num_envs=32) as env:
        learner = build_learner(env, env.agent_cfg)
        env.env.record = new_record(GAIT, ["presets=torque"], env.unwrapped.cfg)

        @torch.no_grad()
        def height():
            obs = env.reset()[0]
            for _ in range(12):
                obs = env.step(learner.actor(obs))[0]
            like = torch.corrcoef(torch.stack([learner.actor(obs).flatten(), -joints(env).q.flatten()]))
            return env.unwrapped.scene["robot"].data.root_link_pos_w.torch[:, 2].mean(), like[0, 1]

        before = height()
        explore_like(env, learner, "position")
        after = height()
    assert after[0] > before[0] + 0.02
    assert after[1] > 0.6 > before[1]


def test_a_stored_transfer_of_format_1_opens(tmp_path):
    words = ["eval", str(DATA / "transfer_format_1"), "--episodes", "4", "--json", str(tmp_path / "r.json")]
    assert main(words) == 0
    assert json.loads((tmp_path / "r.json").read_bytes())["results"][0]["metrics"]["return"]["mean"] > 490
