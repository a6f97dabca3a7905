"""Curricula that any task can use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from isaaclab.managers import CurriculumTermCfg, ManagerTermBase

from ..common.configs import get_path, has_path, set_path

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv


class _Ramp(ManagerTermBase):
    def __init__(self, cfg: CurriculumTermCfg, env: ManagerBasedRLEnv) -> None:
        super().__init__(cfg, env)
        self._configured: dict[str, float] = {}

    def __call__(
        self, env: ManagerBasedRLEnv, env_ids: Any, factors: dict[str, float], between: tuple[float, float]
    ) -> float:
        start, end = between
        progress = min(max((env.common_step_counter * env.step_dt - start) / (end - start), 0.0), 1.0)
        live = {"rewards": env.reward_manager.cfg, "commands": env.command_manager.cfg}
        for path, factor in factors.items():
            if has_path(live, path) and get_path(live, path) is not None:
                configured = self._configured.setdefault(path, get_path(live, path))
                set_path(live, path, configured * (factor + (1 - factor) * progress))
        return progress

    def state_dict(self) -> dict[str, Any]:
        """It keeps nothing: the time says how far it is."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass


def ramp(factors: dict[str, float], between: tuple[float, float]) -> CurriculumTermCfg:
    """Starts numbers of rewards and commands at a multiple of their configured values, and moves them to those.

    Args:
        factors: The multiples, by path, such as ``{"rewards.fall.weight": 0.5}``. A term that is absent is passed over.
        between: The simulated seconds of training at which the move begins and ends.
    """
    return CurriculumTermCfg(func=_Ramp, params={"factors": factors, "between": between})
