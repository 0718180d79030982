"""An encoder's tagger with the encoder as ONNX and int8 weights. The small heads stay in torch."""

import contextlib
import io
import logging
import tempfile
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from runkit.errors import UserError
from runkit.extras import import_extra
from runkit.processor import has_vnni
from tagging.models.token_classifier import load_weights
from tagging.models.token_windows import TokenWindow
from tagging.models.transformer import TransformerTokenClassifier
from tagging.tags import TagSet
from tokenization.vocabulary import load_tokenizer, save_tokenizer

ENCODER, _CLASSIFIER = "encoder.onnx", "classifier.safetensors"


class QuantisedTokenClassifier(TransformerTokenClassifier):
    kind = "onnx"
    batch_inputs = 32_768

    def __init__(self, tags: TagSet, options: dict[str, Any], graph: bytes, tokenizer: Any) -> None:
        head = nn.Module()
        head.classifier = nn.Linear(options["width"], len(tags.names))
        super().__init__(tags, options, head, tokenizer)
        runtime = import_extra("onnxruntime", "onnx", "An ONNX tagger")
        runtime.disable_telemetry_events()
        chosen = runtime.SessionOptions()
        chosen.intra_op_num_threads, chosen.log_severity_level = 1, 3
        # Without VNNI, sums would overflow in the faster kernel. With it, the slower one only costs time.
        chosen.add_session_config_entry("session.x64quantprecision", "0" if has_vnni() else "1")
        # From bytes, so that the graph can name no other file.
        self._graph, self._session = graph, runtime.InferenceSession(graph, chosen, ["CPUExecutionProvider"])

    @classmethod
    def of(cls, network: TransformerTokenClassifier) -> Self:
        options = network.options | {"width": network.model.classifier.in_features}
        quantised = cls(network.tags, options, _int8_graph(deepcopy(network.model.base_model).cpu()), network.tokenizer)
        quantised.load_state_dict({name: network.state_dict()[name] for name in quantised.state_dict()})
        return quantised

    @classmethod
    def load(cls, folder: Path, tags: TagSet, options: dict[str, Any]) -> Self:
        graph, tokenizer = (folder / ENCODER).read_bytes(), load_tokenizer(folder)
        try:
            network = cls(tags, options, graph, tokenizer)
        except UserError:
            raise
        except Exception as error:
            raise UserError(f"{folder / ENCODER} is damaged. Copy the folder again.") from error
        for name, head in network._own_heads().items():
            load_weights(head, folder / name)
        return network

    def save(self, folder: Path) -> None:
        (folder / ENCODER).write_bytes(self._graph)
        save_tokenizer(self.tokenizer, folder)
        for name, head in self._own_heads().items():
            save_file({key: value.cpu().clone() for key, value in head.state_dict().items()}, folder / name)

    def _encode(self, windows: Sequence[TokenWindow]) -> tuple[Tensor, Tensor]:
        def states(window: TokenWindow) -> np.ndarray:
            return self._session.run(None, {"input_ids": window.ids[None]})[0][0, window.output_positions]

        # A window for each thread: nothing is padded, and onnxruntime's own threads gain little on so small an input.
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            hidden = self.tensor(list(pool.map(states, windows[::-1]))[::-1])
        return hidden, self.model.classifier(hidden)

    def _own_heads(self) -> dict[str, nn.Module]:
        return super()._own_heads() | {_CLASSIFIER: self.model.classifier}


class _States(nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: Tensor) -> Tensor:
        return self.encoder(input_ids=input_ids).last_hidden_state


class _ScaledLinear(nn.Linear):
    """onnxruntime rounds a whole input on one scale, where a few tokens' huge values would drown all the others."""

    def forward(self, values: Tensor) -> Tensor:
        scale = torch.maximum(values.amax(-1, keepdim=True), -values.amin(-1, keepdim=True)) + 1e-6
        product = (values / scale) @ self.weight.T * scale
        return product if self.bias is None else product + self.bias


def _int8_graph(encoder: Any) -> bytes:
    onnx, quantization = (import_extra(each, "onnx", "--onnx") for each in ("onnx", "onnxruntime.quantization"))
    for layer in encoder.modules():
        layer.__class__ = _ScaledLinear if isinstance(layer, nn.Linear) else layer.__class__
    encoder.set_attn_implementation("eager")
    axes = {name: {1: "tokens"} for name in ("input_ids", "states")}
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        whole, small = Path(folder) / "fp32.onnx", Path(folder) / "int8.onnx"
        example = (torch.from_numpy(np.arange(5, 12)[None]),)
        names = {"input_names": ["input_ids"], "output_names": ["states"], "dynamic_axes": axes}
        torch.onnx.export(_States(encoder).eval(), example, whole, opset_version=20, dynamo=False, **names)  # type: ignore[arg-type]
        logging.disable(logging.WARNING)
        try:
            quantization.quantize_dynamic(whole, small, ["MatMul"], per_channel=True)
        finally:
            logging.disable(logging.NOTSET)
        graph = onnx.load(small)
    # These name the files of the machine that it was made on.
    onnx.helper.strip_doc_string(graph)
    return graph.SerializeToString()
