"""Exports of recurrent policies, and of tasks with a clip on the action and a time-major history.

An export is written only if torch, ONNX and C agree with the simulator.
"""

import numpy as np
import onnxruntime
import pytest

import actionlab
from actionlab.isaac.twins import PREFIX
from helpers import refusal, train
from small_tasks import PENDULUM

pytestmark = pytest.mark.integration
CPU = "physics=mujoco_cpu"


def outputs(name, positions):
    session = onnxruntime.InferenceSession("export/policy.onnx")
    state, rows = np.zeros(session.get_inputs()[-1].shape, np.float32), []
    for position in positions:
        feed = {"joint_position": np.float32([position]), "joint_velocity": np.float32([0]), "state": state}
        value, state = session.run([name, "next_state"], feed)
        rows.append(float(value[0]))
    return rows


@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_a_recurrent_policy_trains_evaluates_and_exports(cwd, capfd, kind):
    words = (PREFIX + PENDULUM, "--agent", f"rsl_rl_{kind}_cfg_entry_point", CPU, "env.episode_length_s=0.5")
    run = train(*words, "env.observations.policy.last_action=None", iterations=2)
    assert actionlab.evaluate(run, episodes=2)[0].metrics["survival"]["mean"] == 1
    assert "controller.c" in actionlab.export(run, "export").differences
    assert outputs("action", [1.0, 0.0])[1] != pytest.approx(outputs("action", [-1.0, 0.0])[1], rel=1e-4)
    assert "cannot be trained with a hold" in refusal(capfd, train, *words, "presets=tarc4")


@pytest.mark.parametrize("presets", [[], ["presets=position,tarc3"]])
def test_an_export_follows_the_clip(cwd, presets):
    actionlab.export(train(PREFIX + "Plain-Clipped", CPU, *presets), "export")
    targets = outputs("target_position", np.random.default_rng(0).uniform(-20, 20, 60))
    assert (min(targets), max(targets)) == pytest.approx((-0.01, 0.02))
