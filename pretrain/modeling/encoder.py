"""Run an encoder on a packed batch. Pretraining, fine-tuning and prediction all use this module.

BERT runs packed: no padding is computed, and the last layer computes queries and outputs only at the batch's output
positions. The code calls the stock transformers submodules, so the model stays a plain Hugging Face model and hooks
on those submodules still run. Any other architecture runs its own `forward` on a padded batch.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint

from pretrain.modeling.attention import packed_attention
from pretrain.modeling.batch import PackedBatch
from pretrain.modeling.dropout import drop, dropout_add, dropout_probability


def runs_packed(config: Any) -> bool:
    """Return whether `encode_packed` can run a model with this configuration."""
    has_absolute_positions = getattr(config, "position_embedding_type", "absolute") == "absolute"
    return config.model_type == "bert" and has_absolute_positions and not config.is_decoder


def _embed(embeddings: Any, input_ids: Tensor, position_ids: Tensor) -> Tensor:
    token_type = embeddings.token_type_embeddings(input_ids.new_zeros(1))  # Every token has type 0.
    summed = embeddings.word_embeddings(input_ids) + token_type + embeddings.position_embeddings(position_ids)
    return drop(embeddings.LayerNorm(summed), embeddings.dropout)


def _before_attention(
    layer: Any, hidden: Tensor, output_positions: Tensor | None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return a layer's residual, query, key and value. The first two are cut down to `output_positions`, if given."""
    attention = layer.attention.self
    head_shape = (attention.num_attention_heads, attention.attention_head_size)
    key = attention.key(hidden).unflatten(1, head_shape)  # (tokens, heads, head_dim)
    value = attention.value(hidden).unflatten(1, head_shape)
    if output_positions is not None:
        hidden = hidden.index_select(0, output_positions)
    query = attention.query(hidden).unflatten(1, head_shape)
    return hidden, query, key, value


def _after_attention(layer: Any, context: Tensor, residual: Tensor) -> Tensor:
    """Apply a layer's attention output projection and its feed-forward block."""
    attention_output = layer.attention.output
    projected = attention_output.dense(context.flatten(1))
    hidden = attention_output.LayerNorm(dropout_add(projected, residual, attention_output.dropout))

    feed_forward = layer.output.dense(layer.intermediate(hidden))
    return layer.output.LayerNorm(dropout_add(feed_forward, hidden, layer.output.dropout))


@dataclass(frozen=True)
class Kernels:
    """The functions that compute a BERT layer, either eager or compiled.

    A layer is split around attention, which is never compiled because document lengths differ in every batch.
    """

    before_attention: Callable[..., tuple[Tensor, Tensor, Tensor, Tensor]] = _before_attention
    after_attention: Callable[..., Tensor] = _after_attention
    activation_checkpointing: bool = False

    def compiled(self, backend: str | Callable[..., Any] = "inductor") -> Self:
        """Return kernels compiled for one fixed batch shape. All layers share a few graphs, so compiling is quick."""
        return replace(
            self,
            before_attention=torch.compile(_before_attention, dynamic=False, backend=backend),
            after_attention=torch.compile(_after_attention, dynamic=False, backend=backend),
        )


EAGER = Kernels()


def encode_packed(bert: Any, batch: PackedBatch, kernels: Kernels = EAGER) -> Tensor:
    """Return a `BertModel`'s last hidden states at the output positions: (outputs, hidden_size)."""
    hidden = _embed(bert.embeddings, batch.input_ids, batch.position_ids)  # (tokens, hidden_size)
    layers = bert.encoder.layer
    for layer in layers:
        run_layer = partial(_run_layer, layer, batch, kernels, is_last=layer is layers[-1])
        if kernels.activation_checkpointing:
            # Non-reentrant checkpointing fails on the parameters that ZeRO-3 has released.
            hidden = checkpoint(run_layer, hidden, use_reentrant=True)
        else:
            hidden = run_layer(hidden)
    return hidden


def _run_layer(layer: Any, batch: PackedBatch, kernels: Kernels, hidden: Tensor, is_last: bool) -> Tensor:
    output_positions = batch.output_positions if is_last else None
    query_segments = batch.output_segments if is_last else batch.documents
    dropout_p = dropout_probability(layer.attention.self.dropout)

    residual, query, key, value = kernels.before_attention(layer, hidden, output_positions)
    context = packed_attention(query, key, value, query_segments, batch.documents, dropout_p)
    return kernels.after_attention(layer, context, residual)


def forward_padded(model: Any, head: torch.nn.Module, batch: PackedBatch) -> tuple[Tensor, Tensor]:
    """Pad the batch and run the model's own `forward`. Return the head's input and the logits at the output positions.

    `head` is the model's last projection. It receives only the output positions, which avoids computing logits over
    a large vocabulary for every token.
    """
    documents = batch.input_ids.split(batch.documents.lengths)
    input_ids = pad_sequence(list(documents), batch_first=True, padding_value=model.config.pad_token_id or 0)
    lengths = batch.documents.cu_seqlens.diff()
    attention_mask = torch.arange(input_ids.shape[1], device=input_ids.device) < lengths[:, None]

    # Where each output position lies in the padded batch.
    rows = torch.searchsorted(batch.documents.cu_seqlens[1:], batch.output_positions, right=True)
    columns = batch.position_ids[batch.output_positions]
    head_inputs = []

    def select_output_positions(_: torch.nn.Module, arguments: tuple[Tensor, ...]) -> Tensor:
        head_inputs.append(arguments[0][rows, columns])
        return head_inputs[0]

    with head.register_forward_pre_hook(select_output_positions):
        logits = model(input_ids=input_ids, attention_mask=attention_mask.long()).logits
    if not head_inputs:
        # A few models multiply by the head's weights without calling it, so the hook never ran.
        return logits[rows, columns], logits[rows, columns]
    return head_inputs[0], logits
