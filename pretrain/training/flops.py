"""Count a step's FLOPs and measure the device's peak rate. Their ratio is the logged `utilisation`."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle
from typing import Any

import torch
from torch import Tensor

from pretrain.data.collator import MicroBatch
from pretrain.distributed.engine import DTYPES
from pretrain.modeling.cpu_matmul import matmul
from pretrain.modeling.encoder import runs_packed

# A multiply-add is 2 FLOPs, and the backward pass costs twice the forward pass.
_FLOPS_PER_MULTIPLY_ADD = 6.0


def count_flops(config: Any, batches: Iterable[MicroBatch]) -> float:
    """Count the matmul FLOPs of the forward and backward passes. Skipped work and filler do not count."""
    width, num_layers = config.hidden_size, config.num_hidden_layers
    intermediate_size = getattr(config, "intermediate_size", 4 * width)
    # Multiply-adds per token.
    key_and_value = 2 * width * width
    rest_of_layer = 2 * width * width + 2 * width * intermediate_size
    mlm_head = width * (width + config.vocab_size)
    skips_unmasked_queries = runs_packed(config)

    multiply_adds = 0
    for batch in batches:
        for num_tokens, num_masked in batch.example_sizes():
            last_layer_queries = num_masked if skips_unmasked_queries else num_tokens
            num_queries = (num_layers - 1) * num_tokens + last_layer_queries
            attention = 2 * num_tokens * width
            multiply_adds += num_layers * num_tokens * key_and_value
            multiply_adds += num_queries * (rest_of_layer + attention)
            multiply_adds += num_masked * mlm_head
    return _FLOPS_PER_MULTIPLY_ADD * multiply_adds


def measure_peak_flops(device: torch.device, precision: str, seconds: float) -> float:
    """Time a large matrix multiplication for about `seconds`, and return the best rate in FLOP/s."""
    if device.type == "cuda":
        rows, inner, columns, repeats = 8192, 8192, 8192, 4
    else:
        rows, inner, columns, repeats = 2048, 3072, 768, 1
    left = torch.rand(rows, inner, device=device, dtype=DTYPES[precision]) - 0.5
    right = torch.rand(columns, inner, device=device, dtype=DTYPES[precision]) - 0.5

    # PyTorch's and NumPy's BLAS take turns, and the faster one sets the peak.
    implementations: Iterator[Callable[[Tensor, Tensor], object]] = cycle((torch.mm, matmul))
    best_seconds = math.inf
    deadline = time.perf_counter() + seconds
    while best_seconds == math.inf or time.perf_counter() < deadline:
        multiply = next(implementations)
        synchronize(device)
        started = time.perf_counter()
        for _ in range(repeats):
            multiply(left, right.T)
        synchronize(device)
        best_seconds = min(best_seconds, time.perf_counter() - started)
    return 2 * rows * inner * columns * repeats / best_seconds


def synchronize(device: torch.device) -> None:
    """Wait until the device has finished its queued work."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
