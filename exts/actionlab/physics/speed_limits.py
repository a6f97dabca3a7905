"""The joints' speed limits, which PhysX enforces and Newton's MuJoCo solver leaves out."""

from typing import Any

import mujoco_warp
import torch
import warp as wp
from mujoco import mjtJoint
from newton.solvers import SolverMuJoCo

NO_LIMIT = 1e6
_ROUNDS = 2
_FREE, _BALL = int(mjtJoint.mjJNT_FREE), int(mjtJoint.mjJNT_BALL)


def speed_limits_of(solver: SolverMuJoCo) -> torch.Tensor:
    """Returns the limit of each of MuJoCo's degrees of freedom, as [envs, dofs]."""
    limits = wp.to_torch(solver.model.joint_velocity_limit)[wp.to_torch(solver.mjc_dof_to_newton_dof).long()]
    return torch.where((limits > 0) & (limits < NO_LIMIT), limits, torch.inf)


@wp.kernel
def _braking_impulses(
    qvel: wp.array2d[float], limits: wp.array2d[float], inverse_inertia: wp.array2d[float], impulse: wp.array2d[float]
) -> None:
    env, dof = wp.tid()
    excess = qvel[env, dof] - wp.clamp(qvel[env, dof], -limits[env, dof], limits[env, dof])
    impulse[env, dof] = -excess / wp.max(inverse_inertia[env % inverse_inertia.shape[0], dof], 1e-12)


@wp.kernel
def _change_velocities(
    change: wp.array2d[float],
    limits: wp.array2d[float],
    timestep: wp.array[float],
    kinds: wp.array[int],
    qpos_starts: wp.array[int],
    dof_starts: wp.array[int],
    is_last: bool,
    qpos: wp.array2d[float],
    qvel: wp.array2d[float],
) -> None:
    """The step has already moved the joints at their old speeds, so their positions are put right as well."""
    env, joint = wp.tid()
    dt = timestep[env % timestep.shape[0]]
    place = int(qpos_starts[joint])
    dof = int(dof_starts[joint])
    if kinds[joint] != _FREE and kinds[joint] != _BALL:
        speed = qvel[env, dof] + change[env, dof]
        if is_last and wp.abs(speed) < NO_LIMIT:  # a diverged simulation is left to be noticed
            speed = wp.clamp(speed, -limits[env, dof], limits[env, dof])
        qpos[env, place] += dt * (speed - qvel[env, dof])
        qvel[env, dof] = speed
        return
    if kinds[joint] == _FREE:
        for axis in range(3):
            qvel[env, dof + axis] += change[env, dof + axis]
            qpos[env, place + axis] += dt * change[env, dof + axis]
        place += 3
        dof += 3
    half_turn = 0.5 * dt * wp.vec3(change[env, dof], change[env, dof + 1], change[env, dof + 2])
    before = wp.quat(qpos[env, place + 1], qpos[env, place + 2], qpos[env, place + 3], qpos[env, place])
    after = before * wp.normalize(wp.quat(half_turn, 1.0))
    qpos[env, place] = after[3]
    for axis in range(3):
        qvel[env, dof + axis] += change[env, dof + axis]
        qpos[env, place + 1 + axis] = after[axis]


class SolverWithSpeedLimits(SolverMuJoCo):
    """Brakes each joint that is too fast by an impulse in that joint, which keeps the robot's momentum."""

    _limits: Any = None

    def notify_model_changed(self, flags: Any) -> None:
        super().notify_model_changed(flags)
        if self._limits is None:
            self._limits, self._impulse, self._change = (wp.zeros_like(self.mjw_data.qvel) for _ in range(3))
        wp.to_torch(self._limits).copy_(speed_limits_of(self))

    def _mujoco_warp_step(self) -> None:
        super()._mujoco_warp_step()
        model, data = self.mjw_model, self.mjw_data
        joints = (model.opt.timestep, model.jnt_type, model.jnt_qposadr, model.jnt_dofadr)
        for done in range(1, _ROUNDS + 1):
            wp.launch(
                _braking_impulses, data.qvel.shape, [data.qvel, self._limits, model.dof_invweight0, self._impulse]
            )
            mujoco_warp.solve_m(model, data, self._change, self._impulse)
            arguments = [self._change, self._limits, *joints, done == _ROUNDS, data.qpos, data.qvel]
            wp.launch(_change_velocities, (data.nworld, model.njnt), arguments)
