"""Noticing the changes that no action caused."""

import torch
from isaaclab.envs import ManagerBasedRLEnv
from torch import Tensor


class Surprises:
    """Watches for redrawn commands, and for the pushes of :mod:`actionlab.mdp.events`."""

    def __init__(self, env: ManagerBasedRLEnv) -> None:
        self._env = env
        self._counters = [
            env.command_manager.get_term(name).command_counter for name in env.command_manager.active_terms
        ]
        self._draws = self._count()

    def since_last_call(self) -> Tensor:
        before, self._draws = self._draws, self._count()
        surprised = self._draws != before
        if (pushed := self._env.extras.pop("pushed", None)) is not None:
            surprised[pushed] = True
        return surprised

    def _count(self) -> Tensor:
        return sum(self._counters, torch.zeros_like(self._env.episode_length_buf))
