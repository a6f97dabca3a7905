"""What CUDA and several GPUs need, as far as a CPU can show it."""

import json
import subprocess
import sys
import traceback
from unittest import mock

import my_robot  # noqa: F401
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import actionlab
import legs_task  # noqa: F401
from actionlab.apps.cli import main
from actionlab.evaluation.metrics import estimate
from actionlab.isaac.registry import installed_tasks
from actionlab.isaac.session import build_learner
from actionlab.learning import imitation
from helpers import CAR, GO1, constant, slow, task, train
from two_devices import ACCELERATOR, TwoDevices

TASKS = [name for name in installed_tasks() if name.startswith("ActionLab-")]
WHOLE_BODY = "ActionLab-Evobot-WholeBody"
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


def test_the_stand_in_for_two_devices_notices_a_mix():
    with TwoDevices(simulator_on_accelerator=True) as devices:
        ids = torch.arange(2, device="cpu")
        assert torch.ones(3)[ids.cpu()].sum() == 2 and not devices.faults
        torch.ones(3).cpu()[ids]
    assert "mixes devices in __getitem__" in devices.faults.pop()


@pytest.mark.integration
def test_no_command_mixes_devices_where_all_is_on_a_gpu(cwd):
    with TwoDevices(simulator_on_accelerator=True) as devices:
        run = train(
            "MyRobot-Lift",
            "presets=tarc3,delta_position_ms",
            "env.episode_length_s=0.2",
            "env.actions.hold.target_hz=30",
        )
        train(
            "MyRobot-Lift",
            "presets=tarc4,delta_position_ms",
            "--checkpoint",
            run,
            "env.observations.policy.history_length=2",
        )
        train(WHOLE_BODY, "--checkpoint", train(WHOLE_BODY, "presets=tarc3", "env.episode_length_s=0.05"))
        adaptive = train("MyRobot-Lift", "presets=adaptive", "env.episode_length_s=0.4", iterations=2)
        actionlab.evaluate([run, adaptive, "rccar-tarc4"], "training", episodes=2, hz=8, report="report.html")
        actionlab.evaluate("evobot", "push", episodes=1)
        for policy in (run, adaptive, "go1-deploy", train("Legs")):
            actionlab.export(policy, "export")
        actionlab.transfer("evobot-tarc", "student", to="velocity", steps=1)
        assert main(["explore", "--task", "MyRobot-Lift", "--space", "torque", "--report", "page.html"]) == 0
    assert not devices.faults, "\n".join(sorted(devices.faults))


@pytest.mark.integration
def test_an_agent_on_a_gpu_learns_from_a_simulator_on_the_cpu(cwd):
    args = (f"agent.device={ACCELERATOR}", "env.episode_length_s=0.2")
    with TwoDevices(simulator_on_accelerator=False) as devices, mock.patch.object(imitation, "_EXPLORATION_ROUNDS", 1):
        run = train(GO1, *args, "presets=tarc3,torque", "agent.algorithm.explore_like=position")
        train(GO1, *args, "presets=tarc4,torque,deploy", "--checkpoint", run, "env.actions.hold.target_hz=30")
        train(GO1, *args, "presets=adaptive,torque", "--checkpoint", run, iterations=2)
    assert not devices.faults, "\n".join(sorted(devices.faults))


@pytest.mark.integration
def test_the_branch_that_runs_the_networks_on_all_rows_gives_the_same_rollout():
    def rollout(on_accelerator):
        args = ("presets=tarc4", "env.episode_length_s=0.3")
        with TwoDevices(on_accelerator), task("MyRobot-Lift", *args) as env, torch.no_grad():
            learner, outputs = build_learner(env, env.agent_cfg), []
            distribution = learner.actor.distribution
            sample_for = distribution.sample_for

            def without_chance(choice):
                sample_for(choice)
                return distribution.deterministic_output(outputs[-1])

            distribution.sample_for = without_chance
            learner.actor.mlp.register_forward_hook(lambda _, __, output: outputs.append(output))
            learner.actor.mlp[-1].weight[2:].normal_()  # holds of several lengths
            obs = env.get_observations()
            for _ in range(24):
                with torch.random.fork_rng(devices=[]):  # more rows draw more numbers
                    action = learner.act(obs)
                obs, *rest = env.step(action)
                learner.process_env_step(obs, *rest)
            learner.compute_returns(obs)
            rows = {len(output) for output in outputs}
            return rows, [learner.storage.actions, learner.storage.returns, learner.storage.observations["policy"]]

    (all_rows, found), (some_rows, expected) = rollout(True), rollout(False)
    assert all_rows == {4} < some_rows
    torch.testing.assert_close(found, expected)


_RANK = """
import json, os, sys
from pathlib import Path
from unittest import mock

import torch
from isaaclab_rl.entrypoints import run_train_cli
from rsl_rl.runners import OnPolicyRunner

from actionlab.learning.ppo import DecisionPPO

rank, decisions = int(os.environ["RANK"]), []


def join_on_the_cpu(runner):
    torch.distributed.init_process_group("gloo", f"file://{Path('store').absolute()}", rank=rank, world_size=2)
    runner.gpu_world_size, runner.is_distributed, runner.gpu_local_rank, runner.gpu_global_rank = 2, True, rank, rank
    runner.cfg["multi_gpu"] = {"global_rank": rank, "local_rank": rank, "world_size": 2}


def update_and_report(learner, update=DecisionPPO.update):
    decisions.append(learner.storage.num_envs)
    losses = update(learner)
    state = [*learner.actor.state_dict().values(), *learner.critic.state_dict().values()]
    found = {"weights": [tensor.tolist() for tensor in state], "cost": learner.choice.costs.cost.tolist()}
    found |= {"rate": learner.learning_rate, "bootstraps": learner.task.final_groups}
    Path(f"{rank}.json").write_text(json.dumps([decisions, found]))
    return losses


def stay_on_the_cpu(cfg, args):
    cfg.sim.device = "cpu"


OnPolicyRunner._configure_multi_gpu, DecisionPPO.update = join_on_the_cpu, update_and_report
with mock.patch("isaaclab.app.sim_launcher._resolve_distributed_device", stay_on_the_cpu):
    sys.exit(run_train_cli(sys.argv[1:]))
"""


@pytest.mark.smoke
@pytest.mark.parametrize("holds", [slow("presets=tarc4 env.actions.hold.target_hz=12"), "presets=adaptive"])
def test_two_ranks_with_different_numbers_of_decisions_stay_equal(tmp_path, monkeypatch, holds):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    ranks = []
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        words = [sys.executable, "-c", _RANK, "--task", CAR, "--distributed", "--run_timestamp=run", "--num_envs=32"]
        words += ["--max_iterations=3", *holds.split()]
        ranks.append(subprocess.Popen(words, cwd=tmp_path))
    try:
        assert [process.wait(timeout=300) for process in ranks] == [0, 0]
    finally:
        for process in ranks:
            process.kill()
    (first_counts, first), (second_counts, second) = (json.loads((tmp_path / f"{r}.json").read_bytes()) for r in "01")
    assert first_counts != second_counts
    assert first == second
    assert first["cost"][0] != pytest.approx(0.1)
    assert first["bootstraps"]
    assert {path.parent.name for path in tmp_path.rglob("*.pt")} == {"run"}
