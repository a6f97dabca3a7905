"""Writes docs/reference.md from the code. A test fails if the page is out of date."""

import argparse
import ast
import dataclasses
import inspect
import itertools
import re
import textwrap
from pathlib import Path
from typing import Any

import actionlab
from actionlab.apps.cli import make_parser
from actionlab.common.names import BACK_ENDS, HOLDS, SPACES
from actionlab.common.shipped import shipped
from actionlab.isaac.overrides import presets_of
from actionlab.isaac.registry import installed_tasks

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
PRESETS = {
    SPACES: "an [action space](actions.md#the-generalized-action)",
    ("learned",): "training [chooses the coefficients](actions.md#learning-the-coefficients)",
    tuple(name for name, steps in HOLDS.items() if steps): "[holds](actions.md#the-hold) of up to that many steps",
    ("adaptive",): "[one policy for every rate](actions.md#one-policy-for-every-rate), with wake-ups",
    ("deploy",): "only the inputs that a robot has, with its delays and errors",
    ("paper",): "the published inputs, reward, rate, networks and hyper-parameters",
    ("brief",): "evoBOT, with `paper`: 50 Hz, and a small learner that takes minutes on a CPU",
    ("rough",): "walking tasks: ground with heights of ±2 cm",
    ("force_pushes",): "Go1 Joystick: pushes by force, which the published task has and leaves off",
    BACK_ENDS: "a [back end](tasks.md#presets), written as `physics=NAME`",
}
_OVERRIDES = {
    "GeneralizedActionCfg": "env.actions.joints",
    "MotorCfg": "env.actions.joints.motor",
    "HoldCfg": "env.actions.hold",
    "DecisionPpoCfg": "agent.algorithm",
    "WalkEnvCfg": "env",
}


def _plain(text: str) -> str:
    """Turns a docstring into one line of Markdown."""
    text = re.sub(r":\w+:`(.*?)`", r"`\1`", " ".join(text.split())).replace("``", "`")
    return text.replace("|", "\\|")


def _table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ("---",) * len(header), *rows)) if rows else ""


def _commands() -> list[str]:
    (subparsers,) = (action for action in make_parser()._actions if isinstance(action, argparse._SubParsersAction))
    blocks = []
    for name, parser in subparsers.choices.items():
        rows = []
        for action in (action for action in parser._actions if action.dest != "help"):
            value = action.metavar or (action.choices and "|".join(action.choices)) or action.dest.upper()
            words = [*action.option_strings, *[value] * (action.nargs != 0)]
            meaning = (action.help or "") % vars(action) + "; required" * (action.required and len(words) > 1)
            rows.append((_plain(f"`{' '.join(words)}`"), _plain(meaning).lstrip("; ")))
        blocks += [f"### actionlab {name}", parser.description, _table(("Argument", "Meaning"), rows)]
    return blocks


def _presets() -> list[str]:
    tasks = [task for task in installed_tasks() if task.startswith("ActionLab-")]
    in_code = {name for task in tasks for name in presets_of(task)} - {"default"}
    assert in_code == set(itertools.chain(*PRESETS)), in_code ^ set(itertools.chain(*PRESETS))
    rows = [(", ".join(f"`{name}`" for name in names), meaning) for names, meaning in PRESETS.items()]
    names = {"Tasks": tasks, "Policies": shipped("policy"), "Studies": shipped("study")}
    listed = [(kind, ", ".join(f"`{name}`" for name in sorted(own))) for kind, own in names.items()]
    return [_table(("Preset", "Effect"), rows), "## What is shipped", _table(("Kind", "Names"), listed)]


def _fields(kind: type) -> list[tuple[str, ...]]:
    """Returns the fields that a class itself declares. Each has its docstring, if there is one."""
    body = ast.parse(textwrap.dedent(inspect.getsource(kind))).body[0].body
    rows = []
    for node, following in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.AnnAssign) and "ClassVar" not in ast.unparse(node.annotation):
            is_text = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            default = "" if node.value is None else ast.unparse(node.value)
            default = (
                "required" if default in ("", "REQUIRED") else f"`{default}`" if len(default) < 28 else "see `help()`"
            )
            if not node.target.id.startswith("class_"):
                rows.append((f"`{node.target.id}`", default, _plain(following.value.value) if is_text else ""))
    return rows


def _summary(item: Any) -> str:
    own = vars(item).get("__doc__") if isinstance(item, type) else item.__doc__
    return _plain(inspect.cleandoc(own or "").partition("\n\n")[0]) * (not (own or "").startswith(f"{item.__name__}("))


def _python() -> list[str]:
    items = {name: getattr(actionlab, name) for name in actionlab.__all__}
    rows = [
        (f"`{name}({', '.join(inspect.signature(item).parameters)})`", _summary(item))
        for name, item in items.items()
        if inspect.isfunction(item)
    ]
    blocks = [_table(("Function", "Purpose"), rows)]
    for name, item in items.items():
        if isinstance(item, type):
            where = (
                f"On the command line, its fields are `{_OVERRIDES[name]}.FIELD=VALUE`." if name in _OVERRIDES else ""
            )
            fields = _table(("Field", "Default", "Meaning"), _fields(item) if dataclasses.is_dataclass(item) else [])
            blocks += [f"### {name}", f"{_summary(item)} {where}".strip(), fields]
    return blocks


def reference() -> str:
    blocks = [
        "# Reference",
        "`python scripts/write_reference.py` writes this page from the code. Training and playing are Isaac Lab's own "
        "commands: `isaaclab train --task ID presets=A,B physics=NAME env.…=… agent.…=…`, and `isaaclab play`.",
        "## Commands",
        *_commands(),
        "## Presets",
        *_presets(),
        "## Python",
        "These are attributes of `actionlab`, and `help()` says more of each. A class also has its base's fields. "
        "A field without a meaning here has the one that Isaac Lab or rsl_rl gives it.",
        *_python(),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
