"""Large matrix products through NumPy, on the processors where that is faster than torch.

The choice follows from the processor and the shapes, never from a timing, so a resumed run repeats to the bit.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from itertools import pairwise, product
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn

from runkit.processor import prefers_numpy_products

# Below this many multiply-adds, handing out the tiles costs more than it saves.
_SMALLEST = 0 if os.environ.get("BINGLI_BLAS") == "numpy" else 20_000_000
# Each thread packs its own copy of the operands, which many threads would not repay.
_MOST_THREADS = 16


def use_fastest_products(model: nn.Module) -> None:
    """The layers keep their weights and hooks, and on a GPU act as they did."""
    for layer in model.modules() if prefers_numpy_products() else ():
        if type(layer) is nn.Linear:
            layer.__class__ = _Linear


def multiply(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`, outside autograd."""
    if not _suits(left, right.numel()):
        return left @ right
    result = torch.empty(len(left), right.shape[1])
    a, b, c = (each.detach().numpy() for each in (left, right, result))
    own, *others = _tiles(len(left), right.shape[1], torch.get_num_threads())

    def fill(tile: tuple[slice, slice]) -> None:
        np.matmul(a[tile[0]], b[:, tile[1]], out=c[tile])

    # OpenBLAS's own threads would go on spinning afterwards, against torch's.
    with _blas().limit(limits=1), np.errstate(all="ignore"):
        pending = [_pool(os.getpid()).submit(fill, tile) for tile in others]
        fill(own)
        for future in pending:
            future.result()
    return result


def _suits(values: Tensor, weights: int) -> bool:
    is_plain = values.is_cpu and values.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    is_large = values.shape[:-1].numel() * weights > _SMALLEST
    return is_plain and is_large and torch.get_num_threads() <= _MOST_THREADS and prefers_numpy_products()


class _Linear(nn.Linear):
    def forward(self, values: Tensor) -> Tensor:
        if torch.compiler.is_compiling() or not _suits(values, self.in_features * self.out_features):
            return super().forward(values)
        return _Product.apply(values.flatten(0, -2), self.weight, self.bias).unflatten(0, values.shape[:-1])


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(values, weight)
        result = multiply(values.contiguous(), weight.T)
        return result if bias is None else result.add_(bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (values, weight), gradient = ctx.saved_tensors, gradients[0].contiguous()
        d_bias = gradient.sum(0) if ctx.needs_input_grad[2] else None
        d_weight = multiply(gradient.T, values.contiguous()) if ctx.needs_input_grad[1] else None
        return multiply(gradient, weight), d_weight, d_bias


def _tiles(rows: int, columns: int, threads: int) -> list[tuple[slice, slice]]:
    """One for each thread, and as square as they can be."""
    down = min(
        (each for each in range(1, threads + 1) if threads % each == 0), key=lambda n: rows / n + columns * n / threads
    )
    cuts = (
        [size * index // parts for index in range(parts + 1)]
        for size, parts in ((rows, down), (columns, threads // down))
    )
    across_rows, across_columns = ([slice(*edges) for edges in pairwise(each)] for each in cuts)
    return list(product(across_rows, across_columns))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(internal_api="openblas")


@lru_cache(maxsize=1)
def _pool(_process: int) -> ThreadPoolExecutor:
    # A forked process has none of its parent's threads.
    return ThreadPoolExecutor(_MOST_THREADS)
