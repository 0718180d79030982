"""Attention in which each packed document sees itself alone."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from pretrain.modeling.batch import Segments
from pretrain.modeling.cpu_attention import DocumentAttention
from pretrain.modeling.gpu_attention import attend_flash, attend_padded, flash_works


def attend(query: Tensor, key: Tensor, value: Tensor, queries: Segments, keys: Segments, rate: float) -> Tensor:
    """Tensors are (tokens, heads, head width); `query` may hold fewer tokens of each document than `key`."""
    if not query.is_cpu:
        has_flash = query.is_cuda and flash_works(query.device, query.dtype, query.shape[-1])
        return (attend_flash if has_flash else attend_padded)(query, key, value, queries, keys, rate)
    if query.dtype == torch.bfloat16:
        # On a CPU, matrices this small are faster in fp32.
        with torch.autocast("cpu", enabled=False):
            return attend(query.float(), key.float(), value.float(), queries, keys, rate)
    if 0 < rate < 1 and query.dtype == torch.float32:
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
