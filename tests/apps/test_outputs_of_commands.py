"""Each command leaves the user's files alone, and replaces its own."""

import json
import shutil
import subprocess
import sys

import pytest

import actionlab
from actionlab.apps.cli import main
from actionlab_assets import POLICIES
from helpers import CAR, DATA, ROOT, play

pytestmark = pytest.mark.integration
EVAL = "eval rccar --scenario park --episodes 1"


@pytest.mark.parametrize(
    ("words", "file"),
    [
        ("export rccar --out out", "out/controller.c"),
        ("sysid log.csv --out out", "out/robot.yaml"),
        (f"{EVAL} --json out/model_5.pt", "out/model_5.pt"),
        (f"{EVAL} --report out/page.html", "out/page.html"),
        ("explore --task ActionLab-Cartpole --space torque --report out/page.html", "out/page.html"),
        ("transfer evobot --to torque --out out", "out/actionlab.json"),
        ("study out/study.yaml --out out", "out/results.csv"),
    ],
)
def test_a_users_file_is_replaced_only_by_force(cwd, capsys, words, file):
    shutil.copy(ROOT / "examples" / "simulated_log.csv", "log.csv")
    (cwd / "out").mkdir()
    if words.startswith("study"):
        shutil.copytree(DATA / "study_format_1", "out", dirs_exist_ok=True)
        assert main(words.split()) == 0
    (cwd / file).write_text("mine")
    before = sorted(cwd.rglob("*"))
    assert main(words.split()) == 1
    assert f"{file} exists" in capsys.readouterr().err
    assert ((cwd / file).read_text(), sorted(cwd.rglob("*"))) == ("mine", before)
    assert main([*words.split(), "--force"]) == 0
    assert (cwd / file).read_bytes() != b"mine"
    assert main(words.split()) == words.startswith("transfer")  # a policy is never replaced unasked


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"{EVAL} --json x --report ./x", "two outputs"),
        ("eval model.pt --json model.pt --force", "also an input"),
        ("sysid model.pt --robot robot.yaml --out . --force", "also an input"),
        ("transfer model.pt --to torque --out . --force", "already holds a policy"),
        (f"study {DATA / 'study_format_1' / 'study.yaml'} --out .", "study.json exists"),
    ],
)
def test_outputs_that_collide_are_refused(cwd, capsys, words, message):
    shutil.copy(POLICIES / "evobot" / "model.pt", cwd)
    (cwd / "study.json").write_text('{"title": "my own study"}')
    before = {file: file.read_bytes() for file in cwd.iterdir()}
    assert main(words.split()) == 1
    assert message in capsys.readouterr().err
    assert {file: file.read_bytes() for file in cwd.iterdir()} == before


def test_play_keeps_its_bare_network_apart_from_an_export(cwd, capfd):
    shutil.copy(POLICIES / "rccar" / "model.pt", cwd)
    controller = actionlab.export("model.pt", "exported").files["controller.h"]
    model = (cwd / "exported" / "policy.onnx").read_bytes()
    (cwd / "exported" / "policy.pt").write_text("mine")
    play(CAR, "model.pt")
    assert "raw actions" in capfd.readouterr().out
    assert (cwd / "exported" / "policy.onnx").read_bytes() == model
    assert (cwd / "exported" / "policy.pt").read_text() == "mine"
    assert b"bare network" in (cwd / "exported" / "network.onnx").read_bytes()
    assert "controller_step" in controller


def test_the_python_functions_are_the_commands(cwd):
    (result,) = actionlab.evaluate("rccar", "park", episodes=2, json="out.json")
    assert result.metrics == json.loads((cwd / "out.json").read_bytes())["results"][0]["metrics"]
    assert result.metrics["return"]["mean"] > 140
    with pytest.raises(actionlab.UserError, match="episodes must be a whole number"):
        actionlab.evaluate("rccar", episodes=0)


def test_importing_changes_nothing_and_dir_lists_the_public_names():
    script = """
import os, signal, sys
import gymnasium, isaaclab  # each sets a variable of its own
sys.argv[0] = "isaaclab"
os.environ.pop("GOMP_SPINCOUNT", None)
state = lambda: (dict(os.environ), sys.excepthook, signal.getsignal(signal.SIGTERM))
before = state()
import actionlab, actionlab_assets, actionlab_tasks
actionlab.evaluate, actionlab.export, actionlab.transfer, actionlab.UserError, actionlab.make_env
assert state() == before and "torch" not in sys.modules
assert {"evaluate", "export", "transfer", "UserError", "add_presets", "register"} <= set(dir(actionlab))
print(len([getattr(actionlab, name) for name in dir(actionlab)]))
"""
    assert int(subprocess.check_output([sys.executable, "-c", script]).split()[-1]) >= 18
