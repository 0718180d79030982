"""The parts of each architecture that the packed encoder calls.

They call the stock transformers submodules, so the model stays a plain Hugging Face model, and hooks on those
submodules still run. Every tensor of hidden states here is packed: (tokens, hidden_size).
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import torch
from torch import Tensor

from pretrain.modeling.batch import PackedBatch
from pretrain.modeling.dropout import drop, dropout_add, dropout_probability

# The cosines and sines of rotary position embeddings, each (tokens, head_dim).
Rotary = tuple[Tensor, Tensor]


class AttentionInputs(NamedTuple):
    """What a layer computes before its attention. The first two may be cut down to the output positions."""

    residual: Tensor  # (queries, hidden_size)
    query: Tensor  # (queries, heads, head_dim)
    key: Tensor  # (tokens, heads, head_dim)
    value: Tensor


class Architecture(ABC):
    """How to run one family of encoders, layer by layer. `encoder` is a model's `base_model`."""

    @abstractmethod
    def embed(self, encoder: Any, batch: PackedBatch) -> Tensor:
        """Return the input of the first layer."""

    @abstractmethod
    def layers(self, encoder: Any) -> Any:
        """Return the list of layers."""

    @abstractmethod
    def before_attention(
        self, layer: Any, hidden: Tensor, output_positions: Tensor | None, rotary: Rotary | None
    ) -> AttentionInputs:
        """Compute the keys and values of all tokens, and the queries of `output_positions` or else of all tokens."""

    @abstractmethod
    def after_attention(self, layer: Any, context: Tensor, residual: Tensor) -> Tensor:
        """Apply a layer's attention output projection and its feed-forward block."""

    @abstractmethod
    def attention_dropout(self, layer: Any) -> float:
        """Return the dropout rate of the attention weights, which is 0 in eval mode."""

    @abstractmethod
    def mlm_logits(self, model: Any, hidden: Tensor) -> Tensor:
        """Apply the head of a `...ForMaskedLM`."""

    @abstractmethod
    def classifier_input(self, model: Any, hidden: Tensor) -> Tensor:
        """Apply what a `...ForTokenClassification` has between its encoder and its classifier."""

    def rotary(self, encoder: Any, layer: Any, hidden: Tensor, batch: PackedBatch) -> Rotary | None:
        """Return a layer's rotary position embeddings, if it has any."""
        return None

    def window(self, config: Any, layer_index: int) -> int | None:
        """Return how far to each side a token of this layer attends, or None for its whole document."""
        return None

    def final_norm(self, encoder: Any, hidden: Tensor) -> Tensor:
        return hidden

    def feed_forward_weights(self, config: Any) -> int:
        """Return the number of weights in the matrices of one feed-forward block."""
        return 2 * config.hidden_size * config.intermediate_size


class Bert(Architecture):
    def embed(self, encoder: Any, batch: PackedBatch) -> Tensor:
        embeddings = encoder.embeddings
        token_type = embeddings.token_type_embeddings(batch.input_ids.new_zeros(1))  # Every token has type 0.
        positions = embeddings.position_embeddings(batch.position_ids + self.first_position(encoder.config))
        summed = embeddings.word_embeddings(batch.input_ids) + token_type + positions
        return drop(embeddings.LayerNorm(summed), embeddings.dropout)

    def first_position(self, config: Any) -> int:
        return 0

    def layers(self, encoder: Any) -> Any:
        return encoder.encoder.layer

    def before_attention(
        self, layer: Any, hidden: Tensor, output_positions: Tensor | None, rotary: Rotary | None
    ) -> AttentionInputs:
        attention = layer.attention.self
        head_shape = (attention.num_attention_heads, attention.attention_head_size)
        key = attention.key(hidden).unflatten(1, head_shape)
        value = attention.value(hidden).unflatten(1, head_shape)
        if output_positions is not None:
            hidden = hidden.index_select(0, output_positions)
        query = attention.query(hidden).unflatten(1, head_shape)
        return AttentionInputs(hidden, query, key, value)

    def after_attention(self, layer: Any, context: Tensor, residual: Tensor) -> Tensor:
        attention_output = layer.attention.output
        projected = attention_output.dense(context.flatten(1))
        hidden = attention_output.LayerNorm(dropout_add(projected, residual, attention_output.dropout))

        feed_forward = layer.output.dense(layer.intermediate(hidden))
        return layer.output.LayerNorm(dropout_add(feed_forward, hidden, layer.output.dropout))

    def attention_dropout(self, layer: Any) -> float:
        return dropout_probability(layer.attention.self.dropout)

    def mlm_logits(self, model: Any, hidden: Tensor) -> Tensor:
        return model.cls(hidden)

    def classifier_input(self, model: Any, hidden: Tensor) -> Tensor:
        return drop(hidden, model.dropout)


class Roberta(Bert):
    """RoBERTa and XLM-R: BERT's layers, with other position ids and another name for the head."""

    def first_position(self, config: Any) -> int:
        return config.pad_token_id + 1

    def mlm_logits(self, model: Any, hidden: Tensor) -> Tensor:
        return model.lm_head(hidden)


class ModernBert(Architecture):
    """Pre-norm layers with rotary positions and a gated feed-forward block. Most attend only within a window."""

    def embed(self, encoder: Any, batch: PackedBatch) -> Tensor:
        embeddings = encoder.embeddings
        return drop(embeddings.norm(embeddings.tok_embeddings(batch.input_ids)), embeddings.drop)

    def layers(self, encoder: Any) -> Any:
        return encoder.layers

    def before_attention(
        self, layer: Any, hidden: Tensor, output_positions: Tensor | None, rotary: Rotary | None
    ) -> AttentionInputs:
        assert rotary
        projected = layer.attn.Wqkv(layer.attn_norm(hidden))
        query, key, value = projected.unflatten(1, (3, -1, layer.attn.head_dim)).unbind(1)
        query, key = _rotate(query, rotary), _rotate(key, rotary)
        if output_positions is not None:
            hidden, query = hidden.index_select(0, output_positions), query.index_select(0, output_positions)
        return AttentionInputs(hidden, query, key, value)

    def after_attention(self, layer: Any, context: Tensor, residual: Tensor) -> Tensor:
        hidden = residual + layer.attn.out_drop(layer.attn.Wo(context.flatten(1)))
        return hidden + layer.mlp(layer.mlp_norm(hidden))

    def attention_dropout(self, layer: Any) -> float:
        return layer.attn.attention_dropout if layer.training else 0.0

    def mlm_logits(self, model: Any, hidden: Tensor) -> Tensor:
        return model.decoder(model.head(hidden))

    def classifier_input(self, model: Any, hidden: Tensor) -> Tensor:
        return drop(model.head(hidden), model.drop)

    def rotary(self, encoder: Any, layer: Any, hidden: Tensor, batch: PackedBatch) -> Rotary:
        cos, sin = encoder.rotary_emb(hidden, batch.position_ids[None], layer.attention_type)
        return cos[0], sin[0]

    def window(self, config: Any, layer_index: int) -> int | None:
        return config.sliding_window if config.layer_types[layer_index] == "sliding_attention" else None

    def final_norm(self, encoder: Any, hidden: Tensor) -> Tensor:
        return encoder.final_norm(hidden)

    def feed_forward_weights(self, config: Any) -> int:
        return 3 * config.hidden_size * config.intermediate_size


def _rotate(heads: Tensor, rotary: Rotary) -> Tensor:
    """Apply rotary position embeddings to (tokens, heads, head_dim), in fp32."""
    cos, sin = (table[:, None] for table in rotary)
    values = heads.float()
    first_half, second_half = values.chunk(2, -1)
    quarter_turned = torch.cat([-second_half, first_half], -1)
    return torch.addcmul(values * cos, quarter_turned, sin).to(heads.dtype)


_BY_MODEL_TYPE: dict[str, Architecture] = {
    "bert": Bert(),
    "roberta": Roberta(),
    "xlm-roberta": Roberta(),
    "modernbert": ModernBert(),
}


def find_architecture(config: Any) -> Architecture | None:
    """Return the architecture for a model's configuration, or None if the model cannot run packed."""
    has_relative_positions = str(getattr(config, "position_embedding_type", "")).startswith("relative")
    if has_relative_positions or getattr(config, "is_decoder", False):
        return None
    return _BY_MODEL_TYPE.get(config.model_type)
