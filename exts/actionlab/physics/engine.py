"""The compiled loop that steps many environments through MuJoCo's C engine.

Each thread owns one ``mjModel`` and one ``mjData``. For each of its environments it copies in what differs between
environments, runs the physics steps, and copies the results out. Arrays are reached through their addresses, which
travel in the records defined below.
"""

import ctypes
import functools
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np
import torch
from llvmlite import binding
from mujoco.introspect import ast_nodes, structs
from numba import carray, config, njit, prange, set_num_threads, types
from numba.extending import intrinsic
from numba.np.unsafe.ndarray import to_fixed_tuple

from ..actions.law import Motor
from ..actions.scalar_law import motor_over, motor_torque

_P = types.int64  # pointers travel as integers
_forward = types.ExternalFunction("mj_forwardSkip", types.void(_P, _P, types.int32, types.int32))
_euler = types.ExternalFunction("mj_Euler", types.void(_P, _P))
_implicit = types.ExternalFunction("mj_implicit", types.void(_P, _P))
_accelerations = types.ExternalFunction("mj_rnePostConstraint", types.void(_P, _P))
_set_constants = types.ExternalFunction("mj_setConst", types.void(_P, _P))
_contact_force = types.ExternalFunction("mj_contactForce", types.void(_P, _P, types.int32, _P))

_FIELDS = len(Motor._fields)

DIVERGED = 1e6
"""A position or velocity beyond this ends an environment's stepping, and its velocities become NaN."""

ARRAYS = ("qpos", "qvel", "qfrc_applied", "ctrl", "xpos", "xmat")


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

CONTACT = np.dtype(
    [("geoms", np.int32, 2), ("normal", np.float32, 3), ("force", np.float32, 3), ("points", np.float32, (2, 3))]
)
"""The force is that on the first geom, and each point is in its own body's frame."""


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


class ContactLayout(NamedTuple):
    """Byte offsets in ``mjData`` and ``mjContact``. They are arguments, so cached code suits any MuJoCo release."""

    ncon: int
    contact: int
    pos: int
    frame: int
    geom: int
    efc_address: int
    size: int


@functools.cache
def start() -> None:
    """Lets compiled code find MuJoCo's functions, and has Numba share torch's threads, which would spin beside it."""
    binding.load_library_permanently(str(next(Path(mujoco.__file__).parent.glob("*mujoco.*[0-9l]*"))))
    config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]
    threads = torch.get_num_threads()
    set_num_threads(min(threads, config.NUMBA_NUM_THREADS))
    torch.set_num_threads(threads)  # starting Numba's pool resets the count that the two share


def _c_type(node: Any) -> Any:
    """The ctypes equivalent of a type in MuJoCo's description of its own headers."""
    if isinstance(node, ast_nodes.PointerType):
        return ctypes.c_void_p
    if isinstance(node, ast_nodes.ArrayType):
        return _c_type(node.inner_type) * int(np.prod(node.extents))
    if node.name in structs.STRUCTS:
        fields = [(field.name, _c_type(field.type)) for field in structs.STRUCTS[node.name].fields]
        return type(node.name, (ctypes.Structure,), {"_fields_": fields})
    sizes = {"int": 4, "float": 4, "mjtByte": 1, "mjtBool": 1, "mjtNum": 8, "mjtSize": 8, "size_t": 8}
    size = (sizes | {"uintptr_t": 8, "uint64_t": 8})[node.name]
    return {1: ctypes.c_int8, 4: ctypes.c_int32, 8: ctypes.c_int64}[size]


_Data, _Contact = (_c_type(ast_nodes.ValueType(name)) for name in ("mjData", "mjContact"))
CONTACT_LAYOUT = ContactLayout(
    ncon=_Data.ncon.offset,
    contact=_Data.contact.offset,
    pos=_Contact.pos.offset,
    frame=_Contact.frame.offset,
    geom=_Contact.geom.offset,
    efc_address=_Contact.efc_address.offset,
    size=ctypes.sizeof(_Contact),
)


@intrinsic
def _pointer(context: Any, address: Any) -> Any:
    return types.voidptr(types.int64), lambda target, builder, signature, args: builder.inttoptr(
        args[0], target.get_value_type(types.voidptr)
    )


@njit(inline="always")
def _doubles(address: int, count: int) -> np.ndarray:
    return carray(_pointer(address), count, np.float64)


@njit(inline="always")
def _ints(address: int, count: int) -> np.ndarray:
    return carray(_pointer(address), count, np.int32)


@njit
def _copy(links: np.ndarray, env: int, into_mujoco: bool) -> None:
    for link in links:
        count = link.count
        batch = carray(_pointer(link.batch + 4 * env * count), count, np.float32)
        own = _doubles(link.own, count)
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
    qpos, qvel = _doubles(thread.qpos, sizes.nq), _doubles(thread.qvel, sizes.nv)
    applied, ctrl = _doubles(thread.qfrc_applied, sizes.nv), _doubles(thread.ctrl, sizes.nu)
    for term in terms:
        slots = carray(_pointer(term.slots), term.joints, SLOT)
        motors = carray(_pointer(term.motors), (_FIELDS, term.envs, term.joints), np.float32)
        forward = carray(_pointer(term.forward), (substep + 1, term.envs, term.joints), np.float32)
        torque = carray(_pointer(term.torque), (term.envs, term.joints), np.float32)
        torques = carray(_pointer(term.torques), (substep + 1, term.envs, term.joints), np.float32)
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
def _read_contacts(
    thread: Any, layout: ContactLayout, geom_body: np.ndarray, out: np.ndarray, wrench: np.ndarray
) -> int:
    """Fills ``out`` with the contacts that carry a force, as far as it reaches, and returns how many there are."""
    first = carray(_pointer(thread.data + layout.contact), 1, np.int64)[0]
    count = 0
    for index in range(_ints(thread.data + layout.ncon, 1)[0]):
        contact = first + index * layout.size
        if _ints(contact + layout.efc_address, 1)[0] < 0:
            continue
        count += 1
        if count > len(out):
            continue
        row = out[count - 1]
        position, frame = _doubles(contact + layout.pos, 3), _doubles(contact + layout.frame, 9)
        _contact_force(thread.model, thread.data, index, wrench.ctypes.data)
        for axis in range(3):
            row.normal[axis] = frame[axis]
            row.force[axis] = -(wrench[0] * frame[axis] + wrench[1] * frame[3 + axis] + wrench[2] * frame[6 + axis])
        for side in range(2):
            geom = _ints(contact + layout.geom, 2)[side]
            body = geom_body[geom]
            origin, axes = _doubles(thread.xpos + 8 * 3 * body, 3), _doubles(thread.xmat + 8 * 9 * body, 9)
            x, y, z = position[0] - origin[0], position[1] - origin[1], position[2] - origin[2]
            row.geoms[side] = geom
            for axis in range(3):
                row.points[side, axis] = x * axes[axis] + y * axes[3 + axis] + z * axes[6 + axis]
    return count


@njit
def _advance(thread: Any, env: int, stepping: Stepping, sizes: Sizes, terms: np.ndarray) -> bool:
    qpos, qvel = _doubles(thread.qpos, sizes.nq), _doubles(thread.qvel, sizes.nv)
    applied = _doubles(thread.qfrc_applied, sizes.nv)
    span = stepping.substeps / stepping.taken
    for index in range(stepping.taken):
        _drive(terms, env, int((index + 0.5) * span), span, thread, sizes)
        if not (_bounded(qpos) and _bounded(qvel) and _bounded(applied)):
            qvel[:] = np.nan
            return False
        _forward(thread.model, thread.data, 0, 1)
        if stepping.euler:
            _euler(thread.model, thread.data)
        else:
            _implicit(thread.model, thread.data)
    return True


@njit(parallel=True, cache=True)
def step(
    threads: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    stepping: Stepping,
    sizes: Sizes,
    accelerations: bool,
    terms: np.ndarray,
    layout: ContactLayout,
    geom_body: np.ndarray,
    contacts: np.ndarray,
    contact_counts: np.ndarray,
) -> None:
    """Advances every environment. ``contacts`` has no rows unless a sensor reads them."""
    envs = len(contact_counts)
    for t in prange(len(threads)):
        thread, wrench = threads[t], np.empty(6)
        for env in range(t * envs // len(threads), (t + 1) * envs // len(threads)):
            _copy(inputs[t], env, True)
            whole = _advance(thread, env, stepping, sizes, terms)
            contact_counts[env] = 0
            if whole and contacts.shape[1]:
                contact_counts[env] = _read_contacts(thread, layout, geom_body, contacts[env], wrench)
            if whole and accelerations:
                _accelerations(thread.model, thread.data)
            _copy(outputs[t], env, False)


@njit(cache=True)
def set_constants(thread: Any, inputs: np.ndarray, outputs: np.ndarray, envs: np.ndarray) -> None:
    """Recomputes what MuJoCo derives from masses and armatures, for some environments."""
    for env in envs:
        _copy(inputs, env, True)
        _set_constants(thread.model, thread.data)
        _copy(outputs, env, False)


@njit(cache=True)
def pack_contacts(contacts: np.ndarray, counts: np.ndarray, shapes: np.ndarray, out: tuple) -> int:
    """Writes all environments' contacts into Newton's (shape0, shape1, normal, force, point0, point1)."""
    shape0, shape1, normal, force, point0, point1 = out
    total = 0
    for env in range(len(counts)):
        for row in contacts[env, : counts[env]]:
            shape0[total], shape1[total] = shapes[env, row.geoms[0]], shapes[env, row.geoms[1]]
            for axis in range(3):
                normal[total, axis], force[total, axis] = row.normal[axis], row.force[axis]
                point0[total, axis], point1[total, axis] = row.points[0, axis], row.points[1, axis]
            total += 1
    return total
