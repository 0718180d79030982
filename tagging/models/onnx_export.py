"""Export a transformers encoder as an ONNX graph with int8 weights."""

import contextlib
import io
import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from runkit.extras import import_extra


def export_int8_encoder(encoder: Any) -> bytes:
    """Return a graph from "input_ids" (1, tokens) to "states" (1, tokens, width). This modifies `encoder`."""
    onnx = import_extra("onnx", "onnx", "--onnx")
    quantization = import_extra("onnxruntime.quantization", "onnx", "--onnx")
    for layer in encoder.modules():
        if isinstance(layer, nn.Linear):
            layer.__class__ = _PerTokenScaledLinear
    encoder.set_attn_implementation("eager")

    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        fp32_file = Path(folder) / "fp32.onnx"
        int8_file = Path(folder) / "int8.onnx"
        _export_fp32(encoder, fp32_file)
        logging.disable(logging.WARNING)
        try:
            quantization.quantize_dynamic(fp32_file, int8_file, ["MatMul"], per_channel=True)
        finally:
            logging.disable(logging.NOTSET)
        graph = onnx.load(int8_file)
    # The graph's doc strings contain paths from the machine that exported it.
    onnx.helper.strip_doc_string(graph)
    return graph.SerializeToString()


def _export_fp32(encoder: Any, path: Path) -> None:
    example_ids = torch.arange(5, 12)[None]
    torch.onnx.export(
        _LastHiddenState(encoder).eval(),
        (example_ids,),
        path,
        opset_version=20,
        dynamo=False,
        input_names=["input_ids"],
        output_names=["states"],
        dynamic_axes={"input_ids": {1: "tokens"}, "states": {1: "tokens"}},
    )


class _LastHiddenState(nn.Module):
    """Gives an encoder one tensor as input and one as output, for the exporter."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: Tensor) -> Tensor:
        return self.encoder(input_ids=input_ids).last_hidden_state


class _PerTokenScaledLinear(nn.Linear):
    """A linear layer that scales each token's input to [-1, 1] before the product, and scales the result back.

    onnxruntime quantises a whole input with one scale. Without this, a few tokens with very large values would leave
    no precision for the others.
    """

    def forward(self, inputs: Tensor) -> Tensor:
        max_magnitude = torch.maximum(inputs.amax(-1, keepdim=True), -inputs.amin(-1, keepdim=True))
        scale = max_magnitude + 1e-6
        product = (inputs / scale) @ self.weight.T * scale
        return product if self.bias is None else product + self.bias
