"""How the configuration that Isaac Lab saved with a run differs from its task as it is now."""

from __future__ import annotations

import re
from dataclasses import MISSING, dataclass, field
from typing import Any

import yaml
from isaaclab.assets import ArticulationCfg
from isaaclab.sensors import SensorBaseCfg
from isaaclab.utils import to_dict

from ..common.configs import fields_of, is_within, terms_of
from ..policy.compare import same_values, short_name
from ..policy.saved_settings import parse_settings
from .plain import is_literal

_OF_THE_POLICY = ("env.decimation", "env.sim.dt", "env.actions", "env.observations", "agent")
_CONDITIONS = ("episode_length_s", "commands", "events", "rewards", "terminations", "curriculum", "sim.gravity")
_OF_A_ROBOT = ("spawn.usd_path", "init_state", "actuators", "joint_ordering", "body_ordering")
_OF_THE_AGENT = ("actor", "critic", "student", "teacher", "obs_groups", "clip_actions")
_IGNORED = re.compile(r".*\.(debug_vis|\w*visualizer_cfg)|env\.actions\.hold|.*[._]integrator")
_NAMES_OF_CODE = (".func", ".class_type", ".class_name")
_ANY_ENV = re.compile(r"/World/envs/env_(\[\^/\][+*]|\.\*)")


@dataclass
class Differences:
    overrides: list[str] = field(default_factory=list)
    """Those that make the task what it was."""
    misfits: list[str] = field(default_factory=list)
    """The paths that change what the policy's numbers mean, in a way that no override can undo."""
    lost: list[str] = field(default_factory=list)
    """The same for the conditions of training."""

    def add_env(self, cfg: Any, saved: dict[str, Any]) -> None:
        paths = [*(path.removeprefix("env.") for path in _OF_THE_POLICY[:-1]), *_CONDITIONS]
        for name, entity in terms_of(cfg.scene).items():
            if isinstance(entity, ArticulationCfg):
                paths += [f"scene.{name}.{path}" for path in _OF_A_ROBOT]
            elif isinstance(entity, SensorBaseCfg):
                paths += [f"scene.{name}.{path}" for path in ("prim_path", "offset", "pattern_cfg")]
        self._add("env", cfg, saved, paths)

    def add_agent(self, cfg: Any, saved: dict[str, Any]) -> None:
        self._add("agent", cfg, saved, list(_OF_THE_AGENT))

    def _add(self, root: str, cfg: Any, saved: dict[str, Any], paths: list[str]) -> None:
        now = parse_settings(yaml.dump(to_dict(cfg), sort_keys=False))
        self._compare(root, cfg, now, saved, [f"{root}.{path}" for path in paths])

    def _compare(self, path: str, node: Any, now: Any, saved: Any, wanted: list[str]) -> None:
        """``now`` is ``node`` as Isaac Lab would save it."""
        is_wanted = is_within(path, wanted) or any(is_within(below, [path]) for below in wanted)
        if (
            not is_wanted
            or _IGNORED.fullmatch(path)
            or _is_alike(path, now, saved)
            or (_is_missing(node) and not saved)
        ):
            return
        if isinstance(now, dict) and isinstance(saved, dict) and not is_literal(node):
            self._compare_fields(path, node, now, saved, wanted)
        elif saved is None or _takes_an_override(path, node, saved):
            self.overrides.append(f"{path}={_in_any_env(saved) if isinstance(saved, str) else repr(saved)}")
        else:
            self._cannot_undo(path)

    def _compare_fields(self, path: str, node: Any, now: dict, saved: dict, wanted: list[str]) -> None:
        """A field that only one release of a configuration class has is passed over, unless it holds a term."""
        for name, value in fields_of(node).items():
            if name in saved or _has_a_configuration(now.get(name)):
                self._compare(f"{path}.{name}", value, now.get(name), saved.get(name), wanted)
        if not is_within(path, wanted):
            return
        terms, known = ([name for name in side if _has_a_configuration(side[name])] for side in (saved, now))
        unmatched = set(terms) - now.keys() | (saved.keys() ^ now.keys() if path.endswith(".params") else set())
        for name in sorted(unmatched):
            self._cannot_undo(f"{path}.{name}")
        in_order = [name for name in known if name in terms] == [name for name in terms if name in known]
        if not in_order and is_within(path, _OF_THE_POLICY) and not path.endswith(".params"):
            self.misfits.append(f"the order of {path}")

    def _cannot_undo(self, path: str) -> None:
        is_decisive = (is_within(path, _OF_THE_POLICY) and ".noise" not in path) or ".actuators" in path
        (self.misfits if is_decisive else self.lost).append(path)


def _is_missing(value: Any) -> bool:
    """Isaac Lab fills such a field in as it starts training."""
    return isinstance(value, type(MISSING))


def _in_any_env(text: str) -> str:
    """Isaac Lab expands the prim paths before it saves them."""
    return _ANY_ENV.sub("{ENV_REGEX_NS}", text)


def _is_alike(path: str, now: Any, saved: Any) -> bool:
    if not (isinstance(now, str) and isinstance(saved, str)):
        return repr(now) == repr(saved) if _has_a_configuration(now) else same_values(now, saved)  # terms have an order
    if path.endswith(_NAMES_OF_CODE):
        return short_name(now) == short_name(saved)
    if path.endswith("usd_path") and "://" in saved:  # the root of Isaac Lab's assets belongs to the machine
        return now.rpartition("/")[2] == saved.rpartition("/")[2]
    return _in_any_env(now) == _in_any_env(saved)


def _takes_an_override(path: str, node: Any, saved: Any) -> bool:
    is_plain = is_literal(node) or _is_missing(node)
    return is_plain and not _has_a_configuration(saved) and not path.endswith(_NAMES_OF_CODE)


def _has_a_configuration(saved: Any) -> bool:
    """Whether a saved value is, or holds, a term, a group, a network or a scene entity."""
    if isinstance(saved, list):
        return any(map(_has_a_configuration, saved))
    marks = {"func", "class_type", "class_name", "concatenate_terms", "joint_ids"}
    return isinstance(saved, dict) and (bool(saved.keys() & marks) or _has_a_configuration(list(saved.values())))
