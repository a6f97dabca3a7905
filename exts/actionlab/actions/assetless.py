"""A base for action terms that drive no asset."""

from __future__ import annotations

from typing import TYPE_CHECKING

from isaaclab.managers import ActionTerm, ActionTermCfg, ManagerTermBase

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedEnv


class AssetlessAction(ActionTerm):
    def __init__(self, cfg: ActionTermCfg, env: ManagerBasedEnv) -> None:
        ManagerTermBase.__init__(self, cfg, env)  # ActionTerm's own would look the asset up
        self._debug_vis_handle = None
        self._export_IO_descriptor = False
