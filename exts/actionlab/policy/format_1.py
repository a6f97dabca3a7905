"""The migration of records from format 1, which releases up to 0.2.1 wrote.

That format has the action terms' settings, and the names and widths of the inputs. The rest of the spec comes from:

- a table of what the task's policies read in those releases, if the task's package ships one;
- the settings that Isaac Lab saved in the run's folder, for the back end, the seed and the size;
- the task as it is now, with the run's overrides, for whatever is still unknown.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..common.errors import UserError
from ..common.shipped import shipped
from .arguments import key_of, presets_in, value_of
from .checkpoint import policy_weights
from .record import Record
from .saved_settings import order_on, saved_back_end, saved_settings
from .spec import HoldRange, Input, PolicySpec, Robot

_CONDITIONS = ("randomize", "motor.delay", "motor.ramp_range", "switch_cost", "cost_factor", "target_hz")


def record_beside(path: Path) -> dict[str, Any] | None:
    """Reads the record in a run's folder. In this format, only DecisionPPO put a copy into its checkpoints."""
    if not path.is_file():
        return None
    stored = json.loads(path.read_bytes())
    return stored if stored["format"] == 1 else None


def migrate(stored: dict[str, Any], checkpoint: Path, content: dict[str, Any]) -> Record:
    """Returns a record of format 1 in the present format."""
    settings, agent = dict(stored["env"]), stored["agent"]
    conditions = {path: settings.pop(path) for path in list(settings) if _is_condition(path)}
    overrides = {key_of(arg): value_of(arg) for arg in stored["args"]}
    for path in [path for path in settings if path.endswith(".c1")]:  # no term followed the one that it replaced
        settings[f"{path.removesuffix('.c1')}.derive"] = None
    table = _table_of(stored["task"])
    for path, default in table.get("settings", {}).items():
        settings[path] = overrides.get(f"env.{path}", default)
    spec = PolicySpec(
        control_period=settings["decimation"] * settings["sim.dt"],
        hold=HoldRange(_hold_setting(settings, "min_steps"), _hold_setting(settings, "max_steps")),
        settings=settings,
        network={path.removeprefix("actor."): value for path, value in agent.items() if path.startswith("actor.")},
        inputs=_inputs(stored, table, overrides, settings),
        actions=None,
        robots=None,
    )
    weights = policy_weights(content)
    if "distribution.log_std_param" in weights or "distribution.std_param" in weights:
        std_type = "log" if "distribution.log_std_param" in weights else "scalar"
        spec.network["distribution_cfg"] = {"std_type": std_type}
    args = [_with_absolute_path(arg, checkpoint) for arg in stored["args"]]
    record = Record(stored["task"], args, spec, conditions=conditions, agent_settings=agent)
    _add_saved_settings(record, checkpoint.parent)
    return record


def _is_condition(path: str) -> bool:
    return path.startswith("actions.") and path.split(".", 2)[2] in _CONDITIONS


def _hold_setting(settings: dict[str, Any], name: str) -> int:
    return next((value for path, value in settings.items() if path.endswith(f".{name}")), 1)


def _table_of(task: str) -> dict[str, Any]:
    """The table has the ``settings`` that were not recorded, and the ``inputs`` for each combination of presets."""
    path = shipped("format 1").get(task)
    return json.loads(path.read_bytes())[task] if path else {}


def _inputs(
    stored: dict[str, Any], table: dict[str, Any], overrides: dict[str, Any], settings: dict[str, Any]
) -> list[Input] | None:
    groups = stored["agent"].get("obs_groups", {}).get("actor", [])
    if "inputs" not in stored or len(groups) != 1:  # the record does not say which group an input is in
        return None
    (group,), presets = groups, presets_in(stored["args"])
    variant = ",".join(name for name in table.get("presets", ()) if name in presets)
    known = {term["name"]: term for term in table.get("inputs", {}).get(variant, ()) if term["group"] == group}
    inputs = []
    for name, width in stored["inputs"]:
        prefix = f"env.observations.{group}"
        if name not in known or f"{prefix}.history_order" in overrides:
            inputs.append(Input(group, name, width))
            continue
        term, prefix_of_term = Input(**known[name], width=width), f"{prefix}.{name}"
        for key, value in term.params.items():
            if isinstance(value, dict) and "setting" in value:
                value = settings[value["setting"]]
            term.params[key] = overrides.get(f"{prefix_of_term}.params.{key}", value)
        term.params = overrides.get(f"{prefix_of_term}.params", term.params)
        term.source = overrides.get(f"{prefix_of_term}.func", term.source)
        term.scale = overrides.get(f"{prefix_of_term}.scale", term.scale)
        term.clip = overrides.get(f"{prefix_of_term}.clip", term.clip)
        term.history = overrides.get(f"{prefix_of_term}.history_length", term.history)
        if overrides.get(f"{prefix}.history_length") is not None:
            term.history = overrides[f"{prefix}.history_length"]
        inputs.append(term)
    return inputs


def _with_absolute_path(arg: str, checkpoint: Path) -> str:
    """A relative path was meant from where training started, which is above ``logs/rsl_rl/EXPERIMENT/RUN``."""
    key, value = key_of(arg), value_of(arg)
    folders = checkpoint.absolute().parents
    if key.endswith("_path") and isinstance(value, str) and len(folders) > 4 and (folders[4] / value).is_file():
        return f"{key}={folders[4] / value}"
    return arg


def _add_saved_settings(record: Record, folder: Path) -> None:
    try:
        saved = saved_settings(folder, "env")
    except UserError:  # training was cut off while it wrote the file, and the run opens without it
        return
    if saved is None:
        return
    if (back_end := saved_back_end(saved)) is not None:
        record.physics, record.spec.robots = back_end, {"*": Robot(order_on(back_end), order_on(back_end))}
    record.num_envs, record.seed = saved["scene"]["num_envs"], saved["seed"]
