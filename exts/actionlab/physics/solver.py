"""A Newton solver that steps on MuJoCo's C engine.

Newton's MuJoCo solver converts the scene to a MuJoCo model, and keeps each environment's parameters and state in
MuJoCo Warp's arrays. This subclass keeps all of that, and replaces only the computation on those arrays.
"""

from __future__ import annotations

import copy
import math
from typing import Any

import mujoco
import numpy as np
import torch
from newton import Contacts, Model, State
from newton.solvers import SolverMuJoCo

from ..common.errors import UserError
from . import engine

_INERTIAL = (
    *("qpos0", "body_pos", "body_quat", "body_ipos", "body_iquat", "body_mass", "body_inertia"),
    *("jnt_pos", "jnt_axis", "dof_armature", "tendon_armature"),
)
_DERIVED = ("body_subtreemass", "body_invweight0", "dof_invweight0", "tendon_length0", "tendon_invweight0")
_STATE = ("qpos", "qvel", "act", "qacc_warmstart")
_CONTROLS = ("ctrl", "qfrc_applied", "xfrc_applied", "mocap_pos", "mocap_quat")
_ACCELERATIONS = ("xipos", "subtree_com", "cacc", "cvel", "cfrc_int")


class SolverMuJoCoCpu(SolverMuJoCo):
    """Steps all environments on a pool of threads."""

    def __init__(self, model: Model, max_contacts: int, **options: Any) -> None:
        engine.start()
        self.substeps = 1
        """The physics steps that one call of ``step`` takes."""
        self.coarse_dt: float | None = None
        """If set, a call covers the same time in the fewest equal steps that are no longer than this."""
        self._max_contacts = max_contacts
        self._models: list[mujoco.MjModel] = []
        self._terms = np.zeros(0, engine.TERM)
        self._motor_arrays: list[np.ndarray] = []  # kept alive for as long as their addresses are in use
        self._inertial: dict[str, np.ndarray] = {}
        super().__init__(model, **options)
        if self.mj_model.opt.integrator == mujoco.mjtIntegrator.mjINT_RK4:
            raise UserError("physics=mujoco_cpu has no rk4 integrator. Choose from: euler, implicit, implicitfast.")
        self._contact_counts = np.zeros(self.mjw_data.nworld, np.int32)
        rows = max_contacts if "force" in model.get_requested_contact_attributes() else 0
        self._contacts = np.zeros((self.mjw_data.nworld, rows), engine.CONTACT)

    def add_motors(self, dofs: np.ndarray, shared: engine.MotorArrays) -> None:
        """Drives the first environment's Newton degrees of freedom ``dofs``, and their twins, by the torque law."""
        joints = self.mjc_jnt_to_newton_dof.numpy()[0].tolist()
        drives = self.mjc_actuator_to_newton_idx.numpy().tolist() if self.mj_model.nu else []
        slots = []
        for dof in dofs.tolist():
            joint = joints.index(dof)
            position, velocity = (drives.index(code) if code in drives else -1 for code in (dof, -(dof + 2)))
            slots.append((self.mj_model.jnt_qposadr[joint], self.mj_model.jnt_dofadr[joint], position, velocity))
        arrays = [np.array(slots, engine.SLOT), *shared]
        self._motor_arrays += arrays
        term = (*shared.torque.shape, *(array.ctypes.data for array in arrays))
        self._terms = np.append(self._terms, np.array([term], engine.TERM))

    def notify_model_changed(self, flags: Any) -> None:
        super().notify_model_changed(flags)
        self._link_parameters()

    def get_max_contact_count(self) -> int:
        return max(1, self._contacts.shape[0] * self._contacts.shape[1])

    def update_contacts(self, contacts: Contacts, state: State | None = None) -> None:
        if (most := self._contact_counts.max()) > self._max_contacts:
            raise UserError(f"An environment has {most} contacts. Raise sim.physics.solver_cfg.max_contacts to that.")
        names = ("rigid_contact_shape0", "rigid_contact_shape1", "rigid_contact_normal", "force")
        out = tuple(getattr(contacts, n).numpy() for n in (*names, "rigid_contact_point0", "rigid_contact_point1"))
        shapes = self.mjc_geom_to_newton_shape.numpy()
        contacts.rigid_contact_count.numpy()[0] = engine.pack_contacts(
            self._contacts, self._contact_counts, shapes, out
        )

    def _mujoco_warp_step(self) -> None:
        model, accelerations = self.mj_model, bool(self.mjw_model.sensor_rne_postconstraint)
        dt = float(self.mjw_model.opt.timestep.numpy().flat[0])
        taken = self.substeps
        if self.coarse_dt is not None:
            taken = min(taken, math.ceil(self.substeps * dt / self.coarse_dt - 1e-4))
        for own in self._models:
            own.opt.timestep = dt * (self.substeps / taken)
        engine.step(
            self._threads,
            self._inputs,
            self._outputs[accelerations],
            engine.Stepping(self.substeps, taken, model.opt.integrator == mujoco.mjtIntegrator.mjINT_EULER),
            engine.Sizes(model.nq, model.nv, model.nu),
            accelerations,
            self._terms,
            engine.CONTACT_LAYOUT,
            model.geom_bodyid,
            self._contacts,
            self._contact_counts,
        )

    def _set_const_0_with_physical_meaninertia(self) -> None:
        """Recomputes the derived constants of the environments whose inertia has changed."""
        if not self._models:
            self._create_threads()
        changed = np.zeros(self.mjw_data.nworld, bool)
        for name in _INERTIAL:
            now = self._parameters[name]
            changed |= (now != self._inertial.get(name, np.nan)).any(1)
            self._inertial[name] = now.copy()
        inputs, outputs = (self._links(self._parameters, self._models, names)[0] for names in (_INERTIAL, _DERIVED))
        engine.set_constants(self._threads[0], inputs, outputs, np.flatnonzero(changed))

    def _create_threads(self) -> None:
        template, envs = copy.copy(self.mj_model), self.mjw_data.nworld
        # These shortcuts rest on the compiled frames, which randomisation moves.
        template.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE
        template.body_sameframe[:] = template.geom_sameframe[:] = template.site_sameframe[:] = 0
        template.geom_gap[:] = 0  # contacts in the gap carry no force, and the C engine raises height fields by it
        template.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND * (template.ntree == 1)
        self._models = [copy.copy(template) for _ in range(min(torch.get_num_threads(), envs))]
        self._datas = [mujoco.MjData(model) for model in self._models]
        for data in self._datas:
            data.eq_active[:] = self.mjw_data.eq_active.numpy()[0]
        self._threads = np.array(
            [
                (model._address, data._address, *(getattr(data, name).ctypes.data for name in engine.ARRAYS))
                for model, data in zip(self._models, self._datas, strict=True)
            ],
            engine.THREAD,
        )
        self._parameters = {"gravity": self.mjw_model.opt.gravity.numpy().reshape(envs, -1)}
        for name in self.mjw_model.__dataclass_fields__:
            batch, own = getattr(self.mjw_model, name), getattr(template, name, None)
            if isinstance(own, np.ndarray) and own.dtype == np.float64 and _has_row_per_env(batch, own, envs):
                self._parameters[name] = batch.numpy().reshape(envs, own.size)
        del self._parameters["geom_gap"]
        names = _STATE + _CONTROLS + _ACCELERATIONS + ("qfrc_actuator",)
        self._state = {name: getattr(self.mjw_data, name).numpy().reshape(envs, -1) for name in names}
        self._outputs = [
            self._links(self._state, self._datas, (*_STATE, "qfrc_actuator", *more)) for more in ((), _ACCELERATIONS)
        ]

    def _link_parameters(self) -> None:
        """Writes what all environments share into the threads' models, and links the rest."""
        varying = []
        for name, rows in self._parameters.items():
            if (rows != rows[0]).any():
                varying.append(name)
            for model in self._models:
                _array(model, name).flat = rows[0]
        state = self._links(self._state, self._datas, _STATE + _CONTROLS)
        self._inputs = np.concatenate([self._links(self._parameters, self._models, varying), state], axis=1)

    @staticmethod
    def _links(batches: dict[str, np.ndarray], owners: list, names: Any) -> np.ndarray:
        """The links of each thread, [threads, arrays]."""
        used = [name for name in names if batches[name].size]
        rows = [
            [(batches[name].ctypes.data, _array(owner, name).ctypes.data, batches[name].shape[1]) for name in used]
            for owner in owners
        ]
        return np.array(rows, engine.LINK).reshape(len(owners), len(used))


def _array(owner: Any, name: str) -> np.ndarray:
    return owner.opt.gravity if name == "gravity" else getattr(owner, name)


def _has_row_per_env(batch: Any, own: np.ndarray, envs: int) -> bool:
    shape = batch.numpy().shape
    return len(shape) > own.ndim and shape[0] == envs and np.prod(shape[1:]) == own.size
