import functools
import gc
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import torch
from hypothesis import settings

import actionlab
import actionlab_tasks  # noqa: F401
from actionlab.isaac.launching import why_missing
from helpers import EXAMPLE, ROOT

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
sys.path.append(str(EXAMPLE))
if "PYTEST_XDIST_WORKER" in os.environ:  # the other workers have the other cores
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112  # Ray's trials otherwise starve beside those workers


@pytest.fixture(autouse=True)
def quick_collections():
    """Isaac Lab collects garbage whenever it closes a simulation. This spares it the imported modules."""
    gc.freeze()


@pytest.fixture(autouse=True)
def short_trials(monkeypatch):
    """An export records 20 s of each command profile. Only those of wider fixtures are used for that."""
    monkeypatch.setattr("actionlab.deploy.reference._LONGEST_S", 0.1)


@pytest.fixture
def cwd(tmp_path, monkeypatch):
    """An empty working directory, for commands that run in the test's process."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def export_of(tmp_path_factory):
    """The folder of a shipped policy's export, with 6 s of each command profile."""

    @functools.cache
    def export(name):
        folder = tmp_path_factory.mktemp(name)
        with mock.patch("actionlab.deploy.reference._LONGEST_S", 6.0):
            actionlab.export(name, folder)
        return folder

    return export


def pytest_collection_modifyitems(items):
    without_physx = why_missing("ovphysx")
    for item in items:
        cases = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if without_physx and (item.get_closest_marker("ovphysx") or "ovphysx" in map(str, cases)):
            item.add_marker(pytest.mark.skip(reason=without_physx))
        if item.get_closest_marker("cuda") and not torch.cuda.is_available():
            item.add_marker(pytest.mark.skip(reason="needs CUDA"))


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    """Runs a command as a user who has installed the example package would."""
    site = tmp_path_factory.mktemp("site")
    info = site / "my_robot-0.1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-robot\nVersion: 0.1.0\n")
    (info / "entry_points.txt").write_text("[isaaclab.tasks]\nmy_robot = my_robot\nstock = stock_names\n")
    paths = os.pathsep.join(map(str, (site, EXAMPLE, ROOT / "tests")))

    def run(folder, program, *words, fails=False, wait=True):
        line = [str(Path(sys.executable).with_name(program)), *map(str, words)]
        process = subprocess.Popen(
            line,
            cwd=folder,
            env=os.environ | {"PYTHONPATH": paths, "PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if not wait:
            return process
        try:
            output = process.communicate(timeout=400)[0]
        finally:
            process.kill()
        assert bool(process.returncode) == fails, output[-2000:]
        return output

    return run
