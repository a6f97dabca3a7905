"""Runs of format 1 behave as they did, also once their task's recipe has changed."""

import json
import shutil

import gymnasium
import pytest
import torch
from isaaclab.envs import mdp
from isaaclab.managers import ObservationTermCfg

import actionlab
import legs_task
from actionlab.isaac.session import open_policy
from actionlab.policy.checkpoint import checkpoints_in, load_checkpoint
from actionlab.policy.run import Run
from actionlab_tasks.go1.agents import JoystickAgentCfg
from actionlab_tasks.go1.joystick_cfg import JoystickEnvCfg
from helpers import DATA, GO1, train

pytestmark = pytest.mark.integration
ON_PHYSX = DATA / "physx_run_format_1"


@pytest.mark.parametrize(
    ("folder", "scenario", "least"), [("run_format_1", "park", 140), ("transfer_format_1", "training", 490)]
)
def test_stored_runs_score_what_they_did_and_export(tmp_path, folder, scenario, least):
    (result,) = actionlab.evaluate(DATA / folder, scenario, episodes=4)
    assert result.metrics["return"]["mean"] > least
    assert actionlab.export(DATA / folder, tmp_path).differences["policy.onnx"] < 1e-4


def test_a_run_that_physx_trained_keeps_its_joint_order_on_mujoco():
    with open_policy(Run.open(ON_PHYSX), 1, physics="mujoco_cpu") as session:
        found = legs_task.torques_of(session.env, session.policy)
    for joint, expected in json.loads((ON_PHYSX / "torques.json").read_bytes()).items():
        assert found[joint] == pytest.approx(expected, abs=2e-3)


def test_without_its_folder_such_a_run_says_what_is_unknown(tmp_path, capsys):
    with open_policy(Run.open(shutil.copy(ON_PHYSX / "model_0.pt", tmp_path)), 1):
        assert "the back end that trained it is unknown" in capsys.readouterr().err


@pytest.mark.ovphysx
def test_it_resumes_as_the_same_run_in_the_present_format(cwd):
    checkpoint = checkpoints_in(train("Legs", "--checkpoint", ON_PHYSX, envs=None))[0]
    record, state = Run.open(checkpoint).record, load_checkpoint(checkpoint)["actionlab"]
    assert (state["record"]["format"], state["iteration"]) == (2, 2)
    assert (record.seed, record.num_envs, record.physics) == (7, 4, "ovphysx")


def changed_recipe():
    cfg = JoystickEnvCfg(stride_hz=2.0, decimation=2)
    policy = cfg.observations.policy
    policy.gravity, policy.joint_velocity.scale, policy.command.history_length = None, 0.05, 3
    policy.angular_velocity.func = mdp.root_ang_vel_w
    policy.height = ObservationTermCfg(func=mdp.base_pos_z)
    return cfg


def changed_agent():
    cfg = JoystickAgentCfg()
    cfg.actor.hidden_dims, cfg.actor.distribution_cfg.std_type = [32], "scalar"
    cfg.algorithm = actionlab.DecisionPpoCfg()
    return cfg


def test_a_changed_recipe_changes_nothing_for_a_stored_policy(monkeypatch):
    def actions():
        with open_policy(Run.open(DATA / "go1_format_1"), 2, as_trained=False) as session:
            torch.manual_seed(0)
            obs, _ = session.env.reset()
            for _ in range(30):
                obs, *_ = session.env.step(session.policy(obs))
            return session.policy(obs), session.spec.inputs[-1].params

    before, clock = actions()
    assert clock == {"frequency": pytest.approx(25 / 7)}
    monkeypatch.setitem(gymnasium.spec(GO1).kwargs, "env_cfg_entry_point", changed_recipe)
    monkeypatch.setitem(gymnasium.spec(GO1).kwargs, "rsl_rl_cfg_entry_point", changed_agent)
    assert actions()[0].equal(before)
