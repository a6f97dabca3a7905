"""What Isaac Sim needs, as far as it can be shown without starting Kit."""

import subprocess
import sys

import pytest

from actionlab_assets import POLICIES
from helpers import EVOBOT, GO1, slow

pytestmark = pytest.mark.smoke

_LOADED = """
import sys
def forbidden():
    return sorted({name.partition(".")[0] for name in sys.modules} & {"pxr", "omni", "carb", "isaacsim", "scipy"})
"""
_RESOLVE = """
from actionlab.isaac.overrides import presets_of, resolve
from actionlab.isaac.registry import installed_tasks

for name in installed_tasks():
    for play in (False, True):
        resolve(name, ["physics=isaacsim_physx"] if "isaacsim_physx" in presets_of(name) else [], play)
print(len(installed_tasks()), forbidden())
"""
# This adds a launcher that ends the process on closing, as Kit's does.
_WITH_A_LAUNCHER_LIKE_KITS = """
import os
from isaaclab.app import sim_launcher

class Launcher(sim_launcher.SimulationLauncher):
    def __init__(self, launcher_args=None):
        print("launched with", forbidden(), file=sys.__stdout__, flush=True)

    def close(self, exit_code=0):
        os._exit(exit_code)

def scan(*args, usual=sim_launcher.scan):
    found = usual(*args)
    found.launcher_types.append("__main__:Launcher")
    return found

sim_launcher.scan = scan
program = sys.argv.pop(1)
if program == "isaaclab":
    from isaaclab.cli import cli as main
else:
    from actionlab.apps.cli import main
sys.exit(main())
"""
_SMALL = f"--task {EVOBOT} --num_envs 16 --max_iterations 1"


def run(script, *words, cwd=None):
    return subprocess.run([sys.executable, "-c", _LOADED + script, *words], text=True, capture_output=True, cwd=cwd)


def test_resolving_a_task_imports_nothing_that_isaac_lab_forbids_before_kit():
    done = run(_RESOLVE)
    assert done.stdout.splitlines()[-1] == "9 []", done.stderr


@pytest.mark.parametrize(
    ("words", "code", "shown"),
    [
        ("actionlab eval evobot-wholebody --scenario rough --scenario fast --episodes 1", 0, "lin_vel_error"),
        slow("actionlab explore --task ActionLab-Cartpole --report page.html", 0, "Wrote page.html"),
        slow("actionlab export evobot --out out", 0, "They match"),
        slow("actionlab transfer evobot --to velocity --steps 1 --out out", 0, "Distilled"),
        ("actionlab explore --task ActionLab-Cartpole --report page.html env.actions.joints.c1=-1e9", 1, "unstable"),
        (f"isaaclab train {_SMALL}", 0, "Run folder"),
        slow(f"isaaclab train {_SMALL} env.actions.joints.c1=-1e9", 1, "unstable"),
        slow(
            f"isaaclab play --task {GO1} --checkpoint {POLICIES / 'go1'} env.actions.hold.max_steps=2",
            1,
            "longest hold",
        ),
    ],
)
def test_a_command_launches_once_and_speaks_before_the_launcher_closes(tmp_path, words, code, shown):
    done = run(_WITH_A_LAUNCHER_LIKE_KITS, *words.split(), cwd=tmp_path)
    assert done.returncode == code, done.stderr
    assert [line for line in done.stdout.splitlines() if line.startswith("launched")] == ["launched with []"]
    assert shown in (done.stderr if code else done.stdout)
    assert "Traceback" not in done.stderr
