"""Runs real computations as if there were two devices, and lists what CUDA would refuse.

PyTorch's fake tensors have no values, so they cannot step a simulator or pick rows by a mask. Here each tensor stays
on the CPU, and the device that it would be on is noted beside its storage. `cpu:0` stands for the accelerator.
"""

import contextlib
import sys
from unittest import mock

import torch
from tensordict import TensorDict
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

ACCELERATOR = "cpu:0"
_CROSSING = {
    "copy_",
    "_foreach_copy_",
    "_has_compatible_shallow_copy_type",
    "type_as",
    "expand_as",
    "view_as",
    "__set__",
}


def _caller():
    """The first frame outside PyTorch and this file."""
    frame = sys._getframe(2)
    while "/torch/" in frame.f_code.co_filename or frame.f_code.co_filename == __file__:
        frame = frame.f_back
    return frame


def _is_ours(frame):
    return any(f"/{folder}/" in frame.f_code.co_filename for folder in ("actionlab", "actionlab_tasks"))


class TwoDevices(TorchFunctionMode):
    """`simulator_on_accelerator` makes the simulator's tensors, and all that name its device, the accelerator's."""

    def __init__(self, simulator_on_accelerator):
        super().__init__()
        self.faults, self._default, self._places = set(), simulator_on_accelerator, WeakIdKeyDictionary()

    def __enter__(self):
        def load_onto_the_host(*args, load=torch.load, **kwargs):
            content = load(*args, **kwargs)
            for leaf in tree_leaves(content):
                if isinstance(leaf, torch.Tensor):
                    self._places[leaf.untyped_storage()] = False
            return content

        def move(tensors, device, **_):  # tensordict's own takes a short cut from one CPU to another
            return tensors.apply(lambda tensor: tensor.to(device))

        self._patches = contextlib.ExitStack()
        self._patches.enter_context(mock.patch.object(torch, "load", load_onto_the_host))
        self._patches.enter_context(mock.patch.object(TensorDict, "to", move))
        return super().__enter__()

    def __exit__(self, *error):
        self._patches.close()
        return super().__exit__(*error)

    def on_accelerator(self, tensor):
        return self._places.get(tensor.untyped_storage(), self._default)

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if name == "__get__":
            return self._attribute(func, args[0])
        result = func(*args, **kwargs)
        if name in ("cpu", "to"):
            return self._moved(name, args, kwargs, result)
        if name in ("numpy", "__array__") and self.on_accelerator(args[0]) and _is_ours(_caller()):
            self._fault("takes an accelerator's tensor to NumPy")
        sized = [self.on_accelerator(tensor) for tensor in tensors if tensor.ndim]
        if name in ("__getitem__", "__setitem__") and self.on_accelerator(args[0]):
            sized = [True]  # its indices may be anywhere
        if len(set(sized)) > 1 and name not in _CROSSING:
            self._fault(f"mixes devices in {name}")
        if kwargs.get("device") is not None:
            place = self._place_of(kwargs["device"])
        elif tensors:
            place = any(sized) if sized else any(map(self.on_accelerator, tensors))
        else:  # only our own code is known to mean the host by naming no device
            place = self._default and not _is_ours(_caller())
        known = {id(tensor.untyped_storage()) for tensor in tensors}
        for leaf in tree_leaves(result):
            if isinstance(leaf, torch.Tensor) and id(leaf.untyped_storage()) not in known:
                self._places[leaf.untyped_storage()] = place
        return result

    def _attribute(self, getter, tensor):
        if getter.__self__ is torch.Tensor.is_cuda and _is_ours(_caller()):
            return self.on_accelerator(tensor)
        if getter.__self__ is torch.Tensor.device and self.on_accelerator(tensor) != self._default:
            return torch.device(ACCELERATOR if self.on_accelerator(tensor) else "cpu:1")
        value = getter(tensor)
        if getter.__self__ is torch.Tensor.grad and value is not None:
            self._places[value.untyped_storage()] = self.on_accelerator(tensor)
        return value

    def _place_of(self, device):
        return {ACCELERATOR: True, "cpu:1": False}.get(str(device), self._default)

    def _moved(self, name, args, kwargs, result):
        named = [arg for arg in (*args[1:], kwargs.get("device")) if isinstance(arg, str | torch.device)]
        place = self._place_of(named[0]) if named else name != "cpu" and self.on_accelerator(args[0])
        if result.untyped_storage() is args[0].untyped_storage() and place != self.on_accelerator(args[0]):
            result = result.clone()
        self._places[result.untyped_storage()] = place
        return result

    def _fault(self, what):
        frame = _caller()
        if "/actionlab/physics/" not in frame.f_code.co_filename:  # the CPU solver runs only on a CPU
            self.faults.add(f"{frame.f_code.co_filename}:{frame.f_lineno} {what}")
