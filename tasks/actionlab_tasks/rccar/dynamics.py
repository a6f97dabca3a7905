"""The car's motion and reward, as TARC's authors simulate them. Nothing here needs a simulator.

A state is (p_x, p_y, θ, V_x, V_y, ω), with the velocity in the world frame. An action is (steer, throttle).
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

DT = 1 / 30
PARAMETERS = {  # nominal, low, high
    "m": (1.65, 1.6, 1.7),
    "i_com": (0.06, 0.03, 0.18),
    "l_f": (0.13, 0.125, 0.135),
    "l_r": (0.17, 0.165, 0.175),
    "d_f": (0.4, 0.25, 0.6),
    "c_f": (1.45, 1.1, 2.0),
    "b_f": (2.75, 2.0, 4.0),
    "d_r": (0.3, 0.15, 0.45),
    "c_r": (1.3, 0.4, 2.0),
    "b_r": (5.0, 3.0, 10.0),
    "c_m_1": (30.0, 10.0, 40.0),
    "c_m_2": (1.25, 1.0, 1.5),
    "c_d": (0.0, 0.0, 0.0),
    "steering_limit": (0.6, 0.4, 0.75),
    "blend_ratio_ub": (0.017, 0.0001, 0.2),
    "blend_ratio_lb": (0.001, 0.0001, 0.1),
    "angle_offset": (0.0, -0.15, 0.15),
}
_GRAVITY, _EPSILON, _SUBSTEPS = 9.81, 1e-6, 3
_H = DT / _SUBSTEPS


def rotate(x: Tensor, y: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    cos, sin = angle.cos(), angle.sin()
    return cos * x - sin * y, sin * x + cos * y


def wrap(angle: Tensor) -> Tensor:
    """Into (-π, π]."""
    return math.pi - (math.pi - angle) % (2 * math.pi)


def _derivative(action: Tensor, params: Tensor) -> Callable[[Tensor], Tensor]:
    """The rate of (p_x, p_y, θ, u, v, ω), with the velocity in the car's frame and the components on the first axis."""
    m, inertia, l_f, l_r, d_f, c_f, b_f, d_r, c_r, b_r, drive, drag, air, lock, start, width, _ = params
    steer, push = lock * action[0], drive * action[1]
    cos_steer, sin_steer = steer.cos(), steer.sin()
    slip = torch.atan(steer.tan() / (l_f + l_r))
    cos_slip, sin_slip = slip.cos(), slip.sin()
    drag, air, start, width = drag.square(), air.square(), start.square(), width.square() + _EPSILON
    d_f, d_r = _GRAVITY * d_f, _GRAVITY * d_r

    def rate(x: Tensor) -> Tensor:
        _, _, heading, u, v, omega = x
        force, speed = push - u * (drag + air * u.abs()), u + _EPSILON
        front = d_f * torch.sin(c_f * torch.atan(b_f * (steer - torch.atan((v + l_f * omega) / speed))))
        rear = d_r * torch.sin(c_r * torch.atan(b_r * torch.atan((l_r * omega - v) / speed)))
        sideways, turning = front * cos_steer, u * sin_slip
        tyre = (
            (force - front * sin_steer) / m + v * omega,
            (rear + sideways) / m - u * omega,
            (sideways * l_f - rear * l_r) / inertia,
        )
        kinematic = (force / m * cos_slip, (turning * l_r - v) / _H, (turning - omega) / _H)
        blend = ((u - start) / width).clamp(0, 1)
        # At u = -ε the tyre model is 0/0. It has no weight there.
        blended = torch.lerp(torch.stack(kinematic), torch.stack(tyre).nan_to_num(), blend)
        return torch.stack([*rotate(u, v, heading), omega, *blended])

    return rate


def step(state: Tensor, action: Tensor, params: Tensor) -> Tensor:
    """The state one control step later, with no delay.

    Args:
        state: [..., 6].
        action: [..., 2], clipped to ±1.
        params: [..., 17], in the order of :data:`PARAMETERS`.
    """
    params = params.movedim(-1, 0).contiguous()
    rate, offset = _derivative(action.clamp(-1, 1).movedim(-1, 0), params), params[-1]
    p_x, p_y, heading, v_x, v_y, omega = state.unbind(-1)
    x = torch.stack([p_x, p_y, heading, *rotate(v_x, v_y, -(heading + offset)), omega])
    for _ in range(_SUBSTEPS):
        # The authors' scheme, kept so that returns compare: unlike Runge-Kutta, each stage builds on the one before.
        stage, total = x, torch.zeros_like(x)
        for weight, advance in ((1, _H / 2), (2, _H / 2), (2, _H), (1, 0)):
            slope = rate(stage)
            total, stage = total.add(slope, alpha=weight), stage.add(slope, alpha=advance)
        x = x.add(total, alpha=_H / 6)
    heading = wrap(x[2])
    return torch.stack([x[0], x[1], heading, *rotate(x[3], x[4], heading + offset), x[5]], dim=-1)


def reward(state: Tensor, action: Tensor) -> Tensor:
    """For the state after a step, and the action that was applied in it."""
    distance = (state[..., :2].square().sum(-1) + wrap(state[..., 2]).square()).sqrt()
    return 1 / (1 + (1.5 * (distance - 0.1).clamp(min=0)).square()) - 0.005 * action.clamp(-1, 1).square().sum(-1)
