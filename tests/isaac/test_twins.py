"""Isaac Lab's own tasks as twins. None of these tests downloads anything."""

import contextlib
import copy
import socket
import subprocess
import sys

import gymnasium
import isaaclab_tasks  # noqa: F401
import pytest
import torch
from isaaclab.utils import to_dict, validate
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper
from isaaclab_tasks.utils import load_cfg_from_registry, resolve_presets, resolve_task_config

import actionlab
from actionlab.actions.generalized_cfg import GeneralizedActionCfg
from actionlab.common.configs import terms_of
from actionlab.common.errors import UserError
from actionlab.common.names import AGENT, HOLDS, SPACES
from actionlab.isaac.adoption import settle
from actionlab.isaac.launching import launch
from actionlab.isaac.machine import choose_device
from actionlab.isaac.offline import use_stand_ins
from actionlab.isaac.overrides import resolve
from actionlab.isaac.twins import PREFIX
from actionlab.physics.cfg import back_end_of
from actionlab.policy.run import Run
from helpers import ROOT, constant, slow, task, train
from local_go2 import FLAT, ROUGH, local

pytestmark = pytest.mark.integration
SMALL_TERRAIN = [
    f"env.scene.terrain.terrain_generator.{size}" for size in ("num_rows=2", "num_cols=6", "border_width=2")
]
STOCK = sorted(name for name in gymnasium.registry if name.startswith("Isaac"))


def rollout(env, steps):
    generator, rows = torch.Generator().manual_seed(0), []
    for _ in range(steps):
        action = 1.5 * torch.randn(env.num_envs, env.num_actions, generator=generator)
        obs, reward, done, _ = env.step(action.to(env.device))
        rows.append(torch.cat([obs["policy"], reward[:, None], done[:, None]], dim=1))
    return torch.stack(rows)


@contextlib.contextmanager
def original(name, *args):
    cfg, _ = resolve_task_config(name, None, overrides=args)
    cfg.scene.num_envs, cfg.seed = 2, 0
    choose_device(cfg)
    use_stand_ins(cfg)
    launch(cfg)
    with contextlib.closing(gymnasium.make(name, cfg=cfg)) as env:
        yield RslRlVecEnvWrapper(env)


@pytest.mark.parametrize("name", [FLAT, ROUGH])
def test_without_a_preset_a_twin_is_the_original(name, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)  # a GPU does not repeat itself
    args = [local(), "env.episode_length_s=0.6", *SMALL_TERRAIN * (name == ROUGH)]
    with original(name, *args) as env:
        expected = rollout(env, 40)
    with task(PREFIX + name, *args, num_envs=2) as env:
        assert torch.equal(rollout(env, 40), expected)
    assert expected[..., -1].any()


def test_its_own_space_as_a_preset_gives_the_same_motion(capfd):
    runs = []
    for presets in ([], ["presets=position"]):
        with task(PREFIX + FLAT, local(), "physics=mujoco_cpu", *presets) as env:
            runs.append(rollout(env, 5))
    torch.testing.assert_close(*runs, atol=2e-3, rtol=1e-3)
    assert "c1 = -25, c2 = -0.5, c3 = 6.25, c4 = 0 on FL_hip_joint" in capfd.readouterr().err


def test_the_robots_stand_on_rough_terrain_and_the_scanner_agrees():
    still = ["env.events.reset_robot_joints=None", "env.events.reset_base.params.velocity_range={}"]
    with task(PREFIX + ROUGH, local(), "physics=mujoco_cpu", *SMALL_TERRAIN, *still, num_envs=12) as env:
        assert not any(env.step(constant(env, 0.0))[2].any() for _ in range(30))
        scene = env.unwrapped.scene
        under = scene["height_scanner"].data.ray_hits_w.torch[:, 93, 2]  # the middle of the grid
        height = scene["robot"].data.root_pos_w.torch[:, 2] - under
        assert ((height > 0.15) & (height < 0.42)).all()
        assert scene.env_origins[:, 2].std() > 0.1


def test_deploy_leaves_out_what_a_robot_lacks_and_an_export_names_what_is_left(cwd):
    args = (local(), "physics=mujoco_cpu")
    run = Run.open(train(PREFIX + FLAT, *args, "presets=deploy,adaptive", envs=8))
    frames = {term.name: term.frames for term in run.record.spec.inputs if term.width}
    assert frames == dict.fromkeys(("base_ang_vel", "projected_gravity", "joint_pos", "joint_vel", "actions"), 3) | {
        "velocity_commands": 1
    }
    assert "base_lin_vel" in [term.name for term in run.record.critic_inputs]
    assert run.record.conditions["actions.joint_pos.motor.delay"] == [0.0, 0.02]
    assert run.record.conditions["actions.joint_pos.randomize"]
    assert actionlab.export(run.checkpoint, "deployed").estimated_inputs == []
    assert actionlab.export(train(PREFIX + FLAT, *args, envs=8), "plain").estimated_inputs == ["base_lin_vel"]


def test_overrides_reach_the_task_before_and_after_its_action_is_replaced():
    args = ("presets=velocity,tarc4", "env.actions.joint_pos.scale=0.5", "env.actions.joint_pos.c2=-1")
    with task(PREFIX + FLAT, local(), "physics=mujoco_cpu", *args, "agent.algorithm.hold_noise=0.1") as env:
        term, algorithm = env.unwrapped.action_manager.get_term("joint_pos"), env.agent_cfg.algorithm
        assert term.nominal[:, 0].tolist() == [0.0, -1.0, 12.5, 0.0]
        assert (algorithm.hold_noise, algorithm.entropy_coef, algorithm.num_learning_epochs) == (0.1, 0.01, 5)
    with pytest.raises(UserError, match="c7"):
        resolve(PREFIX + FLAT, ["presets=velocity", "env.actions.joint_pos.c7=1"])


def test_a_download_that_fails_names_the_remedy():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"env.scene.robot.spawn.usd_path=http://127.0.0.1:{closed.getsockname()[1]}/go2.usd"
        with pytest.raises(UserError, match=r"Cannot download .* env.scene.robot.spawn.usd_path=FILE"):
            task(PREFIX + FLAT, address).__enter__()


def test_listing_the_twins_loads_none_of_them():
    program = (
        "import sys, gymnasium, actionlab_tasks, isaaclab_tasks\n"
        f"assert '{PREFIX}{FLAT}' in gymnasium.registry\n"
        "assert not [name for name in sys.modules if name.endswith('env_cfg') and 'isaaclab_tasks' in name]"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def outcomes(name):
    """What becomes of a stock task's twin: its refusals by preset, or None if it has no twin here."""
    try:
        own, own_agent = resolve_task_config(name, None, overrides=[])[0], gymnasium.spec(name).kwargs
    except (ImportError, OSError, ValueError):
        return None
    if not hasattr(own, "rewards") or not hasattr(own, "actions"):
        with pytest.raises(UserError, match="not a manager-based task"):
            resolve(PREFIX + name, [])
        return None
    twin, agent = resolve(PREFIX + name, [])
    for part in ("scene", "observations", "rewards", "events", "terminations", "commands"):
        assert str(to_dict({part: getattr(twin, part)})) == str(to_dict({part: getattr(own, part)})), part
    assert own.sim.physics is None or back_end_of(twin.sim.physics) == back_end_of(own.sim.physics)
    assert "rsl_rl_cfg_entry_point" in own_agent or type(agent) is actionlab.AgentCfg
    refused = {}
    unresolved = [load_cfg_from_registry(PREFIX + name, key) for key in ("env_cfg_entry_point", AGENT)]
    for presets in [*map(",".join, zip(SPACES, [*HOLDS, "mujoco_cpu", "ovphysx"], strict=True)), "deploy,adaptive"]:
        for tried in (presets, presets.partition(",")[2]):
            cfg, agent = (resolve_presets(copy.deepcopy(part), tried.split(",")) for part in unresolved)
            try:
                settle(cfg, agent)
            except UserError as error:
                refused[tried] = str(error)
                continue
            validate(cfg.actions)
            assert cfg.actions.hold.max_steps != 1 or not set(tried.split(",")) & set(HOLDS)
            if "mujoco_cpu" in tried:
                assert back_end_of(cfg.sim.physics) == "mujoco_cpu"
            if tried.partition(",")[0] in SPACES:
                assert any(isinstance(term, GeneralizedActionCfg) for term in terms_of(cfg.actions).values())
            break
    return refused


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("every", [6, slow(1)])
def test_stock_tasks_resolve_with_each_preset_that_applies(every):
    found = {name: refused for name in STOCK[::every] if (refused := outcomes(name)) is not None}
    assert len(found) > 10
    for name, refused in found.items():
        for presets, reason in refused.items():
            assert "," in presets, (name, presets, reason)  # holds and back ends always apply
            assert "Holds still apply" in reason or "deploy" in presets, (name, presets, reason)
    if every > 1:
        return
    with_spaces = [name for name in found if "position,tarc3" not in found[name]]
    with_deploy = [name for name in found if "deploy,adaptive" not in found[name]]
    sentence = f"Of Isaac Lab's {len(found)} manager-based tasks, all take the holds and `mujoco_cpu`, "
    sentence += f"{len(with_deploy)} take `deploy`, and {len(with_spaces)} the action spaces."
    assert sentence in " ".join((ROOT / "docs" / "any-task.md").read_text(encoding="utf-8").split()), sentence
