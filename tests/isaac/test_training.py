"""New, resumed and interrupted runs, from Isaac Lab's command and from scripts."""

import contextlib
import datetime
import errno
import os
import shlex
import signal
from unittest import mock

import gymnasium
import pytest
import torch
from isaaclab import terrains
from isaaclab.envs import mdp
from isaaclab.managers import CurriculumTermCfg, ManagerTermBase
from isaaclab_rl.rsl_rl import (
    RslRlDistillationAlgorithmCfg,
    RslRlDistillationRunnerCfg,
    RslRlMLPModelCfg,
    RslRlVecEnvWrapper,
)
from rsl_rl.runners import OnPolicyRunner

import actionlab
import legs_task
import stock_task  # noqa: F401
from actionlab import UserError
from actionlab.isaac import train as training
from actionlab.isaac.overrides import resolve
from actionlab.isaac.rebuild import Rebuilt, runner_cfg_of
from actionlab.learning.ppo import DecisionPPO
from actionlab.policy.checkpoint import checkpoints_in, load_checkpoint
from actionlab.policy.run import Run
from helpers import CAR, EVOBOT, play, refusal, runner_on, train, untrained

pytestmark = pytest.mark.integration
LIFT = "MyRobot-Lift"


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def state_of(run):
    return load_checkpoint(checkpoints_in(run)[0])["actionlab"]


@contextlib.contextmanager
def signalled(number, after):
    """Sends this process a signal during the rollout that follows an update."""
    act = DecisionPPO.act

    def act_or_signal(learner, obs):
        if learner.iteration == after:
            os.kill(os.getpid(), number)
        return act(learner, obs)

    with mock.patch.object(DecisionPPO, "act", act_or_signal):
        yield


def test_a_named_folder_that_holds_a_run_is_refused(cwd, capfd):
    first = train(CAR, "presets=tarc4", "--run_timestamp", "mine")
    before = files_in(first)
    assert "already holds a run" in refusal(capfd, train, CAR, "--run_timestamp", "mine")
    assert files_in(first) == before


def test_runs_that_start_in_the_same_second_get_a_folder_each(cwd):
    with mock.patch.object(training, "datetime", mock.Mock(now=lambda: datetime.datetime(2027, 1, 1))):
        runs = [train(CAR, f"presets={hold}") for hold in ("tarc3", "tarc4")]
    assert [Run.open(run).record.spec.hold.max_steps for run in runs] == [3, 4]


def test_sigterm_saves_and_the_printed_command_resumes_the_same_run(cwd, capfd):
    (cwd / "robot.yaml").write_text("body: {mass: 40}")
    args = ("--seed", 5, "presets=velocity,tarc3", "env.robot_file=robot.yaml", "env.rewards.fall.weight=-3")
    with signalled(signal.SIGTERM, after=3):
        first = train(EVOBOT, *args, envs=12, iterations=5)
    assert state_of(first)["iteration"] == 3
    _, _, _, task, *words = shlex.split(capfd.readouterr().out.splitlines()[-1])
    (cwd / "robot.yaml").write_text("body: {mass: 20}")
    for resume in (words, ["--checkpoint", first], [*words, *args]):
        second = train(task, *resume, envs=None, iterations=None)
        assert "keeps the robot that it began with" in capfd.readouterr().err
        assert Run.open(second).record == Run.open(first).record
        assert (state_of(second)["iteration"], state_of(second)["schedule_length"]) == (5, 5)
    record = Run.open(second).record
    assert (record.seed, record.num_envs, record.spec.settings["robot"]["body"]["mass"]) == (5, 12, 40)
    assert next(second.glob("files/*/robot.yaml")).read_text() == "body: {mass: 40}"


def test_other_presets_start_a_new_schedule(cwd):
    first = train(LIFT, "presets=tarc3", "env.rewards.speed.weight=-1", iterations=2)
    second = train(LIFT, "presets=tarc5", "--checkpoint", first)
    assert (state_of(second)["iteration"], Run.open(second).record.args) == (1, ["presets=tarc5"])


def test_a_full_disk_leaves_the_last_checkpoint_whole(cwd, capfd):
    fsync, sizes = os.fsync, []

    def fills_up(descriptor):
        if list(cwd.rglob("model_0.pt")):
            sizes.append(os.fstat(descriptor).st_size)
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    with mock.patch.object(os, "fsync", fills_up):
        assert "model_2.pt: No space left on device" in refusal(capfd, train, CAR, iterations=3)
    (run,) = cwd.glob("logs/rsl_rl/*/*")
    assert sizes
    assert [file.name for file in run.iterdir() if ".pt" in file.name] == ["model_0.pt"]
    assert state_of(run)["iteration"] == 1


def harder(env, env_ids):
    """A function, which keeps its state wherever it can."""
    if env.common_step_counter and not hasattr(env, "level"):
        env.level = 3
        env.event_manager.get_term_cfg("start").params["position_range"] = (-2, 2)
        env.reward_manager.get_term_cfg("speed").weight = -0.5
        env.scene.terrain.update_env_origins(torch.arange(4), torch.tensor([1, 0, 1, 1]), torch.zeros(4).long())


class counting(ManagerTermBase):
    def __init__(self, cfg, env):
        super().__init__(cfg, env)
        self.episodes = torch.zeros(env.num_envs)

    def __call__(self, env, env_ids):
        self.episodes[env_ids] += 1


@pytest.mark.ovphysx
def test_a_curriculum_of_any_kind_survives_resuming(tmp_path):
    def with_curricula(cfg):
        tiles = {"flat": terrains.MeshPlaneTerrainCfg()}
        ground = terrains.TerrainGeneratorCfg(size=(2, 2), num_rows=3, num_cols=1, sub_terrains=tiles, curriculum=True)
        cfg.scene.terrain = terrains.TerrainImporterCfg(
            prim_path="/World/ground", terrain_generator=ground, visual_material=None, max_init_terrain_level=0
        )
        params = {"term_name": "upright", "weight": 2.0, "num_steps": 20}
        cfg.episode_length_s = 0.2
        cfg.curriculum = {
            "harder": CurriculumTermCfg(func=harder),
            "counting": CurriculumTermCfg(func=counting),
            "weight": CurriculumTermCfg(func=mdp.modify_reward_weight, params=params),
        }

    def state(env):
        return {
            "level": getattr(env, "level", None),
            "range": env.event_manager.get_term_cfg("start").params["position_range"],
            "weights": [env.reward_manager.get_term_cfg(name).weight for name in ("speed", "upright")],
            "terrain": env.scene.terrain.terrain_levels.tolist(),
            "origins": env.scene.env_origins.tolist(),
            "episodes": env.curriculum_manager.cfg["counting"].func.episodes.tolist(),
            "steps": env.common_step_counter,
        }

    with runner_on(LIFT, "physics=ovphysx", configure=with_curricula, log_dir=tmp_path) as runner:
        runner.learn(2)
        saved = state(runner.env.unwrapped)
    assert (saved["level"], saved["weights"], saved["terrain"]) == (3, [-0.5, 2.0], [1, 0, 1, 1])
    with runner_on(LIFT, "physics=ovphysx", configure=with_curricula) as runner:
        assert all(value != saved[name] for name, value in state(runner.env.unwrapped).items())
        runner.load(checkpoints_in(tmp_path)[0])
        runner.learn(0)
        assert state(runner.env.unwrapped) == saved


@contextlib.contextmanager
def scripted_runner(name, *args, log_dir=None, edit=lambda cfg: None):
    """As a user's own training script makes it."""
    cfg, agent_cfg = resolve(name, args)
    cfg.scene.num_envs, cfg.seed = 16, agent_cfg.seed
    edit(cfg)
    with contextlib.closing(gymnasium.make(name, cfg=cfg)) as env:
        wrapped = RslRlVecEnvWrapper(env, agent_cfg.clip_actions)
        yield OnPolicyRunner(wrapped, runner_cfg_of(agent_cfg), log_dir and str(log_dir), "cpu")


def test_a_script_learns_exactly_as_the_command_does(cwd):
    args = ("presets=velocity,tarc3", "env.episode_length_s=0.3", "agent.max_iterations=3")
    by_command = load_checkpoint(checkpoints_in(train(LIFT, *args, iterations=None))[0])
    with scripted_runner(LIFT, *args) as runner:
        runner.learn(3, init_at_random_ep_len=True)
        runner.save("mine.pt")
    by_script = load_checkpoint(cwd / "mine.pt")
    for part in ("actor_state_dict", "critic_state_dict"):
        torch.testing.assert_close(by_script[part], by_command[part], atol=0, rtol=0)
    assert by_script["actionlab"]["record"]["spec"] == by_command["actionlab"]["record"]["spec"]
    assert Rebuilt(Run.open("mine.pt")).env_cfg.episode_length_s == 0.3
    assert len(actionlab.evaluate("mine.pt", episodes=1)[0].holds) == 3


def test_a_script_with_the_wrong_learner_is_stopped(cwd):
    with (
        scripted_runner("Stock-Lift-Hold", "agent.algorithm.class_name=PPO") as runner,
        pytest.raises(UserError, match="DecisionPPO"),
    ):
        runner.learn(1)


def test_a_script_neither_writes_into_another_run_nor_plays_a_misfit(cwd):
    run = untrained(cwd, LIFT, "presets=tarc3")
    with scripted_runner(LIFT, log_dir=cwd) as runner, pytest.raises(UserError, match="already holds a run"):
        runner.learn(1)
    with scripted_runner(LIFT) as runner, pytest.raises(UserError, match="cannot be run in this environment"):
        runner.load(str(run.checkpoint))
        runner.get_inference_policy()


@pytest.mark.ovphysx
def test_a_script_refuses_joints_in_another_order(cwd):
    run = untrained(cwd, "Legs", "physics=ovphysx")
    with scripted_runner("Legs") as runner, pytest.raises(UserError, match="joint order of the action 'legs'"):
        runner.load(str(run.checkpoint))


def test_a_checkpoint_of_stock_ppo_is_whole_by_itself(cwd):
    moved = checkpoints_in(train("Stock-Lift", "env.actions.arm.scale=0.3"))[0].rename(cwd / "best.pt")
    assert play("Stock-Lift", moved, watch=lambda env, _: env.unwrapped.cfg.actions.arm.scale) == 0.3


def distillation():
    noise = RslRlMLPModelCfg.GaussianDistributionCfg(init_std=0.1)
    return RslRlDistillationRunnerCfg(
        device="cpu",
        experiment_name="student",
        num_steps_per_env=4,
        max_iterations=1,
        save_interval=10,
        obs_groups={"student": ["policy"], "teacher": ["policy"]},
        student=RslRlMLPModelCfg(hidden_dims=[4], activation="elu", distribution_cfg=noise),
        teacher=legs_task.LegsAgentCfg().actor,
        algorithm=RslRlDistillationAlgorithmCfg(num_learning_epochs=1, learning_rate=1e-3, gradient_length=2),
    )


@pytest.mark.ovphysx
def test_a_distilled_student_plays_evaluates_and_exports(cwd, monkeypatch):
    monkeypatch.setitem(gymnasium.spec("Legs").kwargs, "distillation", distillation)
    teacher = train("Legs", "physics=ovphysx")
    student = train("Legs", "--agent", "distillation", "--checkpoint", teacher)
    assert Run.open(student).record.spec.robots == Run.open(teacher).record.spec.robots
    assert max(play("Legs", student, watch=legs_task.torques)["FR_hip_joint"]) > 0.1
    assert actionlab.export(student, "export").differences["controller"] < 1e-4
