"""Every task, preset and shipped policy."""

import json
import math

import pytest
import torch
from isaaclab.utils import validate
from pxr import Usd

from actionlab.common.errors import UserError
from actionlab.common.names import HOLDS, SPACES
from actionlab.common.shipped import shipped
from actionlab.evaluation.evaluate import evaluate
from actionlab.evaluation.protocol import Protocol
from actionlab.isaac.overrides import resolve
from actionlab.isaac.registry import installed_tasks
from actionlab.isaac.session import build_learner, open_policy
from actionlab.mdp.feet import feet_of
from actionlab.policy.run import Run
from actionlab_assets import DATA as ASSETS
from actionlab_assets.catalog import BUILDERS
from helpers import BACK_ENDS, CAR, DATA, EVOBOT, GAIT, GO1, constant, joints, shipped_policies, slow, task

pytestmark = pytest.mark.integration
TASKS = [name for name in installed_tasks() if name.startswith("ActionLab-")]
JOINTED = [name for name in TASKS if name != CAR]


def steps_finitely(env, steps=3):
    learner = build_learner(env, env.agent_cfg)
    obs = env.get_observations()
    with torch.no_grad():
        for _ in range(steps):
            obs, reward, _, _ = env.step(learner.act(obs))
    return reward.isfinite().all() and all(group.isfinite().all() for group in obs.values())


@pytest.mark.parametrize("name", BUILDERS)
def test_assets_are_what_the_script_builds(name):
    assert (ASSETS / f"{name}.usda").read_text(encoding="utf-8") == BUILDERS[name]()


@pytest.mark.parametrize(("name", "usd", "mass"), [(EVOBOT, "evobot", 50.0), (GO1, "go1", 12.743)])
def test_robots_have_their_mass_and_instanced_visuals(name, usd, mass):
    stage = Usd.Stage.Open(str(ASSETS / f"{usd}.usda"))
    links = [prim for prim in stage.Traverse() if prim.HasAttribute("physics:mass")]
    assert sum(link.GetAttribute("physics:mass").Get() for link in links) == pytest.approx(mass, abs=1e-3)
    assert all(link.GetChild("visuals").IsInstance() for link in links)


@pytest.mark.parametrize("index", range(len(SPACES)))
@pytest.mark.parametrize("name", [name for name in JOINTED if "Go2" not in name])  # the tests of `new` cover it
def test_presets_combine(name, index):
    extras = [[], ["tarc4"], ["paper"], ["tarc3", "paper"], ["tarc10", "deploy"], ["tarc5"], ["paper", "deploy"]][index]
    extras = [preset for preset in extras if preset != "deploy" or "Evobot" in name or "Go1" in name]
    with task(name, f"presets={','.join([SPACES[index], *extras])}") as env:
        assert steps_finitely(env)
        assert env.num_actions == joints(env).action_dim + any(preset in HOLDS for preset in extras)


@pytest.mark.parametrize("physics", BACK_ENDS[1:])
@pytest.mark.parametrize("name", JOINTED)
def test_stock_back_ends(name, physics):
    with task(name, f"physics={physics}", "presets=velocity,tarc4") as env:
        assert steps_finitely(env)


@pytest.mark.cuda
@pytest.mark.parametrize("name", TASKS)
def test_cuda_is_the_default_where_it_exists(name):
    with task(name, "presets=tarc4") as env:
        assert "cuda" in env.device
        assert steps_finitely(env)


@pytest.mark.parametrize("name", JOINTED)
def test_configs_resolve_for_isaac_sim(name):
    cfg, _ = resolve(name, ["physics=isaacsim_physx"])
    validate(cfg)
    assert type(cfg.sim.physics).__name__ == "PhysxCfg"


@pytest.mark.parametrize(
    ("name", "presets", "sizes", "hz"),
    [
        (EVOBOT, "paper", (10, 10), 200),
        (EVOBOT, "paper,brief", (10, 10), 50),
        (GO1, "paper,force_pushes", (48, 123), 50),
        (GO1, "paper,tarc4", (49, 124), 50),
        (GAIT, "paper", (31, 31), 50),
        (CAR, "paper", (13, 13), 30),
        (CAR, "paper,tarc4", (14, 14), 30),
        ("ActionLab-Cartpole", "paper", (4, 4), 1 / 0.0166),
        ("ActionLab-BallBalance", "paper", (24, 24), 100),
        ("ActionLab-FrankaCabinet", "paper", (23, 23), 1 / 0.0166),
    ],
)
def test_paper_presets_have_the_published_inputs(name, presets, sizes, hz):
    with task(name, f"presets={presets}") as env:
        learner = build_learner(env, env.agent_cfg)
        assert (learner.actor.obs_dim, learner.critic.obs_dim) == sizes
        assert env.unwrapped.step_dt == pytest.approx(1 / hz)
        assert steps_finitely(env)


def test_elapsed_time_stops_at_the_training_horizon():
    with task(CAR, "presets=paper,tarc4", "env.episode_length_s=100", num_envs=1) as env:
        times = [env.step(constant(env, 0.0))[0]["policy"][0, -1].item() for _ in range(260)]
    assert [times[29], times[199], times[-1]] == pytest.approx([1, 200 / 30, 200 / 30], abs=1e-5)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["presets=torqe"], "Unknown preset 'torqe'.*torque"),
        (["env.actions.joints.c5=1"], "'c5'.*c1, c2, c3, c4"),
        (["env.actions.joint.c1=1"], "'joint'.*joints, hold"),
        (["env.actions.joints.c1=nan"], "finite number"),
        (["agent.algorithm.gama=0.9"], "'gama'.*gamma"),
        (["torque"], "Unknown argument"),
    ],
)
def test_mistyped_arguments_name_the_choices(args, message):
    with pytest.raises(UserError, match=message):
        resolve(EVOBOT, args)


@pytest.mark.parametrize(
    ("name", "presets"), [(EVOBOT, "delta_velocity_ms,paper"), (GO1, "delta_position_ms"), (CAR, "tarc4")]
)
def test_runaway_actions_stay_bounded(name, presets):
    with task(name, f"presets={presets}", "env.episode_length_s=3") as env:
        for step in range(env.max_episode_length):
            obs, reward, _, _ = env.step(constant(env, 1e6 if step % 50 else -1e6))
            assert reward.abs().max() < 20  # a fall costs 10
            assert obs["policy"].abs().max() < 1e3
            if name != CAR:
                assert (joints(env).torque.abs() <= joints(env).limits.effort + 1e-4).all()
                assert (joints(env).h.abs() <= joints(env).h_limit).all()


def test_successive_resets_cover_the_configured_range():
    with task(EVOBOT, num_envs=1) as env:
        starts = torch.cat([env.reset()[0]["critic"] for _ in range(100)])
    assert len(starts.unique(dim=0)) == 100
    for column, limit in ((0, 1.0), (5, 0.55)):  # the speed command and the pitch
        assert -limit <= starts[:, column].min() < -0.85 * limit < 0.85 * limit < starts[:, column].max() <= limit


def test_the_car_task_follows_the_authors_rollout():
    case = json.loads((DATA / "rccar_reference.json").read_bytes())["rollout"]
    with task(CAR, "presets=paper", num_envs=1) as env:
        car = env.unwrapped.action_manager.get_term("car")
        car.state[:], car.params[:] = torch.tensor(case["state"]), torch.tensor(case["params"])
        results = [env.step(torch.tensor([action])) for action in case["actions"]]
        assert env.max_episode_length == 200
    assert [reward.item() for _, reward, _, _ in results] == pytest.approx(case["rewards"], abs=1e-3)
    assert results[-1][0]["policy"][0].tolist() == pytest.approx(case["final_observation"], abs=1e-3)


def test_the_joystick_reward_of_a_standing_robot_by_hand():
    def still(cfg):
        cfg.commands.velocity.profile = lambda time: torch.tensor([0.5, 0.0, 0.5]).expand(len(time), 3)
        cfg.events.pose.params["velocity_range"] = {}

    with task(GO1, "presets=paper", num_envs=1, configure=still) as env:
        for _ in range(150):
            reward = env.step(constant(env, 0.0))[1]
        q, torque = joints(env).q[0], joints(env).torque[0]
        tilt = env.unwrapped.scene["robot"].data.projected_gravity_b.torch[0, :2].square().sum()
        pose = math.exp(-(q.square().view(4, 3) * torch.tensor([1, 1, 0.1])).sum())
        rate = 1.5 * math.exp(-1) + 0.5 * pose - 5 * tilt - 0.0002 * (torque.norm() + torque.abs().sum())
        assert feet_of(env.unwrapped).contact.all()
        assert reward.item() == pytest.approx(0.02 * rate.item(), rel=0.04)


def test_sinking_ends_a_gait_episode_in_training_only():
    def ends(configure):
        with task(GAIT, "presets=torque", num_envs=2, configure=configure) as env:
            for _ in range(50):
                env.step(constant(env, 0.0))
                if env.unwrapped.reset_terminated.any():
                    terminations = env.unwrapped.termination_manager
                    return [name for name in terminations.active_terms if terminations.get_term(name).any()]
        return []

    assert ends(lambda cfg: None) == ["sank"]
    assert "sank" not in ends(Protocol.of(GAIT).use_published_reward)


def test_a_share_of_joystick_commands_has_one_axis_in_training_only():
    def share(configure):
        with task(GO1, "env.commands.velocity.single_axis=0.5", num_envs=200, configure=configure) as env:
            command = env.unwrapped.command_manager.get_command("velocity")
            return (command.count_nonzero(dim=1) == 1).float().mean().item()

    assert share(lambda cfg: None) == pytest.approx(0.45, abs=0.1)
    assert share(Protocol.of(GO1).scenario("joystick").configure) == 0


@pytest.mark.parametrize("name", shipped_policies())
def test_shipped_policies_do_their_job(name):
    run = Run.open(name)
    scenario = next(iter(Protocol.of(run.task).scenarios))
    metrics = {key: value["mean"] for key, value in evaluate(run, scenario, 8, seed=1).metrics.items()}
    assert metrics["survival"] == 1
    if run.task == CAR:
        assert metrics["return"] > 145
        assert "tarc" not in name or metrics["control_hz"] < 10
    else:
        assert metrics["lin_vel_error"] < (0.05 if run.task == EVOBOT else 0.25)
    assert "tarc" not in name or metrics["control_hz"] < 26


@pytest.mark.parametrize("seconds", [40, slow(600)])
def test_evobot_drives_for_far_longer_than_it_trained(seconds):
    def long(cfg):
        cfg.episode_length_s = 700.0

    with open_policy(Run.open("evobot"), 4, configure=long) as session:
        env, policy = session.env, session.policy
        obs = env.get_observations()
        for _ in range(round(seconds / env.unwrapped.step_dt)):
            obs, _, done, _ = env.step(policy(obs))
            assert not done.any()


UNCLEAN_WHEN_SLOW = ("go1", "go1-adaptive", "go1-deploy", "go1-tarc4", "go1-tarc10")


def faults_of_gait(heights, peaks):
    together = torch.corrcoef(heights.flatten(0, 1).T)
    pairs = torch.stack([peaks[:, 0] + peaks[:, 3], peaks[:, 1] + peaks[:, 2]])
    checks = {
        "a foot drags": peaks.min() > 0.05,
        "it limps": (pairs.amin(0) / pairs.amax(0)).min() > 0.75,
        "diagonal feet part": min(together[0, 3], together[1, 2]) > 0.6,
        "neighbours do not alternate": max(together[0, 1], together[2, 3]) < -0.2,
    }
    return [fault for fault, is_met in checks.items() if not is_met]


@pytest.mark.parametrize("name", [name for name in shipped("policy") if name.startswith("go1")])
def test_go1_policies_trot_cleanly(name):
    commands = torch.tensor([[0.5, 0.0, 0.3], [1.0, 0.0, 0.0], [0.3, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, 0.0, -0.6]])

    def walking(cfg):
        Protocol.of(Run.open(name).task).scenario("gentle_curve").configure(cfg)
        cfg.commands.velocity.profile = lambda time: commands.to(time.device)

    with open_policy(Run.open(name), len(commands), configure=walking) as session:
        env, policy = session.env, session.policy
        obs, heights = env.get_observations(), []
        for _ in range(250):
            obs = env.step(policy(obs))[0]
            heights.append(feet_of(env.unwrapped).position[2].clone())
    heights = torch.stack(heights[50:])  # [steps, robots, FR FL RR RL]
    peaks = heights.unflatten(0, (8, 25)).amax(1).mean(0)
    assert not faults_of_gait(heights[:, 1:2], peaks[1:2]), "at 1 m/s"
    faults = faults_of_gait(heights, peaks)
    if faults and name in UNCLEAN_WHEN_SLOW:
        pytest.xfail(f"At slow commands {faults[0]}, as docs/results.md says.")
    assert not faults


def test_go2_sets_off_at_slow_commands_and_does_not_stand_to_save_decisions():
    commands = torch.tensor([[0.3, 0.0, 0.0], [0.5, 0.0, 0.0], [-0.3, 0.0, 0.0]])

    def from_rest(cfg):
        cfg.events.push, cfg.events.pose.params["velocity_range"] = None, {}
        cfg.commands.velocity.profile = lambda time: commands.to(time.device) * (time[:, None] > 1)

    with open_policy(Run.open("go2"), len(commands), configure=from_rest) as session:
        env, speeds = session.env, []
        obs = env.get_observations()
        for _ in range(200):
            obs = env.step(session.policy(obs))[0]
            speeds.append(env.unwrapped.command_manager.get_term("velocity").measured[:, 0])
    assert torch.stack(speeds[100:]).mean(0).tolist() == pytest.approx(commands[:, 0].tolist(), abs=0.12)


@pytest.mark.parametrize("name", TASKS)
def test_the_activation_can_be_overridden(name):
    agent = resolve(name, [*["presets=paper"] * ("Go2" not in name), "agent.actor.activation=tanh"])[1]
    assert agent.actor.activation == "tanh" != agent.critic.activation
