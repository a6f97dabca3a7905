"""The compiled loop that steps many environments through MuJoCo's C engine.

Each thread owns one ``mjModel`` and one ``mjData``. For each of its environments it copies in what differs between
environments, runs the physics steps, and copies the results out. Arrays are reached through *links*: rows of
(address of a float32 array [envs, n], address of MuJoCo's n doubles, n).
"""

import ctypes
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import torch
from llvmlite import binding
from mujoco.introspect import ast_nodes, structs
from numba import carray, config, njit, prange, set_num_threads, types
from numba.extending import intrinsic

from ..actions.law import MOTOR_FIELDS
from ..actions.scalar_law import motor_torque

binding.load_library_permanently(str(next(Path(mujoco.__file__).parent.glob("*mujoco.*[0-9l]*"))))
config.THREADING_LAYER_PRIORITY = [
    "omp",
    "tbb",
    "workqueue",
]  # torch's own threads, which would otherwise spin beside us
_torch_threads = torch.get_num_threads()
set_num_threads(min(_torch_threads, config.NUMBA_NUM_THREADS))
torch.set_num_threads(_torch_threads)  # starting Numba's pool resets the count that the two share
_P = types.int64  # pointers travel as integers
_forward = types.ExternalFunction("mj_forwardSkip", types.void(_P, _P, types.int32, types.int32))
_euler = types.ExternalFunction("mj_Euler", types.void(_P, _P))
_implicit = types.ExternalFunction("mj_implicit", types.void(_P, _P))
_accelerations = types.ExternalFunction("mj_rnePostConstraint", types.void(_P, _P))
_set_constants = types.ExternalFunction("mj_setConst", types.void(_P, _P))
_contact_force = types.ExternalFunction("mj_contactForce", types.void(_P, _P, types.int32, _P))

_FIELDS = len(MOTOR_FIELDS)

DIVERGED = 1e6
"""A position or velocity beyond this ends an environment's stepping, and its velocities become NaN."""

ADDRESSES = ("qpos", "qvel", "qfrc_applied", "ctrl", "xpos", "xmat")
"""The arrays of ``mjData`` whose addresses follow those of the model and the data in a thread's row."""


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
CONTACT_LAYOUT = (
    *(getattr(_Data, name).offset for name in ("ncon", "contact")),
    *(getattr(_Contact, name).offset for name in ("pos", "frame", "geom", "efc_address")),
    ctypes.sizeof(_Contact),
)
"""Byte offsets, passed as an argument so that cached code stays valid for another MuJoCo release."""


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
    for link in range(len(links)):
        count = links[link, 2]
        batch = carray(_pointer(links[link, 0] + 4 * env * count), count, np.float32)
        own = _doubles(links[link, 1], count)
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
def _drive(motors: np.ndarray, env: int, substep: int, thread: np.ndarray, sizes: tuple) -> None:
    """Does in the solver what ``GeneralizedAction.apply_actions`` does on other back ends.

    A row of ``motors`` is one action term: its numbers of environments and joints, and the addresses of its slots
    (indices into qpos, qvel, and ctrl for the two drives), motor table, feed-forward torques and output torques.
    """
    qpos, qvel = _doubles(thread[2], sizes[0]), _doubles(thread[3], sizes[1])
    applied, ctrl = _doubles(thread[4], sizes[1]), _doubles(thread[5], sizes[2])
    for term in range(len(motors)):
        envs, joints = motors[term, 0], motors[term, 1]
        slots = carray(_pointer(motors[term, 2]), (joints, 4), np.int64)
        table = carray(_pointer(motors[term, 3]), (_FIELDS, envs, joints), np.float32)
        forward = carray(_pointer(motors[term, 4]), (substep + 1, envs, joints), np.float32)
        torque = carray(_pointer(motors[term, 5]), (envs, joints), np.float32)
        for j in range(joints):
            q, qd = qpos[slots[j, 0]], qvel[slots[j, 1]]
            torque[env, j] = motor_torque(table[:, env, j], q, qd, forward[substep, env, j], torque[env, j])
            applied[slots[j, 1]] = torque[env, j]
            if slots[j, 2] >= 0:
                ctrl[slots[j, 2]] = q
            if slots[j, 3] >= 0:
                ctrl[slots[j, 3]] = qd


@njit
def _read_contacts(
    thread: np.ndarray, layout: tuple, geom_body: np.ndarray, out: np.ndarray, wrench: np.ndarray
) -> int:
    """Fills rows of (2 geoms, normal, force on the first geom, the point in each body's frame); returns the count."""
    model, data = thread[0], thread[1]
    first = carray(_pointer(data + layout[1]), 1, np.int64)[0]
    count = 0
    for index in range(_ints(data + layout[0], 1)[0]):
        contact = first + index * layout[6]
        if _ints(contact + layout[5], 1)[0] < 0:
            continue
        count += 1
        if count > len(out):
            continue
        row = out[count - 1]
        position, frame = _doubles(contact + layout[2], 3), _doubles(contact + layout[3], 9)
        _contact_force(model, data, index, wrench.ctypes.data)
        for axis in range(3):
            row[2 + axis] = frame[axis]
            row[5 + axis] = -(wrench[0] * frame[axis] + wrench[1] * frame[3 + axis] + wrench[2] * frame[6 + axis])
        for side in range(2):
            geom = _ints(contact + layout[4], 2)[side]
            origin, axes = _doubles(thread[6] + 24 * geom_body[geom], 3), _doubles(thread[7] + 72 * geom_body[geom], 9)
            x, y, z = position[0] - origin[0], position[1] - origin[1], position[2] - origin[2]
            row[side] = geom
            for axis in range(3):
                row[8 + 3 * side + axis] = x * axes[axis] + y * axes[3 + axis] + z * axes[6 + axis]
    return count


@njit
def _advance(thread: np.ndarray, env: int, substeps: int, sizes: tuple, euler: bool, motors: np.ndarray) -> bool:
    qpos, qvel = _doubles(thread[2], sizes[0]), _doubles(thread[3], sizes[1])
    applied = _doubles(thread[4], sizes[1])
    for substep in range(substeps):
        _drive(motors, env, substep, thread, sizes)
        if not (_bounded(qpos) and _bounded(qvel) and _bounded(applied)):
            qvel[:] = np.nan
            return False
        _forward(thread[0], thread[1], 0, 1)
        if euler:
            _euler(thread[0], thread[1])
        else:
            _implicit(thread[0], thread[1])
    return True


@njit(parallel=True, cache=True)
def step(
    threads: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    substeps: int,
    sizes: tuple,
    euler: bool,
    accelerations: bool,
    motors: np.ndarray,
    layout: tuple,
    geom_body: np.ndarray,
    contacts: np.ndarray,
    contact_counts: np.ndarray,
) -> None:
    """Advances every environment. ``sizes`` is (nq, nv, nu); ``contacts`` has no rows unless a sensor reads them."""
    envs = len(contact_counts)
    for t in prange(len(threads)):
        wrench = np.empty(6)
        for env in range(t * envs // len(threads), (t + 1) * envs // len(threads)):
            _copy(inputs[t], env, True)
            whole = _advance(threads[t], env, substeps, sizes, euler, motors)
            contact_counts[env] = 0
            if whole and contacts.shape[1]:
                contact_counts[env] = _read_contacts(threads[t], layout, geom_body, contacts[env], wrench)
            if whole and accelerations:
                _accelerations(threads[t, 0], threads[t, 1])
            _copy(outputs[t], env, False)


@njit(cache=True)
def set_constants(thread: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, envs: np.ndarray) -> None:
    """Recomputes what MuJoCo derives from masses and armatures, for some environments."""
    for env in envs:
        _copy(inputs, env, True)
        _set_constants(thread[0], thread[1])
        _copy(outputs, env, False)


@njit(cache=True)
def pack_contacts(contacts: np.ndarray, counts: np.ndarray, shapes: np.ndarray, out: tuple) -> int:
    """Writes all environments' contacts into Newton's (shape0, shape1, normal, force, point0, point1)."""
    shape0, shape1, normal, force, point0, point1 = out
    total = 0
    for env in range(len(counts)):
        for row in contacts[env, : counts[env]]:
            shape0[total], shape1[total] = shapes[env, int(row[0])], shapes[env, int(row[1])]
            for axis in range(3):
                normal[total, axis], force[total, axis] = row[2 + axis], row[5 + axis]
                point0[total, axis], point1[total, axis] = row[8 + axis], row[11 + axis]
            total += 1
    return total
