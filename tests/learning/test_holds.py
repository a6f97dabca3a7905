"""Learning which hold to take, wake-ups, and budgets, on real environments."""

import my_robot  # noqa: F401
import pytest
import torch
from isaaclab.managers import RewardTermCfg

import actionlab
import stock_task  # noqa: F401
from actionlab.common.errors import UserError
from actionlab.isaac.env import task_env_in
from actionlab.isaac.overrides import resolve
from actionlab.isaac.session import build_learner, open_policy
from actionlab.learning.wake_ups import SHARE_OF_A_DECISION
from actionlab.mdp.events import add_velocity
from actionlab.policy.checkpoint import load_checkpoint
from actionlab.policy.holds import encode_choice
from actionlab.policy.run import Run
from actionlab.policy.wake_up import WakeUp
from helpers import CAR, EVOBOT, GO1, collect, play, runner_on, task, train

pytestmark = pytest.mark.integration
CARTPOLE = "ActionLab-Cartpole"
GAMMA, COST = 0.9, 0.01  # of Stock-Lift-Hold


def counting_steps(cfg):
    cfg.rewards = {"step": RewardTermCfg(func=lambda env: env.episode_length_buf / env.step_dt, weight=1.0)}


def longest_holds(step, action):
    action[:, -1] = encode_choice(torch.tensor(3), 4)
    return action


def test_returns_by_hand_for_a_hold_that_is_cut_short():
    args = ("agent.num_steps_per_env=6", "agent.algorithm.lam=0.0", "env.actions.hold.wake_ups=True")
    with task("Stock-Lift-Hold", *args, num_envs=2, configure=counting_steps) as env:
        with pytest.raises(UserError, match="Widen agent.actor.hidden_dims"):
            build_learner(env, env.agent_cfg)
        env.agent_cfg.actor.hidden_dims = [64, 64]
        learner, robot = build_learner(env, env.agent_cfg), env.unwrapped.scene["robot"]
        learner.actor.wake_up.limit[0] = 2.0  # the first joint's angle, which is expected to be zero

        def twist_the_first_robot(step, action):
            if step in (1, 2):
                angles = torch.tensor([[2.8 * (step == 1), 0.0]])
                robot.write_joint_position_to_sim_index(position=angles, env_ids=torch.tensor([0]))
            return longest_holds(step, torch.zeros_like(action))

        collect(env, learner, 6, twist_the_first_robot)
        rollout, g = learner.rollout, GAMMA
        assert rollout.ends.T.int().tolist() == [[0, 1, 0, 0, 0, 1], [0, 0, 0, 1, 0, 0]]
        assert (rollout.rewards[1, 0].item(), rollout.discounts[1, 0].item()) == pytest.approx((1 + 2 * g - COST, g**2))
        assert rollout.rewards[5, 0].item() == pytest.approx(3 + 4 * g + 5 * g**2 + 6 * g**3 - COST)
        woken_at = rollout.observations[5]
        assert woken_at["policy"][0, 0] > 2
        then = learner.choice.state_value(learner.critic(woken_at), slice(None))[0].item()
        assert learner.storage.returns[0, 0, 0].item() == pytest.approx(1 + 2 * g - COST + g**2 * then, rel=1e-5)


def test_the_blind_steps_after_a_push_count_against_the_hold_and_not_the_action():
    with task("Stock-Lift-Hold", "agent.num_steps_per_env=4", num_envs=3, configure=counting_steps) as env:
        env.agent_cfg.algorithm = actionlab.DecisionPpoCfg(gamma=GAMMA, lam=0.0, skip_surprises=True)
        learner, seen = build_learner(env, env.agent_cfg), []

        def push_the_first_robot(step, action):
            seen.append(env.get_observations().clone())
            if step == 1:
                env.unwrapped.extras["pushed"] = torch.tensor([0])
            return longest_holds(step, action)

        learner.normalize_advantage_per_mini_batch = True  # leaves the advantages as they are
        collect(env, learner, 4, push_the_first_robot)
        at_push, at_end = (
            learner.choice.state_value(learner.critic(obs), slice(None))[0].item()
            for obs in (seen[2], env.get_observations())
        )
        storage, lost = learner.storage, 3 + 4 * GAMMA + GAMMA**2 * at_end - at_push
        assert (storage.returns - storage.values)[0, 0, 0].item() == pytest.approx(GAMMA**2 * lost, rel=1e-4)
        assert (storage.advantages[0, :, 0] == 0).tolist() == [True, False, False]


def test_a_longer_hold_starts_with_the_mean_of_the_next_actions():
    args = ("presets=tarc4", "agent.max_iterations=4", "agent.algorithm.holds_open=[0.2,0.5]")
    frozen = ("agent.algorithm.schedule=fixed", "agent.algorithm.learning_rate=0.0")
    with runner_on("MyRobot-Lift", *args, *frozen, "agent.actor.obs_normalization=False", num_envs=128) as runner:
        actor, rollout = runner.alg.actor, runner.alg.rollout
        actor.distribution.log_std_param.data.fill_(-5.0)
        runner.learn(1)
        means, output = rollout.distribution_params[0], actor.mlp(actor.get_latent(rollout.observations[5]))
        shortest, longest = (actor.distribution.mean_action(output, torch.full((128,), n)) for n in (0, 3))
    torch.testing.assert_close(shortest, means[5], atol=1e-4, rtol=0)
    assert (longest - means[5:9].mean(0)).norm() < 0.5 * (shortest - means[5:9].mean(0)).norm()


def test_holds_open_over_the_run_and_each_open_one_is_practised():
    args = ("presets=tarc10", "agent.max_iterations=10", "agent.algorithm.holds_open=[0.05,0.35]")
    with runner_on(CAR, *args, num_envs=512) as runner:
        learner, practised = runner.alg, []
        for _ in range(5):
            runner.learn(1)
            practised.append([steps for steps in range(1, 11) if learner.log.entries[f"Holds/{steps}"]])
            learner.actor.mlp[-1].bias.data[-10] = 30.0  # the policy itself wants only the shortest
    assert practised[0] == [1]
    assert practised[2] == [1, 2, 3, 4, 5, 6]
    assert practised[4] == list(range(1, 11))


@pytest.mark.parametrize(("cost", "longest"), [(1e-4, False), (3.0, True)])
def test_a_constant_cost_decides_between_short_and_long_holds(cost, longest):
    def long_holds_lose_a_little(cfg):
        held = lambda env: ~env.action_manager.get_term("hold").decided / env.step_dt  # noqa: E731
        cfg.rewards = {"held": RewardTermCfg(func=held, weight=-0.3)}

    args = (
        "presets=tarc4",
        f"env.actions.hold.switch_cost={cost}",
        "agent.max_iterations=30",
        "agent.algorithm.schedule=fixed",
    )
    with runner_on(
        CAR, *args, "agent.algorithm.reward_scale=1.0", num_envs=64, configure=long_holds_lose_a_little
    ) as r:
        r.learn(30)
        r.env.step(r.get_inference_policy()(r.env.get_observations()).detach())
        assert (task_env_in(r.env).hold.steps == (4 if longest else 1)).float().mean() > 0.9


@pytest.mark.parametrize(("name", "steps"), [(EVOBOT, 10), (GO1, 10), (CAR, 6), (CARTPOLE, 12), ("MyRobot-Lift", 10)])
def test_adaptive_holds_last_a_fifth_of_a_second_and_their_check_is_cheap(name, steps):
    with task(name, "presets=adaptive") as env:
        actor = build_learner(env, env.agent_cfg).actor
        assert task_env_in(env).hold.lengths == range(1, steps + 1)
    decision = sum(value.numel() for key, value in actor.mlp.state_dict().items() if key.endswith("weight"))
    watched, sources = actor.wake_up.weight.shape
    assert watched >= 4
    assert WakeUp.arithmetic(watched, sources, len(actor.wake_up.commands)) <= SHARE_OF_A_DECISION * decision
    assert not resolve(name, ["presets=tarc10"])[0].actions.hold.wake_ups


@pytest.mark.parametrize("name", ["evobot-adaptive", "go1-adaptive"])
@pytest.mark.parametrize("event", ["push", "command", "slow drift"])
def test_a_push_or_a_new_command_wakes_the_policy_at_once(name, event):
    def standing(cfg):
        cfg.events.push, cfg.curriculum, cfg.commands.velocity.standing = None, None, 1.0
        cfg.commands.velocity.full_stick = 0.0

    with open_policy(Run.open(name), 32, configure=standing) as session:
        env, hold, obs = session.env, task_env_in(session.env).hold, session.env.get_observations()
        session.keep_to(8)
        for _ in range(100):
            obs = env.step(session.policy(obs))[0]
        was_holding = hold.clock.remaining > 1
        if event == "push":
            kick = (1.0, 0.0, 0.0) if name.startswith("evobot") else (0.0, 1.0, 0.0)
            add_velocity(env.unwrapped, torch.arange(32), torch.tensor([kick] * 32))
        else:
            env.unwrapped.command_manager.get_command("velocity")[:, 0] += 0.1 if event == "command" else 0.003
        env.step(session.policy(obs))
        woken = hold.woken[was_holding].float().mean()
    assert woken < 0.1 if event == "slow drift" else woken > 0.9


def test_a_running_policy_follows_a_new_budget_and_refuses_one_below_its_range():
    with open_policy(Run.open("evobot-adaptive"), 16) as session:
        env, hold, obs = session.env, task_env_in(session.env).hold, session.env.get_observations()
        for hz in (20, 7):
            session.keep_to(hz)
            decisions = 0
            for step in range(240):
                obs = env.step(session.policy(obs))[0]
                decisions += hold.decided.float().mean().item() * (step >= 90)
            assert 0.7 * hz < decisions / 3 < 1.2 * hz
        with pytest.raises(UserError, match="range of 5 to 50 Hz"):
            session.keep_to(4)


def test_an_adaptive_run_resumes_with_its_costs_and_plays_with_a_budget(cwd):
    with runner_on(CAR, "presets=adaptive", "agent.max_iterations=6", num_envs=64, log_dir=cwd / "run") as runner:
        runner.learn(4)
        costs, check = runner.alg.choice.costs.cost, runner.alg.actor.wake_up.limit
    assert costs[0] > costs[-1] and check.max() < 100
    checkpoint = Run.open(cwd / "run").checkpoint
    with runner_on(CAR, "presets=adaptive", num_envs=64) as runner:
        runner.load(str(checkpoint))
        assert runner.alg.choice.costs.cost.equal(costs)
        assert runner.alg.actor.wake_up.limit.equal(check)
    assert load_checkpoint(Run.open(train(CAR, "presets=adaptive", "--checkpoint", checkpoint)).checkpoint)["iter"] == 4

    def budget(env, step):
        step()
        return task_env_in(env).hold.budget.hz.item()

    assert play(CAR, checkpoint, "env.actions.hold.budget_hz=9", watch=budget) == 9
