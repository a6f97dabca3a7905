"""Writing a torch module as an ONNX model that old runtimes can load."""

from __future__ import annotations

import io
import warnings
from collections.abc import Sequence

import torch

from ..common.outputs import MARK

OPSET = 17
"""It goes with IR version 8, which ONNX Runtime 1.16 and TensorRT 8.6 read."""


def to_onnx(
    module: torch.nn.Module,
    inputs: tuple[torch.Tensor, ...],
    input_names: Sequence[str],
    output_names: Sequence[str],
    about: str,
    metadata: dict[str, str] | None = None,
) -> bytes:
    """Returns the model of ``module``, for inputs of the shapes of ``inputs``. ``about`` becomes its description."""
    import onnx

    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # torch's newer exporter starts at opset 18.
        torch.onnx.export(
            module.eval(),
            inputs,
            buffer,  # type: ignore[arg-type]
            input_names=input_names,
            output_names=output_names,
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    model.doc_string = f"{about} {MARK}"
    onnx.helper.set_model_props(model, metadata or {})
    return model.SerializeToString()
