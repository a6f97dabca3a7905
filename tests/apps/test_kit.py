"""The Isaac Sim extension, as far as it goes without Kit."""

import subprocess
import sys
import time
import tomllib
from importlib import metadata

import pytest
from pxr import Usd, UsdGeom

from actionlab.apps.kit import launcher
from actionlab.common.errors import UserError
from actionlab.policy.checkpoint import checkpoints_in
from helpers import CAR, ROOT, newest_run

MANIFEST = tomllib.loads((ROOT / "extension.toml").read_text(encoding="utf-8"))


@pytest.mark.unit
def test_the_manifest_names_what_exists():
    package, modules = MANIFEST["package"], MANIFEST["python"]["module"]
    assert package["version"] == metadata.version("actionlab")
    assert all((ROOT / package[key]).is_file() for key in ("icon", "preview_image", "readme", "changelog"))
    assert {"actionlab", "actionlab_tasks", "actionlab_assets"} < {module["name"] for module in modules}
    for module in modules:
        path = ROOT / module["path"] / module["name"].replace(".", "/")
        assert (path / "__init__.py").is_file() or path.with_suffix(".py").is_file()
    assert launcher.ROOT == ROOT


@pytest.mark.smoke
def test_it_loads_without_isaac_lab_and_says_what_to_install():
    paths = [str(ROOT / module["path"]) for module in MANIFEST["python"]["module"]]
    script = f"import sys; sys.path += {paths}; import actionlab_tasks, actionlab_assets, actionlab.apps.kit.launcher"
    script += "; print(actionlab.apps.kit.launcher.missing_requirements())"
    output = subprocess.check_output([sys.executable, "-I", "-S", "-c", script], text=True)
    assert f"pip install {ROOT}" in output
    assert launcher.missing_requirements() is None


@pytest.mark.unit
def test_robots_are_added_side_by_side_on_the_floor():
    stage = Usd.Stage.CreateInMemory()
    paths = [launcher.add_robot(stage, name) for name in ("evobot", "evobot", "go1")]
    assert paths == ["/World/evobot_0", "/World/evobot_1", "/World/go1_0"]
    assert stage.GetPrimAtPath("/World/evobot_1/joints/left_wheel_joint")
    boxes = [
        UsdGeom.BBoxCache(0, ["default"]).ComputeWorldBound(stage.GetPrimAtPath(p)).ComputeAlignedRange() for p in paths
    ]
    assert [box.min[2] for box in boxes] == pytest.approx([0, 0, 0], abs=1e-6)
    assert boxes[0].max[1] < boxes[1].min[1]
    with pytest.raises(UserError, match="evobot, go1"):
        launcher.add_robot(stage, "spot")


@pytest.mark.smoke
def test_the_window_starts_training(tmp_path):
    runner = launcher.Launcher(tmp_path)
    words = launcher.command("train", CAR, " tarc4, ")
    runner.start([*words, "--num_envs", "16", "--max_iterations", "1"])
    with pytest.raises(UserError, match="still going"):
        runner.start(words)
    assert runner.process.wait(timeout=300) == 0, runner.log.read_text()
    checkpoint = checkpoints_in(newest_run(tmp_path))[0]
    assert f"--checkpoint={checkpoint}" in launcher.command("play", CAR, checkpoint=str(checkpoint))
    with pytest.raises(UserError, match="no checkpoint"):
        launcher.command("play", CAR, checkpoint="; rm x")
    assert runner.stop() == "Nothing is running."


@pytest.mark.smoke
def test_the_windows_stop_button_saves_the_run(tmp_path):
    runner = launcher.Launcher(tmp_path)
    runner.start(
        [*launcher.command("train", CAR), "--num_envs=16", "--max_iterations=9999", "agent.save_interval=9999"]
    )
    while "Learning iteration 3/" not in runner.log.read_text() and runner.process.poll() is None:
        time.sleep(0.1)
    runner.stop()
    assert runner.process.wait(timeout=100) == 0, runner.log.read_text()
    assert checkpoints_in(newest_run(tmp_path))[0].name != "model_0.pt"


@pytest.mark.unit
@pytest.mark.parametrize("name", ["bin/python3", "python.exe", "Scripts/python.exe"])
def test_kits_python_is_found_on_linux_and_windows(tmp_path, name):
    with pytest.raises(UserError, match="no Python"):
        launcher.python_of(tmp_path / "kit.exe", tmp_path)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()
    assert launcher.python_of(tmp_path / "kit.exe", tmp_path) == tmp_path / name
