"""MuJoCo's C functions and structures, as code that Numba compiles reaches them. Pointers travel as integers."""

import ctypes
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import torch
from llvmlite import binding
from mujoco.introspect import ast_nodes, structs
from numba import carray, config, njit, set_num_threads, types
from numba.extending import intrinsic

from ..actions import law

_P, _INT = types.int64, types.int32


def _function(name: str, *arguments: Any, result: Any = types.void) -> Any:
    return types.ExternalFunction(name, result(*arguments))


mj_forwardSkip = _function("mj_forwardSkip", _P, _P, _INT, _INT)
mj_fwdPosition = _function("mj_fwdPosition", _P, _P)
mj_addContact = _function("mj_addContact", _P, _P, _P, result=_INT)
mj_makeConstraint = _function("mj_makeConstraint", _P, _P)
mj_island = _function("mj_island", _P, _P)
mj_projectConstraint = _function("mj_projectConstraint", _P, _P)
mj_Euler = _function("mj_Euler", _P, _P)
mj_implicit = _function("mj_implicit", _P, _P)
mj_solveM = _function("mj_solveM", _P, _P, _P, _P, _INT)
mj_integratePos = _function("mj_integratePos", _P, _P, _P, types.float64)
mj_rnePostConstraint = _function("mj_rnePostConstraint", _P, _P)
mj_setConst = _function("mj_setConst", _P, _P)
mj_contactForce = _function("mj_contactForce", _P, _P, _INT, _P)


@functools.cache
def start() -> None:
    """Lets compiled code find MuJoCo's functions, and has Numba share torch's threads, which would spin beside it."""
    binding.load_library_permanently(str(next(Path(mujoco.__file__).parent.glob("*mujoco.*[0-9l]*"))))
    config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]
    threads = torch.get_num_threads()
    set_num_threads(min(threads, config.NUMBA_NUM_THREADS))
    torch.set_num_threads(threads)  # starting Numba's pool resets the count that the two share


def sources() -> list[Path]:
    """Returns the files that compiled code is made from."""
    here, laws = Path(__file__), Path(law.__file__)
    return [here, here.with_name("contacts.py"), here.with_name("engine.py"), laws, laws.with_name("scalar_law.py")]


def cached(**options: Any) -> Callable[[Any], Any]:
    """Compiles a function once for each version of MuJoCo and of :func:`sources`. Numba watches only its own file."""
    version = hashlib.sha256(b"".join([mujoco.__version__.encode(), *map(Path.read_bytes, sources())])).hexdigest()

    def compiled(function: Any) -> Any:
        function.__qualname__ += f"_{version[:12]}"
        return njit(cache=True, **options)(function)

    return compiled


def _c_type(node: Any) -> Any:
    """Returns the ctypes equivalent of a type in MuJoCo's description of its own headers."""
    if isinstance(node, ast_nodes.PointerType):
        return ctypes.c_void_p
    if isinstance(node, ast_nodes.ArrayType):
        return _c_type(node.inner_type) * int(np.prod(node.extents))
    if node.name in structs.STRUCTS:
        fields = [(field.name, _c_type(field.type)) for field in structs.STRUCTS[node.name].fields]
        return type(node.name, (ctypes.Structure,), {"_fields_": fields})
    kinds = {"int": ctypes.c_int32, "float": ctypes.c_float, "mjtNum": ctypes.c_double}
    kinds |= dict.fromkeys(("mjtByte", "mjtBool"), ctypes.c_int8)
    return (kinds | dict.fromkeys(("mjtSize", "size_t", "uintptr_t", "uint64_t"), ctypes.c_int64))[node.name]


_Data, _Option, _Contact = (_c_type(ast_nodes.ValueType(name)) for name in ("mjData", "mjOption", "mjContact"))
MJ_CONTACT = np.dtype(_Contact)
NCON, FIRST_CONTACT = _Data.ncon.offset, _Data.contact.offset
"""Where ``mjData`` has the number of its contacts, and their address."""


def option_of(model: mujoco.MjModel, name: str) -> np.ndarray:
    """Returns one of a model's real-valued options as an array that shares its memory."""
    field = getattr(_Option, name)
    address = model.opt.gravity.ctypes.data - _Option.gravity.offset + field.offset
    return np.ctypeslib.as_array((ctypes.c_double * (field.size // 8)).from_address(address))


@intrinsic
def pointer(context: Any, address: Any) -> Any:
    return types.voidptr(types.int64), lambda target, builder, signature, args: builder.inttoptr(
        args[0], target.get_value_type(types.voidptr)
    )


@njit(inline="always")
def doubles(address: int, count: int) -> np.ndarray:
    return carray(pointer(address), count, np.float64)
