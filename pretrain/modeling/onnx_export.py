"""Export a transformers encoder as an ONNX graph with int8 weights, and open such a graph."""

import contextlib
import io
import logging
import math
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from runkit.errors import UserError
from runkit.extras import import_extra
from runkit.processor import has_vnni

_LOG_ERRORS_ONLY = 3
_SHORT_LENGTH = 5
_MAX_RELATIVE_ERROR = 1e-3
# Without VNNI, the fast kernel's sums overflow unless the weights use only 7 of their 8 bits. The graphs of the first
# release use all 8 and lack this mark, so they get a slower kernel there.
_SEVEN_BIT_WEIGHTS = {"weight_bits": "7"}


def export_int8_encoder(encoder: Any, max_length: int) -> bytes:
    """Return a graph from "input_ids" (1, tokens) to the first output of `encoder`, "states" (1, tokens, width).

    This modifies `encoder`.
    """
    onnx = import_extra("onnx", "onnx", "--onnx")
    quantization = import_extra("onnxruntime.quantization", "onnx", "--onnx")
    inputs = [_example_input(encoder.config, length) for length in (_SHORT_LENGTH, max_length - 1)]
    with torch.inference_mode():
        expected_states = {ids: _TensorToTensor(encoder).eval()(ids) for ids in inputs}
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
        _export_fp32(encoder, fp32_file, max_length)
        _check_matches_torch(fp32_file, expected_states)
        logging.disable(logging.WARNING)
        try:
            quantization.quantize_dynamic(fp32_file, int8_file, ["MatMul"], per_channel=True, reduce_range=True)
        finally:
            logging.disable(logging.NOTSET)
        graph = onnx.load(int8_file)
    # The graph's doc strings contain paths from the machine that exported it.
    onnx.helper.strip_doc_string(graph)
    onnx.helper.set_model_props(graph, _SEVEN_BIT_WEIGHTS)
    return graph.SerializeToString()


def create_session(graph: bytes) -> Any:
    """Open a graph to run on one thread. Several threads can then each run their own input."""
    session = _open_graph(graph, avoids_overflow=False)
    has_seven_bit_weights = _SEVEN_BIT_WEIGHTS.items() <= session.get_modelmeta().custom_metadata_map.items()
    return session if has_seven_bit_weights or has_vnni() else _open_graph(graph, avoids_overflow=True)


def _open_graph(graph: bytes, avoids_overflow: bool) -> Any:
    onnxruntime = import_extra("onnxruntime", "onnx", "An ONNX model")
    onnxruntime.disable_telemetry_events()
    session_options = onnxruntime.SessionOptions()
    session_options.intra_op_num_threads = 1
    session_options.log_severity_level = _LOG_ERRORS_ONLY
    session_options.add_session_config_entry("session.x64quantprecision", "1" if avoids_overflow else "0")
    # The graph is passed as bytes, not as a path, so that it cannot refer to other files.
    # The fused form of a residual connection and its layer norm is several times slower than the two apart.
    return onnxruntime.InferenceSession(
        graph, session_options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )


def _example_input(config: Any, length: int) -> Tensor:
    """Return (1, length) random token ids, without the padding id, which changes RoBERTa's positions."""
    ids = torch.randint(config.vocab_size - 1, (1, length), generator=torch.Generator().manual_seed(0))
    return ids + (ids >= (config.pad_token_id or 0))


def _check_matches_torch(fp32_file: Path, expected_states: dict[Tensor, Tensor]) -> None:
    """Refuse a graph that computes something else than the model. This is checked before rounding to int8 hides it."""
    onnxruntime = import_extra("onnxruntime", "onnx", "--onnx")
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(fp32_file, providers=["CPUExecutionProvider"])
    for ids, expected in expected_states.items():
        try:
            (states,) = session.run(None, {"input_ids": ids.numpy()})
            error = float((torch.from_numpy(states) - expected).norm() / expected.norm())
        except Exception:
            error = math.inf
        if not error <= _MAX_RELATIVE_ERROR:
            raise UserError(
                f"The ONNX form of this model differs from the model itself on {ids.shape[1]} tokens, so it was not "
                "written. Export it without --onnx."
            )


def _export_fp32(encoder: Any, path: Path, max_length: int) -> None:
    # transformers leaves out a sliding window's mask if the input is shorter than the window, and a trace would too.
    example_ids = _example_input(encoder.config, max_length)
    torch.onnx.export(
        _TensorToTensor(encoder).eval(),
        (example_ids,),
        path,
        opset_version=20,
        dynamo=False,
        input_names=["input_ids"],
        output_names=["states"],
        dynamic_axes={"input_ids": {1: "tokens"}, "states": {1: "tokens"}},
    )


class _TensorToTensor(nn.Module):
    """Gives an encoder one tensor as input and one as output, for the exporter."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: Tensor) -> Tensor:
        return self.encoder(input_ids=input_ids)[0]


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
