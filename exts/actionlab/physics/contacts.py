"""Passing contacts between Newton and MuJoCo's C engine."""

from typing import Any, NamedTuple

import mujoco
import numpy as np
from numba import carray, njit

from . import native
from .native import FIRST_CONTACT, MJ_CONTACT, NCON, cached, doubles, pointer

CONTACT = np.dtype(
    [
        ("env", np.int32),
        ("geoms", np.int32, 2),
        ("normal", np.float32, 3),
        ("force", np.float32, 3),
        ("points", np.float32, (2, 3)),
    ]
)
"""The force is that on the first geom, and each point is in its own body's frame."""

_AFTER_POSITIONS = int(mujoco.mjtStage.mjSTAGE_POS)
_GIVEN_FIELDS = ("dist", "pos", "frame", "includemargin", "friction", "solref", "solreffriction", "solimp", "dim")


class Given(NamedTuple):
    """The contacts that Newton's collision pipeline has found. Both arrays are empty where MuJoCo finds its own."""

    contacts: np.ndarray
    starts: np.ndarray
    """Those of environment i lie from entry i to entry i + 1."""


NONE_GIVEN = Given(np.zeros(0, MJ_CONTACT), np.zeros(0, np.int64))


def given_in(data: Any) -> Given:
    """Returns the touching contacts that Newton has written into MuJoCo Warp's data."""
    found, count = data.contact, int(data.nacon.numpy()[0])
    rows = np.flatnonzero(found.dist.numpy()[:count] < found.includemargin.numpy()[:count])
    envs = found.worldid.numpy()[rows]
    rows = rows[envs.argsort(kind="stable")]
    contacts = np.zeros(len(rows), MJ_CONTACT)
    for name in (*_GIVEN_FIELDS, "geom"):
        contacts[name] = getattr(found, name).numpy()[rows].reshape(contacts[name].shape)
    contacts["geom1"], contacts["geom2"] = contacts["geom"].T
    for name in ("flex", "elem", "vert", "efc_address"):
        contacts[name] = -1
    return Given(contacts, np.concatenate([[0], np.bincount(envs, minlength=data.nworld).cumsum()]))


@njit
def forward_with(thread: Any, given: Given, env: int) -> None:
    """Does what ``mj_forward`` does, with an environment's given contacts."""
    native.mj_fwdPosition(thread.model, thread.data)
    for index in range(given.starts[env], given.starts[env + 1]):
        native.mj_addContact(thread.model, thread.data, given.contacts[index:].ctypes.data)
    native.mj_makeConstraint(thread.model, thread.data)
    native.mj_island(thread.model, thread.data)
    native.mj_projectConstraint(thread.model, thread.data)
    native.mj_forwardSkip(thread.model, thread.data, _AFTER_POSITIONS, 1)


@njit
def read(thread: Any, env: int, geom_body: np.ndarray, out: np.ndarray, count: int, wrench: np.ndarray) -> int:
    """Adds the contacts that carry a force to the ``count`` in ``out``, as far as it reaches. Returns the new count."""
    first = carray(pointer(thread.data + FIRST_CONTACT), 1, np.int64)[0]
    contacts = carray(pointer(first), carray(pointer(thread.data + NCON), 1, np.int32)[0], MJ_CONTACT)
    for index, contact in enumerate(contacts):
        if contact.efc_address < 0:
            continue
        count += 1
        if count > len(out):
            continue
        row, position, frame = out[count - 1], contact.pos, contact.frame
        row.env = env
        native.mj_contactForce(thread.model, thread.data, index, wrench.ctypes.data)
        for axis in range(3):
            row.normal[axis] = frame[axis]
            row.force[axis] = -(wrench[0] * frame[axis] + wrench[1] * frame[3 + axis] + wrench[2] * frame[6 + axis])
        for side in range(2):
            row.geoms[side] = contact.geom[side]
            body = geom_body[contact.geom[side]]
            origin, axes = doubles(thread.xpos + 8 * 3 * body, 3), doubles(thread.xmat + 8 * 9 * body, 9)
            x, y, z = position[0] - origin[0], position[1] - origin[1], position[2] - origin[2]
            for axis in range(3):
                row.points[side, axis] = x * axes[axis] + y * axes[3 + axis] + z * axes[6 + axis]
    return count


@cached()
def pack(contacts: np.ndarray, counts: np.ndarray, shapes: np.ndarray, out: tuple) -> None:
    """Writes all threads' contacts into Newton's (shape0, shape1, normal, force, point0, point1)."""
    shape0, shape1, normal, force, point0, point1 = out
    total = 0
    for thread in range(len(counts)):
        for row in contacts[thread, : counts[thread]]:
            shape0[total], shape1[total] = shapes[row.env, row.geoms[0]], shapes[row.env, row.geoms[1]]
            for axis in range(3):
                normal[total, axis], force[total, axis] = row.normal[axis], row.force[axis]
                point0[total, axis], point1[total, axis] = row.points[0, axis], row.points[1, axis]
            total += 1
