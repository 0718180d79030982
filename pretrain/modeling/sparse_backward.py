"""Speed up fine-tuning on a CPU by back-propagating only through the tokens that matter.

A tagger soon gets most tokens right, and their gradients are then tiny. Each large linear layer therefore leaves the
tokens with the smallest gradients out of its backward pass. The residual connections still carry every token's
gradient. This is meProp (Sun et al., 2017), applied to tokens.
"""

from typing import Any

import torch
from torch import Tensor, nn

from pretrain.modeling.cpu_matmul import CpuLinear, matmul

# A layer keeps the fewest tokens that hold this share of its output gradient's squared norm.
_KEPT_SHARE = 0.98
# Smaller layers take no time to speak of, so their gradients stay exact.
_MIN_WEIGHTS = 1 << 16


def use_sparse_backward(model: nn.Module) -> None:
    """Make the model's large linear layers skip the smallest gradients. On a GPU they behave as before."""
    for layer in model.modules():
        if isinstance(layer, nn.Linear) and layer.weight.numel() >= _MIN_WEIGHTS:
            layer.__class__ = _SparseLinear


def _largest_rows(gradient: Tensor) -> Tensor:
    """Return the indices of the fewest rows that hold `_KEPT_SHARE` of the squared norm."""
    squared_norms, order = gradient.float().norm(dim=1).square().sort(descending=True, stable=True)
    num_short_of_share = int((squared_norms.cumsum(0) < _KEPT_SHARE * squared_norms.sum()).sum())
    return order[: num_short_of_share + 1]


class _SparseLinear(CpuLinear):
    def forward(self, inputs: Tensor) -> Tensor:
        if not (inputs.is_cpu and self.weight.requires_grad and torch.is_grad_enabled()):
            return super().forward(inputs)
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else inputs.dtype
        outputs = _SparseProduct.apply(inputs.flatten(0, -2).to(dtype), self.weight.to(dtype))
        if self.bias is not None:
            outputs = outputs + self.bias.to(dtype)
        return outputs.unflatten(0, inputs.shape[:-1])


class _SparseProduct(torch.autograd.Function):
    """`inputs @ weight.T`, whose backward pass uses only the rows with the largest gradients."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return matmul(inputs.contiguous(), weight.T)

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, Tensor]:
        inputs, weight = ctx.saved_tensors
        (grad_output,) = grad_outputs  # (tokens, out_features)
        rows = _largest_rows(grad_output)
        kept_grad = grad_output[rows]

        grad_weight = matmul(kept_grad.T, inputs[rows])
        if not ctx.needs_input_grad[0]:
            return None, grad_weight
        return torch.zeros_like(inputs).index_copy_(0, rows, matmul(kept_grad, weight)), grad_weight
