"""The whole-body task: its arm, load, curriculum and sim-to-real methods."""

import math

import pytest
import torch

from actionlab.evaluation.protocol import Protocol
from actionlab_tasks.evobot import arm, terms
from helpers import BACK_ENDS, constant, joints, runner_on, task

pytestmark = pytest.mark.integration
WHOLE_BODY = "ActionLab-Evobot-WholeBody"
OFF = {"dynamics": False, "noise": False, "delay": 0, "pushes": False}
DYNAMICS = ("ground", "masses", "gravity", "arm_gains")


def trajectory(physics, method=None, keep=None):
    """What the policy sees of a hard launch with a moving arm, from a short drop, with one method on."""

    def configure(cfg):
        cfg.curriculum = cfg.events.joints = None
        cfg.events.pose.params["pose_range"] = {"z": (0.01, 0.01)}
        cfg.events.payload.params["mass"], cfg.events.push.interval_range_s = (0, 0), (0.1, 0.1)
        cfg.commands.velocity.limits, cfg.commands.arm.limit = (0, 0), 0.0
        prepare = cfg.prepare

        def only_one_part():
            prepare()
            if method == "dynamics":
                for name in {*DYNAMICS, "tyres"} - {keep}:
                    setattr(cfg.events, name, None)
                action = cfg.actions.joints
                action.motor.ramp_range = action.motor.ramp_range if keep == "ramp" else (1.0, 1.0)
                action.randomize = action.randomize if keep == "gains" else {}

        cfg.__dict__["prepare"] = only_one_part

    switches = [f"env.sim_to_real.{name}={value}" for name, value in OFF.items() if name != method]
    with task(WHOLE_BODY, f"physics={physics}", "presets=velocity", *switches, num_envs=6, configure=configure) as env:
        seen = [env.step(constant(env, 0.9 * (step > 5)))[0]["policy"] for step in range(10)]
    return torch.stack(seen)


@pytest.mark.parametrize("physics", BACK_ENDS)
def test_each_method_changes_the_simulation(physics):
    plain = trajectory(physics)
    parts = [*DYNAMICS, "ramp", "gains", *(["tyres"] if physics != "ovphysx" else [])]
    assert (trajectory(physics, "dynamics") - plain).abs().max() < 1e-4  # on, with each of its parts taken out
    for method, part in [("noise", None), ("delay", None), ("pushes", None), *(("dynamics", part) for part in parts)]:
        assert (trajectory(physics, method, part) - plain).abs().max() > 3e-3, (method, part)


def clamped(cfg):
    cfg.curriculum, cfg.scene.robot.spawn.fix_root_link = None, True
    cfg.events.pose = cfg.events.push = None
    cfg.scene.robot.init_state.pos = (0, 0, 1)


def test_the_arm_follows_at_its_speed_and_feels_the_load():
    def loaded(cfg):
        clamped(cfg)
        cfg.events.payload.params["mass"] = (20, 20)

    with task(WHOLE_BODY, "env.sim_to_real.dynamics=False", num_envs=1, configure=loaded) as env:
        base, angles = env.unwrapped, []
        base.command_manager.get_command("arm")[:] = math.pi / 2
        for _ in range(100):
            env.step(constant(env, 0.0))
            angles.append(arm.arm_angle(base).item())
        assert (angles[40] - angles[20]) / 0.4 == pytest.approx(1.5, rel=0.03)
        assert arm.arm_torque(base).item() == pytest.approx(9.81 * (12 * 0.35 + 20 * 0.45), rel=0.01)
        assert terms.lean(base)[0, 0].item() == pytest.approx(-(12 * 0.35 + 20 * 0.45) / 70, rel=0.01)


def test_a_gripper_on_the_ground_ends_the_episode_before_sixty_degrees():
    def leaning(cfg):
        cfg.events.pose.params["pose_range"]["pitch"] = (0.75, 0.75)

    with task(WHOLE_BODY, num_envs=2, configure=leaning) as env:
        robot = env.unwrapped.scene["robot"]
        angles = torch.tensor([[-0.75], [1.0]])
        robot.write_joint_position_to_sim_index(position=angles, joint_ids=[robot.joint_names.index("arm_joint")])
        assert env.step(constant(env, 0.0))[2].tolist() == [1, 0]


def test_the_curriculum_advances_on_reward_and_survives_a_reload(tmp_path):
    def standing(cfg):
        cfg.events.pose = cfg.events.push = cfg.events.joints = None
        cfg.scene.robot.spawn.fix_root_link, cfg.commands.velocity.limits = True, (0.01, 0.01)
        cfg.curriculum.stages.params["window_s"] = 0.1

    def stage_after(env, rounds):
        for _ in range(rounds):
            env.unwrapped.common_step_counter += 5
            env.episode_length_buf[:] = 100
            env.unwrapped.curriculum_manager.compute()
        return env.unwrapped.curriculum_manager.reset()["Curriculum/stages/stage"]

    with runner_on(WHOLE_BODY, "env.sim_to_real.dynamics=False", num_envs=32, configure=standing) as runner:
        env = runner.env
        assert arm.arm_mass(env.unwrapped).max() == pytest.approx(12)
        env.unwrapped.command_manager.get_command("velocity")[:] = 1.0
        assert stage_after(env, 3) == 0
        env.unwrapped.command_manager.get_command("velocity")[:] = 0.0
        assert stage_after(env, 3) == 3
        runner.save(tmp_path / "model.pt")
    with runner_on(WHOLE_BODY, "env.sim_to_real.dynamics=False", num_envs=32) as runner:
        env = runner.env
        runner.load(tmp_path / "model.pt")
        runner.learn(0)
        assert stage_after(env, 1) == 3
        assert 29 < arm.arm_mass(env.unwrapped).max() <= 32
        assert env.unwrapped.command_manager.get_term("arm").limit == pytest.approx(math.radians(135) / 2)


@pytest.mark.parametrize("physics", BACK_ENDS)
def test_rough_ground_is_uneven(physics):
    def rough(cfg):
        cfg.curriculum = None
        Protocol.of(WHOLE_BODY).scenario("rough").configure(cfg)

    with task(WHOLE_BODY, f"physics={physics}", num_envs=16, configure=rough) as env:
        for _ in range(12):
            env.step(constant(env, 0.0))
        heights = env.unwrapped.scene["robot"].data.root_link_pos_w.torch[:, 2] - 0.127
        assert 0.002 < heights.std() < 0.012
        assert heights.abs().max() < 0.025


def test_a_robot_file_reaches_the_simulation(tmp_path):
    path = tmp_path / "robot.yaml"
    path.write_text("body: {mass: 40}\nmotor: {torque_limit: 2e1, torque_constant: 0.5, delay: 0.02, friction: 0.4}\n")
    with task("ActionLab-Evobot-Velocity", f"env.robot_file={path}", num_envs=1) as env:
        robot, torques = env.unwrapped.scene["robot"], []
        for _ in range(2):
            env.step(constant(env, 1.0))
            torques.append(joints(env).torque[0, 0].item())
        assert torques == [0, 15]
        assert joints(env).limits.effort.tolist() == [20, 20]
        assert robot.data.body_mass.torch.sum().item() == pytest.approx(59)
        assert robot.data.joint_friction_coeff.torch.max().item() == pytest.approx(0.4)
