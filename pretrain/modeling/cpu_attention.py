"""Attention with dropout on a CPU, a document at a time.

torch's fused CPU kernel has no dropout, and its fallback makes a dozen passes over each score matrix. This makes
few, while the matrix is in cache, and keeps two matrices per document for the backward pass.
"""

from typing import Any

import torch
from torch import Tensor

from pretrain.modeling.batch import Segments
from pretrain.modeling.dropout import keep_mask


class DocumentAttention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, query: Tensor, key: Tensor, value: Tensor, queries: Segments, keys: Segments, rate: float
    ) -> Tensor:
        ctx.scale, ctx.boost = query.shape[-1] ** -0.5, 1 / (1 - rate)
        ctx.places = [
            pair for pair in zip(queries.slices(), keys.slices(), strict=True) if pair[0].stop > pair[0].start
        ]
        context = torch.empty_like(query)  # (queries, heads, head width)
        q, k, v, out = (tensor.transpose(0, 1) for tensor in (query, key, value, context))
        matrices = []
        for rows, columns in ctx.places:
            weights = torch.bmm(q[:, rows] * ctx.scale, k[:, columns].mT)  # (heads, rows, columns)
            torch.softmax(weights, -1, out=weights)
            kept = keep_mask(weights.shape, rate).mul_(weights)
            torch.mul(torch.bmm(kept, v[:, columns]), ctx.boost, out=out[:, rows])
            matrices += [weights, kept]
        ctx.save_for_backward(query, key, value, *matrices)
        return context

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        query, key, value, *matrices = ctx.saved_tensors
        d_query, d_key, d_value = torch.empty_like(query), torch.zeros_like(key), torch.zeros_like(value)
        q, k, v, d_out, d_q, d_k, d_v = (
            tensor.transpose(0, 1) for tensor in (query, key, value, gradients[0], d_query, d_key, d_value)
        )
        for (rows, columns), weights, kept in zip(ctx.places, matrices[::2], matrices[1::2], strict=True):
            d_context = d_out[:, rows] * ctx.boost
            d_v[:, columns] = torch.bmm(kept.mT, d_context)
            # With g = d_kept * kept, the gradient through dropout and softmax is g - weights * sum(g).
            d_scores = torch.bmm(d_context, v[:, columns].mT).mul_(kept)
            d_scores.addcmul_(weights, d_scores.sum(-1, keepdim=True), value=-1)
            torch.mul(torch.bmm(d_scores, k[:, columns]), ctx.scale, out=d_q[:, rows])
            torch.mul(torch.bmm(d_scores.mT, q[:, rows]), ctx.scale, out=d_k[:, columns])
        return d_query, d_key, d_value, None, None, None
