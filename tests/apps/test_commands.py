"""Isaac Lab's commands and ours, as users type them."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import my_robot  # noqa: F401
import pytest
import torch

import stock_task  # noqa: F401
from actionlab.apps.cli import main
from actionlab.isaac.rebuild import Rebuilt
from actionlab.policy.checkpoint import checkpoints_in, load_checkpoint
from actionlab.policy.run import Run
from actionlab_assets import POLICIES
from helpers import CAR, EVOBOT, GO1, isaaclab, needs_mesa, newest_run, refusal, train

pytestmark = pytest.mark.smoke
SMALL = ("--num_envs", 16, "--max_iterations", 2)
UNUSUAL = ("presets=velocity,tarc4,paper", "env.actions.joints.c2=-0.7", "env.actions.hold.max_steps=6")


@pytest.fixture(scope="module")
def trained(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    output = command(folder, "isaaclab", "train", "--task", EVOBOT, *SMALL, *UNUSUAL)
    assert f"actionlab eval {newest_run(folder)}" in output
    assert "warning" not in output.lower()
    assert torch.cuda.is_available() or "cuda:0" not in output
    return newest_run(folder)


@pytest.mark.ovphysx
def test_ovphysx_names_the_system_library_that_it_lacks(cwd, capfd, monkeypatch):
    monkeypatch.setattr("actionlab.isaac.launching._OPENGL", "libNoSuchGL.so.1")
    assert "needs libNoSuchGL.so.1" in refusal(capfd, train, EVOBOT, "physics=ovphysx")
    assert main(["eval", "evobot", "--physics", "ovphysx"]) == 1
    assert "install libgl1" in capfd.readouterr().err


@pytest.mark.ovphysx
def test_ovphysx_starts_without_a_warning(command, tmp_path):
    output = command(tmp_path, "isaaclab", "train", "--task", EVOBOT, *SMALL, "physics=ovphysx")
    assert "Run folder" in output and "warning" not in output.lower()
    record = Run.open(newest_run(tmp_path)).record
    assert (record.physics, record.args) == ("ovphysx", [])  # the back end is known, and does not bind another machine


def test_a_run_is_evaluated_without_flags(trained, tmp_path, capsys):
    page, table = tmp_path / "report.html", tmp_path / "results.json"
    odd = shutil.copytree(trained, tmp_path / "<script>$x$")
    assert (
        main(
            [
                "eval",
                str(odd),
                "evobot",
                "--scenario",
                "push",
                "--episodes",
                "3",
                "--json",
                str(table),
                "--report",
                str(page),
            ]
        )
        == 0
    )
    ours, shipped = json.loads(table.read_bytes())["results"]
    assert (shipped["policy"], shipped["scenario"]) == ("evobot", "push")
    assert shipped["metrics"]["survival"] == {"mean": 1.0, "stderr": 0.0}
    assert shipped["metrics"]["pushed_hz"]["mean"] == pytest.approx(50)
    assert list(ours["holds"]) == ["1", "2", "3", "4", "5", "6"]
    assert "lin_vel_error" in capsys.readouterr().out
    assert page.read_text().count("data:image/png") == 3
    assert "<script>" not in page.read_text()


@needs_mesa
def test_play_rebuilds_the_trained_task_and_records_it(command, trained, tmp_path):
    import imageio_ffmpeg

    output = command(
        tmp_path,
        "isaaclab",
        "play",
        "--task",
        EVOBOT,
        "--checkpoint",
        checkpoints_in(trained)[0],
        "--video",
        "--video_length",
        4,
    )
    assert "Environment step-size : 0.005" in output
    assert torch.jit.load(trained / "exported" / "policy.pt")(torch.zeros(1, 11)).shape == (1, 3)
    frames = imageio_ffmpeg.read_frames(str(next(trained.glob("videos/play/*.mp4"))))
    next(frames)
    red, green, _ = torch.frombuffer(bytearray(next(frames)), dtype=torch.uint8).view(-1, 3).int().T
    assert (green - red > 60).sum() > 200  # the robot's teal
    frames.close()


def test_recorded_values_outlive_a_change_of_defaults(trained):
    run = Run.open(trained)
    run.record.args = ["presets=paper"]  # as if the presets now meant something else
    cfg = Rebuilt(run).env_cfg
    assert (cfg.actions.joints.c2, cfg.actions.joints.c3, cfg.actions.hold.max_steps) == (-0.7, 30, 6)


def test_training_refuses_a_checkpoint_from_another_space(trained, cwd, capfd):
    error = refusal(capfd, train, EVOBOT, "--checkpoint", checkpoints_in(trained)[0], "--no-resume_optimizer_state")
    assert not list(cwd.glob("logs/rsl_rl/*/*"))
    assert "trained with env.actions.joints.c2 = -0.7" in error


def test_one_seed_gives_one_run(cwd):
    weights = []
    for seed in (3, 3, 4):
        run = train("ActionLab-Evobot-WholeBody", "--seed", seed, iterations=2)
        checkpoint = load_checkpoint(checkpoints_in(run)[0])
        mean_arm_mass = checkpoint["critic_state_dict"]["obs_normalizer._mean"][0, -1:]
        weights.append((mean_arm_mass, checkpoint["actor_state_dict"]["mlp.0.weight"]))
    assert all(a.equal(b) for a, b in zip(weights[0], weights[1], strict=True))
    assert not any(a.equal(b) for a, b in zip(weights[0], weights[2], strict=True))


def test_ctrl_c_saves_and_a_resumed_run_carries_on(command, tmp_path, cwd):
    args = (
        "isaaclab",
        "train",
        "--task",
        CAR,
        "--num_envs",
        32,
        "presets=tarc4",
        "env.actions.hold.target_hz=25",
        "agent.algorithm.holds_open=[0,0]",
        "--seed",
        0,
    )
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # an ignored signal would be inherited
    process = command(tmp_path, *args, "--max_iterations", 10_000, "agent.save_interval=10000", wait=False)
    signal.signal(signal.SIGINT, before)
    try:
        next(line for line in process.stdout if "Learning iteration 6/" in line)
        process.send_signal(signal.SIGINT)
        assert "--checkpoint" in process.communicate(timeout=60)[0]
    finally:
        process.kill()
    first = checkpoints_in(newest_run(tmp_path))[0]
    isaaclab(*args[1:], "--checkpoint", first, "--max_iterations", 1, "agent.algorithm.final_learning_rate=None")
    old, new = load_checkpoint(first), load_checkpoint(checkpoints_in(newest_run(tmp_path))[0])
    assert new["actionlab"]["iteration"] == old["actionlab"]["iteration"] + 1 > 7
    rates = [checkpoint["optimizer_state_dict"]["param_groups"][0]["lr"] for checkpoint in (old, new)]
    assert rates[0] == rates[1] < 3e-3  # the rate had begun to fall
    assert new["actor_state_dict"]["obs_normalizer.count"] > old["actor_state_dict"]["obs_normalizer.count"]
    (before,), (after,) = (checkpoint["actionlab"]["costs"]["cost"] for checkpoint in (old, new))
    assert before != pytest.approx(0.1)
    assert after == pytest.approx(before, rel=0.3)  # one iteration moves it by no more


def test_a_hold_policy_with_fewer_inputs_starts_from_a_fixed_rate_one(cwd):
    start = POLICIES / "go1" / "model.pt"
    run = train(GO1, "presets=tarc4,deploy", "--checkpoint", start, iterations=2)
    old, new = (load_checkpoint(path)["actor_state_dict"] for path in (start, checkpoints_in(run)[0]))
    assert len(new["mlp.4.bias"]) == 3 * 12 + 4
    command_and_clock = (weights["mlp.0.weight"][:, -5:].flatten() for weights in (old, new))
    assert torch.cosine_similarity(*command_and_clock, dim=0) > 0.95


def test_training_stops_on_bad_input_without_a_traceback(command, tmp_path):
    output = command(tmp_path, "isaaclab", "train", "--task", CAR, "presets=tarc7", *SMALL, fails=True)
    assert "Unknown preset 'tarc7'. Choose from: adaptive, deploy, paper, tarc10" in output
    assert "Traceback" not in output
    assert not list(tmp_path.rglob("*.pt"))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((CAR, "env.actions.hold.max_step=4"), "'max_step'. Choose from"),
        (("Stock-Lift-Hold", "agent.algorithm.class_name=PPO"), "class_name=actionlab.learning.ppo:DecisionPPO"),
    ],
)
def test_training_names_a_bad_override(cwd, capfd, args, message):
    assert message in refusal(capfd, train, *args)
    assert not list(cwd.rglob("*.pt"))


@pytest.mark.parametrize(
    ("name", "presets"), [("MyRobot-Lift", "delta_position_ms,tarc4"), ("Stock-Lift-Hold", ""), ("Stock-Lift", "")]
)
def test_a_users_task_trains_evaluates_and_exports(cwd, name, presets):
    run = str(train(name, f"presets={presets}", iterations=2))
    assert main(["eval", run, "--episodes", "2", "--json", "out.json"]) == 0
    assert json.loads((cwd / "out.json").read_bytes())["results"][0]["metrics"]["return"]["mean"] != 0
    assert main(["export", run, "--out", "export"]) == 0


def test_a_folder_opens_at_its_last_whole_checkpoint(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "run")
    whole = checkpoints_in(folder)[0]
    (folder / "model_50.pt").write_bytes(whole.read_bytes()[:5000])
    assert Run.open(folder).checkpoint == whole


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_bad_input_gets_one_line_and_leaves_files_alone(tmp_path, capsys):
    whole = (POLICIES / "evobot" / "model.pt").read_bytes()
    (tmp_path / "cut.pt").write_bytes(whole[:5000])
    torch.save({"weights": torch.ones(2)}, tmp_path / "foreign.pt")
    torch.save({"actor_state_dict": Trap(str(tmp_path / "sprung"))}, tmp_path / "trap.pt")
    newer = load_checkpoint(POLICIES / "evobot" / "model.pt")
    newer["actionlab"]["record"]["format"] = 99
    torch.save(newer, tmp_path / "newer.pt")
    (tmp_path / "file").write_text("mine")
    cases = {
        ("eval", "evobt"): "Unknown policy 'evobt'",
        ("eval", "evobot", "--scenario", "stedy"): "Choose from: steady, profile, push, full_stick, training",
        ("eval", "rccar", "--physics", "ovphysx"): "Unknown preset 'ovphysx'",
        ("transfer", "evobot", "--out", tmp_path / "new"): "Say what to transfer to",
        ("transfer", "evobot", "--to", "torque", "--out", POLICIES / "go1"): "already holds a policy",
        ("transfer", "rccar", "--to", "torque", "--out", tmp_path / "new"): "needs one generalized action",
        ("transfer", "evobot", "--out", tmp_path / "new", "env.decimation=2"): "and not 'env.decimation=2'",
        ("transfer", "evobot", "--out", tmp_path / "new", "env.actions.joints.c1=5"): "drives the joint away",
        ("eval", tmp_path / "cut.pt"): "cut short",
        ("eval", tmp_path / "foreign.pt"): "it has no actor",
        ("eval", tmp_path / "newer.pt"): "Upgrade actionlab",
        ("export", tmp_path / "trap.pt", "--out", tmp_path): "more than weights",
        ("export", "evobot", "--out", tmp_path / "file"): "is not a folder",
    }
    for words, message in cases.items():
        assert main(list(map(str, words))) == 1
        error = capsys.readouterr().err
        assert message in error
        assert error.count("\n") == 1
    assert (tmp_path / "file").read_text() == "mine"
    assert not (tmp_path / "sprung").exists()
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    "words",
    [
        "--help",
        "eval evobt",
        "eval evobot --scenario stedy",
        "eval evobot --physics bullet",
        "explore --task ActionLab-Cartpol --report page.html",
        "transfer evobot --to velcity --out new",
        "study evobot-space --out new",
    ],
)
def test_help_and_mistakes_load_nothing_heavy(words, tmp_path):
    script = """
import atexit, sys
atexit.register(lambda: print({"torch", "warp", "isaaclab.envs"} & set(sys.modules)))
from actionlab.apps.cli import main
sys.exit(main())
"""
    done = subprocess.run([sys.executable, "-c", script, *words.split()], text=True, capture_output=True, cwd=tmp_path)
    assert done.stdout.endswith("set()\n")
    assert "--help" in words or "hoose from" in done.stderr or "one of" in done.stderr


def test_every_task_runs_without_a_network_or_a_downloaded_file(tmp_path):
    script = """
import sys

def refuse(event, args):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise SystemExit(f"network use: {event} {args}")

sys.addaudithook(refuse)
import torch
from actionlab.isaac.overrides import resolve
from actionlab.isaac.registry import installed_tasks
from actionlab.isaac.session import open_env

for name in installed_tasks():
    cfg, _ = resolve(name, [], play=True)
    with open_env(cfg) as env:
        env.step(torch.zeros(env.num_envs, env.num_actions))
        layers = [layer.identifier for layer in env.unwrapped.sim.stage.GetUsedLayers()]
        assert not [layer for layer in layers if "://" in layer], layers
    print("stepped", name)
"""
    import warp

    warp.init()
    empty = {
        "HOME": str(tmp_path),
        "TMPDIR": str(tmp_path),
        "WARP_CACHE_PATH": str(Path(warp.config.kernel_cache_dir).parent),
    }
    output = subprocess.check_output([sys.executable, "-c", script], text=True, env=os.environ | empty, cwd=tmp_path)
    assert output.count("stepped") >= 8
