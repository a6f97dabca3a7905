"""Starting a run from weights that had other holds or other inputs."""

import my_robot  # noqa: F401
import pytest
import torch
from tensordict import TensorDict

from actionlab.learning.warm_start import with_holds
from actionlab.policy.checkpoint import load_checkpoint
from actionlab.policy.holds import action_weights
from actionlab.policy.network import OPENED
from helpers import CAR, EVOBOT, GO1, runner_on, untrained

pytestmark = pytest.mark.integration


def test_holds_are_matched_by_their_length():
    def action_for(weights, holds, steps):
        return action_weights(holds)[steps - holds[0]] @ weights["mlp.6.bias"][:3]

    old = range(3, 6)
    trained = {"mlp.6.weight": torch.arange(6.0)[:, None], "mlp.6.bias": torch.tensor([7.0, 8, -3, 0, 1, 2])}
    trained[OPENED] = torch.tensor(3)
    wider, fixed = (with_holds(trained, old, holds) for holds in (range(1, 8), range(4, 5)))
    assert wider["mlp.6.weight"][3:, 0].tolist() == [3, 3, 3, 4, 5, 5, 5]
    assert wider["mlp.6.bias"][3:].tolist() == [-2, -1, 0, 1, 2, 1, 0]
    assert wider[OPENED] == 5
    for steps in old:
        assert action_for(wider, range(1, 8), steps) == pytest.approx(action_for(trained, old, steps), rel=1e-4)
    assert fixed["mlp.6.bias"].tolist() == pytest.approx([action_for(trained, old, 4)])
    again = with_holds(fixed, range(4, 5), old)
    assert [action_for(again, old, steps) for steps in old] == pytest.approx(3 * fixed["mlp.6.bias"].tolist())


def outputs(run, name, *args):
    """The loaded actor's actions and the critic's values, for the first observation with exact sensors."""

    def exact(cfg):
        for group in cfg.observations.values() if isinstance(cfg.observations, dict) else [cfg.observations.policy]:
            group.enable_corruption = False

    with runner_on(name, *args, configure=exact) as runner, torch.no_grad():
        runner.load(str(run.checkpoint))
        torch.manual_seed(0)
        obs, _ = runner.env.reset()
        actor, critic = runner.alg.models.values()
        return actor.mlp(actor.get_latent(obs))[:, : actor.distribution.output_dim], critic(obs)[:, 0]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (EVOBOT, "presets=paper", "presets=paper,tarc4"),
        (GO1, "presets=paper", "presets=paper,tarc4"),
        (EVOBOT, "", "env.observations.policy.history_length=3"),
        (
            "MyRobot-Lift",
            "env.observations.policy.history_length=3",
            "env.observations.policy.position.history_length=2",
        ),
        ("MyRobot-Lift", "", "env.observations.policy.position.scale=-3.0 presets=tarc3"),
        (CAR, "presets=adaptive", "presets=tarc4"),
        (CAR, "presets=tarc4", "presets=tarc4 env.actions.hold.wake_ups=True"),
        (CAR, "", "presets=tarc4 agent.torch_compile_mode=default"),
    ],
)
def test_both_networks_compute_what_they_did(tmp_path, name, before, after):
    run = untrained(tmp_path, name, *before.split())
    torch.testing.assert_close(
        outputs(run, name, *after.split()), outputs(run, name, *before.split()), atol=1e-4, rtol=1e-4
    )


def test_a_longer_history_starts_from_its_newest_frame(tmp_path):
    run = untrained(tmp_path, "MyRobot-Lift")
    old = load_checkpoint(run.checkpoint)["actor_state_dict"]["mlp.0.weight"]
    with runner_on("MyRobot-Lift", "env.observations.policy.position.history_length=3") as runner:
        runner.load(str(run.checkpoint))
        new = runner.alg.actor.state_dict()["mlp.0.weight"]
        assert runner.alg.actor(TensorDict({"policy": torch.ones(1, 10)}, [1])).isfinite().all()
    assert not new[:, :4].any()
    torch.testing.assert_close(new[:, 4:], old)
