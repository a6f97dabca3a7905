"""How a task differs from the one that a policy was trained on. Each function yields sentences, without full stops."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from .spec import Action, Input, PolicySpec

_NO_LIMIT = 1e6
"""The back ends stand in for a missing limit with different large numbers, none below this."""


def same_values(a: Any, b: Any) -> bool:
    """Whether two plain values are equal, up to the rounding of a back end's numbers."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same_values(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same_values, a, b))
    if isinstance(a, int | float) and isinstance(b, int | float):
        return math.isclose(a, b, rel_tol=1e-5, abs_tol=1e-9)
    return a == b


def short_name(source: str) -> str:
    """Returns a function's name without its module, which may change while the function stays the same."""
    return source.rpartition(":")[2]


def _changed(what: str, trained: Any, given: Any) -> Iterator[str]:
    if not same_values(trained, given):
        yield f"{what} was {trained} in training, and is {given} here"


def _plain_params(term: Input) -> dict[str, Any]:
    """Leaves out scene entities and functions. What the entities select is compared by name."""
    objects = {"class", "function"}
    return {key: value for key, value in term.params.items() if not (isinstance(value, dict) and objects & set(value))}


def _with_columns(inputs: list[Input] | None) -> list[Input]:
    return [term for term in inputs or () if term.width]


def input_differences(trained: list[Input] | None, given: list[Input] | None) -> Iterator[str]:
    """Yields each way in which the network's inputs would mean something else."""
    if trained is None or given is None:
        return
    old, new = _with_columns(trained), _with_columns(given)
    if [term.name for term in old] != [term.name for term in new]:
        yield f"the policy reads {[term.name for term in old]}, and the task gives {[term.name for term in new]}"
        return
    for before, now in zip(old, new, strict=True):
        name = f"the input '{before.name}'"
        yield from _changed(f"the width of {name}", before.width, now.width)
        if before.source is not None and now.source is not None:
            params = _plain_params(before)
            yield from _changed(f"the source of {name}", short_name(before.source), short_name(now.source))
            yield from _changed(f"the params of {name}", params, {key: now.params.get(key) for key in params})
            yield from _changed(f"the number of modifiers of {name}", len(before.modifiers), len(now.modifiers))
            for field in ("scale", "clip", "frames", "time_major"):
                yield from _changed(f"the {field} of {name}", getattr(before, field), getattr(now, field))
        if before.joints is not None:
            yield from _changed(f"the joint order of {name}", before.joints, now.joints)
            yield from _changed(f"the body order of {name}", before.bodies, now.bodies)


def column_differences(trained: PolicySpec, given: PolicySpec) -> Iterator[str]:
    """Yields each way in which a column of the action would reach another term or joint."""
    if trained.actions is None or given.actions is None:
        return
    if not same_laws(trained, given):
        yield from _changed("the list of action terms", _term_names(trained), _term_names(given))
    for before, now in zip(trained.actions, given.actions, strict=False):
        yield from _changed(f"the width of the action '{before.name}'", before.width, now.width)
        yield from _changed(f"the joint order of the action '{before.name}'", before.joint_names, now.joint_names)


def same_laws(trained: PolicySpec, given: PolicySpec) -> bool:
    """Whether each column of the action means the same torque on the same joint, whatever kind of term gives it."""

    def meaning(action: Action) -> Any:
        laws = [(joint.name, asdict(joint.source), joint.default, joint.low, joint.high) for joint in action.joints]
        return action.name, laws

    if not trained.actions or not given.actions or not all(action.joints for action in trained.actions):
        return False
    return same_values([*map(meaning, trained.actions)], [*map(meaning, given.actions)])


def _term_names(spec: PolicySpec) -> list[str]:
    return [f"{term.name} ({term.kind})" for term in spec.actions or ()]


def layout_differences(trained: PolicySpec, given: PolicySpec) -> Iterator[str]:
    """Yields each way in which the network could not be run as it is."""
    yield from input_differences(trained.inputs, given.inputs)
    yield from column_differences(trained, given)
    yield from _changed("the shortest hold", trained.hold.min_steps, given.hold.min_steps)
    yield from _changed("the longest hold", trained.hold.max_steps, given.hold.max_steps)
    yield from _changed("hold.adaptive", trained.hold.is_adaptive, given.hold.is_adaptive)
    if given.hold.wake_ups:  # they may be turned off, to see what they add
        yield from _changed("hold.wake_ups", trained.hold.wake_ups, given.hold.wake_ups)
    if trained.is_complete:
        yield from _changed("the hold's column", trained.hold.column, given.hold.column)
    if trained.is_complete and any(term.reads == "sensor" and not term.meaning for term in trained.inputs or ()):
        for name, robot in (trained.robots or {}).items():  # a term that declares nothing may read joints by number
            other = (given.robots or {}).get(name)
            yield from _changed(f"the joint order of '{name}'", robot.joints, other.joints if other else None)


def figure_differences(trained: PolicySpec, given: PolicySpec) -> Iterator[str]:
    """Yields each way in which the same outputs would move the robot otherwise: the control step, laws and limits."""
    yield from _changed("the control step", trained.control_period, given.control_period)
    if not trained.is_complete:
        return
    yield from _changed("the agent's clip_actions", trained.clip_actions, given.clip_actions)
    for before, now in zip(trained.actions or (), given.actions or (), strict=False):
        yield from _changed(f"the limit of the action '{before.name}'", before.limit, now.limit)
        for old_joint, new_joint in zip(before.joints, now.joints, strict=False):
            old, new = asdict(old_joint), asdict(new_joint)
            for field in [field for field in old if field != "h_limit" or old_joint.source.c4]:
                if field not in ("effort", "stall", "speed") or min(old[field], new[field]) < _NO_LIMIT:
                    yield from _changed(f"the {field} of the joint '{old_joint.name}'", old[field], new[field])
    for old_input, new_input in zip(_with_columns(trained.inputs), _with_columns(given.inputs), strict=False):
        yield from _changed(f"the offset of the input '{old_input.name}'", old_input.offset, new_input.offset)
