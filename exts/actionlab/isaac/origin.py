"""How a training run was asked for: its task, its arguments, and the files that they name."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..common.configs import fields_of, get_path, has_path, is_config, is_within
from ..common.errors import UserError
from ..common.names import AGENT
from ..policy.arguments import key_of
from ..policy.kept_files import KeptFile, contents_of
from ..policy.record import Record
from .plain import is_literal, source_of, to_plain

_USD = (".usd", ".usda", ".usdc")
_WITH_MESHES_BESIDE = (".urdf", ".xml")
_NOT_OF_THE_TASK = (
    *(
        "actionlab",
        "seed",
        "log_dir",
        "video_recorders",
        "export_io_descriptors",
        "compute_final_obs",
        "scene.num_envs",
    ),
    *("sim.physics", "sim.device", "sim.visualizer_cfgs", "sim.default_visualizer_cfg", "sim.use_fabric"),
)


@dataclass
class Origin:
    task: str
    args: list[str]
    """Portable presets and overrides."""
    agent: str = AGENT
    files: dict[str, KeptFile] = field(default_factory=dict)
    """By the key of the override that names each."""
    unrecorded: list[str] = field(default_factory=list)
    plain_start: Record | None = None
    """The record of the checkpoint that the run starts from, if plain Isaac Lab trained that."""

    def keep_files(self, env_cfg: Any) -> None:
        """Reads each local file that an override names, unless a copy of it is already kept."""
        for key, path in files_named(env_cfg, self.args).items():
            if key not in self.files:
                self.files[key] = keep_file(path)

    @classmethod
    def of_script(cls, task: str, env_cfg: Any, default_cfg: Any, selectors: list[str]) -> Origin:
        """Describes a configuration that a script made, as overrides of the one that ``selectors`` give."""
        origin = cls(task, list(selectors))
        for path, value in _changes(env_cfg, default_cfg, ""):
            if value is not _NO_OVERRIDE:
                origin.args.append(f"env.{path}={value!r}")
            elif not is_within(path, ("actions", "observations")):  # the policy's spec has those
                origin.unrecorded.append(f"env.{path}")
        origin.keep_files(env_cfg)
        return origin


_NO_OVERRIDE = object()


def _changes(given: Any, default: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Yields the path and the new value of each setting that differs."""
    if is_within(path, _NOT_OF_THE_TASK) or to_plain(given) == to_plain(default):
        return
    if is_literal(given):
        yield path, given
    elif callable(given) and "<" not in source_of(given) and path.endswith((".func", ".cost_factor")):
        yield path, source_of(given)
    elif (is_config(given) and is_config(default)) or (isinstance(given, dict) and isinstance(default, dict)):
        new, old = fields_of(given), fields_of(default)
        for name in old | new:
            below = f"{path}.{name}".lstrip(".")
            if name in old:
                yield from _changes(new.get(name), old[name], below)
            elif new[name] is not None:
                yield below, _NO_OVERRIDE
    else:
        yield path, _NO_OVERRIDE


def files_named(env_cfg: Any, args: Sequence[str]) -> dict[str, Path]:
    """Returns the local files that overrides such as ``usd_path`` and ``robot_file`` name, by their keys."""
    files, roots = {}, {"env": env_cfg}
    for key in map(key_of, args):
        if key.endswith(("_path", "_file")) and has_path(roots, key) and isinstance(get_path(roots, key), str):
            path = Path(get_path(roots, key)).expanduser()
            if path.is_file():
                files[key] = path
    return files


def keep_file(path: Path) -> KeptFile:
    """Reads a file, and for a USD file also the layers and textures that it refers to."""
    original = str(path.absolute())
    if path.suffix in _USD:
        from pxr import Tf, UsdUtils

        try:
            layers, assets, _ = UsdUtils.ComputeAllDependencies(original)
            if len(layers) + len(assets) > 1:
                with tempfile.TemporaryDirectory() as scratch:
                    UsdUtils.LocalizeAsset(original, scratch)
                    return KeptFile(path.name, contents_of(Path(scratch)), original)
        except Tf.ErrorException as error:
            raise UserError(f"Cannot read {path} as USD: {str(error).strip().splitlines()[0]}") from None
    return KeptFile(path.name, {path.name: path.read_bytes()}, original)


def with_copies(args: Sequence[str], files: dict[str, KeptFile]) -> list[str]:
    """Returns ``args`` with each file's kept copy in place of the original."""
    return [f"{key_of(arg)}={_path_of(files[key_of(arg)])}" if key_of(arg) in files else arg for arg in args]


def _path_of(kept: KeptFile) -> Path:
    original = Path(kept.original)
    if original.suffix in _WITH_MESHES_BESIDE and original.is_file() and keep_file(original).digest == kept.digest:
        return original
    return kept.local_path()
