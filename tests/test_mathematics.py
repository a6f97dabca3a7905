"""The plain tensor functions."""

import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from actionlab.actions import law
from actionlab.actions.budget import Budget
from actionlab.actions.hold_clock import HoldClock
from actionlab.evaluation.metrics import Episodes, estimate
from actionlab.learning.rate import tilt_to
from actionlab.learning.returns import HoldReturn, Surprised, decision_advantages
from actionlab.policy.holds import decode_choice, encode_choice
from actionlab_tasks.go1.rewards import desired_contact
from actionlab_tasks.rccar import dynamics
from helpers import DATA

pytestmark = pytest.mark.unit
CAR = json.loads((DATA / "rccar_reference.json").read_bytes())
number = st.floats(-1e4, 1e4)
holds = st.lists(st.integers(1, 6), min_size=1, max_size=8)


def tensors(*values):
    return torch.tensor(values, dtype=torch.float64)


@given(number, number, number, st.floats(-30, 30), st.floats(0.01, 1))
def test_motor_keeps_its_limits(q, qd, forward, previous, response):
    motor = law.Motor(*tensors(-10, -0.5, 0.1, 1.2, 30, 300, 91, response, 15))
    torque = law.motor_torque(motor, *tensors(q, qd, forward, previous))
    assert abs(torque) <= 30 + 1e-9
    assert abs(torque - previous) <= 15 + 1e-9
    assert law.limit_torque(*tensors(forward, qd, 30, 300, 91)) * qd <= 0 or abs(qd) < 91


@given(st.lists(number, max_size=30))
def test_integrator_is_bounded_and_does_not_wind_up(actions):
    h, bound = tensors(0, 4)
    for action in tensors(*actions):
        h = law.integrate(h, action, bound)
        assert abs(h) <= 4
    assert law.integrate(h, -h, bound) == 0


@given(st.integers(1, 1000))
def test_every_hold_can_be_chosen_and_survives_clipping(choices):
    every = torch.arange(choices)
    assert decode_choice(encode_choice(every, choices).clamp(-1, 1), choices).equal(every)
    assert decode_choice(torch.tensor([-1e6, 1e6, torch.nan]), choices).tolist()[:2] == [0, choices - 1]


@given(holds)
def test_clock_applies_each_decision_for_its_hold(lengths):
    clock, applied = HoldClock(1, 1, "cpu"), []
    for decision, length in enumerate(lengths):
        for step in range(length):
            assert clock.due.item() == (step == 0)
            offered = torch.tensor([[decision if step == 0 else -1.0]])
            applied.append(clock.step(offered, length if step == 0 else 99).item())
    assert applied == [decision for decision, length in enumerate(lengths) for _ in range(length)]


@given(holds, st.floats(0.5, 1), st.randoms(use_true_random=False))
def test_returns_over_decisions_equal_returns_over_steps(lengths, gamma, random):
    rewards = [random.uniform(-1, 1) for _ in range(sum(lengths))]
    ends = torch.tensor([[step == length - 1] for length in lengths for step in range(length)])
    total = HoldReturn(1, gamma, "cpu")
    sums, discounts = map(
        torch.stack, zip(*(total.add(torch.tensor([r]), e) for r, e in zip(rewards, ends, strict=True)), strict=True)
    )
    values = torch.tensor([[random.uniform(-1, 1)] for _ in rewards])
    returns = decision_advantages(sums, discounts, values, ends, torch.tensor([2.0]), lam=1.0) + values
    expected = sum(gamma**k * r for k, r in enumerate(rewards)) + 2 * gamma ** len(rewards)
    assert returns[lengths[0] - 1].item() == pytest.approx(expected, abs=1e-4)


def test_advantages_by_hand():
    rewards, values = tensors(9, 1, 2, 9, 3)[:, None], tensors(9, 0.5, 1, 9, 2)[:, None]
    discounts, ends = tensors(9, 0.25, 0, 9, 0.25)[:, None], torch.tensor([0, 1, 1, 0, 1]).bool()[:, None]
    advantages = decision_advantages(rewards, discounts, values, ends, tensors(4), lam=0.5)
    assert advantages[ends].tolist() == [(1 + 0.25 * 1 - 0.5) + 0.25 * 0.5 * (2 - 1), 2 - 1, 3 + 0.25 * 4 - 2]

    def with_surprise(*arguments):
        surprises = Surprised(torch.tensor([0, 0, 1, 0, 0]).bool()[:, None], *arguments)
        return decision_advantages(rewards, discounts, values, ends, tensors(4), 0.5, surprises)[ends].tolist()

    assert with_surprise() == [0.75, 0, 2]
    assert with_surprise(tensors(9, 9, 6, 9, 9)[:, None]) == [0.75 + 0.25 * 0.5 * (2 - 6), 2 - 6, 2]


def test_a_hold_that_was_only_tried_counts_against_no_earlier_decision():
    rewards, discounts, ends = tensors(1, -5)[:, None], tensors(0.5, 0)[:, None], torch.ones(2, 1, dtype=torch.bool)
    values, taken = tensors(2, 2)[:, None], tensors(2, -5)[:, None]
    assert not decision_advantages(rewards, discounts, values, ends, tensors(0), 1.0, taken=taken).any()


@given(st.floats(5, 60), st.floats(0.1, 2), st.floats(-200, 200), st.integers(0, 99))
def test_a_budget_is_kept_whatever_the_scores_and_wake_ups_ask_for(hz, reserve, greed, seed):
    budget, clock = Budget(16, range(1, 11), 0.02, reserve, "cpu"), HoldClock(16, 1, "cpu")
    budget.set(hz)
    generator, decisions = torch.Generator().manual_seed(seed), torch.zeros(16)
    for step in range(1, 151):
        scores = torch.randn(16, 10, generator=generator) - greed * torch.linspace(0, 1, 10)
        lengths, decided = 1 + (scores + budget.pull()).argmax(1), clock.due
        budget.count_step(decided)
        clock.step(torch.zeros(16, 1), lengths)
        clock.end((torch.rand(16, generator=generator) < 0.3) & budget.has_room)
        decisions += decided
        assert decisions.max() <= hz * (0.02 * step + reserve) + 2


def test_a_spent_reserve_asks_for_the_next_longer_hold_and_not_for_the_longest():
    budget, taken = Budget(1, range(1, 11), 0.02, 0.5, "cpu"), []
    budget.set(15)
    scores = -20.0 * (torch.arange(1, 11) - 3).abs()  # a hold of 3 is 16.7 Hz
    for _ in range(300):
        taken.append(1 + int((scores + budget.pull()).argmax()))
        for step in range(taken[-1]):
            budget.count_step(torch.tensor([step == 0]))
    assert set(taken) == {3, 4}
    assert sum(taken[-90:]) == pytest.approx(300, abs=2)


@pytest.mark.parametrize("case", CAR["macro_steps"])
def test_hold_reward_is_the_authors(case):
    total = HoldReturn(1, case["gamma"], "cpu")
    for step, reward in enumerate(case["step_rewards"]):
        result, _ = total.add(tensors(reward - case["c"] * (step == 0)), torch.tensor([False]))
    assert result.item() == pytest.approx(case["reward"], abs=1e-6)


@given(st.floats(0, 4))
def test_tilting_the_scores_gives_any_mean_hold(wanted):
    scores = torch.randn(2000, 5, generator=torch.Generator().manual_seed(0)) + torch.tensor([0, 0, 0, 0, 9.0])
    assert (scores + tilt_to(scores, wanted)).argmax(1).float().mean().item() == pytest.approx(wanted, abs=0.02)


def test_metrics_count_only_the_steps_lived():
    episodes = Episodes(2, 0.1, (1.0,), "cpu")
    for step in range(20):
        fell = torch.tensor([False, step == 3])
        decided = torch.tensor([step % 5 == 0 or 10 <= step < 13, True])
        episodes.add(torch.ones(2), decided, fell, fell, {"error": torch.full((2,), float(step))}, {})
    metrics = {name: values.tolist() for name, values in episodes.metrics(0.5).items()}
    expected = {"survival": [1, 0], "error": [9.5, 1.5], "return": [20, 4], "penalized_return": [17, 2]}
    expected |= {"control_hz": [3, 10], "quiet_hz": [2, 10], "pushed_hz": [10]}
    assert metrics == {name: pytest.approx(values) for name, values in expected.items()}
    assert estimate(torch.tensor([1.0, 3.0])) == {"mean": 2.0, "stderr": pytest.approx(1.0)}


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-9), (torch.float32, 1e-3)])
def test_car_matches_the_authors_simulator(dtype, tolerance):
    state, action, params, expected, reward = (
        torch.tensor([case[key] for case in CAR["transitions"]], dtype=dtype)
        for key in ("state", "action", "params", "next_state", "reward")
    )
    result = dynamics.step(state, action, params)
    error = result - expected
    error[:, 2] = dynamics.wrap(error[:, 2])
    assert result.dtype == dtype
    assert error.abs().max() < tolerance
    assert (dynamics.reward(result, action) - reward).abs().max() < tolerance


def test_desired_contact_has_the_published_values():
    values = desired_contact(torch.tensor([0, 0.1, 0.25, 0.5, 0.6, 0.75]))
    assert values.tolist() == pytest.approx([0.5, 0.9234, 0.9996, 0.5, 0.0766, 0.0004], abs=1e-4)
