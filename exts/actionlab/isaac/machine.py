"""Fitting a task to the machine it runs on."""

import ctypes
import platform
from typing import Any

import torch
import warp as wp

from ..physics.cfg import uses_cpu_solver

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def runs_on_cpu(env_cfg: Any) -> bool:
    """Whether a task's simulation runs on the CPU, whichever device is asked for."""
    return uses_cpu_solver(env_cfg.sim.physics) or not torch.cuda.is_available()


def choose_device(env_cfg: Any) -> None:
    """Isaac Lab's commands ask for ``cuda:0`` whatever the machine has."""
    if runs_on_cpu(env_cfg):
        env_cfg.sim.device = "cpu"
    wp.config.log_level = max(wp.config.log_level, wp.LOG_WARNING)
    if not wp.is_cuda_available():
        cpu = wp.get_device("cpu")
        cpu.pinned_allocator = cpu.default_allocator  # ovphysx asks for pinned memory, which needs a CUDA driver
    if env_cfg.sim.device == "cpu" and platform.libc_ver()[0] == "glibc":
        # Handing large blocks back to the system and faulting them in again nearly doubles the time of a PPO update.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)


def by_device(*, cpu: Any, cuda: Any) -> Any:
    """A recipe's value for this machine."""
    return cuda if torch.cuda.is_available() else cpu


def has_bfloat16() -> bool:
    """Whether this is a CPU-only machine on which bfloat16 is faster than float32."""
    return not torch.cuda.is_available() and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
