"""Learning which hold to take.

A sampled policy gradient is too noisy for that, and starves the lengths that it has given up. So the critic values
every length, the actor's scores are fitted to those values, and PPO trains only the action, given its hold.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import torch
from rsl_rl.models import MLPModel
from tensordict import TensorDict
from torch import Tensor, nn

from ..actions.hold import Hold
from ..policy.budget import pull_towards
from ..policy.distribution import HoldDistribution
from ..policy.holds import decode_choice
from .cfg import DecisionPpoCfg
from .hold_values import HoldValues
from .ranks import mean_over_ranks
from .rate import Costs, tilt_to

LESSON = "actionlab_holds"
"""The entry of a batch's observations that carries what the update needs to know of each decision's hold."""

_TEMPERATURE = 0.1
"""In costs of one decision. A hold that is worse by this much is taken e times less often."""
_SCORE_LOSS = 0.5
_PRACTICE_SPREAD, _PRACTICE_FLOOR = 0.35, 0.004
"""Practice strays from the chosen length by this deviation of its logarithm, and reaches any length with this weight.
A gait does not survive lengths drawn evenly, so the robot would learn to stand still."""


class _AlsoMinimise(torch.autograd.Function):
    """Passes values through, and adds ``loss`` to whatever loss is made from them."""

    @staticmethod
    def forward(context: Any, values: Tensor, loss: Tensor) -> Tensor:
        return values.clone()

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        (of_values,) = gradients
        return of_values, of_values.new_ones(())


class HoldChoice:
    """The part of :class:`DecisionPPO` that exists where the policy has several holds.

    ``envs`` always says which environments the rows of a tensor belong to.
    """

    def __init__(
        self,
        hold: Hold,
        models: dict[str, MLPModel],
        options: DecisionPpoCfg,
        gamma: float,
        control_period: float,
        is_multi_gpu: bool,
    ) -> None:
        self._hold, self._actor, self._options, self._is_multi_gpu = hold, models["actor"], options, is_multi_gpu
        self.distribution: HoldDistribution = self._actor.distribution
        device = str(self.distribution.opened.device)
        self.costs = Costs(hold, control_period, device)
        self._values = HoldValues(models["critic"], hold.lengths, self.costs.levels, gamma, device)
        self._lengths = torch.tensor(hold.lengths, dtype=torch.float32, device=device)
        self._practice = options.hold_practice[0]
        self._preferred_hold = torch.ones(self.costs.levels, device=device)
        self._refresh()

    def schedule(self, progress: float) -> None:
        """Opens the holds that are due at this share of the run. None that is open is closed again."""
        (start, end), (first, last) = self._options.holds_open, self._options.hold_practice
        share = 1.0 if progress >= end else max(progress - start, 0.0) / max(end - start, 1e-9)
        opened = max(int(self.distribution.opened), 1 + math.ceil(share * (self._hold.choices - 1)))
        self.distribution.opened.fill_(opened)
        self.costs.open(self._hold.lengths[:opened])
        self._practice = first + (last - first) * min(progress, 1.0)
        self._refresh()

    def decide(self, obs: TensorDict, envs: Tensor | slice) -> Tensor:
        """Returns whole actions to train with."""
        self.distribution.update(self._actor.mlp(self._actor.get_latent(obs)))
        scores = self.distribution.scores(self.distribution.output) + self._pull[self.costs.level_of_env[envs]]
        shares = scores.softmax(1) @ self._with_practice
        choice = (shares / torch.empty_like(shares).exponential_().clamp(min=1e-20)).argmax(1)
        return self.distribution.sample_for(choice)

    def state_value(self, output: Tensor, envs: Tensor | slice) -> Tensor:
        """Returns the value of going on with the best holds, from the critic's output."""
        values, preferred = self._values_and_preferences(output, self.costs.level_of_env[envs])
        return (values * preferred).sum(1)

    def prepare_lesson(self, decisions: Any, output: Tensor, envs: Tensor, steps: int) -> Tensor:
        """Adds :data:`LESSON` to a rollout's packed storage, and returns the values of the holds that were taken."""
        level, rows = self.costs.level_of_env[envs], len(envs)
        choice = decode_choice(decisions.actions[0, :, self._hold.column], self._hold.choices)
        values, preferred = self._values_and_preferences(output, level)
        lesson = {
            "weights": self._values.weights(level, choice),
            "exact": self._exact[level, choice].unsqueeze(1),
            "pull": self._pull[level],
            "preferred": preferred,
        }
        decisions.observations = decisions.observations.clone(recurse=False)
        decisions.observations[LESSON] = TensorDict(lesson, [rows]).unsqueeze(0)

        def by_level(levels: Tensor, amounts: Tensor) -> Tensor:
            sums = amounts.new_zeros(self.costs.levels).index_add(0, levels, amounts)
            return mean_over_ranks(sums, self._is_multi_gpu)

        ones = torch.ones(rows, device=level.device)
        lived = by_level(self.costs.level_of_env, torch.full_like(self.costs.level_of_env, steps).float())
        count, planned = by_level(level, ones), by_level(level, self._lengths[choice])
        self.costs.rate = self.costs.rate.lerp(count / lived.clamp(min=1), 0.3)
        completed = lived / planned  # wake-ups and resets cut holds short
        self._preferred_hold = completed * by_level(level, preferred @ self._lengths) / count
        return values.gather(1, choice.unsqueeze(1)).squeeze(1)

    @contextlib.contextmanager
    def teaching(self, critic: nn.Module) -> Iterator[None]:
        """Within this, rsl_rl's update finds the critic giving the taken hold's value, and fits the scores as well."""

        def value_of_taken_hold(module: nn.Module, arguments: tuple, output: Tensor) -> Tensor:
            lesson = arguments[0][LESSON]
            scores = self.distribution.scores(self.distribution.output) + lesson["pull"]
            loss = -(lesson["preferred"] * scores.log_softmax(1)).sum(1).mean()
            value = (output.float() * lesson["weights"]).sum(1, keepdim=True) + lesson["exact"]
            return _AlsoMinimise.apply(value, _SCORE_LOSS * loss)

        with critic.register_forward_hook(value_of_taken_hold):
            yield

    @torch.no_grad()
    def keep_rates(self, obs: TensorDict, reward_size: Tensor) -> None:
        """Moves the costs that training is to find, after an update on the decisions ``obs``."""
        opened = int(self.distribution.opened)
        if not self.costs.is_found or opened == 1:
            return
        self.costs.update(self._preferred_hold, float(mean_over_ranks(reward_size, self._is_multi_gpu)))
        if self._hold.cfg.target_hz is not None:
            scores = self._actor.mlp(self._actor.get_latent(obs))[:, -self._hold.choices :]
            tilt = tilt_to(scores[:, :opened], float(self.costs.mean_hold) - self._hold.lengths[0])
            self._actor.mlp[-1].bias[-self._hold.choices :][:opened] += mean_over_ranks(tilt, self._is_multi_gpu)

    def _values_and_preferences(self, output: Tensor, level: Tensor) -> tuple[Tensor, Tensor]:
        values = self._values.learnt_part(output, level) + self._exact[level]
        above_worst = (values - values.amin(1, keepdim=True)) / self._temperature[level]
        return values, above_worst.masked_fill(self._is_closed, -math.inf).softmax(1)

    def _refresh(self) -> None:
        """Computes the tables, by level, that stay the same for a whole rollout."""
        cost = self.costs.cost * self._options.reward_scale
        self._exact = self._values.exact_part(cost, self.costs.rate)
        self._temperature = (_TEMPERATURE * cost).clamp(min=1e-6).unsqueeze(1)
        self._is_closed = self.distribution.closed < 0
        distance = (self._lengths.unsqueeze(1) / self._lengths).log() / _PRACTICE_SPREAD
        nearby = (distance.square() / -2).exp().clamp(min=_PRACTICE_FLOOR).masked_fill(self._is_closed, 0.0)
        same = torch.eye(len(nearby), device=nearby.device)
        self._with_practice = same.lerp(nearby / nearby.sum(1, keepdim=True), self._practice)
        self._pull = torch.zeros_like(self._exact)
        if self._hold.cfg.adaptive:
            self._pull = pull_towards(self.costs.mean_hold, self._lengths)
