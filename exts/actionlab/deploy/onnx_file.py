"""Writes the controller as an ONNX model."""

import json
import logging
import warnings

import onnx
import torch

from .controller import Controller, Outputs


class _WithoutEmptyOutputs(torch.nn.Module):
    def __init__(self, controller: Controller, names: list[str]) -> None:
        super().__init__()
        self.controller, self.names = controller, names

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        outputs = self.controller(*inputs)
        return tuple(getattr(outputs, name) for name in self.names)


def to_onnx(controller: Controller) -> bytes:
    """The model, with each entry of the spec's metadata as JSON. A controller without joints has no joint outputs."""
    spec = controller.spec
    names = list(Outputs._fields) if spec.joints else ["action", "hold", "next_state"]
    inputs = (*(torch.zeros(r.size) for r in spec.readings), torch.zeros(sum(controller.state_sizes)).double())
    for library in ("torch.onnx", "onnx_ir", "onnxscript"):
        logging.getLogger(library).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _WithoutEmptyOutputs(controller, names).eval(),
            inputs,
            input_names=[*(reading.name for reading in spec.readings), "state"],
            output_names=names,
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this machine
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in spec.metadata().items()})
    return model.SerializeToString()
