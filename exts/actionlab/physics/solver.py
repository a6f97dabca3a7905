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
from . import contacts, engine, native
from .speed_limits import speed_limits_of

_INERTIAL = (
    *("qpos0", "body_pos", "body_quat", "body_ipos", "body_iquat", "body_mass", "body_inertia"),
    *("jnt_pos", "jnt_axis", "dof_armature", "tendon_armature"),
)
_DERIVED = ("body_subtreemass", "body_invweight0", "dof_invweight0", "tendon_length0", "tendon_invweight0")
_STATE = ("qpos", "qvel", "act", "qacc_warmstart")
_CONTROLS = ("ctrl", "qfrc_applied", "xfrc_applied", "mocap_pos", "mocap_quat")
_REPLACED = ("_mujoco_warp_step", "_set_const_0_with_physical_meaninertia")
_OPTIONS = ("gravity", "wind", "density", "viscosity")
_CONTACTS_PER_ENV, _SPARE_CONTACTS = 256, 100_000
"""The room for a thread's contacts. Only the part that is used takes up memory."""
_ACCELERATIONS = ("xipos", "subtree_com", "cacc", "cvel", "cfrc_int")


class SolverMuJoCoCpu(SolverMuJoCo):
    """Steps all environments on a pool of threads."""

    def __init__(self, model: Model, **options: Any) -> None:
        if not all(hasattr(SolverMuJoCo, name) for name in _REPLACED):
            raise UserError("physics=mujoco_cpu does not work with this release of Newton. Use physics=newton_mjwarp.")
        native.start()
        self.substeps = 1
        """The physics steps that one call of ``step`` takes."""
        self.coarse_dt: float | None = None
        """If set, a call covers the same time in the fewest equal steps that are no longer than this."""
        self._models: list[mujoco.MjModel] = []
        self._terms = np.zeros(0, engine.TERM)
        self._motor_arrays: list[np.ndarray] = []  # kept alive for as long as their addresses are in use
        self._inertial: dict[str, np.ndarray] = {}
        super().__init__(model, **options)
        if self.mj_model.opt.integrator == mujoco.mjtIntegrator.mjINT_RK4:
            raise UserError("physics=mujoco_cpu has no rk4 integrator. Choose from: euler, implicit, implicitfast.")
        threads = len(self._models)
        room = _SPARE_CONTACTS + _CONTACTS_PER_ENV * math.ceil(self.mjw_data.nworld / threads)
        found = np.zeros((threads, room * ("force" in model.get_requested_contact_attributes())), contacts.CONTACT)
        self._sensed = engine.Sensed(found, np.zeros(threads, np.int64), self.mj_model.geom_bodyid)

    def places_of(self, dofs: np.ndarray) -> np.ndarray:
        """Returns where some of the first environment's Newton degrees of freedom lie in MuJoCo's arrays."""
        joints = self.mjc_jnt_to_newton_dof.numpy()[0].tolist()
        drives = self.mjc_actuator_to_newton_idx.numpy().tolist() if self.mj_model.nu else []
        slots = []
        for dof in dofs.tolist():
            if dof not in joints:
                raise UserError("physics=mujoco_cpu cannot drive a ball joint. Use physics=newton_mjwarp.")
            joint = joints.index(dof)
            position, velocity = (drives.index(code) if code in drives else -1 for code in (dof, -(dof + 2)))
            slots.append((self.mj_model.jnt_qposadr[joint], self.mj_model.jnt_dofadr[joint], position, velocity))
        return np.array(slots, engine.SLOT)

    def add_motors(self, dofs: np.ndarray, shared: engine.MotorArrays) -> None:
        """Drives the first environment's Newton degrees of freedom ``dofs``, and their twins, by the torque law."""
        arrays = [self.places_of(dofs), *shared]
        self._motor_arrays += arrays
        term = (*shared.torque.shape, *(array.ctypes.data for array in arrays))
        self._terms = np.append(self._terms, np.array([term], engine.TERM))

    def notify_model_changed(self, flags: Any) -> None:
        super().notify_model_changed(flags)
        self._link_parameters()

    def get_max_contact_count(self) -> int:
        """Returns the number of contacts of the last step. The manager makes room for them as it needs to."""
        if (most := self._sensed.counts.max()) > self._sensed.contacts.shape[1]:
            raise UserError(f"The scene has {most} contacts, more than physics=mujoco_cpu can report to its sensors.")
        return int(self._sensed.counts.sum())

    def update_contacts(self, out: Contacts, state: State | None = None) -> None:
        names = ("rigid_contact_shape0", "rigid_contact_shape1", "rigid_contact_normal", "force")
        arrays = tuple(getattr(out, n).numpy() for n in (*names, "rigid_contact_point0", "rigid_contact_point1"))
        contacts.pack(self._sensed.contacts, self._sensed.counts, self.mjc_geom_to_newton_shape.numpy(), arrays)
        out.rigid_contact_count.numpy()[0] = self._sensed.counts.sum()

    def step(self, state_in: State, state_out: State, control: Any, found: Contacts | None, dt: float) -> None:
        if found is not None and found.rigid_contact_count.numpy()[0] > self.mjw_data.naconmax:
            raise UserError("The scene has more contacts with its meshes than physics=mujoco_cpu has room for.")
        super().step(state_in, state_out, control, found, dt)

    def _mujoco_warp_step(self) -> None:
        model, accelerations = self.mj_model, bool(self.mjw_model.sensor_rne_postconstraint)
        dt = float(self.mjw_model.opt.timestep.numpy().flat[0])
        taken = self.substeps
        if self.coarse_dt is not None:
            taken = min(taken, math.ceil(self.substeps * dt / self.coarse_dt - 1e-4))
        dt *= self.substeps / taken
        for own in self._models:
            own.opt.timestep = dt
        is_euler = model.opt.integrator == mujoco.mjtIntegrator.mjINT_EULER
        engine.step(
            self._threads,
            self._inputs,
            self._outputs[accelerations],
            engine.Stepping(self.substeps, taken, is_euler, dt, accelerations),
            engine.Sizes(model.nq, model.nv, model.nu),
            self._terms,
            self.per_env,
            contacts.NONE_GIVEN if self._use_mujoco_contacts else contacts.given_in(self.mjw_data),
            *self._sensed,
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
        _forget_shortcuts(self._models[0])

    def _create_threads(self) -> None:
        template, envs = copy.copy(self.mj_model), self.mjw_data.nworld
        template.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE  # it too rests on the compiled frames
        _forget_shortcuts(template)
        if not self._use_mujoco_contacts:
            template.body_contype[:] = template.body_conaffinity[:] = 0
        template.geom_gap[:] = 0  # contacts in the gap carry no force, and the C engine raises height fields by it
        template.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND * (template.ntree == 1)
        self._models = [copy.copy(template) for _ in range(min(torch.get_num_threads(), envs))]
        self._datas = [mujoco.MjData(model) for model in self._models]
        qpos, qvel = (np.zeros((envs, size), np.float32) for size in (template.nq, template.nv))
        self.per_env = engine.PerEnv(self.mjw_data.eq_active.numpy(), np.empty_like(qvel), qpos, qvel)
        self._threads = np.array(
            [
                (model._address, data._address, *(getattr(data, name).ctypes.data for name in engine.ARRAYS))
                for model, data in zip(self._models, self._datas, strict=True)
            ],
            engine.THREAD,
        )
        self._parameters = {name: getattr(self.mjw_model.opt, name).numpy().reshape(envs, -1) for name in _OPTIONS}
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
        self.per_env.speed_limits[:] = speed_limits_of(self).numpy()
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
    return native.option_of(owner, name) if name in _OPTIONS else getattr(owner, name)


def _forget_shortcuts(model: mujoco.MjModel) -> None:
    """They rest on one environment's frames, which randomisation moves."""
    model.body_sameframe[:] = model.geom_sameframe[:] = model.site_sameframe[:] = 0


def _has_row_per_env(batch: Any, own: np.ndarray, envs: int) -> bool:
    shape = batch.numpy().shape
    return len(shape) > own.ndim and shape[0] == envs and np.prod(shape[1:]) == own.size
