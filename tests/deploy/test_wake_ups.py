"""Both exports wake on the simulator's steps, and keep to a budget that can be changed while they run."""

import json

import numpy as np
import onnxruntime
import pytest
import torch

import actionlab
from actionlab.apps.cli import main
from actionlab.deploy.blueprint import blueprint_of
from actionlab.deploy.compiled import CompiledController
from actionlab.deploy.recording import Recorder, make_nominal
from actionlab.isaac.session import open_policy
from actionlab.mdp.events import add_velocity
from actionlab.policy.run import Run

pytestmark = pytest.mark.integration
NEW_BUDGET_AT = 100


def recorded(name):
    """Returns the steps of a robot that is pushed and given new commands, at 8 Hz and then at 20."""
    with open_policy(Run.open(name), 1, finish=make_nominal) as session:
        env, steps = session.env.unwrapped, []
        recorder = Recorder(session, blueprint_of("", session.spec, session.policy))
        for step in range(180):
            session.keep_to(8 if step < NEW_BUDGET_AT else 20)
            if step % 31 == 30:
                add_velocity(env, torch.tensor([0]), torch.tensor([[0.6 * (-1) ** step, 0.0, 0.0]]))
            if step % 23 == 22:
                env.command_manager.get_command("velocity")[:, 0] = 0.3 * (-1) ** step
            steps.append(recorder.step())
    return steps


@pytest.mark.parametrize("name", ["evobot-adaptive", "go1-adaptive"])
def test_torch_onnx_and_c_wake_on_the_same_steps(tmp_path, name):
    actionlab.export(name, tmp_path, hz=8)
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    meta = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    assert (meta["budget_hz"], meta["budget_range"]) == (8, pytest.approx([5, 50]))
    compiled, state = CompiledController(tmp_path, meta), np.zeros(session.get_inputs()[-1].shape, np.float32)
    assert compiled.set_budget(4.0) < 0 and compiled.set_budget(np.nan) < 0
    by_torch, by_onnx, by_c = [], [], []
    for index, step in enumerate(recorded(name)):
        if index == NEW_BUDGET_AT:
            state[-1] = 20
            assert compiled.set_budget(20.0) == 0
        readings = {key: values[0].numpy() for key, values in step.readings.items()}
        hold, woken, state = session.run(["hold", "woken", "next_state"], readings | {"state": state})
        compiled.step(readings)
        by_torch.append((int(step.hold), int(step.woken)))
        by_onnx.append((hold.item(), woken.item()))
        by_c.append((int(compiled.state["hold"]), int(compiled.state["woken"])))
    assert by_torch == by_onnx == by_c
    assert sum(woken for _, woken in by_torch) >= 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("eval evobot-adaptive --hz 8 --hz 4", "4 Hz is below this policy's range of 5 to 50 Hz"),
        ("export go1-adaptive --hz nan --out out", "The budget"),
        ("demo evobot-adaptive --hz 0", "The budget"),
        ("eval evobot --hz 10", "presets=adaptive"),
        ("export go1-tarc4 --hz 10 --out out", "presets=adaptive"),
        ("eval evobot-tarc --no-wake-ups", "wake-ups to turn off"),
    ],
)
def test_a_budget_that_cannot_be_kept_is_refused(cwd, capsys, words, message):
    assert main(words.split()) == 1
    assert message in capsys.readouterr().err
    assert not list(cwd.iterdir())


def test_eval_measures_each_budget_beside_other_policies(cwd):
    words = "eval evobot-adaptive evobot --scenario full_stick --episodes 16 --hz 5 --hz 8 --hz 15 --json r.json"
    assert main([*words.split(), "--report", "r.html"]) == 0
    *adaptive, fixed = json.loads((cwd / "r.json").read_bytes())["results"]
    assert [result["budget_hz"] for result in (*adaptive, fixed)] == [5, 8, 15, None]
    for result in adaptive:
        assert 0.7 < result["metrics"]["control_hz"]["mean"] / result["budget_hz"] < 1.12
    assert "against the measured rate" in (cwd / "r.html").read_text()
    (blind,) = actionlab.evaluate("evobot-adaptive", "push", episodes=4, hz=8, wake_ups=False)
    assert blind.without_wake_ups and "wake_up_hz" not in blind.metrics
