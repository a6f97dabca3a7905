"""The ``actionlab`` command. Nothing heavy is imported until the arguments have been read."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...common.errors import UserError
from ...common.names import BACK_ENDS, DISTILLATION_STEPS, EPISODES, EVALUATION_SEED, SPACES
from ...isaac import launching
from ...robots.naming import KINDS
from ..api import LARGEST_SEED, MOST_EPISODES, MOST_STEPS
from . import commands, robots

POLICY = "a run folder, a checkpoint, or the name of a shipped policy"
BUDGET = "the mean rate of decisions that an adaptive policy keeps below"


def _whole(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from {least} to {most}")
        return int(text)

    return number


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="actionlab", description="Make tasks; evaluate, show, study and deploy policies."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, function: Callable, writes: bool = True) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=function.__doc__, description=function.__doc__)
        subparser.set_defaults(function=function)
        if writes:
            subparser.add_argument("--force", action="store_true", help="replace files that this command did not write")
        if name in ("eval", "demo", "export", "transfer"):
            plain = subparser.add_argument_group("for a checkpoint of plain Isaac Lab, if its folder does not say")
            plain.add_argument("--task", metavar="ID", help="the task that it was trained on")
            plain.add_argument("--trained-on", choices=BACK_ENDS, metavar="NAME", help="the back end that trained it")
        return subparser

    add = command("new", robots.new).add_argument
    add("robot", type=Path, metavar="ROBOT", help="a URDF, MJCF or USD file")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    add("--name", help="the task is NAME-Walk or NAME-Reach (default: from the file's name)")
    add("--kind", choices=KINDS, help="default: walk if the robot has two or four legs, and otherwise reach")

    add = command("eval", commands.evaluate).add_argument
    add("policies", nargs="+", metavar="POLICY", help=POLICY)
    add("--scenario", action="append", dest="scenarios", metavar="NAME", help="may be repeated (default: all)")
    add(
        "--episodes",
        type=_whole(1, MOST_EPISODES),
        default=EPISODES,
        metavar="N",
        help="per scenario (default: %(default)s)",
    )
    add("--seed", type=_whole(0, LARGEST_SEED), default=EVALUATION_SEED, metavar="S", help="of the episodes")
    add("--physics", choices=BACK_ENDS, metavar="NAME", help="the back end (default: this machine's)")
    add("--hz", type=float, action="append", metavar="N", help=f"{BUDGET}; may be repeated")
    add("--no-wake-ups", action="store_false", dest="wake_ups", help="let every hold run to its end")
    add("--json", type=Path, metavar="FILE", help="write the results as JSON")
    add("--report", type=Path, metavar="FILE", help="write one HTML page that compares the policies")

    add = command("demo", commands.demo, writes=False).add_argument
    add("policy", nargs="?", metavar="POLICY", help=f"{POLICY} (default: an adaptive one)")
    add("--port", type=_whole(1, 65535), default=8080, help="on 127.0.0.1 (default: 8080)")
    add("--hz", type=float, metavar="N", help=BUDGET)

    add = command("export", commands.export).add_argument
    add("policy", metavar="POLICY", help=POLICY)
    add("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    add("--physics", choices=BACK_ENDS, metavar="NAME", help="the back end to check on (default: the one that trained)")
    add("--hz", type=float, metavar="N", help=BUDGET)

    add = command("study", commands.study).add_argument
    add("name", metavar="NAME_OR_YAML", help="spaces, rates, a study file or a shipped one, or a folder to resume")
    add("--task", metavar="ID", help="for spaces and rates: any task or twin")
    add("--out", type=Path, metavar="DIR", help="give the same folder again to resume (default: in logs/studies)")
    add("--quick", action="store_true", help="use shorter trials and fewer seeds, or the file's `quick` size")
    add("--seed", type=_whole(0, LARGEST_SEED - 5), metavar="S", help="for spaces and rates: the first seed")
    add("overrides", nargs="*", metavar="OVERRIDE", help="for spaces and rates: presets and overrides of every trial")
    add("--address", help="a Ray cluster to join (default: start one on this machine's loopback)")

    add = command("explore", commands.explore).add_argument
    add("--task", required=True, metavar="ID", help="any task or twin")
    add("--report", type=Path, required=True, metavar="FILE", help="the HTML page to write")
    add("--space", action="append", dest="spaces", choices=SPACES, metavar="NAME", help="may be repeated")
    add("overrides", nargs="*", metavar="OVERRIDE", help="presets and overrides, as for training")

    add = command("transfer", commands.transfer).add_argument
    add("policy", metavar="POLICY", help=POLICY)
    add("--to", choices=SPACES, metavar="SPACE", help="a preset (default: the policy's own)")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    add("--plain", action="store_true", help="distil a new network that gives the new actions itself")
    add(
        "--steps",
        type=_whole(1, MOST_STEPS),
        default=DISTILLATION_STEPS,
        metavar="N",
        help="control steps to distil for",
    )
    add("overrides", nargs="*", metavar="OVERRIDE", help="other gains, such as env.actions.joints.c1=-20")

    add = command("sim2sim", robots.sim2sim).add_argument
    add("export", type=Path, metavar="EXPORT", help="a folder that `actionlab export` wrote")
    add("--model", type=Path, required=True, metavar="FILE", help="the robot, as MJCF or URDF")
    add("--json", type=Path, metavar="FILE", help="write the results as JSON")
    add("--report", type=Path, metavar="FILE", help="write an HTML page")
    add("--video", type=Path, metavar="FILE", help="write an MP4 of each profile")
    add("--serve", action="store_true", help="do not check, but be a Unitree robot on loopback, for run.py")
    add("--hang", action="store_true", help="with --serve, fix the base in the air, as for run.py --chirp")
    add("--domain", type=_whole(0, 232), default=0, metavar="N", help="with --serve, the DDS domain (default: 0)")

    add = command("sysid", robots.sysid).add_argument
    add("log", type=Path, metavar="LOG", help="a CSV file, a ROS 2 bag or an MCAP file")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    add("--task", metavar="ID", help="the task whose robot hung for the log (default: a two-wheeled robot that drove)")
    add("--robot", type=Path, metavar="FILE", help="without --task, your robot's masses and sizes")
    add("overrides", nargs="*", metavar="OVERRIDE", help="with --task, presets and overrides, as for training")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = make_parser()
    known, rest = parser.parse_known_args(argv)
    arguments = vars(known)
    if rest and ("overrides" not in arguments or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.get("overrides", []).extend(rest)  # argparse takes a list of positional arguments only in one piece
    exit_code = _run(arguments.pop("function"), arguments)
    sys.stdout.flush()
    launching.close(exit_code)  # last of all, because closing Isaac Sim ends the process
    return exit_code


def _run(function: Callable, arguments: dict[str, Any]) -> int:
    try:
        return function(**arguments) or 0
    except UserError as error:
        print(f"actionlab: {error}", file=sys.stderr, flush=True)
        return 1
    except KeyboardInterrupt:
        return 130
