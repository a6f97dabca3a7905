"""Registers actionlab's tasks. Their configurations load only when one is used."""

import importlib.util

from actionlab.registry import register

_TASKS = {
    "Evobot-Velocity": ("evobot", "velocity_cfg:VelocityEnvCfg", "VelocityAgentCfg", "VELOCITY"),
    "Evobot-WholeBody": ("evobot", "wholebody_cfg:WholeBodyEnvCfg", "WholeBodyAgentCfg", "WHOLE_BODY"),
    "Go1-Joystick": ("go1", "joystick_cfg:JoystickEnvCfg", "JoystickAgentCfg", "JOYSTICK"),
    "Go1-Gait": ("go1", "gait_cfg:GaitEnvCfg", "GaitAgentCfg", "GAIT"),
    "RCCar-Park": ("rccar", "park_cfg:ParkEnvCfg", "ParkAgentCfg", "PARK"),
    "Cartpole": ("classic", "cartpole_cfg:CartpoleEnvCfg", "CartpoleAgentCfg", "AS_TRAINED"),
    "BallBalance": ("classic", "ball_cfg:BallBalanceEnvCfg", "BallBalanceAgentCfg", "AS_TRAINED"),
    "FrankaCabinet": ("classic", "cabinet_cfg:FrankaCabinetEnvCfg", "FrankaCabinetAgentCfg", "CABINET"),
}


def register_tasks() -> None:
    """Importing the package calls this. It also serves as Isaac Lab's ``--external_callback``."""
    import gymnasium

    for name, (family, env, agent, protocol) in _TASKS.items():
        task, package = f"ActionLab-{name}", f"{__name__}.{family}"
        if task not in gymnasium.registry:
            register(task, f"{package}.{env}", f"{package}.agents:{agent}", f"{__name__}.protocols:{protocol}")


if importlib.util.find_spec("gymnasium"):  # Isaac Sim loads the package even where Isaac Lab is missing
    register_tasks()
