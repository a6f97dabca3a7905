"""What CUDA and several GPUs need, as far as a CPU can show it."""

import json
import subprocess
import sys
import traceback

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from actionlab.evaluation.metrics import estimate
from actionlab.registry import installed_tasks
from actionlab.session import build_learner
from helpers import CAR, GO1, constant, task

TASKS = [name for name in installed_tasks() if name.startswith("ActionLab-")]
_WAITING = {"_local_scalar_dense", "nonzero", "masked_select", "equal", "lift_fresh"}  # the last copies from the host


class Waits(TorchDispatchMode):
    """Lists the lines of actionlab that call an operation for which the host and a GPU would have to meet."""

    def __init__(self):
        super().__init__()
        self.lines = set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        name = func.__name__.partition(".")[0]
        by_mask = name == "index" and any(index is not None and index.dtype == torch.bool for index in args[1])
        if by_mask or (name in _WAITING and (name != "lift_fresh" or args[0].ndim)):
            caller = next(f for f in traceback.extract_stack()[-2::-1] if "/torch/" not in f.filename)
            if "site-packages" not in caller.filename and "/tests/" not in caller.filename:
                self.lines.add(f"{caller.filename}:{caller.lineno} {name}")
        return func(*args, **(kwargs or {}))


@pytest.mark.integration
@pytest.mark.parametrize("name", TASKS)
def test_our_part_of_a_step_never_waits_for_the_host(name):
    presets = "presets=tarc4" + ",deploy" * ("Evobot" in name or "Go1" in name)
    with task(name, presets, *["physics=newton_mjwarp"] * (name != CAR), "env.episode_length_s=0.06") as env:
        action = constant(env, 0.1)
        env.step(action)
        with Waits() as waits:
            assert sum(env.step(action)[2].sum() for _ in range(env.max_episode_length)) > 0  # with resets
    assert not waits.lines
    with waits:
        estimate(action[0])
    assert waits.lines  # it does notice one


@pytest.mark.cuda
def test_newton_keeps_its_graph_and_the_learner_acts_without_waiting():
    with task(GO1, "presets=tarc4") as env, torch.no_grad():
        learner = build_learner(env, env.agent_cfg)
        obs = env.step(learner.act(env.get_observations()))[0]
        with Waits() as waits:
            learner.process_env_step(*env.step(learner.act(obs)))
        assert env.unwrapped.sim.physics_manager._graph is not None
    assert not waits.lines


_RANK = """
import json, os, sys
from pathlib import Path

import torch
import actionlab_tasks
from isaaclab.utils import to_dict
from isaaclab_rl.rsl_rl import check_rsl_rl_version, handle_deprecated_rsl_rl_cfg
from actionlab.learning.ppo import DecisionPPO
from actionlab.overrides import resolve
from actionlab.session import open_env

rank, run = int(os.environ["RANK"]), Path("run").absolute()
torch.distributed.init_process_group("gloo", f"file://{run}.store", rank=rank, world_size=2)
cfg, agent_cfg = resolve("ActionLab-RCCar-Park", sys.argv[1:])
cfg.scene.num_envs, cfg.seed, cfg.log_dir = 32, rank, str(run / "rank_1" if rank else run)
with open_env(cfg) as env:
    settings = to_dict(handle_deprecated_rsl_rl_cfg(agent_cfg, check_rsl_rl_version()))
    settings["multi_gpu"] = {"global_rank": rank, "local_rank": rank, "world_size": 2}
    obs, decisions = env.get_observations(), []
    learner = DecisionPPO.construct_algorithm(obs, env, settings, "cpu")
    learner.broadcast_parameters()
    for _ in range(3):
        with torch.inference_mode():
            for _ in range(settings["num_steps_per_env"]):
                obs, *rest = env.step(learner.act(obs))
                learner.process_env_step(obs, *rest)
            learner.compute_returns(obs)
        decisions.append(learner.storage.num_envs)
        learner.update()
    state = [*learner.actor.state_dict().values(), *learner.critic.state_dict().values()]
    found = {"weights": [tensor.tolist() for tensor in state], "cost": learner.hold.switch_cost}
    found |= {"rate": learner.learning_rate, "bootstraps": cfg.compute_final_obs}
    Path(f"{rank}.json").write_text(json.dumps([decisions, found]))
"""


@pytest.mark.smoke
def test_two_ranks_with_different_numbers_of_decisions_stay_equal(tmp_path, monkeypatch):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "run.json").write_text(json.dumps({"task": CAR}))  # as `isaaclab train` leaves it
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    ranks = []
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        words = [sys.executable, "-c", _RANK, "presets=tarc4", "env.actions.hold.target_hz=12"]
        ranks.append(subprocess.Popen(words, cwd=tmp_path))
    try:
        assert [process.wait(timeout=300) for process in ranks] == [0, 0]
    finally:
        for process in ranks:
            process.kill()
    (first_counts, first), (second_counts, second) = (json.loads((tmp_path / f"{r}.json").read_bytes()) for r in "01")
    assert first_counts != second_counts
    assert first == second
    assert first["cost"] != 0.1
    assert first["bootstraps"]
    assert [path.parent.name for path in tmp_path.rglob("*.pt")] == ["run"]
