"""Reads a :class:`Spec` off a live task and its policy."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from isaaclab.envs import mdp
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper
from rsl_rl.models import MLPModel
from rsl_rl.modules import EmpiricalNormalization
from torch import Tensor, nn

from ..actions.actuators import Actuators
from ..actions.generalized import GeneralizedAction
from ..actions.hold import Hold
from ..actions.law import UNLIMITED
from ..configs import get_path
from ..env import task_env_in
from ..errors import UserError
from ..mdp import observations
from .spec import ACTIVATIONS, Feature, Joint, Reading, Spec

_STOCK_READINGS = {
    mdp.base_ang_vel: ("rad/s", "gyroscope, in the base's frame (x forward, y left, z up)"),
    mdp.base_lin_vel: ("m/s", "velocity of the base, in its own frame"),
    mdp.projected_gravity: ("1", "unit direction of gravity in the base's frame; (0, 0, -1) when level"),
    mdp.base_pos_z: ("m", "height of the base"),
}
_STOCK_JOINT_TERMS = {
    mdp.joint_pos: ("joint_position", None),
    mdp.joint_pos_rel: ("joint_position", "default_joint_pos"),
    mdp.joint_vel: ("joint_velocity", None),
    mdp.joint_vel_rel: ("joint_velocity", "default_joint_vel"),
}
_Sources = list[tuple[tuple[str, int] | None, float]]
"""Where each column of a term comes from, and what is taken off it. The hold's column has no source: it reads zero."""
_RESERVED = ("action", "h", "time", "state", "next_state", "torque", "hold", "kp", "kd", "feed_forward")


class Description:
    """``spec`` describes the controller, and ``read`` takes its readings from the simulator."""

    def __init__(self, task: str, env: RslRlVecEnvWrapper, policy: MLPModel) -> None:
        if type(policy) is not MLPModel:
            raise UserError(f"Export supports rsl_rl's MLPModel, not {type(policy).__name__}.")
        self._env, wrapper = env.unwrapped, task_env_in(env)
        self._readers: dict[str, Callable[[], Tensor]] = {}
        self._columns: dict[str, list[int]] = {}  # of each action term, in the action without the hold's column
        self._assets: list[tuple[Any, int]] = []  # of each driven joint
        limits = wrapper.action_limits.clamp(max=env.clip_actions or UNLIMITED)
        hold = wrapper.hold
        self.spec = Spec(
            task=task,
            control_period=self._env.step_dt,
            motor_period=self._env.physics_dt,
            readings=[],
            features=[],
            clock_hz=0.0,
            horizon=0.0,
            layers=_layers(policy),
            activation=_activation(policy),
            action_limits=(hold.without_column(limits) if hold else limits).tolist(),
            min_hold=hold.cfg.min_steps if hold else 1,
            max_hold=hold.cfg.max_steps if hold else 1,
            joints=[],
        )
        self._hold = hold
        self._add_actions()
        for group in policy.obs_groups:
            self._add_group(group)

    def read(self) -> dict[str, Tensor]:
        return {name: reader().float().cpu().clone() for name, reader in self._readers.items()}

    def _add_reading(self, name: str, reader: Callable[[], Tensor], unit: str, meaning: str) -> str:
        name = re.sub(r"\W", "_", name, flags=re.ASCII)
        while name in self._readers or name in _RESERVED:
            name += "_"
        self._readers[name] = reader
        self.spec.readings.append(Reading(name, reader().shape[1], unit, meaning))
        return name

    def _add_actions(self) -> None:
        manager, column = self._env.action_manager, 0
        for name in manager.active_terms:
            term = manager.get_term(name)
            if not isinstance(term, Hold):
                self._columns[name] = list(range(column, column + term.action_dim))
                self.spec.joints += self._joints(term, column)
                column += term.action_dim
        if self.spec.joints:
            for name, field, unit in (("joint_position", "pos", "rad or m"), ("joint_velocity", "vel", "rad/s or m/s")):

                def reader(field: str = f"joint_{field}") -> Tensor:
                    return torch.stack([getattr(asset.data, field).torch[:, i] for asset, i in self._assets], dim=1)

                self._add_reading(name, reader, unit, "in the order of the joint names")

    def _joints(self, term: Any, column: int) -> list[Joint]:
        """The laws of a term's joints. Isaac Lab's joint actions are points of the same space."""
        if isinstance(term, GeneralizedAction):
            asset, names, limits = self._env.scene[term.cfg.asset_name], term.joint_names, term.limits
            laws, h_limit, default = term.nominal, term.h_limit, term.default_position[0]
        elif type(term) in (mdp.JointPositionAction, mdp.JointVelocityAction, mdp.JointEffortAction):
            asset, names = self._env.scene[term.cfg.asset_name], term._joint_names
            limits = Actuators.of(asset, names)
            laws, default = _stock_law(term, limits)
            h_limit = torch.ones_like(default)
        else:
            return []
        self._assets += [(asset, asset.joint_names.index(name)) for name in names]
        rows = torch.stack([*laws, h_limit, default, limits.effort, limits.stall, limits.speed]).T.tolist()
        held = getattr(term.cfg, "update", None) == "control"
        sources = getattr(term, "source", laws).T.tolist()
        fields: list[list[Any]] = [[*row, held, source] for row, source in zip(rows, sources, strict=True)]
        return [Joint(name, column + i, *fields[i]) for i, name in enumerate(names)]

    def _add_group(self, group: str) -> None:
        manager = self._env.observation_manager
        for name, (width,) in zip(manager.active_terms[group], manager.group_obs_term_dim[group], strict=True):
            term = get_path(manager.cfg, f"{group}.{name}")
            if term.modifiers or get_path(manager.cfg, group).history_order != "term":
                raise UserError(f"Export cannot follow the modifiers or the history order of '{group}/{name}'.")
            if width == 0:
                continue
            sources, steps = self._sources(name, term), max(term.history_length, 1)
            scales = torch.as_tensor(1.0 if term.scale is None else term.scale).expand(len(sources)).tolist()
            low, high = (min(max(bound, -1e30), 1e30) for bound in term.clip or (-1e30, 1e30))
            for step in range(steps):
                for (source, offset), scale in zip(sources, scales, strict=True):
                    newer = len(self.spec.features) + len(sources) if step < steps - 1 else -1
                    feature = Feature(source or ("time", 0), offset, low, high, scale if source else 0.0, newer)
                    self.spec.features.append(feature)

    def _sources(self, name: str, term: Any) -> _Sources:
        func, params, spec = term.func, term.params, self.spec
        if func in (observations.joint_position, observations.joint_velocity, observations.integrator):
            columns = self._columns[params.get("action_name", "joints")]
            source = "h" if func is observations.integrator else func.__name__
            joints = [(i, joint) for i, joint in enumerate(spec.joints) if joint.action in columns]
            return [((source, i), joint.default * (source == "joint_position")) for i, joint in joints]
        if func is mdp.last_action:
            return self._action_sources(params.get("action_name"))
        if func is observations.elapsed_time:
            spec.horizon = params["horizon"]
            return [(("time", 3), 0.0)]
        if func in (observations.phase, observations.clock):
            if spec.clock_hz not in (0.0, params["frequency"]):
                raise UserError("Export supports one clock frequency per policy.")
            spec.clock_hz = params["frequency"]
            return [(("time", index), 0.0) for index in ((0,) if func is observations.phase else (1, 2))]
        if func in _STOCK_JOINT_TERMS:
            return self._stock_joint_sources(name, term)
        unit, meaning = _STOCK_READINGS.get(func) or (getattr(func, "unit", "SI"), getattr(func, "meaning", name))
        if func is mdp.generated_commands:
            unit, meaning = "SI", f"the command '{params['command_name']}'; for a velocity, the yaw rate comes last"
        name = self._add_reading(name, lambda: func(self._env, **params), unit, meaning)
        return [((name, index), 0.0) for index in range(spec.readings[-1].size)]

    def _action_sources(self, term: str | None) -> _Sources:
        columns = self._columns[term] if term else range(len(self.spec.action_limits))
        sources: _Sources = [(("action", column), 0.0) for column in columns]
        if term is None and self._hold and self._hold.action_dim:
            sources.insert(self._hold.column, (None, 0.0))
        return sources

    def _stock_joint_sources(self, name: str, term: Any) -> _Sources:
        reading, defaults = _STOCK_JOINT_TERMS[term.func]
        entity = term.params.get("asset_cfg")
        asset = self._env.scene[entity.name if entity else "robot"]
        ids = torch.arange(asset.num_joints)[entity.joint_ids if entity else slice(None)].tolist()
        offsets = getattr(asset.data, defaults).torch[0, ids].tolist() if defaults else [0.0] * len(ids)
        if all((asset, i) in self._assets for i in ids):
            sources = [(reading, self._assets.index((asset, i))) for i in ids]
        else:
            field, names = ("joint_pos" if "pos" in reading else "joint_vel"), [asset.joint_names[i] for i in ids]
            meaning = f"{reading.replace('_', ' ')} of {', '.join(names)}"
            name = self._add_reading(name, lambda: getattr(asset.data, field).torch[:, ids], "SI", meaning)
            sources = [(name, index) for index in range(len(ids))]
        return list(zip(sources, offsets, strict=True))


def _stock_law(term: Any, limits: Actuators) -> tuple[Tensor, Tensor]:
    """The coefficients [4, joints] and the zero of q for one of Isaac Lab's joint actions."""
    kp, kd, zero = limits.stiffness, limits.damping, torch.zeros_like(limits.damping)
    scale, offset = ((zero[None] + value)[0] for value in (term._scale, term._offset))
    is_position = isinstance(term, mdp.JointPositionAction)
    if term.cfg.clip is not None or not (is_position or (offset == 0).all()):
        raise UserError(f"Export cannot follow the clip or the offset of {type(term).__name__}.")
    gain = kp if is_position else kd if isinstance(term, mdp.JointVelocityAction) else zero + 1
    return torch.stack([-kp, -kd, gain * scale, zero]), offset


def _layers(policy: MLPModel) -> list[tuple[np.ndarray, np.ndarray]]:
    linear = [layer for layer in policy.mlp if isinstance(layer, nn.Linear)]
    layers = [(layer.weight.detach().double().cpu(), layer.bias.detach().double().cpu()) for layer in linear]
    normalizer = policy.obs_normalizer
    if isinstance(normalizer, EmpiricalNormalization):
        weight = layers[0][0] / (normalizer.std.double().cpu() + normalizer.eps)
        mix = getattr(normalizer, "mix", torch.eye(weight.shape[1])).double().cpu()
        layers[0] = weight @ mix.T, layers[0][1] - weight @ normalizer.mean.double().cpu()
    return [(weight.float().numpy(), bias.float().numpy()) for weight, bias in layers]


def _activation(policy: MLPModel) -> str:
    name = type(policy.mlp[1]).__name__
    if name not in ACTIVATIONS or not isinstance(policy.mlp[-1], nn.Linear):
        raise UserError(f"Export supports plain layers with {', '.join(ACTIVATIONS)}; this policy has {name}.")
    return name
