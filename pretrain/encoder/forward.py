"""The one way that bingli runs an encoder, for pretraining, fine-tuning and prediction.

BERT runs packed: no padding is computed, and the last layer computes only keys and values at positions that are
not wanted. Weights are used through the stock modules' own calls, so the model stays a plain Hugging Face one and
hooks on those modules still fire. Any other architecture runs its own forward on a padded batch.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from pretrain.encoder.attention import attend
from pretrain.encoder.batch import PackedBatch
from pretrain.encoder.dropout import active_rate, drop, drop_and_add


def runs_packed(config: Any) -> bool:
    absolute_positions = getattr(config, "position_embedding_type", "absolute") == "absolute"
    return config.model_type == "bert" and absolute_positions and not config.is_decoder


def encode_packed(bert: Any, batch: PackedBatch) -> Tensor:
    """The last hidden states at the wanted positions: (wanted, width)."""
    hidden = _embed(bert.embeddings, batch)  # (tokens, width)
    *lower, last = bert.encoder.layer
    for layer in lower:
        hidden = _layer(layer, hidden, batch, only_wanted=False)
    return _layer(last, hidden, batch, only_wanted=True)


def _embed(embeddings: Any, batch: PackedBatch) -> Tensor:
    first_segment = embeddings.token_type_embeddings(batch.ids.new_zeros(1))
    summed = embeddings.word_embeddings(batch.ids) + first_segment + embeddings.position_embeddings(batch.positions)
    return drop(embeddings.LayerNorm(summed), embeddings.dropout)


def _layer(layer: Any, hidden: Tensor, batch: PackedBatch, only_wanted: bool) -> Tensor:
    attention, mixer = layer.attention.self, layer.attention.output
    heads = (attention.num_attention_heads, attention.attention_head_size)
    key, value = attention.key(hidden).unflatten(1, heads), attention.value(hidden).unflatten(1, heads)
    queries = batch.documents
    if only_wanted:
        hidden, queries = hidden.index_select(0, batch.wanted), batch.wanted_by_document
    query = attention.query(hidden).unflatten(1, heads)
    context = attend(query, key, value, queries, batch.documents, active_rate(attention.dropout))
    hidden = mixer.LayerNorm(drop_and_add(mixer.dense(context.flatten(1)), hidden, mixer.dropout))
    update = layer.output.dense(layer.intermediate(hidden))
    return layer.output.LayerNorm(drop_and_add(update, hidden, layer.output.dropout))


def outputs_at_wanted(model: Any, head: torch.nn.Module, batch: PackedBatch) -> tuple[Tensor, Tensor]:
    """Run a model's own forward on the padded documents. Returns what entered `head`, and the logits, where wanted.

    `head` is its last projection. It is fed the wanted positions alone, which spares a large vocabulary's logits.
    """
    documents = batch.ids.split(batch.documents.lengths)
    ids = pad_sequence(list(documents), batch_first=True, padding_value=model.config.pad_token_id or 0)
    lengths = batch.documents.bounds.diff()
    is_real = torch.arange(ids.shape[1], device=ids.device) < lengths[:, None]
    rows = torch.searchsorted(batch.documents.bounds[1:], batch.wanted, right=True)
    columns = batch.positions[batch.wanted]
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
