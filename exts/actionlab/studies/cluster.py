"""Starting or joining Ray without a word to the outside."""

from __future__ import annotations

import contextlib
import logging
import os
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..common.errors import UserError
from ..isaac.process import muted_stderr

_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "RAY_enable_open_telemetry": "0",  # without a dashboard it only prints errors
    "RAY_enable_metrics_collection": "0",
    "RAY_BACKEND_LOG_LEVEL": "fatal",  # Ray otherwise reports, as an error, that it cannot export those metrics
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
}
LOCAL_NODE: dict[str, Any] = {"include_dashboard": False, "resources": {"TPU": 0}}
"""Looking for TPUs asks a cloud's metadata service."""


@contextlib.contextmanager
def private_ray() -> Iterator[None]:
    """Sets the environment in which Ray stays on loopback and demands a token. Import Ray only inside it.

    Ray asks for cloud metadata unless it finds a cluster's configuration in the home folder, so it gets one of its own.
    """
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        cache = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
        os.environ.update(_ALWAYS, HOME=home, XDG_CACHE_HOME=cache, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
        os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


@contextlib.contextmanager
def connect(address: str | None) -> Iterator[None]:
    """Starts a Ray of this process's own, or joins the one at ``address``."""
    with private_ray() if address is None else contextlib.nullcontext():
        os.environ.update(_ALWAYS)
        import ray

        options = {"address": address} if address else {"address": "local", "num_cpus": _pinned_cores(), **LOCAL_NODE}
        try:
            with muted_stderr():  # Ray announces its log level
                ray.init(**options, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError) as error:
            raise UserError(f"Cannot reach Ray at {address or 'this machine'}: {str(error).splitlines()[0]}") from None
        try:
            yield
        finally:
            ray.shutdown()


def _pinned_cores() -> int | None:
    """Returns how many cores this process is pinned to, if it is. Ray finds a container's limit, but not that."""
    allowed = len(os.sched_getaffinity(0))
    return None if allowed == os.cpu_count() else allowed


def share_per_trial(trials: int) -> dict[str, int]:
    """One GPU each where there are GPUs. Otherwise as many trials at once as there are cores, which is fastest."""
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    if with_gpus := [node for node in nodes if node.get("GPU")]:
        return {"cpu": max(1, int(min(node["CPU"] / node["GPU"] for node in with_gpus))), "gpu": 1}
    cores = [int(node["CPU"]) for node in nodes]
    return {"cpu": max(1, min(sum(cores) // trials, *cores))}
