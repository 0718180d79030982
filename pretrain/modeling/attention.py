"""Choose the attention kernel for a packed batch. With every kernel, a document attends only to itself."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from pretrain.modeling.batch import Segments
from pretrain.modeling.cpu_attention import document_attention
from pretrain.modeling.gpu_attention import flash_attention, flash_works, padded_attention, window_mask


def packed_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_segments: Segments,
    key_segments: Segments,
    dropout_p: float,
    window: int | None = None,
) -> Tensor:
    """Compute attention with the fastest kernel for the device and dtype.

    All tensors are (tokens, heads, head_dim). `query` may hold fewer tokens of each document than `key`, unless there
    is a `window`: the greatest distance at which a token attends.
    """
    options = (query_segments, key_segments, dropout_p, window)
    if not query.is_cpu:
        if query.is_cuda and flash_works(query.device, query.dtype, query.shape[-1], window):
            return flash_attention(query, key, value, *options)
        return padded_attention(query, key, value, *options)

    if dropout_p < 1 and (dropout_p > 0 or query.dtype == torch.bfloat16):
        return document_attention(query, key, value, *options)
    return looped_attention(query, key, value, *options)


def looped_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_segments: Segments,
    key_segments: Segments,
    dropout_p: float,
    window: int | None = None,
) -> Tensor:
    """Call PyTorch's SDPA once for each document."""
    queries = query.split(query_segments.lengths)
    keys = key.split(key_segments.lengths)
    values = value.split(key_segments.lengths)
    contexts = []
    for document in zip(queries, keys, values, strict=True):
        q, k, v = (tensor.transpose(0, 1)[None] for tensor in document)  # (1, heads, tokens, head_dim)
        length = k.shape[2]
        mask = window_mask(length, window, key.device) if window is not None and window < length else None
        context = scaled_dot_product_attention(q, k, v, attn_mask=mask, dropout_p=dropout_p)
        contexts.append(context[0].transpose(0, 1))
    return torch.cat(contexts)
