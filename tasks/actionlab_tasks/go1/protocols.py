"""How the Go1's tasks are evaluated."""

from ..protocols import protocol

DECISION_COST = 0.005
PUSHES = (5.0, 10.0, 15.0)

_SHARED = ["gentle_curve", "velocity_changes", "run_then_turn", "push"]
JOYSTICK = protocol(__package__, ["joystick", *_SHARED, "full_stick"], "joystick_reward", DECISION_COST, PUSHES)
GAIT = protocol(__package__, ["training", *_SHARED, "full_stick"], "gait_reward", DECISION_COST, PUSHES)
