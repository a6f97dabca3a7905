"""A task of one's own: a two-link arm that lifts itself from hanging and stays upright."""

import actionlab

actionlab.register("MyRobot-Lift", "my_robot.task:LiftEnvCfg", "my_robot.task:LiftAgentCfg")
