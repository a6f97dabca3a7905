"""`add_presets` keeps what a task came with. The values are worked out by hand for a pendulum."""

import my_robot  # noqa: F401
import pytest
import torch
from isaaclab.actuators import DCMotorCfg, DelayedPDActuatorCfg, IdealPDActuatorCfg, ImplicitActuatorCfg
from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg, ObservationGroupCfg, ObservationTermCfg, SceneEntityCfg
from isaaclab_tasks.utils import preset

from actionlab.common.errors import UserError
from actionlab.isaac.overrides import resolve
from actionlab.isaac.twins import PREFIX
from actionlab.learning import imitation
from actionlab.policy.run import Run
from helpers import CAR, constant, train
from small_tasks import INERTIA, PENDULUM, adopted, go2, pendulum

pytestmark = pytest.mark.integration
GAINS = {"kp": 4.0, "kd": 0.4, "position_scale": 0.5, "velocity_scale": 10.0, "torque_scale": 5.0}


def term_of(env, name="hinge"):
    return env.unwrapped.action_manager.get_term(name)


def angles(env, actions):
    return torch.stack([env.step(constant(env, action))[0]["policy"][:, 0] for action in actions])


@pytest.mark.parametrize(
    ("space", "law"),
    [
        ("position", [-4, -0.4, 2, 0]),
        ("velocity", [0, -0.4, 2, 0]),
        ("torque", [0, 0, 2, 0]),
        ("delta_position_ms", [-4, -0.4, 0, 0.2]),
        ("delta_velocity_os", [0, 0, 2, 0]),
    ],
)
def test_a_full_action_asks_for_the_same_torque_in_every_space(space, law):
    with adopted(pendulum(), space) as env:
        assert term_of(env).nominal[:, 0].tolist() == pytest.approx(law)
        assert env.get_observations()["policy"].shape[1] == 3 + space.endswith("_ms")


def test_given_gains_win_and_missing_ones_are_made_up():
    with adopted(pendulum(), kp=9.0) as env:
        assert term_of(env).nominal[:, 0].tolist() == pytest.approx([-9, -0.4, 4.5, 0])
    cfg = pendulum(stiffness=0.0, damping=0.0)
    cfg.actions.hinge = mdp.JointEffortActionCfg(asset_name="robot", joint_names=[".*"], scale=5.0)
    with adopted(cfg, "position") as env:
        assert term_of(env).nominal[:, 0].tolist() == pytest.approx([-5, -1.4 * (5 * INERTIA) ** 0.5, 5, 0], rel=1e-3)


@pytest.mark.parametrize(
    ("kind", "drive", "action"),
    [
        (ImplicitActuatorCfg, {}, {"clip": {".*": (0.1, 0.9)}, "offset": 0.3, "use_default_offset": False}),
        (DCMotorCfg, {"saturation_effort": 3.0, "actuator_velocity_limit": 4.0}, {}),
        (DelayedPDActuatorCfg, {"min_delay": 3, "max_delay": 3}, {}),
    ],
)
@pytest.mark.parametrize("in_newton", [True, False])
def test_the_tasks_own_space_moves_as_its_own_action_does(kind, drive, action, in_newton):
    def motion(*presets, **arguments):
        cfg = pendulum(kind, **drive)
        cfg.actions.hinge, cfg.sim.use_newton_actuators = cfg.actions.hinge.replace(**action), in_newton
        with adopted(cfg, *presets, **arguments) as env:
            return angles(env, [0.0, 3.0, 3.0, 3.0, -2.0, -2.0, 0.5, 0.5])

    expected = motion()
    assert expected.abs().max() > 0.1
    torch.testing.assert_close(motion("position"), expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(motion(replaces="hinge", **GAINS), expected, atol=1e-4, rtol=0)


def test_replacing_a_term_keeps_its_joint_order_and_leaves_the_action_unbounded():
    with adopted(go2(), joint_names=[".*_joint"], replaces="joint_pos", **GAINS) as env:
        env.step(constant(env, 3.0))
        assert term_of(env, "joints").joint_names == env.unwrapped.scene["robot"].joint_names
        assert (term_of(env, "joints").action == 3.0).all()


@pytest.mark.parametrize("kind", [ImplicitActuatorCfg, IdealPDActuatorCfg])
@pytest.mark.parametrize(
    ("space", "law"),
    [("position", [-8, -1.2, 4, 0]), ("velocity", [0, -1.2, 6, 0]), ("delta_position_os", [0, -1.2, 4, 0])],
)
def test_an_event_on_the_gains_reaches_the_coefficients(kind, space, law):
    cfg = pendulum(kind)
    params = {"stiffness_distribution_params": (2.0, 2.0), "damping_distribution_params": (3.0, 3.0)}
    params |= {"asset_cfg": SceneEntityCfg("robot"), "operation": "scale"}
    cfg.events["gains"] = EventTermCfg(func=mdp.randomize_actuator_gains, mode="reset", params=params)
    with adopted(cfg, space) as env:
        env.reset()
        assert term_of(env).coefficients[:, 0, 0].tolist() == pytest.approx(law)
        if space == "position":  # 8·(0.5 - q) = 1.962·sin(q)
            assert angles(env, [1.0] * 100)[-1].tolist() == pytest.approx([0.4037] * 2, abs=1e-3)


def test_exploring_like_another_space_derives_that_space_too(cwd, capfd, monkeypatch):
    monkeypatch.setattr(imitation, "_EXPLORATION_ROUNDS", 1)
    train(PREFIX + PENDULUM, "presets=torque,tarc3", "physics=mujoco_cpu", "agent.algorithm.explore_like=position")
    assert "'position' has these coefficients" in capfd.readouterr().err


def zeros(env, shape):
    return torch.zeros(env.num_envs, *shape)


def test_h_joins_the_groups_that_are_vectors_and_no_others():
    cfg = pendulum()
    for name, shape in {"map": (1, 8, 8), "vector": (5,)}.items():
        cfg.observations[name] = ObservationGroupCfg()
        cfg.observations[name].own = ObservationTermCfg(func=zeros, params={"shape": shape})
    with adopted(cfg, "delta_position_ms") as env:
        obs = env.step(constant(env, 0.5))[0]
        assert obs["map"].shape == (2, 1, 8, 8)
        assert obs["vector"][0].tolist() == [0, 0, 0, 0, 0, 0.5]


def test_mujoco_cpu_takes_the_tasks_settings_for_mujoco():
    cfg = pendulum()
    cfg.sim.physics.solver_cfg.cone, cfg.decimation = "elliptic", preset(default=4, newton_mjwarp=2)
    with adopted(cfg) as env:
        assert (env.cfg.decimation, env.cfg.sim.physics.solver_cfg.cone) == (2, "elliptic")


def test_where_no_space_applies_holds_and_deploy_still_do():
    def gripper():
        cfg, targets = pendulum(), {"open_command_expr": {".*": 1.0}, "close_command_expr": {".*": 0.0}}
        cfg.actions.hinge = mdp.BinaryJointPositionActionCfg(asset_name="robot", joint_names=[".*"], **targets)
        return cfg

    with pytest.raises(UserError, match="BinaryJointPositionActionCfg.*Holds still apply"):
        adopted(gripper(), "torque").__enter__()
    with adopted(gripper(), "tarc4", "deploy") as env:
        assert env.step(constant(env, 1.0))[0]["policy"].shape == (2, 12)
        assert env.cfg.observations["policy"].position.delay_max_lag == 1
        assert env.unwrapped.scene["robot"].data.joint_stiffness.torch.std() > 0


@pytest.mark.parametrize(
    ("name", "args", "iterations"),
    [
        ("MyRobot-Lift", [], 60),
        ("MyRobot-Lift", ["presets=adaptive"], 150),
        ("MyRobot-Lift", ["presets=tarc4", "agent.max_iterations=60"], 60),
        ("MyRobot-Lift", ["env.actions.hold.min_steps=2", "env.actions.hold.max_steps=2"], 60),
        (PREFIX + "Isaac-Velocity-Flat-UnitreeGo2", ["presets=tarc4"], 750),
        (CAR, ["presets=tarc4,paper"], 247),  # its recipe allows for holds
    ],
)
def test_a_choice_of_holds_lengthens_the_training_of_a_task_that_came_without_one(name, args, iterations):
    assert resolve(name, args)[1].max_iterations == iterations


def test_the_length_on_the_command_line_is_kept(cwd):
    assert Run.open(train("MyRobot-Lift", "presets=tarc4", iterations=2)).checkpoint.name == "model_1.pt"
