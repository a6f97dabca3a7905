"""Registers actionlab's tasks. Their configurations load only when one is used."""

from actionlab.registry import register

_TASKS = {
    "Evobot-Velocity": ("evobot", "velocity_cfg:VelocityEnvCfg", "VelocityAgentCfg", "VELOCITY"),
    "Go1-Joystick": ("go1", "joystick_cfg:JoystickEnvCfg", "JoystickAgentCfg", "JOYSTICK"),
    "Go1-Gait": ("go1", "gait_cfg:GaitEnvCfg", "GaitAgentCfg", "GAIT"),
    "RCCar-Park": ("rccar", "park_cfg:ParkEnvCfg", "ParkAgentCfg", "PARK"),
}

for _name, (_family, _env, _agent, _protocol) in _TASKS.items():
    _package = f"{__name__}.{_family}"
    register(f"ActionLab-{_name}", f"{_package}.{_env}", f"{_package}.agents:{_agent}", f"{_package}.scenarios:{_protocol}")
