"""A stock token classifier, and a small head for the characters inside a token.

A token can cross the edge of a span, as `150` does in 2020-01-1508:30, so tags belong to characters. A token's first
character takes the classifier's answer. The others continue it, unless the inner head has learned to say otherwise.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, gelu
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForTokenClassification

from pretrain.modeling.batch import PackedBatch
from pretrain.modeling.cpu_matmul import use_fastest_products
from pretrain.modeling.dropout import drop
from pretrain.modeling.encoder import encode_packed, outputs_at_wanted, runs_packed
from pretrain.modeling.loading import adopt_vocabulary, checked_config, load_model, save_model
from pretrain.settings import EncoderSettings
from runkit.errors import UserError
from tagging.models.recurrent import BiLstm
from tagging.models.token_classifier import TokenClassifier, load_weights, matrix_weights
from tagging.models.token_windows import TokenWindow, cut_windows
from tagging.settings import FinetuneSettings
from tagging.tags import TagSet
from tokenization.aligner import Aligner
from tokenization.hub import ModelFolder, find_model, resolve_length
from tokenization.vocabulary import load_mended_tokenizer, load_tokenizer

_INNER_WIDTH = 64
_PLACES = 8
# How unlikely, in log-probability, a span is to begin inside a token before any training.
_INNER_START_PENALTY = 5.0


class InnerHead(nn.Module):
    def __init__(self, width: int, tags: int) -> None:
        super().__init__()
        self.token = nn.Linear(width, _INNER_WIDTH)
        self.before = nn.Embedding(_PLACES, _INNER_WIDTH)
        self.after = nn.Embedding(_PLACES, _INNER_WIDTH)
        self.correction = nn.Linear(_INNER_WIDTH, tags)
        nn.init.zeros_(self.correction.weight)
        nn.init.zeros_(self.correction.bias)

    def forward(self, hidden: Tensor, logits: Tensor, before: Tensor, after: Tensor) -> Tensor:
        inside = torch.logaddexp(logits[:, 1::2], logits[:, 2::2])  # (characters, types)
        pairs = torch.stack([inside - _INNER_START_PENALTY, inside], dim=2).flatten(1)
        place = self.before(before.clamp(max=_PLACES - 1)) + self.after(after.clamp(max=_PLACES - 1))
        return torch.cat([logits[:, :1], pairs], dim=1) + self.correction(gelu(self.token(hidden) + place))


class RecurrentHead(nn.Module):
    def __init__(self, width: int, units: int, tags: int) -> None:
        super().__init__()
        self.lstm, self.classifier = BiLstm(width, units // 2), nn.Linear(units // 2 * 2, tags)


class TransformerTokenClassifier(TokenClassifier):
    kind = "transformer"
    batch_inputs = 2048

    def __init__(self, tags: TagSet, options: dict[str, Any], model: Any, tokenizer: Any) -> None:
        super().__init__(tags, options)
        self.model, self.tokenizer, self.aligner = model, tokenizer, Aligner(tokenizer)
        width, count = model.classifier.in_features, len(tags.names)
        use_fastest_products(model)
        self.inner = InnerHead(width, count)
        self.recurrent = RecurrentHead(width, options["hidden_size"], count) if options.get("bilstm") else None

    @classmethod
    def new(cls, tags: TagSet, base: ModelFolder, settings: FinetuneSettings) -> Self:
        config, tokenizer = checked_config(base, settings), load_mended_tokenizer(base.path)
        id2label = dict(enumerate(tags.names))
        has_same_tags = config.id2label == id2label
        config.id2label, config.label2id = id2label, {name: index for index, name in id2label.items()}
        model, fresh = load_model(AutoModelForTokenClassification, base, config, ignore_mismatched_sizes=True)
        if not isinstance(getattr(model, "classifier", None), nn.Linear):
            raise UserError(f"{base.name} is a {config.model_type} model, which bingli cannot fine-tune. Name a BERT.")
        if not fresh and not has_same_tags:
            # Another tagger's classifier happens to have the right shape, but its rows mean other things.
            model.classifier.reset_parameters()
        for layer in model.children():
            if isinstance(layer, nn.Dropout) and settings.head_dropout is not None:
                layer.p = settings.head_dropout
        adopt_vocabulary(model, base, tokenizer)
        options = settings.model_dump(include={"crf", "bilstm", "hidden_size"})
        network = cls(tags, options | {"max_length": resolve_length(settings.max_length, base)}, model, tokenizer)
        if has_same_tags and (base.path / "inner.safetensors").is_file():
            load_weights(network.inner, base.path / "inner.safetensors")
        if settings.freeze is not None:
            _freeze(model.base_model, settings.freeze)
        return network

    @classmethod
    def load(cls, folder: Path, tags: TagSet, options: dict[str, Any]) -> Self:
        stored = find_model(_encoder_folder(folder, options))
        model, fresh = load_model(AutoModelForTokenClassification, stored, checked_config(stored, EncoderSettings()))
        if fresh:
            raise UserError(f"{folder} lacks the weights {fresh[0]}. Copy the folder again.")
        network = cls(tags, options, model, load_tokenizer(stored.path))
        for name, head in network._own_heads().items():
            load_weights(head, folder / name)
        return network

    def save(self, folder: Path) -> None:
        save_model(self.model, self.tokenizer, _encoder_folder(folder, self.options))
        for name, head in self._own_heads().items():
            save_file({key: value.cpu().clone() for key, value in head.state_dict().items()}, folder / name)

    def head_parameters(self) -> list[nn.Parameter]:
        return [each for head in (self.model.classifier, *self._own_heads().values()) for each in head.parameters()]

    def cut(self, texts: Sequence[str]) -> list[list[TokenWindow]]:
        aligned = zip(texts, self.aligner.align(texts), strict=True)
        return [cut_windows(text, tokens, self.aligner, self.options["max_length"]) for text, tokens in aligned]

    def outputs(self, windows: Sequence[TokenWindow], with_hidden: bool = False) -> tuple[Tensor, Tensor]:
        hidden, by_token = self._encode(windows)
        lengths = [len(window.output_positions) for window in windows]
        if self.recurrent:
            by_token = self.recurrent.classifier(self.recurrent.lstm(hidden, lengths))
        firsts = np.cumsum([0, *lengths])
        token = self.tensor([window.token + first for window, first in zip(windows, firsts, strict=False)])
        before, after = (np.concatenate([getattr(window, name) for window in windows]) for name in ("before", "after"))
        later = np.flatnonzero(before)
        inner, places = self.tensor([later]), (self.tensor([before[later]]), self.tensor([after[later]]))
        logits = by_token.float().index_select(0, token)
        corrected = self.inner(hidden.index_select(0, token[inner]), logits.index_select(0, inner), *places)
        return logits.index_copy(0, inner, corrected.float()), hidden.index_select(0, token) if with_hidden else hidden

    def window_flops(self, window: TokenWindow) -> int:
        config, tokens = self.model.config, len(window.ids)
        return 2 * tokens * (matrix_weights(self) + 2 * tokens * config.hidden_size * config.num_hidden_layers)

    def _encode(self, windows: Sequence[TokenWindow]) -> tuple[Tensor, Tensor]:
        packed = PackedBatch.of([each.ids for each in windows], [each.output_positions for each in windows]).to(
            self.device
        )
        with self._blending(windows):
            if not runs_packed(self.model.config):
                return outputs_at_wanted(self.model, self.model.classifier, packed)
            hidden = drop(encode_packed(self.model.bert, packed), self.model.dropout)
        return hidden, self.model.classifier(hidden)

    @contextmanager
    def _blending(self, windows: Sequence[TokenWindow]) -> Iterator[None]:
        """Smoothed windows enter the model as blends of its embeddings."""
        if not any(window.blend for window in windows):
            yield
            return
        table = self.model.get_input_embeddings()
        blends = [each.blend or (each.ids[:, None], np.ones((len(each.ids), 1), np.float32)) for each in windows]
        ids, shares = (self.tensor([blend[side].ravel() for blend in blends]) for side in (0, 1))
        sizes = np.concatenate([np.full(*blend[0].shape) for blend in blends])
        offsets = self.tensor([np.cumsum(sizes) - sizes])
        blended = embedding_bag(ids, table.weight, offsets, mode="sum", per_sample_weights=shares)
        if not runs_packed(self.model.config):
            blended = pad_sequence(list(blended.split([len(each.ids) for each in windows])), batch_first=True)
        with table.register_forward_hook(lambda *_: blended):
            yield

    def _own_heads(self) -> dict[str, nn.Module]:
        heads = {"inner": self.inner, "recurrent": self.recurrent, "crf": self.crf}
        return {f"{name}.safetensors": head for name, head in heads.items() if head}


def _freeze(encoder: nn.Module, layers: int) -> None:
    for name, parameter in encoder.named_parameters():
        layer = re.search(r"layers?\.(\d+)\.", name)
        parameter.requires_grad = int(layer[1]) >= layers if layer else "embeddings" not in name


def _encoder_folder(folder: Path, options: dict[str, Any]) -> Path:
    # Under a BiLSTM the stock classifier is untrained, so the folder must not pass for a token classifier.
    return folder / "encoder" if options.get("bilstm") else folder
