"""The generalized action on a lifted wheel, whose motion is known."""

import numpy as np
import pytest
import torch
from isaaclab.actuators import DCMotorCfg, IdealPDActuatorCfg, ImplicitActuatorCfg, RemotizedPDActuatorCfg
from isaaclab.envs import ManagerBasedRLEnv
from scipy.linalg import expm

from actionlab import GeneralizedActionCfg as Action
from actionlab import MotorCfg
from actionlab.common.errors import UserError
from actionlab.isaac.machine import choose_device
from helpers import BACK_ENDS, WHEEL_INERTIA, WHEELS, constant, joints, lifted, lifted_cfg, set_joints

pytestmark = pytest.mark.integration
KP, KD, DT = 1.5, 0.2, 0.005
SPACES = {
    "position": Action.position(WHEELS, KP, KD),
    "delta_position_ms": Action.delta_position_ms(WHEELS, KP, KD),
    "delta_position_os": Action.delta_position_os(WHEELS, KP, KD),
    "velocity": Action.velocity(WHEELS, KD),
    "delta_velocity_ms": Action.delta_velocity_ms(WHEELS, KD),
    "delta_velocity_os": Action.delta_velocity_os(WHEELS, KD),
    "torque": Action.torque(WHEELS),
}
REMOTE = {"stiffness": 1.0, "damping": 0.1, "joint_parameter_lookup": [[-1.0, 1.0, 5.0], [1.0, 1.0, 5.0]]}
EXPLICIT = {"stiffness": 50.0, "damping": 3.0, "actuator_effort_limit": 2.0}


@pytest.mark.parametrize(("update", "decimation"), [("physics", 1), ("control", 4)])
@pytest.mark.parametrize("space", SPACES)
def test_table_5_1_step_by_step(space, update, decimation):
    with lifted(SPACES[space].replace(update=update), decimation=decimation) as env:
        term, desired = joints(env), 0.0
        for a in torch.rand(12, 2, 2) * 2 - 1:
            q, qd = term.q, term.qd
            state = q if "position" in space else qd
            desired = a + desired if space.endswith("ms") else a + state if space.endswith("os") else a
            expected = KP * (desired - q) - KD * qd if "position" in space else KD * (desired - qd)
            env.step(a)
            torch.testing.assert_close(term.torque, a if space == "torque" else expected, atol=1e-5, rtol=1e-5)


def analytic(cfg, a, steps):
    """The exact motion of I·q̈ = τ under a constant action."""
    system = np.array([[0, 1, 0], [cfg.c1, cfg.c2, 1], [0, 0, 0]]) / np.array([[1], [WHEEL_INERTIA], [1]])
    state = np.zeros(3)
    for step in range(1, steps + 1):
        state[2] = cfg.c3 * a + cfg.c4 * a * step
        state = expm(system * 4 * DT) @ state
    return state[:2]


def assert_follows_the_law(env, cfg):
    for _ in range(10):
        env.step(constant(env, 0.5))
    term = joints(env)
    assert [term.q[1, 0].item(), term.qd[1, 0].item()] == pytest.approx(analytic(cfg, 0.5, 10), rel=0.05)


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("physics", BACK_ENDS)
def test_lifted_wheel_has_its_analytic_response(physics, space):
    with lifted(SPACES[space], physics) as env:
        assert_follows_the_law(env, SPACES[space])


@pytest.mark.parametrize(
    "actuator",
    [
        (IdealPDActuatorCfg, EXPLICIT),
        (DCMotorCfg, EXPLICIT | {"saturation_effort": 20.0, "actuator_velocity_limit": 50.0}),
        (ImplicitActuatorCfg, {"stiffness": 0.0, "damping": 0.0, "joint_effort_limit": 2.0}),
        (ImplicitActuatorCfg, {"stiffness": 50.0, "damping": 0.0, "joint_effort_limit": 2.0}),
    ],
    ids=["ideal_pd", "dc_motor", "no_drive", "position_drive"],
)
@pytest.mark.parametrize("physics", BACK_ENDS)
def test_actuators_lose_their_gains_and_keep_their_limits(physics, actuator):
    with lifted(SPACES["position"], physics, actuator) as env:
        assert_follows_the_law(env, SPACES["position"])
        set_joints(env, -2.0, 0.0)
        env.step(constant(env, 1.0))
        assert joints(env).qd[0, 0].item() == pytest.approx(2.0 * 4 * DT / WHEEL_INERTIA, rel=0.02)


def test_it_works_in_a_stock_environment_without_the_wrapper():
    cfg = lifted_cfg(SPACES["position"])
    choose_device(cfg)
    env = ManagerBasedRLEnv(cfg)
    try:
        env.reset()
        env.num_actions = 2
        assert_follows_the_law(env, SPACES["position"])
    finally:
        env.close()


@pytest.mark.parametrize("physics", BACK_ENDS)
def test_no_drive_is_left_on_beneath_torque_control(physics):
    with lifted(SPACES["torque"], physics) as env:
        set_joints(env, 1.0, 2.0)
        for _ in range(5):
            env.step(constant(env, 0.0))
        torch.testing.assert_close(joints(env).qd, constant(env, 2.0), atol=1e-3, rtol=0)


@pytest.mark.parametrize("physics", BACK_ENDS)
def test_the_motor_delays_ramps_and_limits_speed(physics):
    motor = MotorCfg(delay=(0.03, 0.03), ramp=1000.0, speed_limit=91.0)
    with lifted(Action.torque(WHEELS, 100.0, motor=motor), physics) as env:
        torques = []
        for _ in range(30):
            env.step(constant(env, 1.0))
            torques.append(joints(env).torque[0, 0].item())
        assert torques[:3] == pytest.approx([0, 10, 30])  # six physics steps of delay, then 5 N m a step
        assert joints(env).qd[0, 0].item() == pytest.approx(91, abs=0.5)
        assert 40 < joints(env).q[0, 0] < 50  # seven turns, which PhysX itself does not count


def test_no_corner_of_the_sweep_gains_energy():
    for c2, speed in ((0.0, 5.0), (-3.0, 5.0), (-300.0, 0.05)):
        stiffness = dict(zip(WHEELS, (0.0, -40.0), strict=True))
        with lifted(Action(joint_names=WHEELS, c1=stiffness, c2=c2, c3=30.0)) as env:
            set_joints(env, 0.3, speed)
            term, energies = joints(env), []
            for _ in range(200):
                energies.append(WHEEL_INERTIA * term.qd[0] ** 2 - term.nominal[0] * term.q[0] ** 2)
                env.step(constant(env, 0.0))
            energies = torch.stack(energies)
            assert (energies[100:].amax(0) <= 1.01 * energies[:100].amax(0)).all()
            assert (energies.amax(0) <= 1.25 * energies[0]).all()  # the integrator's ripple at kp = 40


def test_coefficients_by_pattern_and_per_environment():
    cfg = Action(joint_names=["right.*", "left.*"], c1={"left.*": -2.0}, c3={"left.*": 2.0, "right.*": 3.0})
    with lifted(cfg.replace(randomize={"c[13]": (0.5, 1.5)}), num_envs=64, decimation=1) as env:
        term = joints(env)
        assert term.joint_names == WHEELS[::-1]
        env.step(constant(env, 1.0))
        factors = term.torque / torch.tensor([3.0, 2.0])
        assert 0.5 <= factors.min() < 0.6 < 1.4 < factors.max() <= 1.5
        torch.testing.assert_close(term.coefficients[0], factors * torch.tensor([0.0, -2.0]))
        applied = env.unwrapped.scene["robot"].actuators.applied_effort.torch[:, term.joint_ids]
        torch.testing.assert_close(applied, term.torque)


@pytest.mark.parametrize(
    ("cfg", "actuator", "message"),
    [
        (Action.torque(["wheel"]), None, "Unknown joint 'wheel'.*left_wheel_joint"),
        (Action(joint_names=WHEELS), None, "c3 = c4 = 0"),
        (Action(joint_names=WHEELS, c3={"left.*": 1.0}), None, "c3 = c4 = 0 on 'right_wheel_joint'"),
        (Action(joint_names=WHEELS, c3=float("inf")), None, "c3 must be a finite number"),
        (Action(joint_names=WHEELS, c1=5.0, c3=1.0), None, "write -5"),
        (Action.torque(WHEELS, update="often"), None, "physics, control"),
        (Action.velocity(WHEELS, 13.0), (IdealPDActuatorCfg, EXPLICIT), r"stable limit is -c1 \+ 400·\(-c2\) < 49\d\d"),
        (Action.position(WHEELS, 6000.0, 0.0), None, "unstable"),
        (Action.torque(WHEELS), (RemotizedPDActuatorCfg, REMOTE), "Holds still apply.*an ImplicitActuatorCfg"),
    ],
)
def test_bad_settings_are_refused(cfg, actuator, message):
    with pytest.raises(UserError, match=message), lifted(cfg, actuator=actuator):
        pass
