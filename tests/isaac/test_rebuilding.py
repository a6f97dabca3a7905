"""A stored policy runs in the setting that it was trained in, or is refused by name."""

import shutil

import gymnasium
import pytest
import torch
from isaaclab.managers import ObservationTermCfg, SceneEntityCfg
from isaaclab.sensors import ContactSensorCfg
from my_robot.task import LiftEnvCfg
from pxr import Usd

import actionlab
import legs_task
from actionlab import UserError
from actionlab.isaac.env import task_env_in
from actionlab.isaac.rebuild import Rebuilt
from actionlab.isaac.session import open_policy
from actionlab.policy import kept_files
from actionlab.policy.checkpoint import checkpoints_in
from actionlab.policy.run import Run
from actionlab_assets import DATA as ASSETS
from actionlab_assets import POLICIES
from helpers import EVOBOT, EXAMPLE, GO1, play, refusal, train, untrained

pytestmark = pytest.mark.integration
LIFT = "MyRobot-Lift"


def change_task(monkeypatch, name, kind, edit):
    def changed():
        cfg = kind()
        edit(cfg)
        return cfg

    monkeypatch.setitem(gymnasium.spec(name).kwargs, "env_cfg_entry_point", changed)


def test_a_renamed_checkpoint_plays_with_its_hold_and_rate(cwd):
    shutil.copy(POLICIES / "evobot-tarc" / "model.pt", "best.pt")
    found = play(EVOBOT, "best.pt", watch=lambda env, _: (env.unwrapped.step_dt, task_env_in(env).hold.choices))
    assert found == (0.005, 10)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((GO1,), f"trained on {EVOBOT}"),
        ((EVOBOT, "presets=velocity"), "not trained with the preset 'velocity'"),
        ((EVOBOT, "env.observations.policy.pitch.scale=2.0"), "would change what the inputs"),
        ((EVOBOT, "env.actions.hold.max_steps=4"), "the longest hold was 10"),
    ],
)
def test_play_refuses_to_change_what_a_policy_means(cwd, capfd, words, message):
    shutil.copy(POLICIES / "evobot-tarc" / "model.pt", cwd)
    assert message in refusal(capfd, play, words[0], "model.pt", *words[1:])


def test_a_checkpoint_keeps_its_robot_and_all_that_it_refers_to(cwd, monkeypatch):
    monkeypatch.setenv("HOME", str(cwd))
    (cwd / "parts").mkdir()
    shutil.copy(EXAMPLE / "my_robot" / "arm.usda", "parts/links.usda")
    stage = Usd.Stage.CreateNew("arm.usda")
    stage.GetRootLayer().subLayerPaths.append(str(cwd / "parts" / "links.usda"))
    stage.SetDefaultPrim(stage.GetPrimAtPath("/arm"))
    stage.SetMetadata("metersPerUnit", 1.0)
    stage.GetPrimAtPath("/arm/lower").GetAttribute("physics:mass").Set(2.5)
    stage.Save()
    run = train(LIFT, "env.scene.robot.spawn.usd_path=arm.usda")
    assert {file.name for file in run.glob("files/**/*.usda")} == {"arm.usda", "links.usda"}
    moved = checkpoints_in(run)[0].rename(cwd / "best.pt")
    shutil.rmtree("logs"), shutil.rmtree("parts"), (cwd / "arm.usda").unlink()
    monkeypatch.chdir(ASSETS)
    for as_trained in (True, False):
        with open_policy(Run.open(moved), 1, as_trained=as_trained) as session:
            assert session.env.unwrapped.scene["robot"].data.body_mass.torch.max() == 2.5


def test_a_robot_too_large_for_the_checkpoint_is_kept_in_the_folder(cwd, monkeypatch):
    monkeypatch.setattr("actionlab.isaac.runner.LARGEST_EMBEDDED", 10)
    run = train(LIFT, f"env.scene.robot.spawn.usd_path={shutil.copy(EXAMPLE / 'my_robot' / 'arm.usda', cwd)}")
    assert Run.open(run).kept_files()["env.scene.robot.spawn.usd_path"].main == "arm.usda"
    shutil.rmtree(run / kept_files.FOLDER)
    with pytest.raises(UserError, match="copy of .*arm.usda in .* is missing"):
        actionlab.evaluate(run)


def test_no_override_of_training_reaches_a_scenario_but_the_robots(tmp_path):
    overrides = {
        "commands.velocity.limits": (1.6, 0.9, 1.3),
        "observations.policy.enable_corruption": False,
        "actions.joints.motor.delay": (0.02, 0.04),
        "events.masses": None,
        "sim.dt": 0.01,
        "decimation": 2,
    }
    of_the_policy = {"actions.joints.c1": -30, "stride_hz": 3.0, "scene.robot.actuators.legs.armature": 0.02}
    args = [f"env.{path}={value}" for path, value in (overrides | of_the_policy).items()]
    run = untrained(tmp_path, GO1, *args, "env.observations.policy.gravity.scale=2.0")
    with open_policy(run, 1, as_trained=False) as session:
        cfg = session.env.unwrapped.cfg
    assert (cfg.commands.velocity.limits, cfg.actions.joints.motor.delay) == ((1.5, 0.8, 1.2), (0, 0))
    assert cfg.observations.policy.enable_corruption and cfg.events.masses is not None
    assert (cfg.sim.dt, cfg.decimation) == (0.004, 5)
    assert (cfg.actions.joints.c1, cfg.scene.robot.actuators["legs"].armature) == (-30, 0.02)
    assert (cfg.observations.policy.gravity.scale, cfg.observations.policy.clock.params) == (2.0, {"frequency": 3.0})
    assert Rebuilt(run).env_cfg.commands.velocity.limits == (1.6, 0.9, 1.3)


def test_evaluation_uses_the_published_commands(monkeypatch, tmp_path):
    run = untrained(tmp_path, GO1, "env.commands.velocity.limits=(0.001,0.001,0.001)")
    published, trained = actionlab.evaluate(run.checkpoint, ["joystick", "training"], episodes=1)
    assert published.traces["command"].abs().max() > 0.1 > trained.traces["command"].abs().max()


def test_a_setting_that_is_gone_is_named(tmp_path, monkeypatch, capsys):
    run = untrained(tmp_path, LIFT, "env.rewards.speed.weight=-1")
    change_task(monkeypatch, LIFT, LiftEnvCfg, lambda cfg: cfg.rewards.pop("speed"))
    Rebuilt(run)
    assert "env.rewards.speed.weight=-1, which MyRobot-Lift no longer has" in capsys.readouterr().err


def other_robot(cfg):
    cfg.scene.robot.spawn.usd_path = str(ASSETS / "cartpole.usda")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda cfg: delattr(cfg.observations["policy"], "own"), "'policy/own' from .* cannot supply"),
        (
            lambda cfg: setattr(cfg.observations["policy"].own, "func", lambda env: torch.ones(env.num_envs, 2)),
            "cannot supply",
        ),
        (
            lambda cfg: setattr(cfg.scene.robot.actuators["motors"], "joint_effort_limit", 3.0),
            "effort of the joint 'shoulder' was 6",
        ),
        (lambda cfg: setattr(cfg.scene.robot.init_state, "joint_pos", {"elbow": 0.5}), "default of the joint 'elbow'"),
        (lambda cfg: setattr(cfg.actions, "joints", None), "env.actions.joints"),
        (other_robot, "joints or bodies are not those.*slider"),
    ],
)
def test_a_task_that_cannot_supply_the_spec_is_refused_by_name(tmp_path, monkeypatch, edit, message):
    def local_sensor(env):
        return torch.ones(env.num_envs, 1)

    def with_a_sensor(cfg):
        cfg.observations["policy"].own = ObservationTermCfg(func=local_sensor)

    change_task(monkeypatch, LIFT, LiftEnvCfg, with_a_sensor)
    run = untrained(tmp_path, LIFT)
    change_task(monkeypatch, LIFT, LiftEnvCfg, lambda cfg: (with_a_sensor(cfg), edit(cfg)))
    with pytest.raises(UserError, match=message):
        actionlab.evaluate(run.checkpoint, episodes=1)


def centres_of_mass(env, asset_cfg):
    return env.scene["robot"].data.body_com_pos_b.torch[:, asset_cfg.body_ids].flatten(1)


def contact_order(env, sensor_cfg):
    """Stands for a reading per body: a number made from its name."""
    names = env.scene[sensor_cfg.name].find_sensors(".*")[1]
    return torch.tensor([float(sum(name.encode()[:2]) * len(name)) for name in names])[sensor_cfg.body_ids].repeat(
        env.num_envs, 1
    )


@pytest.mark.ovphysx
def test_bodies_and_sensors_are_bound_by_name_too(tmp_path, monkeypatch):
    def with_bodies(cfg):
        cfg.scene.robot.spawn.activate_contact_sensors = True
        cfg.scene.contacts = ContactSensorCfg(prim_path="{ENV_REGEX_NS}/Robot/.*")
        group = cfg.observations["policy"]
        group.centres = ObservationTermCfg(
            func=centres_of_mass, params={"asset_cfg": SceneEntityCfg("robot", body_names=".*_(hip|calf)")}
        )
        group.contacts = ObservationTermCfg(func=contact_order, params={"sensor_cfg": SceneEntityCfg("contacts")})

    change_task(monkeypatch, "Legs", legs_task.LegsEnvCfg, with_bodies)
    run, seen = untrained(tmp_path, "Legs", "physics=ovphysx"), []
    for physics in ("ovphysx", "mujoco_cpu"):
        with open_policy(run, 1, physics=physics) as session:
            seen.append(session.env.get_observations()["policy"])
    torch.testing.assert_close(*seen, atol=1e-3, rtol=0)
