"""PPO over decisions, on real environments."""

import copy

import pytest
import torch
from isaaclab.managers import RewardTermCfg, TerminationTermCfg
from isaaclab_rl.rsl_rl import RslRlSymmetryCfg
from tensordict import TensorDict

import stock_task  # noqa: F401
from actionlab.actions.hold import large_change_cost
from actionlab.common.errors import UserError
from actionlab.isaac.env import task_env_in
from actionlab.isaac.overrides import resolve
from actionlab.isaac.session import build_learner
from actionlab.learning.structure import mix_matrix
from actionlab.mdp.declarations import reading
from actionlab.policy.holds import decode_choice, encode_choice
from actionlab.policy.network import MixedNormalization
from actionlab.policy.spec import Input
from helpers import CAR, EVOBOT, GO1, collect, constant, joints, runner_on, task

pytestmark = pytest.mark.integration


def test_without_a_hold_it_is_stock_ppo():
    weights = []
    for algorithm in ("PPO", "actionlab.learning.ppo:DecisionPPO"):
        with task("Stock-Lift", f"agent.algorithm.class_name={algorithm}", num_envs=8) as env:
            learner = build_learner(env, env.agent_cfg)
            start = copy.deepcopy(learner.actor.state_dict())
            for iteration in range(3):
                torch.manual_seed(iteration)  # the stock update draws actions that it never uses
                collect(env, learner, 16)
                learner.update()
            weights.append([*learner.actor.parameters(), *learner.critic.parameters()])
    torch.testing.assert_close(*weights, atol=1e-5, rtol=1e-4)
    assert not start["mlp.0.weight"].allclose(learner.actor.state_dict()["mlp.0.weight"], atol=1e-3)


def test_returns_by_hand_with_a_fall_a_time_out_and_holds_across_rollouts():
    def scripted(cfg):
        cfg.episode_length_s = 7 * 0.02 - 1e-9
        cfg.rewards = {"step": RewardTermCfg(func=lambda env: env.episode_length_buf / env.step_dt, weight=1.0)}
        falls = lambda env: (env.episode_length_buf == 2) & (torch.arange(3) == 2)  # noqa: E731
        cfg.terminations["fell"] = TerminationTermCfg(func=falls)

    def holds(step, action):
        action[:, -1] = encode_choice(torch.tensor([1, 4, 3]) - 1, 4)
        return action

    args = ("agent.num_steps_per_env=5", "agent.algorithm.lam=0.0")
    with task("Stock-Lift-Hold", *args, num_envs=3, configure=scripted) as env:
        learner, g, c = build_learner(env, env.agent_cfg), 0.9, 0.01
        value = lambda obs: learner.choice.state_value(learner.critic(obs), slice(None)).detach()  # noqa: E731
        collect(env, learner, 5, holds)
        rollout = learner.rollout
        assert rollout.ends.T.int().tolist() == [[1, 1, 1, 1, 1], [0, 0, 0, 1, 0], [0, 1, 0, 1, 0]]
        assert rollout.rewards[3, 1].item() == pytest.approx(1 + 2 * g + 3 * g**2 + 4 * g**3 - c)
        assert rollout.discounts[3, 1].item() == pytest.approx(g**4)
        assert (rollout.rewards[1, 2].item(), rollout.discounts[1, 2].item()) == pytest.approx((1 + 2 * g - c, 0))
        decided_at_step_4 = rollout.observations[4].clone()
        whole_hold = rollout.rewards[3, 1, 0] + g**4 * value(decided_at_step_4)[1]
        assert learner.storage.returns[0, 5, 0].item() == pytest.approx(whole_hold.item(), rel=1e-5)
        assert learner.storage.num_envs == 8
        rollout.clear()

        finals = []

        def keep_final(step, action):
            finals.append(env.unwrapped.extras.get("final_obs"))
            return holds(step, action)

        collect(env, learner, 5, keep_final)
        last = value(finals[2])  # the state in which the time ran out, after the second step
        assert rollout.observations[1, 1]["policy"].equal(decided_at_step_4[1]["policy"])
        expected = [7 - c + g * last[0], 5 + 6 * g + 7 * g**2 - c + g**3 * last[1]]
        assert rollout.rewards[1, :2, 0].tolist() == pytest.approx([e.item() for e in expected], rel=1e-5)
        assert rollout.discounts[1, :2].tolist() == [0, 0]


def test_a_hold_keeps_stock_terms_actions_on_each_environments_clock():
    with task("Stock-Lift-Hold", num_envs=2) as env:
        applied, lengths = [], torch.tensor([2, 3])
        for step in range(6):
            action = constant(env, step / 10)
            action[:, -1] = encode_choice(lengths - 1, 4)
            obs = env.step(action)[0]
            applied.append(env.unwrapped.action_manager.get_term("arm").processed_actions[:, 0] / 2.5)
            assert obs["policy"][:, -3].allclose(applied[-1])
            assert not env.unwrapped.action_manager.action[:, -1].any()
        torch.testing.assert_close(torch.stack(applied).T, torch.tensor([[0, 0, 2, 2, 4, 4], [0, 0, 0, 3, 3, 3]]) / 10)


def test_the_networks_run_only_where_a_decision_is_due():
    with task(CAR, "presets=tarc10", "env.actions.hold.min_steps=5", num_envs=16) as env:
        learner, rows = build_learner(env, env.agent_cfg), []
        learner.actor.mlp.register_forward_hook(lambda _, inputs, __: rows.append(len(inputs[0])))
        collect(env, learner, 32)
        assert 16 * 3 <= learner.storage.num_envs <= sum(rows) <= 16 * 7


def test_resetting_one_environment_in_a_hold_leaves_its_neighbour_alone():
    with task(EVOBOT, "presets=delta_velocity_ms,tarc10,deploy", num_envs=2) as env:
        term, hold = joints(env), task_env_in(env).hold
        for _ in range(4):
            env.step(constant(env, 0.95))

        def state():
            last_action = env.unwrapped.action_manager.action
            return [
                t.clone()
                for t in (term.h, term.action, term.torque, term.previous_torque, hold.clock.remaining, last_action)
            ]

        before = state()
        assert term.h[0, 0].item() == pytest.approx(4 * 0.95)  # it grows during the hold
        env.unwrapped.reset(env_ids=torch.tensor([0]))
        for old, new in zip(before, state(), strict=True):
            assert old[0].any()
            assert not new[0].any()
            assert new[1].equal(old[1])


@pytest.mark.parametrize("name", [CAR, EVOBOT, GO1])
def test_the_cost_is_constant_unless_the_user_gives_a_factor(name):
    hold = resolve(name, ["presets=tarc4", "env.actions.hold.cost_factor=mine:factor"])[0].actions.hold
    assert (hold.max_steps, hold.cost_factor) == (4, "mine:factor")
    assert resolve(name, ["presets=tarc4"])[0].actions.hold.cost_factor is None


def test_a_cost_may_depend_on_the_action():
    factor = f"env.actions.hold.cost_factor={large_change_cost.__module__}:large_change_cost"
    with task(CAR, "presets=tarc4", factor, num_envs=2) as env:
        hold, action = task_env_in(env).hold, torch.tensor([[0.0, 0.0, 1.0], [0.3, -0.4, 1.0]])
        env.step(action)
        assert hold.cost.tolist() == pytest.approx([0.1, 0.6])
        env.step(-action)
        assert hold.cost.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("max_steps=0", "whole number from 1"),
        ("max_steps=2.5", "whole number from 1"),
        ("switch_cost=-1", "at least 0"),
        ("target_hz=5", r"7\.5 to 30 Hz.*raise hold.max_steps"),
        ("target_hz=31", "out of reach"),
        ("budget_hz=10", "presets=adaptive"),
        ("wake_ups=2", "True or False"),
        ("adaptive=True target_hz=10", "use --hz afterwards"),
        ("adaptive=True min_steps=4", "several lengths"),
        ("wake_ups=True max_steps=1", "there are none"),
    ],
)
def test_bad_holds_are_refused(setting, message):
    overrides = [f"env.actions.hold.{part}" for part in setting.split()]
    with pytest.raises(UserError, match=message), task(CAR, "presets=tarc4", *overrides):
        pass


def test_a_named_rate_moves_the_cost_and_the_holds():
    with task(CAR, "presets=tarc4", "env.actions.hold.target_hz=15", num_envs=64) as env:
        learner = build_learner(env, env.agent_cfg)
        learner.actor.mlp[-1].bias.data[-1] = 5.0  # holds of four steps, which are too slow
        collect(env, learner, 32)
        assert learner.log.entries["Holds/4"] > 0.7
        learner.update()
        assert task_env_in(env).hold.switch_cost < 0.09
        column = learner.actor(learner.storage.observations[0])[:, -1]
        assert (1 + decode_choice(column, 4)).float().mean().item() == pytest.approx(2, abs=0.05)


LEGS = [-4, 5, 6, -1, 2, 3, -10, 11, 12, -7, 8, 9]
LEFT_RIGHT = {
    EVOBOT: {"command": [1, -2], "forward_velocity": [1], "pitch_rate": [1], "yaw_rate": [-1], "pitch": [1]}
    | dict.fromkeys(("wheel_velocity", "last_action", "actions"), [2, 1]),
    GO1: {"linear_velocity": [1, -2, 3], "angular_velocity": [-1, 2, -3], "gravity": [1, -2, 3], "command": [1, -2, -3]}
    | {"clock": [-1, -2]}
    | dict.fromkeys(("joint_position", "joint_velocity", "last_action", "actions"), LEGS),
    CAR: {"position": [1, -2], "heading": [-1, 2], "velocity": [1, -2, -3], "in_car_frame": [1, -2, 3, -4]}
    | dict.fromkeys(("last_actions", "actions"), [-1, 2]),
}


@pytest.mark.parametrize("name", [EVOBOT, GO1, CAR])
def test_training_keeps_the_policy_symmetric(name):
    with task(name, "presets=tarc4", num_envs=16) as env:
        mirror = LEFT_RIGHT[name]
        learner = build_learner(env, env.agent_cfg)
        for _ in range(2):
            collect(env, learner, learner.rollout.num_transitions_per_env)
            learner.update()

        def flipped(values, pattern):
            source = torch.tensor(pattern)
            blocks = values.unflatten(1, (-1, len(pattern)))
            return (blocks[..., source.abs() - 1] * source.sign()).flatten(1)

        mix = getattr(learner.actor.obs_normalizer, "mix", torch.eye(learner.actor.obs_dim))
        obs = env.get_observations()["policy"]
        terms = [term for term in learner.inputs["actor"] if term.width]
        parts = zip((obs @ mix).split([term.width for term in terms], 1), terms, strict=True)
        image = (
            torch.cat([flipped(part, mirror[term.name]) for part, term in parts], 1) @ mix.double().pinverse().float()
        )
        action, mirrored = (learner.actor(TensorDict({"policy": x}, [16])) for x in (obs, image))
        assert action[:, :-1].abs().max() > 1e-2
        torch.testing.assert_close(flipped(action[:, :-1], mirror["actions"]), mirrored[:, :-1], atol=1e-3, rtol=0)
        assert action[:, -1].equal(mirrored[:, -1])


@pytest.mark.parametrize("poison", [torch.nan, torch.inf])
def test_a_poisoned_observation_is_named_and_spoils_no_weight(poison):
    @reading("rad/s", "", left_right=[-1], front_back=[-1])
    def yaw_rate(env):
        return torch.tensor([[0.0], [poison if env.common_step_counter == 3 else 0]])

    def poisoned(cfg):
        cfg.observations.policy.yaw_rate.func = yaw_rate

    with task(EVOBOT, num_envs=2, configure=poisoned) as env:
        learner = build_learner(env, env.agent_cfg)
        with pytest.raises(UserError, match="'policy/yaw_rate' is not finite"):
            collect(env, learner, 12)
        assert learner.is_finite()


def test_a_rollout_that_ends_with_no_decision_due_is_learnt_from():
    with runner_on(
        GO1, "presets=tarc10", "env.actions.hold.min_steps=10", "agent.algorithm.use_mixed_precision=True", num_envs=16
    ) as runner:
        runner.learn(2)
        assert runner.alg.iteration == 2


def test_mixed_precision_does_not_round_the_readings():
    normalizer = MixedNormalization(torch.tensor([[1.0, 0.0], [-1.0, 1.0]]))
    readings = torch.tensor([[100.01, 100.0], [99.99, 100.0]])
    normalizer.update(readings)
    with torch.autocast("cpu", torch.bfloat16):
        rounded = normalizer(readings)
    assert rounded.equal(normalizer(readings))
    assert rounded.equal(torch.jit.script(normalizer)(readings))
    assert rounded[0, 0] > 0.4


def test_an_input_mix_takes_each_frame_of_a_history_with_its_own_age():
    inputs = [
        Input("policy", "command", 4, history=2),
        Input("policy", "speed", 2, history=2),
        Input("policy", "tilt", 1),
    ]
    mix = mix_matrix(inputs, {"command.0": {"speed.0": -1.0, "tilt.-1": 2.0}}, ["command", "speed", "tilt"])
    assert (torch.tensor([10.0, 11, 20, 21, 1, 2, 100]) @ mix).tolist() == [9, 11, 218, 21, 1, 2, 100]
    with pytest.raises(UserError, match="columns of 'command' are 0 to 1"):
        mix_matrix(inputs, {"command.2": {"speed.0": 1.0}}, ["command", "speed"])


def swap_joints(env, obs, actions):
    """As Isaac Lab's own symmetry functions do, it fills in the columns that it knows."""
    if actions is not None:
        image = torch.zeros_like(actions)
        image[:, [0, 1]] = -actions[:, [0, 1]]
        actions = torch.cat([actions, image])
    return None if obs is None else torch.cat([obs, obs.apply(torch.neg)]), actions


def test_a_symmetry_function_keeps_the_hold():
    with task("Stock-Lift-Hold", num_envs=16) as env:
        symmetry = RslRlSymmetryCfg(
            use_data_augmentation=True, use_mirror_loss=True, data_augmentation_func=swap_joints
        )
        env.agent_cfg.algorithm.symmetry_cfg = symmetry
        learner = build_learner(env, env.agent_cfg)
        _, actions = learner.symmetry.data_augmentation_func(
            env=env, obs=None, actions=torch.tensor([[0.1, 0.2, 0.75]])
        )
        assert actions[1].tolist() == pytest.approx([-0.1, -0.2, 0.75])
        collect(env, learner, 16)
        assert learner.update()["symmetry"] > 0
