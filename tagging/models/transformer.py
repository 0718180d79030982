"""A transformers token classifier, extended to tag characters.

A token can cross the edge of a span, as `150` does in 2020-01-1508:30, so tags belong to characters. The first
character of a token gets the classifier's logits for that token. `InnerHead` tags the other characters.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import embedding_bag
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForTokenClassification

from pretrain.modeling.architectures import find_architecture
from pretrain.modeling.batch import PackedBatch
from pretrain.modeling.cpu_matmul import use_fastest_matmul
from pretrain.modeling.encoder import encode_packed, forward_padded, runs_packed
from pretrain.modeling.loading import load_config, load_model, save_model
from pretrain.modeling.token_embeddings import adapt_embeddings
from pretrain.settings import EncoderSettings
from runkit.errors import UserError
from tagging.models.heads import InnerHead, RecurrentHead
from tagging.models.packing import start_offsets
from tagging.models.token_classifier import TokenClassifier, count_matrix_weights, load_weights, save_weights
from tagging.models.token_windows import TokenMixture, TokenWindow, make_token_windows
from tagging.settings import FinetuneSettings
from tagging.tags import TagSet
from tokenization.aligner import Aligner
from tokenization.hub import ModelFolder, find_model, resolve_length
from tokenization.vocabulary import load_patched_tokenizer, load_tokenizer

_INNER_HEAD_FILE = "inner.safetensors"


class TransformerTokenClassifier(TokenClassifier):
    """Wraps `model`, an `AutoModelForTokenClassification`, with an inner head and optionally a BiLSTM and a CRF."""

    kind = "transformer"
    cpu_chunk_tokens = 2048

    def __init__(self, tags: TagSet, options: dict[str, Any], model: Any, tokenizer: Any) -> None:
        super().__init__(tags, options)
        self.model = model
        self.tokenizer = tokenizer
        self.aligner = Aligner(tokenizer)
        width = model.classifier.in_features
        num_tags = len(tags.names)
        self.inner = InnerHead(width, num_tags)
        self.recurrent = RecurrentHead(width, options["hidden_size"], num_tags) if options.get("bilstm") else None
        use_fastest_matmul(self)

    @classmethod
    def create(cls, tags: TagSet, base_model: ModelFolder, settings: FinetuneSettings) -> Self:
        """Start from a pretrained encoder. If it is a tagger with the same tags, its classifier and inner head stay."""
        config = load_config(base_model, settings)
        tokenizer = load_patched_tokenizer(base_model.path)
        has_same_tags = config.id2label == dict(enumerate(tags.names))
        model = _load_for_tags(base_model, config, tags, keep_classifier=has_same_tags)
        if settings.head_dropout is not None:
            _set_head_dropout(model, settings.head_dropout)
        adapt_embeddings(model, base_model, tokenizer)
        if settings.freeze is not None:
            _freeze_lower_layers(model.base_model, settings.freeze)

        options = settings.model_dump(include={"crf", "bilstm", "hidden_size"})
        options["max_length"] = resolve_length(settings.max_length, base_model)
        classifier = cls(tags, options, model, tokenizer)
        inner_head_file = base_model.path / _INNER_HEAD_FILE
        if has_same_tags and inner_head_file.is_file():
            load_weights(classifier.inner, inner_head_file)
        return classifier

    @classmethod
    def load(cls, folder: Path, tags: TagSet, options: dict[str, Any]) -> Self:
        model_folder = find_model(_encoder_folder(folder, options))
        config = load_config(model_folder, EncoderSettings())
        model, missing_weights = load_model(AutoModelForTokenClassification, model_folder, config)
        if missing_weights:
            raise UserError(f"{folder} is missing the weights {missing_weights[0]}. Copy the folder again.")
        classifier = cls(tags, options, model, load_tokenizer(model_folder.path))
        classifier._load_heads(folder)
        return classifier

    def save(self, folder: Path) -> None:
        save_model(self.model, self.tokenizer, _encoder_folder(folder, self.options))
        self._save_heads(folder)

    def head_parameters(self) -> list[nn.Parameter]:
        heads = [self.model.classifier, *self._heads_by_file().values()]
        return [parameter for head in heads for parameter in head.parameters()]

    def make_windows(self, texts: Sequence[str]) -> list[list[TokenWindow]]:
        tokens_by_text = self.aligner.align(texts)
        return [
            make_token_windows(text, tokens, self.aligner, self.options["max_length"])
            for text, tokens in zip(texts, tokens_by_text, strict=True)
        ]

    def forward_windows(self, windows: Sequence[TokenWindow], with_hidden: bool = False) -> tuple[Tensor, Tensor]:
        hidden, token_logits = self._encode(windows)
        token_counts = [len(window.output_positions) for window in windows]
        if self.recurrent is not None:
            token_logits = self.recurrent(hidden, token_counts)

        first_tokens = start_offsets(token_counts)
        char_to_token = self.to_tensor(
            [first + window.char_to_token for first, window in zip(first_tokens, windows, strict=True)]
        )
        char_logits = self._character_logits(windows, hidden, token_logits, char_to_token)
        if with_hidden:
            hidden = hidden.index_select(0, char_to_token)
        return char_logits, hidden

    def window_flops(self, window: TokenWindow) -> int:
        config = self.model.config
        num_tokens = len(window.ids)
        attention_products = 2 * num_tokens * config.hidden_size * config.num_hidden_layers  # for each token
        return 2 * num_tokens * (count_matrix_weights(self) + attention_products)

    def _encode(self, windows: Sequence[TokenWindow]) -> tuple[Tensor, Tensor]:
        """Return the hidden states (tokens, width) and logits (tokens, tags) at the windows' output positions."""
        ids = [window.ids for window in windows]
        output_positions = [window.output_positions for window in windows]
        batch = PackedBatch.from_documents(ids, output_positions).to(self.device)
        architecture = find_architecture(self.model.config)
        with self._use_smoothed_embeddings(windows):
            if architecture is None:
                return forward_padded(self.model, self.model.classifier, batch)
            hidden = architecture.classifier_input(self.model, encode_packed(self.model.base_model, batch))
        return hidden, self.model.classifier(hidden)

    def _character_logits(
        self, windows: Sequence[TokenWindow], hidden: Tensor, token_logits: Tensor, char_to_token: Tensor
    ) -> Tensor:
        """Return logits (characters, tags): the token's own for its first character, the inner head's for the rest."""
        char_logits = token_logits.float().index_select(0, char_to_token)
        chars_before = np.concatenate([window.chars_before for window in windows])
        chars_after = np.concatenate([window.chars_after for window in windows])
        is_inner = chars_before > 0
        inner_chars = self.to_tensor([np.flatnonzero(is_inner)])
        inner_logits = self.inner(
            hidden.index_select(0, char_to_token[inner_chars]),
            char_logits.index_select(0, inner_chars),
            self.to_tensor([chars_before[is_inner]]),
            self.to_tensor([chars_after[is_inner]]),
        )
        return char_logits.index_copy(0, inner_chars, inner_logits.float())

    @contextmanager
    def _use_smoothed_embeddings(self, windows: Sequence[TokenWindow]) -> Iterator[None]:
        """Within this context, the input embeddings of smoothed windows are those of their token mixtures."""
        if all(window.mixture is None for window in windows):
            yield
            return
        embeddings = self.model.get_input_embeddings()
        mixed = self._embed_mixtures(windows, embeddings.weight)
        if not runs_packed(self.model.config):
            mixed_by_window = mixed.split([len(window.ids) for window in windows])
            mixed = pad_sequence(list(mixed_by_window), batch_first=True)  # (windows, positions, width)
        # A forward hook's result replaces the layer's output.
        with embeddings.register_forward_hook(lambda *_: mixed):
            yield

    def _embed_mixtures(self, windows: Sequence[TokenWindow], embedding_table: Tensor) -> Tensor:
        """Return the weighted sum of embeddings at each input position, as (positions, width)."""
        mixtures = [window.mixture or _unmixed(window.ids) for window in windows]
        ids = self.to_tensor([mixture.ids.ravel() for mixture in mixtures])
        weights = self.to_tensor([mixture.weights.ravel() for mixture in mixtures])
        bag_sizes = np.concatenate([np.full(len(mixture.ids), mixture.ids.shape[1]) for mixture in mixtures])
        bag_offsets = self.to_tensor([start_offsets(bag_sizes)])
        return embedding_bag(ids, embedding_table, bag_offsets, mode="sum", per_sample_weights=weights)

    def _heads_by_file(self) -> dict[str, nn.Module]:
        """Return the modules that are saved outside the transformers model, by file name."""
        heads = {_INNER_HEAD_FILE: self.inner, "recurrent.safetensors": self.recurrent, "crf.safetensors": self.crf}
        return {file_name: head for file_name, head in heads.items() if head is not None}

    def _save_heads(self, folder: Path) -> None:
        for file_name, head in self._heads_by_file().items():
            save_weights(head, folder / file_name)

    def _load_heads(self, folder: Path) -> None:
        for file_name, head in self._heads_by_file().items():
            load_weights(head, folder / file_name)


def _load_for_tags(base_model: ModelFolder, config: Any, tags: TagSet, keep_classifier: bool) -> Any:
    """Load the encoder as a token classifier with one output for each tag."""
    config.id2label = dict(enumerate(tags.names))
    config.label2id = {name: tag_id for tag_id, name in enumerate(tags.names)}
    model, missing_weights = load_model(
        AutoModelForTokenClassification, base_model, config, ignore_mismatched_sizes=True
    )
    if not isinstance(getattr(model, "classifier", None), nn.Linear):
        raise UserError(
            f"{base_model.name} is a {config.model_type} model, which bingli cannot fine-tune. Use a BERT-like encoder."
        )
    if not missing_weights and not keep_classifier:
        # Another tagger's classifier happens to have the right shape, but its rows stand for other tags.
        model.classifier.reset_parameters()
    return model


def _set_head_dropout(model: nn.Module, rate: float) -> None:
    """Set the dropout between the encoder and the classifier, which is a direct child of `model`."""
    for layer in model.children():
        if isinstance(layer, nn.Dropout):
            layer.p = rate


def _freeze_lower_layers(encoder: nn.Module, num_layers: int) -> None:
    """Freeze the embeddings and the first `num_layers` layers."""
    for name, parameter in encoder.named_parameters():
        if layer_match := re.search(r"layers?\.(\d+)\.", name):
            parameter.requires_grad = int(layer_match[1]) >= num_layers
        else:
            parameter.requires_grad = "embeddings" not in name


def _unmixed(ids: np.ndarray) -> TokenMixture:
    """Return the mixture in which each position is its own token, with weight 1."""
    return TokenMixture(ids[:, None], np.ones((len(ids), 1), np.float32))


def _encoder_folder(folder: Path, options: dict[str, Any]) -> Path:
    # With a BiLSTM, the transformers classifier is untrained, so `folder` must not load as a token classifier.
    return folder / "encoder" if options.get("bilstm") else folder
