"""Attention on a CPU, one document at a time.

PyTorch's fused CPU kernel has no dropout and is slow in bf16, and its fallback makes a dozen passes over each score
matrix. This kernel makes a few passes while the matrix is in cache, and saves at most two matrices per document.
"""

from typing import Any

import torch
from torch import Tensor

from pretrain.modeling.batch import Segments
from pretrain.modeling.dropout import keep_mask
from pretrain.modeling.gpu_attention import window_mask


class DocumentAttention(torch.autograd.Function):
    """`dropout(softmax(q @ k.T / sqrt(head_dim))) @ v` for each document, with an explicit backward pass."""

    @staticmethod
    def forward(
        ctx: Any,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        query_segments: Segments,
        key_segments: Segments,
        dropout_p: float,
        window: int | None,
    ) -> Tensor:
        ctx.score_scale = query.shape[-1] ** -0.5
        ctx.dropout_scale = 1 / (1 - dropout_p)
        # A document's queries are the rows of its score matrix, and its keys are the columns.
        documents = zip(query_segments.slices(), key_segments.slices(), strict=True)
        ctx.documents = [(rows, columns) for rows, columns in documents if rows.stop > rows.start]
        window_bias = None if window is None else _window_bias(max(key_segments.lengths), window, query.dtype)

        context = torch.empty_like(query)  # (queries, heads, head_dim)
        q, k, v, out = _heads_first(query, key, value, context)
        saved = []
        for rows, columns in ctx.documents:
            probs = torch.bmm(q[:, rows] * ctx.score_scale, k[:, columns].mT)  # (heads, rows, columns)
            if window_bias is not None:
                probs += window_bias[: probs.shape[1], : probs.shape[2]]
            torch.softmax(probs, -1, out=probs)
            kept_probs = keep_mask(probs.shape, dropout_p, probs.dtype).mul_(probs) if dropout_p else probs
            torch.mul(torch.bmm(kept_probs, v[:, columns]), ctx.dropout_scale, out=out[:, rows])
            if any(ctx.needs_input_grad):
                saved += [probs, kept_probs]
        ctx.save_for_backward(query, key, value, *saved)
        return context

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value, *saved = ctx.saved_tensors
        grad_query = torch.empty_like(query)
        grad_key = torch.zeros_like(key)
        grad_value = torch.zeros_like(value)
        q, k, v = _heads_first(query, key, value)
        grad_out, grad_q, grad_k, grad_v = _heads_first(grad_outputs[0], grad_query, grad_key, grad_value)

        for (rows, columns), probs, kept_probs in zip(ctx.documents, saved[::2], saved[1::2], strict=True):
            grad_context = grad_out[:, rows] * ctx.dropout_scale
            grad_v[:, columns] = torch.bmm(kept_probs.mT, grad_context)
            # With g = grad_kept_probs * kept_probs, the gradient through dropout and softmax is g - probs * sum(g).
            grad_scores = torch.bmm(grad_context, v[:, columns].mT).mul_(kept_probs)
            grad_scores.addcmul_(probs, grad_scores.sum(-1, keepdim=True), value=-1)
            torch.mul(torch.bmm(grad_scores, k[:, columns]), ctx.score_scale, out=grad_q[:, rows])
            torch.mul(torch.bmm(grad_scores.mT, q[:, rows]), ctx.score_scale, out=grad_k[:, columns])
        return grad_query, grad_key, grad_value, None, None, None, None


def _heads_first(*tensors: Tensor) -> list[Tensor]:
    """Return (heads, tokens, head_dim) views. Writing to a view writes to its tensor."""
    return [tensor.transpose(0, 1) for tensor in tensors]


def _window_bias(length: int, window: int, dtype: torch.dtype) -> Tensor:
    """Return what to add to the scores: 0 within the window, and minus infinity outside it."""
    is_outside = ~window_mask(length, window, torch.device("cpu"))
    return torch.zeros(length, length, dtype=dtype).masked_fill_(is_outside, -torch.inf)


def document_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_segments: Segments,
    key_segments: Segments,
    dropout_p: float,
    window: int | None = None,
) -> Tensor:
    """Run `DocumentAttention` in the dtype of its inputs."""
    with torch.autocast("cpu", enabled=False):
        return DocumentAttention.apply(query, key, value, query_segments, key_segments, dropout_p, window)
