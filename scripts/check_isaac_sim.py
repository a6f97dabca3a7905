"""Checks actionlab with Isaac Sim, by running the commands that users run, each in a fresh process.

Run it with the Python that has Isaac Sim, Isaac Lab and actionlab. Kit asks you to accept NVIDIA's licence when it
first starts. To try the script itself without Isaac Sim, give it ``--physics mujoco_cpu``.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from actionlab.isaac.registry import installed_tasks

ROOT = Path(__file__).resolve().parents[1]
ISAAC_LAB = [sys.executable, "-m", "isaaclab"]
ACTIONLAB = [sys.executable, "-c", "import sys; from actionlab.apps.cli import main; sys.exit(main())"]
WITHOUT_PHYSICS = "ActionLab-RCCar-Park"

ENABLE_THE_EXTENSION = f"""
from pathlib import Path
from isaaclab.app import launch_simulation

with launch_simulation(None, {{"require_kit": True}}):
    import omni.kit.app

    manager = omni.kit.app.get_app().get_extension_manager()
    manager.add_path({str(ROOT.parent)!r})
    if manager.set_extension_enabled_immediate({ROOT.name!r}, True):
        Path("enabled").touch()
"""


def run(folder: Path, words: list[str], result: str) -> Path:
    """Runs a command, and returns the file that it must write. Kit can end a process with 0 before it is done."""
    print(f"\n$ {shlex.join(words)}", flush=True)
    before = set(folder.glob(result))
    exit_code = subprocess.run(words, cwd=folder).returncode
    written = set(folder.glob(result)) - before
    if exit_code or not written:
        raise SystemExit(f"FAILED: it ended with {exit_code}, and wrote {len(written)} of {result}.")
    return written.pop()


def check(folder: Path, physics: str, tasks: list[str]) -> None:
    with_kit = physics == "isaacsim_physx"
    if with_kit:
        run(folder, [sys.executable, "-c", ENABLE_THE_EXTENSION], "enabled")
    for task in tasks:
        train = [*ISAAC_LAB, "train", "--task", task, "--num_envs", "32", "--max_iterations", "1", "presets=tarc4"]
        back_end = [] if task == WITHOUT_PHYSICS else [f"physics={physics}"]
        checkpoint = run(folder, [*train, *back_end], "logs/rsl_rl/*/*/model_0.pt")
        run(folder, [*ACTIONLAB, "export", str(checkpoint), "--out", task], f"{task}/policy.onnx")
    play = [*ISAAC_LAB, "play", "--task", tasks[-1], "--checkpoint", str(checkpoint), "--video", "--video_length", "5"]
    run(folder, [*play, *(["--viz", "kit"] if with_kit else [])], "logs/**/*.mp4")

    evaluate = [*ACTIONLAB, "eval", "evobot", "--episodes", "8", "--physics", physics, "--json", "results.json"]
    for result in json.loads(run(folder, evaluate, "results.json").read_bytes())["results"]:
        if result["metrics"]["survival"]["mean"] < 0.8:
            raise SystemExit(f"FAILED: evobot falls in '{result['scenario']}'.")
    explore = [*ACTIONLAB, "explore", "--task", "ActionLab-Cartpole", "--report", "page.html", f"physics={physics}"]
    run(folder, explore, "page.html")
    print("\nAll checks passed.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--physics", default="isaacsim_physx")
    parser.add_argument("--tasks", nargs="+", default=list(installed_tasks()), metavar="TASK")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch), options.physics, options.tasks)
