"""Attention on a GPU: variable-length flash attention where it works, and padded SDPA elsewhere.

Neither waits for the device: every shape comes from the lengths that the host already has.
"""

from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from pretrain.modeling.batch import Segments
from runkit.errors import first_line
from runkit.progress import warn


def attend_flash(query: Tensor, key: Tensor, value: Tensor, queries: Segments, keys: Segments, rate: float) -> Tensor:
    # The operator under torch's `varlen_attn`, which does not pass a dropout rate on.
    longest = max(queries.lengths), max(keys.lengths)
    return torch.ops.aten._flash_attention_forward(
        query, key, value, queries.bounds, keys.bounds, *longest, rate, False, False
    )[0]


def attend_padded(query: Tensor, key: Tensor, value: Tensor, queries: Segments, keys: Segments, rate: float) -> Tensor:
    (query_grid, _), (key_grid, is_real) = _grid(queries), _grid(keys)
    context = scaled_dot_product_attention(
        query[query_grid].transpose(1, 2),
        key[key_grid].transpose(1, 2),
        value[key_grid].transpose(1, 2),
        attn_mask=is_real[:, None, None, :],
        dropout_p=rate,
    )  # (documents, heads, longest, head width)
    index = torch.arange(len(query), device=query.device)
    document = torch.searchsorted(queries.bounds[1:], index, right=True)
    return context[document, :, index - queries.bounds[document]]


def _grid(segments: Segments) -> tuple[Tensor, Tensor]:
    """(documents, longest): each document's indices, and which of them are its own."""
    grid = segments.bounds[:-1, None] + torch.arange(max(segments.lengths), device=segments.bounds.device)
    return grid.clamp(max=sum(segments.lengths) - 1), grid < segments.bounds[1:, None]


@cache
@torch.inference_mode(False)
def flash_works(device: torch.device, dtype: torch.dtype, head_width: int) -> bool:
    """Tried once against the padded path, outputs and gradients, since it depends on the card and on torch."""
    if dtype == torch.float32:
        return False
    queries, keys = Segments.of([2, 1, 70]).to(device), Segments.of([5, 130, 70]).to(device)
    generator = torch.Generator().manual_seed(0)
    inputs = [torch.randn(sum(each.lengths), 2, head_width, generator=generator) for each in (queries, keys, keys)]
    results = []
    try:
        with torch.enable_grad(), torch.autocast(device.type, enabled=False):
            for attend in (attend_flash, attend_padded):
                query, key, value = (tensor.to(device, dtype).requires_grad_() for tensor in inputs)
                context = attend(query, key, value, queries, keys, 0.0)
                results.append([context, *torch.autograd.grad(context.square().sum(), (query, key, value))])
        fault = "its results are wrong"
        if all(
            (fast - plain).float().norm() <= 0.05 * plain.float().norm() for fast, plain in zip(*results, strict=True)
        ):
            return True
    except torch.OutOfMemoryError:
        raise
    except (RuntimeError, TypeError) as error:
        fault = first_line(error)
    warn(f"flash attention does not work here ({fault}); using padded attention, which is slower")
    return False
