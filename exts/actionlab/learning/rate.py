"""What a decision costs in training, and the rates that the costs are to give."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from ..actions.hold import Hold

_LEVEL_OF_ENV = (0, 1, 2, 3, 4, 0, 1, 2, 0, 1, 3, 2)
"""An adaptive run has five levels, from slow to fast. The slow ones get more environments, having fewer decisions."""
_LONGEST_MEAN, _SHORTEST_MEAN = 0.8, 1.3
"""The mean holds of the outer levels, as multiples of the longest and the shortest hold."""
_STEP, _LEAST_COST = 0.5, 1e-4
_MOST_COST = 0.3
"""Of the reward over the longest hold. Where a decision costs more, a robot gives its task up to save some."""


class Costs:
    """A cost for each *level*, which is a group of environments that train for one rate.

    A constant cost and a named rate have one level. The cost for a rate is found by dual ascent: it rises while the
    critic prefers holds that are too short. That works on the logarithms, and within bounds that follow the size of
    the rewards, so it needs no knowledge of the task.
    """

    def __init__(self, hold: Hold, control_period: float, device: str) -> None:
        self._hold, self._period = hold, control_period
        self.is_found = hold.cfg.adaptive or hold.cfg.target_hz is not None
        pattern = torch.tensor(_LEVEL_OF_ENV if hold.cfg.adaptive else (0,), device=device)
        self.level_of_env = pattern[torch.arange(hold.num_envs, device=device) % len(pattern)]
        self.levels = max(_LEVEL_OF_ENV) + 1 if hold.cfg.adaptive else 1
        self.cost = torch.full((self.levels,), float(hold.cfg.switch_cost), device=device)
        self.rate = torch.full((self.levels,), 1 / hold.lengths[0], device=device)
        """The measured decisions per control step."""
        self.mean_hold = torch.ones(self.levels, device=device)
        """The one that each level is to have, in control steps."""
        self._reward_size: float | None = None
        self.open(hold.lengths)

    def open(self, reached: range) -> None:
        """Sets the aims for a policy that has reached some of its holds."""
        cfg, lengths = self._hold.cfg, self._hold.lengths
        shortest, longest = reached[0], reached[-1]
        if cfg.target_hz is not None:
            self.mean_hold = torch.full_like(self.cost, min(1 / (cfg.target_hz * self._period), longest))
        elif cfg.adaptive:
            slowest, fastest = _LONGEST_MEAN * lengths[-1], _SHORTEST_MEAN * lengths[0]
            means = torch.linspace(math.log(slowest), math.log(fastest), self.levels, device=self.cost.device).exp()
            self.mean_hold = means.clamp(shortest, max(_LONGEST_MEAN * longest, shortest))
        else:  # at the full cost, a robot that can only hold briefly would rather fall than go on paying
            self.cost = torch.full_like(self.cost, cfg.switch_cost * (longest / lengths[-1]) ** 2)
        self._charge()

    @property
    def refund(self) -> Tensor | float:
        """What each environment gets back on every control step, so that a found cost never pays for a fall."""
        return (self.cost * self.rate)[self.level_of_env] if self.is_found else 0.0

    def update(self, preferred_hold: Tensor, reward_size: float) -> None:
        """Moves the costs, given the mean hold that the critic prefers at each and the mean size of a step's reward."""
        longest = self._hold.lengths[-1]
        if self._reward_size is None:
            self._reward_size = reward_size
            if self._hold.cfg.adaptive or not self._hold.cfg.switch_cost:
                self.cost = 0.1 * reward_size * self.mean_hold.square() / longest
        self._reward_size += 0.05 * (reward_size - self._reward_size)
        most = max(_MOST_COST * self._reward_size * longest, 1e-9)
        shortfall = (self.mean_hold / preferred_hold).log().nan_to_num(0.0).clamp(-0.5, 0.5)
        self.cost = (self.cost * (_STEP * shortfall).exp()).clamp(_LEAST_COST * most, most)
        self._charge()

    def state_dict(self) -> dict[str, Any]:
        return {"cost": self.cost.tolist(), "rate": self.rate.tolist(), "reward_size": self._reward_size}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if len(state["cost"]) == self.levels:
            self.rate, self._reward_size = self.rate.new_tensor(state["rate"]), state["reward_size"]
            if self.is_found:
                self.cost = self.cost.new_tensor(state["cost"])
            self._charge()

    def _charge(self) -> None:
        if self.levels == 1:
            self._hold.switch_cost = float(self.cost)
        else:
            self._hold.switch_cost = self.cost[self.level_of_env].to(self._hold.device)


def tilt_to(scores: Tensor, wanted: float) -> Tensor:
    """Returns what to add to each choice's score, in proportion to its length, for the mean best one to be ``wanted``.

    A cost alone cannot give a named rate, because on some tasks long holds are best even when decisions are free.
    """
    lengths = torch.arange(scores.shape[1], device=scores.device)
    reach = scores.max() - scores.min() + 1e-3
    low, high = -reach, reach
    for _ in range(24):
        middle = (low + high) / 2
        short = (scores + middle * lengths).argmax(1).float().mean() < wanted
        low, high = torch.where(short, middle, low), torch.where(short, high, middle)
    return high * lengths
