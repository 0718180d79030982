"""A transformer tagger whose encoder runs in ONNX Runtime with int8 weights. The small heads stay in torch."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from pretrain.modeling.onnx_export import create_session, export_int8_encoder
from runkit.errors import UserError
from tagging.models.token_windows import TokenWindow
from tagging.models.transformer import TransformerTokenClassifier
from tagging.tags import TagSet
from tokenization.vocabulary import load_tokenizer, save_tokenizer

_ENCODER_FILE = "encoder.onnx"
_CLASSIFIER_FILE = "classifier.safetensors"


class QuantisedTokenClassifier(TransformerTokenClassifier):
    """A tagger for prediction on a CPU. `graph` is the encoder as a serialised ONNX model."""

    kind = "onnx"
    cpu_chunk_tokens = 32_768

    def __init__(self, tags: TagSet, options: dict[str, Any], graph: bytes, tokenizer: Any) -> None:
        # Of the transformers model, only the classifier stays in torch.
        model = nn.Module()
        model.classifier = nn.Linear(options["width"], len(tags.names))
        super().__init__(tags, options, model, tokenizer)
        self._graph = graph
        self._session = create_session(graph)

    @classmethod
    def from_model(cls, source: TransformerTokenClassifier) -> Self:
        """Quantise a trained tagger, which is left unchanged."""
        options = source.options | {"width": source.model.classifier.in_features}
        encoder = deepcopy(source.model).cpu()
        # ModernBERT has a head of its own between its last layer and its classifier, which the graph must include.
        encoder.classifier = nn.Identity()
        graph = export_int8_encoder(encoder, options["max_length"])
        quantised = cls(source.tags, options, graph, source.tokenizer)
        source_weights = source.state_dict()
        quantised.load_state_dict({name: source_weights[name] for name in quantised.state_dict()})
        return quantised

    @classmethod
    def load(cls, folder: Path, tags: TagSet, options: dict[str, Any]) -> Self:
        graph = (folder / _ENCODER_FILE).read_bytes()
        tokenizer = load_tokenizer(folder)
        try:
            classifier = cls(tags, options, graph, tokenizer)
        except UserError:
            raise  # onnxruntime is not installed.
        except Exception as error:
            raise UserError(f"{folder / _ENCODER_FILE} is damaged. Copy the folder again.") from error
        classifier._load_heads(folder)
        return classifier

    def save(self, folder: Path) -> None:
        (folder / _ENCODER_FILE).write_bytes(self._graph)
        save_tokenizer(self.tokenizer, folder)
        self._save_heads(folder)

    def _encode(self, windows: Sequence[TokenWindow]) -> tuple[Tensor, Tensor]:
        # One window per thread: nothing is padded, and onnxruntime's own threads gain little on so small an input.
        # The windows arrive shortest first, and the threads finish closer together if the longest start first.
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            reversed_states = list(pool.map(self._encode_window, reversed(windows)))
        hidden = self.to_tensor(reversed_states[::-1])
        return hidden, self.model.classifier(hidden)

    def _encode_window(self, window: TokenWindow) -> np.ndarray:
        states = self._session.run(None, {"input_ids": window.ids[None]})[0]  # (1, tokens, width)
        return states[0, window.output_positions]

    def _heads_by_file(self) -> dict[str, nn.Module]:
        return super()._heads_by_file() | {_CLASSIFIER_FILE: self.model.classifier}
