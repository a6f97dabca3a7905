"""Generalized and time-adaptive actions for Isaac Lab.

The names below load on first use, so that importing the package is quick and works without Isaac Lab.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

# OpenMP reads this when torch loads. With its default, waiting threads spin for so long that two programs on the same
# cores slow each other twentyfold.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")

if TYPE_CHECKING:
    from .actions.generalized_cfg import GeneralizedActionCfg as GeneralizedActionCfg
    from .actions.generalized_cfg import MotorCfg as MotorCfg
    from .actions.hold_cfg import HoldCfg as HoldCfg
    from .env import make_env as make_env
    from .evaluation.protocol import Protocol as Protocol
    from .evaluation.protocol import Scenario as Scenario
    from .learning.cfg import AgentCfg as AgentCfg
    from .learning.cfg import DecisionPpoCfg as DecisionPpoCfg
    from .physics.cfg import MuJoCoCpuSolverCfg as MuJoCoCpuSolverCfg
    from .physics.cfg import physics_presets as physics_presets
    from .presets import action_presets as action_presets
    from .presets import add_presets as add_presets
    from .presets import hold_presets as hold_presets
    from .registry import register as register

_MODULES = {
    "GeneralizedActionCfg": "actions.generalized_cfg",
    "MotorCfg": "actions.generalized_cfg",
    "HoldCfg": "actions.hold_cfg",
    "make_env": "env",
    "Protocol": "evaluation.protocol",
    "Scenario": "evaluation.protocol",
    "AgentCfg": "learning.cfg",
    "DecisionPpoCfg": "learning.cfg",
    "MuJoCoCpuSolverCfg": "physics.cfg",
    "physics_presets": "physics.cfg",
    "action_presets": "presets",
    "add_presets": "presets",
    "hold_presets": "presets",
    "register": "registry",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'actionlab' has no attribute '{name}'")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)
