"""Recording without a GPU or a screen, with the camera following the robot."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
from isaaclab_newton.physics import NewtonCfg
from isaaclab_visualizers.newton import NewtonGLVisualizerCfg

from .editing import watch

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

_VIEW = (1.6, -2.6, 0.9)  # from the target to the eye, in multiples of the robot's size


def offer_recorder(sim: Any) -> None:
    """Names a renderer for ``--video``, which would otherwise ask for Isaac Sim. It is created only if needed."""
    if sim.default_visualizer_cfg is not None:  # the task has its own view
        return
    sim.default_visualizer_cfg = NewtonGLVisualizerCfg(
        headless=True,
        window_width=960,
        window_height=540,
        focal_length=24.0,
        streaming_view=False,
        enable_live_plots=False,
    )


def set_up_recording(cfg: Any) -> None:
    offered = cfg.sim.default_visualizer_cfg
    if isinstance(offered, NewtonGLVisualizerCfg) and offered.headless:
        cfg.sim.default_visualizer_cfg = None  # or a window that the user asks for would be headless too
        if cfg.video_recorders and not cfg.sim.visualizer_cfgs:
            cfg.sim.visualizer_cfgs = [offered]
    if cfg.video_recorders:
        watch(cfg, "camera", _Camera())
        if isinstance(cfg.sim.physics, NewtonCfg):
            cfg.sim.physics.load_visual_shapes = True  # Newton skips them when no window is open


def main_asset(env: ManagerBasedRLEnv) -> Any:
    """The thing to look at: the asset named ``robot``, or else the first that moves."""
    assets = env.scene.articulations | env.scene.rigid_objects
    return assets.get("robot") or next(iter(assets.values()), None)


def framing(asset: Any) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The offsets of a camera's target and eye from the asset's place on the floor."""
    links = asset.data.body_link_pos_w.torch[0]
    links = torch.cat([links, 2 * asset.data.body_com_pos_w.torch[0] - links])  # with their far ends
    top, reach = float(links[:, 2].max()), float((links - links[:1])[:, :2].norm(dim=1).max())
    size = max(1.1 * top, reach, 0.5)
    return (0.0, 0.0, 0.55 * top), tuple(size * v + 0.55 * top * (axis == 2) for axis, v in enumerate(_VIEW))


class _Camera:
    def __init__(self) -> None:
        self._offsets: tuple[tuple[float, ...], ...] = ()

    def __call__(self, env: ManagerBasedRLEnv) -> None:
        if (asset := main_asset(env)) is None:
            return
        self._offsets = self._offsets or framing(asset)
        x, y, _ = asset.data.root_link_pos_w.torch[0].tolist()
        target, eye = ((x + dx, y + dy, dz) for dx, dy, dz in self._offsets)
        env.sim.set_camera_view(eye, target)
