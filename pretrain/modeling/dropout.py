"""Dropout that is cheap on a CPU.

torch draws a double from a serial Mersenne Twister for every element. Here one 64-bit draw decides four elements,
which rounds the rate to a multiple of 1/65536. The stream is seeded from torch's, so `torch.manual_seed` and
activation checkpointing work as they do for the stock dropout.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

_LEVELS = 1 << 16


def keep_mask(shape: tuple[int, ...], rate: float) -> Tensor:
    """Ones for the elements to keep and zeros for the rest. Scaling the survivors is left to the caller."""
    count = math.prod(shape)
    seed = int(torch.randint(1 << 62, ()))
    draws = np.random.SFC64(seed).random_raw((count + 3) // 4).view(np.uint16)[:count]
    return torch.from_numpy((draws >= round(rate * _LEVELS)).view(np.uint8)).view(shape).float()


def active_rate(module: nn.Dropout) -> float:
    return module.p if module.training else 0.0


def drop(values: Tensor, module: nn.Dropout) -> Tensor:
    rate = active_rate(module)
    if not _is_cheap(values, rate):
        return module(values)
    return values * keep_mask(values.shape, rate).div_(1 - rate)


def drop_and_add(values: Tensor, residual: Tensor, module: nn.Dropout) -> Tensor:
    rate = active_rate(module)
    if not _is_cheap(values, rate):
        return residual + module(values)
    return torch.addcmul(residual, values, keep_mask(values.shape, rate), value=1 / (1 - rate))


def _is_cheap(values: Tensor, rate: float) -> bool:
    return 0 < rate < 1 and values.is_cpu and values.dtype != torch.float64 and not torch.compiler.is_compiling()
