"""How each task is evaluated. The functions load only when called, so a mistyped scenario is refused at once."""

import pkgutil
from collections.abc import Callable
from typing import Any

from actionlab import Protocol, Scenario

EVOBOT_COST, GO1_COST, CAR_COST = 0.01, 0.005, 0.1
"""Of a decision."""
EVOBOT_PUSHES, GO1_PUSHES = (3.0, 6.0), (5.0, 10.0, 15.0)


def _function(family: str, name: str, module: str = "scenarios") -> Callable[[Any], Any]:
    return lambda argument: pkgutil.resolve_name(f"{__package__}.{family}.{module}:{name}")(argument)


def _protocol(family: str, scenarios: str, reward: str, cost: float, pushes: tuple[float, ...] = ()) -> Protocol:
    """Each scenario is the function of its name in the family's ``scenarios`` module."""
    found = {
        name: Scenario() if name == "training" else Scenario(_function(family, name), pushes * (name == "push"))
        for name in scenarios.split()
    }
    return Protocol(found, _function(family, reward), cost)


_PROFILES = "gentle_curve velocity_changes run_then_turn push"
VELOCITY = _protocol("evobot", "steady profile push", "table_a5", EVOBOT_COST, EVOBOT_PUSHES)
WHOLE_BODY = _protocol("evobot", "carry fast heavy rough delay", "table_4_3", EVOBOT_COST)
JOYSTICK = _protocol("go1", f"joystick {_PROFILES}", "joystick_reward", GO1_COST, GO1_PUSHES)
GAIT = _protocol("go1", f"training {_PROFILES}", "gait_reward", GO1_COST, GO1_PUSHES)
PARK = _protocol("rccar", "park randomized", "published_reward", CAR_COST)
AS_TRAINED = Protocol()
CABINET = Protocol(
    use_published_reward=_function("classic", "cabinet_reward"),
    successes={"drawer_open": _function("classic", "is_open", "cabinet_terms")},
    goal_terminations=("opened",),
)
