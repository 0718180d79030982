"""Attention on a GPU: variable-length flash attention where it works, and padded SDPA elsewhere.

Neither kernel waits for the GPU, because every shape comes from lengths that are already on the host.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from pretrain.modeling.batch import Segments
from runkit.errors import first_line
from runkit.progress import warn

# The largest relative error between the two kernels that 16-bit rounding can explain.
_TOLERANCE = 0.05


def flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_segments: Segments,
    key_segments: Segments,
    dropout_p: float,
    window: int | None = None,
) -> Tensor:
    """Run PyTorch's variable-length flash attention on the packed tensors."""
    # The public wrapper of this operator, `varlen_attn`, takes no dropout rate.
    context, *_ = torch.ops.aten._flash_attention_forward(
        query,
        key,
        value,
        cum_seq_q=query_segments.cu_seqlens,
        cum_seq_k=key_segments.cu_seqlens,
        max_q=max(query_segments.lengths),
        max_k=max(key_segments.lengths),
        dropout_p=dropout_p,
        is_causal=False,
        return_debug_mask=False,
        window_size_left=window,
        window_size_right=window,
    )
    return context


def padded_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_segments: Segments,
    key_segments: Segments,
    dropout_p: float,
    window: int | None = None,
) -> Tensor:
    """Pad the documents to the longest, run SDPA with a mask, and pack the result again."""
    query_index, _ = _padding_index(query_segments)
    key_index, key_mask = _padding_index(key_segments)
    mask = key_mask[:, None, None, :]
    if window is not None:
        # A padding query may have no real key in its window. It attends to padding, so that its softmax is finite.
        is_padding_query = ~key_mask[:, None, :, None]
        mask = (mask | is_padding_query) & window_mask(key_mask.shape[1], window, key.device)
    with without_cudnn_attention():
        context = scaled_dot_product_attention(
            query[query_index].transpose(1, 2),
            key[key_index].transpose(1, 2),
            value[key_index].transpose(1, 2),
            attn_mask=mask,
            dropout_p=dropout_p,
        )  # (documents, heads, longest, head_dim)

    token = torch.arange(len(query), device=query.device)
    document = torch.searchsorted(query_segments.cu_seqlens[1:], token, right=True)
    position = token - query_segments.cu_seqlens[document]
    return context[document, :, position]


def window_mask(length: int, window: int, device: torch.device) -> Tensor:
    """Return a (length, length) mask that is True where two tokens are at most `window` apart."""
    return torch.ones(length, length, dtype=torch.bool, device=device).triu(-window).tril(window)


def without_cudnn_attention() -> AbstractContextManager[object]:
    """Keep SDPA away from cuDNN, which plans again for each new shape. Nearly every padded batch has a new one."""
    return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])


def _padding_index(segments: Segments) -> tuple[Tensor, Tensor]:
    """Return the index that pads a packed tensor to (documents, longest), and a mask that is False on padding."""
    starts, ends = segments.cu_seqlens[:-1, None], segments.cu_seqlens[1:, None]
    index = starts + torch.arange(max(segments.lengths), device=starts.device)
    last_token = sum(segments.lengths) - 1
    return index.clamp(max=last_token), index < ends


@cache
def flash_works(device: torch.device, dtype: torch.dtype, head_dim: int, window: int | None = None) -> bool:
    """Return whether flash attention runs on `device` and agrees with padded attention. Warn once if it does not.

    Support depends on the GPU and on the PyTorch build, so it is tested and not looked up.
    """
    if dtype == torch.float32:
        return False
    try:
        actual = _output_and_gradients(flash_attention, device, dtype, head_dim, window)
        expected = _output_and_gradients(padded_attention, device, dtype, head_dim, window)
        if all(map(_is_close, actual, expected)):
            return True
        cause = "its results are wrong"
    except torch.OutOfMemoryError:
        raise
    except (RuntimeError, TypeError) as error:
        cause = first_line(error)
    warn(f"flash attention does not work here ({cause}); using padded attention, which is slower")
    return False


def _output_and_gradients(
    kernel: Callable[..., Tensor], device: torch.device, dtype: torch.dtype, head_dim: int, window: int | None
) -> list[Tensor]:
    """Run `kernel` forward and backward on a small fixed batch."""
    # The first caller may be predicting, where autograd is off.
    with torch.inference_mode(False), torch.enable_grad(), torch.autocast(device.type, enabled=False):
        key_segments = Segments.from_lengths([5, 130, 70]).to(device)
        query_segments = key_segments if window else Segments.from_lengths([2, 1, 70]).to(device)
        generator = torch.Generator().manual_seed(0)
        inputs = []
        for segments in (query_segments, key_segments, key_segments):
            values = torch.randn(sum(segments.lengths), 2, head_dim, generator=generator)
            inputs.append(values.to(device, dtype).requires_grad_())
        context = kernel(*inputs, query_segments, key_segments, 0.0, window)
        return [context, *torch.autograd.grad(context.square().sum(), inputs)]


def _is_close(actual: Tensor, expected: Tensor) -> bool:
    error = (actual - expected).float().norm()
    return bool(error <= _TOLERANCE * expected.float().norm())
