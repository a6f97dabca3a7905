"""The Go1's articulation."""

from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.assets import ArticulationCfg
from isaaclab.sim import UsdFileCfg

from . import DATA
from .figures import GO1 as FIGURES
from .figures import LEGS, PARTS

JOINTS = [f"{leg}_{part}_joint" for leg in LEGS for part in PARTS]
"""In the order of Unitree's interface."""


def _by_part(figure: str) -> dict[str, float]:
    return {f".*_{part}_joint": FIGURES[part][figure] for part in PARTS}


GO1_CFG = ArticulationCfg(
    prim_path="{ENV_REGEX_NS}/Robot",
    spawn=UsdFileCfg(usd_path=str(DATA / "go1.usda")),
    init_state=ArticulationCfg.InitialStateCfg(
        pos=(0.0, 0.0, 0.278),
        joint_pos={".R_hip_joint": 0.1, ".L_hip_joint": -0.1, ".*_thigh_joint": 0.9, ".*_calf_joint": -1.8},
    ),
    actuators={
        "legs": ImplicitActuatorCfg(
            joint_names_expr=[".*"],
            stiffness=35.0,
            damping=0.5,
            joint_effort_limit=_by_part("torque_limit"),
            joint_velocity_limit=100.0,
            armature=FIGURES["armature"],
            friction=_by_part("friction"),
            dynamic_friction=_by_part("friction"),
        )
    },
)
