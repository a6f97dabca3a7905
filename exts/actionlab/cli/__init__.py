"""The ``actionlab`` command. Nothing heavy is imported until the arguments have been read."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import UserError
from ..names import BACK_ENDS, SPACES
from . import commands

POLICY = "a run folder, a checkpoint, or the name of a shipped policy"
EVALUATION_SEED = 1_000_003
DISTILLATION_STEPS = 800_000


def _whole(least: int, most: int) -> type:
    def number(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from {least} to {most}")
        return int(text)

    return number  # type: ignore[return-value]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="actionlab", description="Evaluate, show, export and study robot policies.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, function: object) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=function.__doc__, description=function.__doc__)
        subparser.set_defaults(function=function)
        return subparser

    add = command("eval", commands.evaluate).add_argument
    add("policies", nargs="+", metavar="POLICY", help=POLICY)
    add("--scenario", action="append", dest="scenarios", metavar="NAME", help="may be repeated (default: all)")
    add("--episodes", type=_whole(1, 1_000_000), default=256, metavar="N", help="per scenario (default: 256)")
    add("--seed", type=_whole(0, 2**31 - 1), default=EVALUATION_SEED, metavar="S")
    add("--physics", choices=BACK_ENDS, metavar="NAME", help="the back end (default: this machine's)")
    add("--json", type=Path, dest="json_file", metavar="FILE")
    add("--report", type=Path, metavar="FILE", help="write one HTML page that compares the policies")

    add = command("demo", commands.demo).add_argument
    add("policy", nargs="?", default="evobot", metavar="POLICY", help=f"{POLICY} (default: evobot)")
    add("--port", type=_whole(1, 65535), default=8080, help="on 127.0.0.1 (default: 8080)")

    add = command("export", commands.export).add_argument
    add("policy", metavar="POLICY", help=POLICY)
    add("--out", type=Path, required=True, metavar="DIR")

    add = command("study", commands.study).add_argument
    add("name", metavar="NAME_OR_YAML", help="a study file, or the name of a shipped one")
    add("--out", type=Path, required=True, metavar="DIR", help="give the same folder again to resume")
    add("--quick", action="store_true", help="use the file's `quick` size")
    add("--address", help="a Ray cluster to join (default: start one on this machine's loopback)")

    add = command("explore", commands.explore).add_argument
    add("--task", required=True, metavar="ID")
    add("--report", type=Path, required=True, metavar="FILE")
    add(
        "--space",
        action="append",
        dest="spaces",
        choices=SPACES,
        metavar="NAME",
        help="may be repeated",
    )
    add("overrides", nargs="*", metavar="OVERRIDE", help="presets and overrides, as for training")

    add = command("transfer", commands.transfer).add_argument
    add("policy", metavar="POLICY", help=POLICY)
    add("--to", dest="space", choices=SPACES, metavar="SPACE", help="a preset (default: the policy's own)")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--plain", action="store_true", help="distil a new network that gives the new actions itself")
    add("--steps", type=_whole(1, 10**10), default=DISTILLATION_STEPS, metavar="N", help="control steps to distil for")
    add("overrides", nargs="*", metavar="OVERRIDE", help="other gains, such as env.actions.joints.c1=-20")

    add = command("sysid", commands.sysid).add_argument
    add("log", type=Path, metavar="LOG.csv")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--robot", type=Path, metavar="FILE", help="your robot's masses and sizes (default: the evoBOT look-alike's)")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    known, rest = parser.parse_known_args(argv)
    arguments = vars(known)
    if rest and ("overrides" not in arguments or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.get("overrides", []).extend(rest)  # argparse takes a list of positional arguments only in one piece
    try:
        arguments.pop("function")(**arguments)
    except UserError as error:
        print(f"actionlab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
