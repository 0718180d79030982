"""The one way that bingli runs an encoder, for pretraining, fine-tuning and prediction.

BERT runs packed: no padding is computed, and the last layer computes only keys and values at positions that are
not wanted. Weights are used through the stock modules' own calls, so the model stays a plain Hugging Face one and
hooks on those modules still fire. Any other architecture runs its own forward on a padded batch.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint

from pretrain.modeling.attention import attend
from pretrain.modeling.batch import PackedBatch
from pretrain.modeling.dropout import active_rate, drop, drop_and_add


def runs_packed(config: Any) -> bool:
    absolute_positions = getattr(config, "position_embedding_type", "absolute") == "absolute"
    return config.model_type == "bert" and absolute_positions and not config.is_decoder


def _embed(embeddings: Any, ids: Tensor, positions: Tensor) -> Tensor:
    first_segment = embeddings.token_type_embeddings(ids.new_zeros(1))
    summed = embeddings.word_embeddings(ids) + first_segment + embeddings.position_embeddings(positions)
    return drop(embeddings.LayerNorm(summed), embeddings.dropout)


def _before_attention(
    layer: Any, hidden: Tensor, output_positions: Tensor | None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    attention = layer.attention.self
    heads = (attention.num_attention_heads, attention.attention_head_size)
    key, value = attention.key(hidden).unflatten(1, heads), attention.value(hidden).unflatten(1, heads)
    if output_positions is not None:
        hidden = hidden.index_select(0, output_positions)
    return hidden, attention.query(hidden).unflatten(1, heads), key, value


def _after_attention(layer: Any, context: Tensor, hidden: Tensor) -> Tensor:
    mixer = layer.attention.output
    hidden = mixer.LayerNorm(drop_and_add(mixer.dense(context.flatten(1)), hidden, mixer.dropout))
    update = layer.output.dense(layer.intermediate(hidden))
    return layer.output.LayerNorm(drop_and_add(update, hidden, layer.output.dropout))


@dataclass(frozen=True)
class Kernels:
    """How the layers are computed. Attention is never compiled, as its lengths differ in every batch."""

    before_attention: Callable[..., tuple[Tensor, Tensor, Tensor, Tensor]] = _before_attention
    after_attention: Callable[..., Tensor] = _after_attention
    # Activation checkpointing: keep each layer's input alone, and compute the rest again going back.
    recomputes: bool = False

    def compiled(self, backend: str | Callable[..., Any] = "inductor") -> Self:
        """For batches of one fixed shape. All layers share the same few graphs, so compiling is quick."""
        return replace(
            self,
            before_attention=torch.compile(_before_attention, dynamic=False, backend=backend),
            after_attention=torch.compile(_after_attention, dynamic=False, backend=backend),
        )


PLAIN = Kernels()


def encode_packed(bert: Any, batch: PackedBatch, kernels: Kernels = PLAIN) -> Tensor:
    """The last hidden states at the wanted positions: (wanted, width)."""
    hidden = _embed(bert.embeddings, batch.ids, batch.positions)  # (tokens, width)
    for layer in bert.encoder.layer:
        run = partial(_layer, layer, batch, kernels, layer is bert.encoder.layer[-1])
        # The reentrant kind, because the other trips over the parameters that ZeRO-3 has put away.
        hidden = checkpoint(run, hidden, use_reentrant=True) if kernels.recomputes else run(hidden)
    return hidden


def _layer(layer: Any, batch: PackedBatch, kernels: Kernels, is_last: bool, hidden: Tensor) -> Tensor:
    hidden, query, key, value = kernels.before_attention(layer, hidden, batch.output_positions if is_last else None)
    queries = batch.wanted_by_document if is_last else batch.documents
    context = attend(query, key, value, queries, batch.documents, active_rate(layer.attention.self.dropout))
    return kernels.after_attention(layer, context, hidden)


def outputs_at_wanted(model: Any, head: torch.nn.Module, batch: PackedBatch) -> tuple[Tensor, Tensor]:
    """Run a model's own forward on the padded documents. Returns what entered `head`, and the logits, where wanted.

    `head` is its last projection. It is fed the wanted positions alone, which spares a large vocabulary's logits.
    """
    documents = batch.ids.split(batch.documents.lengths)
    ids = pad_sequence(list(documents), batch_first=True, padding_value=model.config.pad_token_id or 0)
    lengths = batch.documents.bounds.diff()
    is_real = torch.arange(ids.shape[1], device=ids.device) < lengths[:, None]
    rows = torch.searchsorted(batch.documents.bounds[1:], batch.output_positions, right=True)
    columns = batch.positions[batch.output_positions]
    entered = []

    def narrow(_: torch.nn.Module, arguments: tuple[Tensor, ...]) -> Tensor:
        entered.append(arguments[0][rows, columns])
        return entered[0]

    with head.register_forward_pre_hook(narrow):
        logits = model(input_ids=ids, attention_mask=is_real.long()).logits
    if not entered:
        # A few models multiply by the head's weights without calling it.
        return logits[rows, columns], logits[rows, columns]
    return entered[0], logits
