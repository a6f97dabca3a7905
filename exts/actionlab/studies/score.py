"""How well a trial does while it trains."""

from __future__ import annotations

import math

from torch import Tensor


class TrainingScore:
    """The return to expect of an episode, divided by an episode's full length in seconds.

    The mean reward alone would hide falls: a robot can follow its command very well for the second that it takes to tip
    over. Nor can a short stage wait for whole episodes. So early ends are taken to come at the rate that was seen.
    Where the mean reward is negative, ending early would save costs, so there it counts for the whole episode.
    """

    def __init__(self, step_dt: float, episode_steps: int) -> None:
        self._step_dt, self._episode_steps = step_dt, episode_steps
        self._rewards: list[Tensor] = []
        self._early_ends: list[Tensor] = []

    def add_step(self, reward: Tensor, terminated: Tensor) -> None:
        self._rewards.append(reward.mean())
        self._early_ends.append(terminated.float().mean())

    def take(self) -> float:
        """Returns the score of the steps since the last call."""
        reward, end_chance = (float(sum(values)) / len(values) for values in (self._rewards, self._early_ends))
        self._rewards, self._early_ends = [], []
        ends_per_episode = end_chance * self._episode_steps
        share_lived = -math.expm1(-ends_per_episode) / ends_per_episode if ends_per_episode else 1.0
        return min(share_lived * reward, reward) / self._step_dt
