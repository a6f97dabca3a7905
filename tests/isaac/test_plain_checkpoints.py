"""Checkpoints that Isaac Lab trained without actionlab."""

import contextlib
import json
import shutil

import onnxruntime
import pytest
import torch

import actionlab
from actionlab.common.errors import UserError
from actionlab.isaac.machine import choose_device
from actionlab.isaac.opening import open_run
from actionlab.isaac.twins import PREFIX
from actionlab.policy.checkpoint import load_checkpoint
from actionlab.policy.run import Run
from helpers import play, refusal, train
from small_tasks import GO2, PENDULUM, pendulum

pytestmark = [pytest.mark.integration, pytest.mark.ovphysx]
ON_THE_CPU = ("--device", "cpu")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    choose_device(pendulum())  # PhysX needs this where there is no CUDA driver
    changes = ("env.actions.hinge.scale=0.8", "env.decimation=2", "agent.actor.hidden_dims=[8,8]")
    with contextlib.chdir(tmp_path_factory.mktemp("plain")):
        return {
            "physx": train(GO2, *ON_THE_CPU, "physics=ovphysx", "--run_name", "go2", envs=4),
            "changed": train(PENDULUM, *ON_THE_CPU, *changes, envs=4),
        }


def alone(run, folder):
    return shutil.copy(run / "model_0.pt", folder / "weights.pt")


def test_a_run_folder_says_what_its_policy_was_trained_with(runs):
    record = open_run(str(runs["changed"])).record
    assert record.args == ["env.decimation=2", "env.actions.hinge.scale=0.8", "agent.actor.hidden_dims=[8, 8]"]
    assert (record.spec.control_period, record.spec.actions[0].joints[0].law.c3) == pytest.approx((0.01, 3.2))
    (result,) = actionlab.evaluate(runs["changed"], episodes=2, physics="mujoco_cpu")
    assert result.metrics["control_hz"]["mean"] == pytest.approx(100)


def test_physx_order_is_kept_on_another_back_end(runs, cwd):
    record = open_run(str(runs["physx"]), physics="mujoco_cpu").record
    assert record.args == []
    assert record.spec.actions[0].joint_names == open_run(str(runs["physx"])).record.spec.actions[0].joint_names
    actionlab.export(runs["physx"], "export", physics="mujoco_cpu")
    metadata = onnxruntime.InferenceSession("export/policy.onnx").get_modelmeta().custom_metadata_map
    assert all("hip" in name for name in json.loads(metadata["joint_names"])[:4])


def test_a_checkpoint_alone_is_never_run_with_a_guess(runs, cwd):
    weights = str(alone(runs["physx"], cwd))
    with pytest.raises(UserError, match="Add --task"):
        open_run(weights)
    with pytest.raises(UserError, match="different orders"):
        open_run(weights, GO2, physics="mujoco_cpu")
    with pytest.raises(UserError, match="do not fit"):
        open_run(weights, PENDULUM, physics="mujoco_cpu")
    joints = open_run(weights, GO2, "isaacsim_physx", "mujoco_cpu").record.spec.actions[0].joint_names
    assert all("hip" in name for name in joints[:4])


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [
        (":joint_vel_rel", ":joint_effort", "env.observations.policy.velocity.func"),
        (":JointPositionAction", ":JointVelocityAction", "env.actions.hinge.class_type"),
        ("    velocity:\n      func", "    speed:\n      func", "env.observations.policy.speed"),
        (":joint_vel_rel\n      params: {}", ":joint_vel_rel\n      params: {asset_cfg: {joint_ids: [0]}}", "params"),
    ],
)
def test_settings_that_no_override_restores_are_refused(runs, cwd, old, new, path):
    shutil.copytree(runs["changed"], "run")
    saved = cwd / "run" / "params" / "env.yaml"
    saved.write_text(saved.read_text().replace(old, new))
    with pytest.raises(UserError, match=path):
        open_run("run")


def test_it_can_be_played_transferred_and_trained_on_with_a_hold(runs, cwd, capfd):
    twin, start = PREFIX + PENDULUM, runs["changed"]
    assert play(twin, start, "physics=mujoco_cpu", watch=lambda env, step: env.unwrapped.step_dt) == 0.01

    student = actionlab.transfer(start, "student", to="delta_position_ms").run
    assert student.record.spec.actions[0].joints[0].law.c4 == pytest.approx(0.32)
    actionlab.export("student", "export", physics="mujoco_cpu")

    frozen = ("agent.algorithm.learning_rate=0.0", "agent.algorithm.schedule=fixed", "physics=mujoco_cpu")
    held = Run.open(train(twin, "--checkpoint", start, "presets=tarc4,deploy", *frozen))
    assert (held.record.spec.hold.max_steps, held.record.spec.control_period) == (4, 0.01)
    before, after = (load_checkpoint(path)["actor_state_dict"] for path in (start / "model_0.pt", held.checkpoint))
    torch.testing.assert_close(after["mlp.2.weight"], before["mlp.2.weight"])
    assert "transfer" in refusal(capfd, train, twin, "--checkpoint", start, "presets=torque", *frozen)
