"""Fast dropout on a CPU. On other devices these functions call the stock `nn.Dropout`.

PyTorch draws a double from a serial Mersenne Twister for every element. Here one 64-bit draw decides four elements,
which rounds the rate to a multiple of 1/65536. The generator is seeded from PyTorch's, so `torch.manual_seed` and
activation checkpointing work as they do with the stock dropout.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

_UINT16_VALUES = 1 << 16


def keep_mask(shape: tuple[int, ...], dropout_p: float, dtype: torch.dtype = torch.float32) -> Tensor:
    """Return a random mask of ones (keep) and zeros (drop). The caller scales the kept values."""
    num_elements = math.prod(shape)
    seed = int(torch.randint(1 << 62, ()))
    random_bits = np.random.SFC64(seed).random_raw((num_elements + 3) // 4)
    draws = random_bits.view(np.uint16)[:num_elements]
    is_kept = draws >= round(dropout_p * _UINT16_VALUES)
    return torch.from_numpy(is_kept.view(np.uint8)).view(shape).to(dtype)


def dropout_probability(dropout: nn.Dropout) -> float:
    """Return the rate that `dropout` applies now, which is 0 in eval mode."""
    return dropout.p if dropout.training else 0.0


def drop(values: Tensor, dropout: nn.Dropout) -> Tensor:
    """Compute `dropout(values)`."""
    dropout_p = dropout_probability(dropout)
    if not _has_fast_path(values, dropout_p):
        return dropout(values)
    dropped = values * keep_mask(values.shape, dropout_p).div_(1 - dropout_p)
    return dropped.to(values.dtype)


def dropout_add(values: Tensor, residual: Tensor, dropout: nn.Dropout) -> Tensor:
    """Compute `residual + dropout(values)`."""
    dropout_p = dropout_probability(dropout)
    if not _has_fast_path(values, dropout_p):
        return residual + dropout(values)
    mask = keep_mask(values.shape, dropout_p, residual.dtype)
    return torch.addcmul(residual, values, mask, value=1 / (1 - dropout_p))


def _has_fast_path(values: Tensor, dropout_p: float) -> bool:
    return 0 < dropout_p < 1 and values.is_cpu and values.dtype != torch.float64 and not torch.compiler.is_compiling()
