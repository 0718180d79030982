"""Count a step's FLOPs and measure the device's peak rate. Their ratio is the logged `utilisation`."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pretrain.data.collator import MicroBatch
from pretrain.distributed.precision import DTYPES
from pretrain.modeling.architectures import find_architecture
from pretrain.modeling.cpu_matmul import matmul

# A multiply-add is 2 FLOPs, and the backward pass costs twice the forward pass.
_FLOPS_PER_MULTIPLY_ADD = 6.0


def count_flops(config: Any, batches: Iterable[MicroBatch]) -> float:
    """Count the matmul FLOPs of the forward and backward passes. Skipped work and filler do not count."""
    width, num_layers = config.hidden_size, config.num_hidden_layers
    architecture = find_architecture(config)
    if architecture:
        feed_forward = architecture.feed_forward_weights(config)
        windows = [architecture.window(config, index) for index in range(num_layers)]
    else:
        feed_forward = 2 * width * getattr(config, "intermediate_size", 4 * width)
        windows = [None] * num_layers
    # Multiply-adds per token.
    key_and_value = 2 * width * width
    rest_of_layer = 2 * width * width + feed_forward
    mlm_head = width * (width + config.vocab_size)

    sizes = [size for batch in batches for size in batch.example_sizes()]
    num_tokens, num_masked = np.array(sizes, np.int64).reshape(-1, 2).T  # (examples,) each
    multiply_adds = num_masked * mlm_head
    for index, window in enumerate(windows):
        num_queries = num_masked if architecture and index == num_layers - 1 else num_tokens
        num_keys = num_tokens if window is None else np.minimum(num_tokens, 2 * window + 1)
        multiply_adds += num_tokens * key_and_value + num_queries * (rest_of_layer + 2 * num_keys * width)
    return _FLOPS_PER_MULTIPLY_ADD * int(multiply_adds.sum())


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
