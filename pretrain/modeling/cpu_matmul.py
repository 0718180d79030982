"""Multiply matrices on a CPU with the fastest library.

Large fp32 products go through NumPy where its BLAS is faster than PyTorch's. Prediction in bf16 goes through oneDNN,
with weights that are converted once.

The choice depends only on the processor and the shapes, never on a timing, so a resumed run is bit-identical.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from itertools import pairwise, product
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn

from runkit.processor import has_native_bf16, prefers_numpy_matmul

# Below this size, dispatching tiles to threads costs more than it saves.
_MIN_MULTIPLY_ADDS = 0 if os.environ.get("BINGLI_BLAS") == "numpy" else 20_000_000
# Each thread packs its own copy of the operands, which does not pay off with more threads than this.
_MAX_THREADS = 16
# A smaller layer, such as a classifier, takes no time to speak of, so it keeps the accuracy of fp32.
_MIN_BF16_WEIGHTS = 1 << 16
_TYPICAL_ROWS = 2048

_Tile = tuple[slice, slice]


def use_fastest_matmul(model: nn.Module) -> None:
    """Make the model's linear layers choose the fastest library for this CPU.

    The layers keep their weights and hooks. On a GPU they behave as before.
    """
    if not prefers_numpy_matmul() and not has_fast_bf16():
        return
    for layer in model.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = CpuLinear


@cache
def has_fast_bf16() -> bool:
    """Return whether this CPU multiplies bf16 in hardware, and this build of PyTorch can make it do so."""
    return has_native_bf16() and torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """Compute `left @ right` with the faster library. Autograd does not track the NumPy path."""
    if not _should_use_numpy(left, right.numel()):
        return left @ right
    result = torch.empty(len(left), right.shape[1])
    left_array, right_array, result_array = (tensor.detach().numpy() for tensor in (left, right, result))

    def compute(tile: _Tile) -> None:
        rows, columns = tile
        np.matmul(left_array[rows], right_array[:, columns], out=result_array[tile])

    first_tile, *other_tiles = _split_into_tiles(len(left), right.shape[1], torch.get_num_threads())
    # OpenBLAS's threads would keep spinning afterwards and compete with PyTorch's, so each tile uses one thread.
    with _openblas().limit(limits=1), np.errstate(all="ignore"):
        futures = [_thread_pool(os.getpid()).submit(compute, tile) for tile in other_tiles]
        compute(first_tile)
        for future in futures:
            future.result()
    return result


def _should_use_numpy(inputs: Tensor, num_weights: int) -> bool:
    is_cpu_fp32 = inputs.is_cpu and inputs.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    is_large = inputs.shape[:-1].numel() * num_weights > _MIN_MULTIPLY_ADDS
    return is_cpu_fp32 and is_large and torch.get_num_threads() <= _MAX_THREADS and prefers_numpy_matmul()


class _PackedWeights(NamedTuple):
    """A linear layer's weights in bf16, in the layout of oneDNN's kernel."""

    weight: Tensor
    bias: Tensor | None
    # PyTorch counts the changes to a tensor. This is the count of the fp32 weight that these were made from.
    version: int


# Kept outside the layers, because a packed tensor can be neither copied nor saved.
_packed_weights: WeakKeyDictionary[nn.Linear, _PackedWeights] = WeakKeyDictionary()


class CpuLinear(nn.Linear):
    """A linear layer that chooses the fastest library for each product."""

    def forward(self, inputs: Tensor) -> Tensor:
        if torch.compiler.is_compiling() or not inputs.is_cpu:
            return super().forward(inputs)
        is_predicting = not self.training and not torch.is_grad_enabled()
        if is_predicting and torch.is_autocast_enabled("cpu") and has_fast_bf16():
            return self._predict_in_bf16(inputs)
        if not _should_use_numpy(inputs, self.in_features * self.out_features):
            return super().forward(inputs)
        outputs = _LinearFunction.apply(inputs.flatten(0, -2), self.weight, self.bias)
        return outputs.unflatten(0, inputs.shape[:-1])

    def train(self, mode: bool = True) -> Self:
        if mode:
            _packed_weights.pop(self, None)
        return super().train(mode)

    def _predict_in_bf16(self, inputs: Tensor) -> Tensor:
        if self.weight.numel() < _MIN_BF16_WEIGHTS or inputs.numel() == 0:
            with torch.autocast("cpu", enabled=False):
                return super().forward(inputs.float())
        packed = _packed_weights.get(self)
        if packed is None or packed.version != self.weight._version:
            weight = torch.ops.mkldnn._reorder_linear_weight(self.weight.bfloat16(), _TYPICAL_ROWS)
            bias = None if self.bias is None else self.bias.bfloat16()
            packed = _packed_weights[self] = _PackedWeights(weight, bias, self.weight._version)
        return torch.ops.mkldnn._linear_pointwise(inputs.bfloat16(), packed.weight, packed.bias, "none", [], "")


class _LinearFunction(torch.autograd.Function):
    """`inputs @ weight.T + bias`, using `matmul` in both passes."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        outputs = matmul(inputs.contiguous(), weight.T)
        return outputs if bias is None else outputs.add_(bias)

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        grad_output = grad_outputs[0].contiguous()
        grad_bias = grad_output.sum(0) if ctx.needs_input_grad[2] else None
        grad_weight = matmul(grad_output.T, inputs.contiguous()) if ctx.needs_input_grad[1] else None
        return matmul(grad_output, weight), grad_weight, grad_bias


def _split_into_tiles(num_rows: int, num_columns: int, num_threads: int) -> list[_Tile]:
    """Split a matrix into one tile per thread, each as close to square as possible."""

    def tile_half_perimeter(row_parts: int) -> float:
        return num_rows / row_parts + num_columns * row_parts / num_threads

    divisors = [parts for parts in range(1, num_threads + 1) if num_threads % parts == 0]
    row_parts = min(divisors, key=tile_half_perimeter)
    column_parts = num_threads // row_parts
    return list(product(_even_slices(num_rows, row_parts), _even_slices(num_columns, column_parts)))


def _even_slices(size: int, num_parts: int) -> list[slice]:
    boundaries = [size * index // num_parts for index in range(num_parts + 1)]
    return [slice(start, end) for start, end in pairwise(boundaries)]


@cache
def _openblas() -> ThreadpoolController:
    return ThreadpoolController().select(internal_api="openblas")


@lru_cache(maxsize=1)
def _thread_pool(_pid: int) -> ThreadPoolExecutor:
    """Return this process's pool. It is cached by process id, because a forked child inherits no threads."""
    return ThreadPoolExecutor(_MAX_THREADS)
