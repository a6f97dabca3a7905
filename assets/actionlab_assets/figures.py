"""The robots' figures. Task configurations import these, and never the modules that build USD files with ``pxr``."""

import math
from typing import Any

import yaml

from . import DATA

GRAVITY = 9.81

EVOBOT: dict[str, Any] = yaml.safe_load((DATA / "evobot.yaml").read_bytes())

GO1: dict[str, Any] = yaml.safe_load((DATA / "go1.yaml").read_bytes())
LEGS = {"FR": (1, -1), "FL": (1, 1), "RR": (-1, -1), "RL": (-1, 1)}
"""The signs of the x and y of each of the Go1's hips."""
PARTS = ("hip", "thigh", "calf")

# BallBalance and FrankaCabinet.
LEG_LENGTH, FOOT_CIRCLE = 0.36, 0.4
TRAY_HEIGHT = 0.05 + math.sqrt(2) * LEG_LENGTH
HANDLE = (0.3, 0.01, 0.0)
"""In the drawer's frame."""
FINGER_ROOT, GRASP = 0.165, 0.205
"""How far along the hand, from the last joint, the fingers begin and where they grasp."""
