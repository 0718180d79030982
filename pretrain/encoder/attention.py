"""Attention in which each packed document sees itself alone."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from pretrain.encoder.batch import Segments
from pretrain.encoder.cpu_attention import DocumentAttention


def attend(query: Tensor, key: Tensor, value: Tensor, queries: Segments, keys: Segments, rate: float) -> Tensor:
    """Tensors are (tokens, heads, head width); `query` may hold fewer tokens of each document than `key`."""
    if 0 < rate < 1 and query.is_cpu and query.dtype == torch.float32:
        return DocumentAttention.apply(query, key, value, queries, keys, rate)
    return attend_one_by_one(query, key, value, queries, keys, rate)


def attend_one_by_one(
    query: Tensor, key: Tensor, value: Tensor, queries: Segments, keys: Segments, rate: float
) -> Tensor:
    documents = zip(query.split(queries.lengths), key.split(keys.lengths), value.split(keys.lengths), strict=True)
    contexts = []
    for document in documents:
        q, k, v = (part.transpose(0, 1)[None] for part in document)
        contexts.append(scaled_dot_product_attention(q, k, v, dropout_p=rate)[0].transpose(0, 1))
    return torch.cat(contexts)
