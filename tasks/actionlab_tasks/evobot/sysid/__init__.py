"""From a two-wheeled robot's log to the figures of its model."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from actionlab.sysid.log import read_log
from actionlab_assets.figures import EVOBOT

from ..robot_file import read_figures
from .columns import COLUMNS

if TYPE_CHECKING:
    from .identify import Identified


def identify_log(path: Path, robot_file: Path | None) -> Identified:
    """``actionlab sysid`` calls this. The files are read before the fit's libraries load, so mistakes show at once."""
    figures = read_figures(robot_file, EVOBOT) if robot_file else EVOBOT
    log = read_log(path, COLUMNS)
    from .identify import identify

    return identify(log, figures)
