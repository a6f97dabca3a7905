"""Building real Isaac Lab environments for the tests."""

import contextlib
from pathlib import Path

import torch
from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.envs import ManagerBasedRLEnvCfg, mdp
from isaaclab.managers import ObservationGroupCfg, ObservationTermCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sim import SimulationCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import resolve_presets

import actionlab
from actionlab.learning.checkpoints import write_checkpoint
from actionlab.overrides import resolve
from actionlab.presets import ActionsCfg
from actionlab.runs import Run, new_record
from actionlab.session import build_learner, open_env
from actionlab_assets.evobot import EVOBOT_CFG, FIGURES, WHEELS, apply_figures

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
EXAMPLE = ROOT / "examples" / "my_robot"
BACK_ENDS = ("mujoco_cpu", "newton_mjwarp", "ovphysx")
EVOBOT, GO1, GAIT, CAR = (f"ActionLab-{n}" for n in ("Evobot-Velocity", "Go1-Joystick", "Go1-Gait", "RCCar-Park"))
WHEEL_INERTIA = FIGURES["wheel"]["spin_inertia"] + FIGURES["wheel"]["armature"]


@contextlib.contextmanager
def task(name, *args, num_envs=4, seed=0, configure=None):
    """A registered task with presets and overrides, as rsl_rl sees it. ``.agent_cfg`` is its agent's configuration."""
    cfg, agent_cfg = resolve(name, args)
    cfg.scene.num_envs, cfg.seed = num_envs, seed
    if configure:
        configure(cfg)
    with open_env(cfg) as env:
        env.agent_cfg = agent_cfg
        yield env


@configclass
class JointsCfg(ObservationGroupCfg):
    position = ObservationTermCfg(func=mdp.joint_pos_rel)


def lifted_cfg(action, physics="mujoco_cpu", actuator=None, num_envs=2, decimation=4):
    """evoBOT clamped in the air without gravity, with nothing but an action on its wheels."""
    robot = EVOBOT_CFG.copy()
    apply_figures(robot, FIGURES)
    robot.spawn = robot.spawn.replace(fix_root_link=True)
    wheels = {"joint_names_expr": WHEELS, "armature": FIGURES["wheel"]["armature"]}
    kind, fields = actuator or (ImplicitActuatorCfg, {"stiffness": 70.0, "damping": 1.0, "joint_effort_limit": 30.0})
    robot.actuators = robot.actuators | {"wheels": kind(**wheels, **fields)}
    scene = InteractiveSceneCfg(num_envs=num_envs, env_spacing=2.0)
    scene.robot = robot
    cfg = ManagerBasedRLEnvCfg(
        decimation=decimation,
        episode_length_s=100.0,
        seed=0,
        sim=SimulationCfg(dt=0.005, gravity=(0, 0, 0), physics=actionlab.physics_presets(nconmax=8, njmax=32)),
        actions=ActionsCfg(joints=action),
        observations={"policy": JointsCfg()},
        rewards={},
        terminations={},
    )
    cfg.scene = scene
    return resolve_presets(cfg, [physics])


def lifted(*args, **kwargs):
    return open_env(lifted_cfg(*args, **kwargs))


def joints(env):
    return env.unwrapped.action_manager.get_term("joints")


def set_joints(env, position, velocity):
    term, robot = joints(env), env.unwrapped.scene["robot"]
    robot.write_joint_position_to_sim_index(position=torch.zeros_like(term.h) + position, joint_ids=term.joint_ids)
    robot.write_joint_velocity_to_sim_index(velocity=torch.zeros_like(term.h) + velocity, joint_ids=term.joint_ids)


def constant(env, value):
    return torch.zeros(env.num_envs, env.num_actions, device=env.device) + value


def newest_run(folder):
    return max(folder.glob("logs/rsl_rl/*/*"))


def untrained(folder, name, *args):
    """A run of random weights, behind a normaliser whose mean is far from zero."""
    with task(name, *args) as env:
        learner = build_learner(env, env.agent_cfg)
        learner.actor.update_normalization(env.get_observations().apply(lambda x: 2 + x + torch.randn_like(x)))
        content = learner.save()
    content["actionlab"]["record"] |= new_record(name, args, resolve(name, args)[0])
    write_checkpoint(folder / "model_0.pt", content)
    return Run.open(folder)
