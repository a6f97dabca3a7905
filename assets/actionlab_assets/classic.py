"""The articulations of the classic tasks."""

from typing import Any

from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.assets import ArticulationCfg, RigidObjectCfg
from isaaclab.sim import UsdFileCfg

from . import DATA
from .figures import TRAY_HEIGHT

ARM, FINGERS = "panda_joint[1-7]", "panda_finger_joint[12]"
_FRANKA_POSE = (1.157, -1.066, -0.155, -2.239, -1.841, 1.003, 0.469)


def _articulation(usd: str, prim: str, actuators: dict[str, ImplicitActuatorCfg], **start: Any) -> ArticulationCfg:
    return ArticulationCfg(
        prim_path=f"{{ENV_REGEX_NS}}/{prim}",
        spawn=UsdFileCfg(usd_path=str(DATA / f"{usd}.usda")),
        init_state=ArticulationCfg.InitialStateCfg(**start),
        actuators=actuators,
    )


def _drive(joints: str, stiffness: float = 0.0, damping: float = 0.0, **fields: Any) -> ImplicitActuatorCfg:
    return ImplicitActuatorCfg(joint_names_expr=[joints], stiffness=stiffness, damping=damping, **fields)


CARTPOLE_CFG = _articulation(
    "cartpole",
    "Robot",
    {"cart": _drive("slider", 0.0, 10.0, joint_effort_limit=400.0), "pole": _drive("hinge")},
    pos=(0.0, 0.0, 1.0),
)

# MuJoCo solves constraints without a drive's damping, so stiff drives get an armature of about damping · dt.
BALANCER_CFG = _articulation(
    "balancer",
    "Robot",
    {"knees": _drive("knee_.", 400.0, 40.0, joint_effort_limit=1000.0, armature=0.4), "hips": _drive("hip_.")},
    pos=(0.0, 0.0, TRAY_HEIGHT),
)
BALL_CFG = RigidObjectCfg(
    prim_path="{ENV_REGEX_NS}/Ball",
    spawn=UsdFileCfg(usd_path=str(DATA / "ball.usda")),
    init_state=RigidObjectCfg.InitialStateCfg(pos=(0.0, 0.0, 1.0)),
)

FRANKA_CFG = _articulation(
    "franka",
    "Robot",
    {
        "shoulder": _drive("panda_joint[1-4]", 400.0, 80.0, joint_effort_limit=87.0, armature=0.6),
        "wrist": _drive("panda_joint[5-7]", 400.0, 80.0, joint_effort_limit=12.0, armature=0.3),
        "fingers": _drive(FINGERS, 1e4, 100.0, joint_effort_limit=200.0, armature=2.0),
    },
    pos=(1.0, 0.0, 0.0),
    rot=(0.0, 0.0, 1.0, 0.0),
    joint_pos={f"panda_joint{n}": angle for n, angle in enumerate(_FRANKA_POSE, start=1)} | {FINGERS: 0.035},
)
FRANKA_SPEEDS = {"panda_joint[1-4]": 2.175, "panda_joint[5-7]": 2.61}
CABINET_CFG = _articulation("cabinet", "Cabinet", {"drawer": _drive(".*", 0.0, 2.0)}, pos=(0.0, 0.0, 0.4))
