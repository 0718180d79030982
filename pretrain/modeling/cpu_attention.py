"""Attention with dropout on a CPU, one document at a time.

PyTorch's fused CPU kernel has no dropout, and its fallback makes a dozen passes over each score matrix. This kernel
makes a few passes while the matrix is in cache, and saves two matrices per document for the backward pass.
"""

from typing import Any

import torch
from torch import Tensor

from pretrain.modeling.batch import Segments
from pretrain.modeling.dropout import keep_mask


class DropoutAttention(torch.autograd.Function):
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
    ) -> Tensor:
        ctx.score_scale = query.shape[-1] ** -0.5
        ctx.dropout_scale = 1 / (1 - dropout_p)
        # A document's queries are the rows of its score matrix, and its keys are the columns.
        documents = zip(query_segments.slices(), key_segments.slices(), strict=True)
        ctx.documents = [(rows, columns) for rows, columns in documents if rows.stop > rows.start]

        context = torch.empty_like(query)  # (queries, heads, head_dim)
        q, k, v, out = _heads_first(query, key, value, context)
        saved = []
        for rows, columns in ctx.documents:
            probs = torch.bmm(q[:, rows] * ctx.score_scale, k[:, columns].mT)  # (heads, rows, columns)
            torch.softmax(probs, -1, out=probs)
            kept_probs = keep_mask(probs.shape, dropout_p).mul_(probs)
            torch.mul(torch.bmm(kept_probs, v[:, columns]), ctx.dropout_scale, out=out[:, rows])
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
        return grad_query, grad_key, grad_value, None, None, None


def _heads_first(*tensors: Tensor) -> list[Tensor]:
    """Return (heads, tokens, head_dim) views. Writing to a view writes to its tensor."""
    return [tensor.transpose(0, 1) for tensor in tensors]
