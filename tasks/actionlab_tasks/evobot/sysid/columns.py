"""The columns of a two-wheeled robot's log."""

SIDES = ("left", "right")
COLUMNS = {
    "time": "s",
    "pitch": "rad",
    "pitch_rate": "rad/s",
    "yaw_rate": "rad/s",
    "left_command": "N m",
    "left_current": "A",
    "left_speed": "rad/s",
    "right_command": "N m",
    "right_current": "A",
    "right_speed": "rad/s",
}
"""Each with the unit that it has unless its header names another."""
