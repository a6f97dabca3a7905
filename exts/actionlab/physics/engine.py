"""The compiled loop that steps many environments through MuJoCo's C engine.

Each thread owns one ``mjModel`` and one ``mjData``. For each of its environments it copies in what differs between
environments, runs the physics steps, and copies the results out. Arrays are reached through their addresses, which
travel in the records defined below.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import carray, njit, prange
from numba.np.unsafe.ndarray import to_fixed_tuple

from ..actions.law import Motor
from ..actions.scalar_law import motor_over, motor_torque
from . import contacts, native
from .native import cached, doubles, pointer

_SPEED_LIMIT_SWEEPS = 8
_FIELDS = len(Motor._fields)

DIVERGED = 1e6
"""A position or velocity beyond this ends an environment's stepping, and its velocities become NaN."""

ARRAYS = ("qpos", "qvel", "qfrc_applied", "ctrl", "xpos", "xmat", "eq_active")


def _integers(*names: str) -> np.dtype:
    return np.dtype([(name, np.int64) for name in names])


THREAD = _integers("model", "data", *ARRAYS)
"""The addresses of a thread's model and data, and of some of the data's arrays."""

LINK = _integers("batch", "own", "count")
"""The addresses of a float32 array [envs, count], and of MuJoCo's ``count`` doubles for one environment."""

TERM = _integers("envs", "joints", "slots", "motors", "forward", "torque", "torques")
"""One generalized action: its size, and the addresses of its slots and of its :class:`MotorArrays`."""

SLOT = _integers("qpos", "qvel", "position_ctrl", "velocity_ctrl")
"""Where one joint lies in MuJoCo's arrays. A drive that it does not have is -1."""


class Sizes(NamedTuple):
    nq: int
    nv: int
    nu: int


class MotorArrays(NamedTuple):
    """The arrays that a generalized action shares with the solver."""

    motors: np.ndarray
    forward: np.ndarray
    torque: np.ndarray
    torques: np.ndarray


class Stepping(NamedTuple):
    """How one call advances time."""

    substeps: int
    """The task's physics steps."""
    taken: int
    """The steps in which MuJoCo covers them."""
    euler: bool
    dt: float
    """The length of each of those."""
    accelerations: bool
    """Whether a sensor reads the bodies' accelerations."""


class PerEnv(NamedTuple):
    """Arrays with a row per environment that no link covers."""

    eq_active: np.ndarray
    speed_limits: np.ndarray
    last_qpos: np.ndarray
    last_qvel: np.ndarray
    """These two receive the state at the start of a call's last step."""


class Sensed(NamedTuple):
    """Where each thread puts its contacts. ``contacts`` has no columns unless a sensor reads them."""

    contacts: np.ndarray
    counts: np.ndarray
    geom_body: np.ndarray


@njit
def _copy(links: np.ndarray, env: int, into_mujoco: bool) -> None:
    for link in links:
        count = link.count
        batch = carray(pointer(link.batch + 4 * env * count), count, np.float32)
        own = doubles(link.own, count)
        if into_mujoco:
            for i in range(count):
                own[i] = batch[i]
        else:
            for i in range(count):
                batch[i] = own[i]


@njit
def _bounded(values: np.ndarray) -> bool:
    total = 0.0
    for value in values:
        total += abs(value)
    return total < DIVERGED


@njit
def _drive(terms: np.ndarray, env: int, substep: int, span: float, thread: Any, sizes: Sizes) -> None:
    """Does in the solver what ``GeneralizedAction.apply_actions`` does on other back ends, for ``span`` steps."""
    qpos, qvel = doubles(thread.qpos, sizes.nq), doubles(thread.qvel, sizes.nv)
    applied, ctrl = doubles(thread.qfrc_applied, sizes.nv), doubles(thread.ctrl, sizes.nu)
    for term in terms:
        slots = carray(pointer(term.slots), term.joints, SLOT)
        motors = carray(pointer(term.motors), (_FIELDS, term.envs, term.joints), np.float32)
        forward = carray(pointer(term.forward), (substep + 1, term.envs, term.joints), np.float32)
        torque = carray(pointer(term.torque), (term.envs, term.joints), np.float32)
        torques = carray(pointer(term.torques), (substep + 1, term.envs, term.joints), np.float32)
        for j in range(term.joints):
            slot, motor = slots[j], Motor(*to_fixed_tuple(motors[:, env, j], _FIELDS))
            if span != 1.0:
                motor = motor_over(motor, span)
            position, velocity = qpos[slot.qpos], qvel[slot.qvel]
            torque[env, j] = motor_torque(motor, position, velocity, forward[substep, env, j], torque[env, j])
            applied[slot.qvel] = torques[substep, env, j] = torque[env, j]
            if slot.position_ctrl >= 0:
                ctrl[slot.position_ctrl] = position
            if slot.velocity_ctrl >= 0:
                ctrl[slot.velocity_ctrl] = velocity


@njit
def _limit_speeds(thread: Any, limits: np.ndarray, sizes: Sizes, dt: float) -> None:
    """Brakes each joint that is too fast by an impulse in that joint, which keeps the robot's momentum."""
    qvel = doubles(thread.qvel, sizes.nv)
    for _ in range(_SPEED_LIMIT_SWEEPS):
        has_braked = False
        for dof in range(sizes.nv):
            excess = abs(qvel[dof]) - limits[dof]
            if not excess > 1e-6:
                continue
            change, has_braked = np.zeros(sizes.nv), True
            change[dof] = 1.0
            native.mj_solveM(thread.model, thread.data, change.ctypes.data, change.ctypes.data, 1)
            change *= -np.copysign(excess, qvel[dof]) / change[dof]
            native.mj_integratePos(thread.model, thread.qpos, change.ctypes.data, dt)
            qvel += change
        if not has_braked:
            return


@njit
def _advance(
    thread: Any, env: int, stepping: Stepping, sizes: Sizes, terms: np.ndarray, per_env: PerEnv, given: contacts.Given
) -> bool:
    qpos, qvel = doubles(thread.qpos, sizes.nq), doubles(thread.qvel, sizes.nv)
    applied = doubles(thread.qfrc_applied, sizes.nv)
    carray(pointer(thread.eq_active), per_env.eq_active.shape[1], np.bool_)[:] = per_env.eq_active[env]
    span = stepping.substeps / stepping.taken
    for index in range(stepping.taken):
        _drive(terms, env, int((index + 0.5) * span), span, thread, sizes)
        if not (_bounded(qpos) and _bounded(qvel) and _bounded(applied)):
            qvel[:] = np.nan
            return False
        if index == stepping.taken - 1:
            per_env.last_qpos[env], per_env.last_qvel[env] = qpos, qvel
        if len(given.starts):
            contacts.forward_with(thread, given, env)
        else:
            native.mj_forwardSkip(thread.model, thread.data, 0, 1)
        if stepping.euler:
            native.mj_Euler(thread.model, thread.data)
        else:
            native.mj_implicit(thread.model, thread.data)
        if _bounded(qvel):
            _limit_speeds(thread, per_env.speed_limits[env], sizes, stepping.dt)
    return True


@njit
def _step_some(
    thread: Any,
    envs: range,
    links: tuple,
    stepping: Stepping,
    sizes: Sizes,
    terms: np.ndarray,
    per_env: PerEnv,
    given: contacts.Given,
    sensed: np.ndarray,
    geom_body: np.ndarray,
) -> int:
    """Returns the number of these environments' contacts, if ``sensed`` has room for any."""
    (inputs, outputs), wrench, count = links, np.empty(6), 0
    for env in envs:
        _copy(inputs, env, True)
        whole = _advance(thread, env, stepping, sizes, terms, per_env, given)
        if whole and len(sensed):
            count = contacts.read(thread, env, geom_body, sensed, count, wrench)
        if whole and stepping.accelerations:
            native.mj_rnePostConstraint(thread.model, thread.data)
        _copy(outputs, env, False)
    return count


@cached(parallel=True)
def step(
    threads: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    stepping: Stepping,
    sizes: Sizes,
    terms: np.ndarray,
    per_env: PerEnv,
    given: contacts.Given,
    found: np.ndarray,
    counts: np.ndarray,
    geom_body: np.ndarray,
) -> None:
    """Advances every environment. The last three arguments are the fields of :class:`Sensed`."""
    envs = len(per_env.last_qvel)
    for t in prange(len(threads)):
        own, links = range(t * envs // len(threads), (t + 1) * envs // len(threads)), (inputs[t], outputs[t])
        counts[t] = _step_some(threads[t], own, links, stepping, sizes, terms, per_env, given, found[t], geom_body)


@cached()
def set_constants(thread: Any, inputs: np.ndarray, outputs: np.ndarray, envs: np.ndarray) -> None:
    """Recomputes what MuJoCo derives from masses and armatures, for some environments."""
    for env in envs:
        _copy(inputs, env, True)
        native.mj_setConst(thread.model, thread.data)
        _copy(outputs, env, False)
