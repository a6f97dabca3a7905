"""Benchmarks, printed as Markdown tables. Run them on an idle machine. Without a name, all of them run."""

import argparse

from benchmarks import commands, deployment, learning, robots, stepping

from actionlab.isaac.process import prepare_process

PARTS = (
    *(stepping.step, stepping.solver, stepping.terms, stepping.twin),
    *(learning.learning, learning.holds, learning.learned, commands.commands, commands.study),
    *(deployment.controller, deployment.sysid),
    *(robots.urdfs, robots.runner, robots.joints),
)

if __name__ == "__main__":
    named = {part.__name__: part for part in PARTS}
    listing = "\n".join(f"  {name:12}{part.__doc__}" for name, part in named.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument(
        "--tasks", nargs="+", default=list(stepping.POLICIES), choices=stepping.POLICIES, metavar="TASK"
    )
    parser.add_argument("--envs", nargs="+", type=int, help="default: 64, 512 and 4096; for two tasks also 40960")
    parser.add_argument("--physics", nargs="+", default=["mujoco_cpu", "newton_mjwarp", "ovphysx"])
    parser.add_argument("--seconds", type=float, default=2.0, help="of stepping per case")
    parser.add_argument("--robots", type=int, default=10)
    options = parser.parse_args()
    if set(options.names) - set(named):
        parser.error(f"choose from {', '.join(named)}")
    prepare_process()
    for name in options.names or named:
        print(f"\n{named[name].__doc__}\n")
        named[name](options)
