"""Arithmetic done by a step, and the rate at which this device can do it."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle
from typing import Any

import torch

from pretrain.data.collator import MicroBatch
from pretrain.distributed.engine import DTYPES
from pretrain.modeling.cpu_matmul import multiply
from pretrain.modeling.encoder import runs_packed


def step_flops(config: Any, batches: Iterable[MicroBatch]) -> float:
    """Matrix-product FLOPs of the forward and backward passes. Work that the packed path skips is not counted."""
    width, layers = config.hidden_size, config.num_hidden_layers
    keys_and_values = 2 * width * width
    rest_of_layer = 2 * width * width + 2 * width * getattr(config, "intermediate_size", 4 * width)
    multiply_adds = 0
    for batch in batches:
        for tokens, output_positions in batch.real_documents():
            queries = (layers - 1) * tokens + (output_positions if runs_packed(config) else tokens)
            multiply_adds += layers * tokens * keys_and_values + queries * (rest_of_layer + 2 * tokens * width)
            multiply_adds += output_positions * width * (width + config.vocab_size)
    # Two operations each, and twice as many again going back.
    return 6.0 * multiply_adds


def matrix_product_rate(device: torch.device, precision: str, seconds: float) -> float:
    """The best FLOP/s of a large matrix product, tried for about `seconds`."""
    rows, inner, columns, repeats = (8192, 8192, 8192, 4) if device.type == "cuda" else (2048, 3072, 768, 1)
    left = torch.rand(rows, inner, device=device, dtype=DTYPES[precision]) - 0.5
    right = torch.rand(columns, inner, device=device, dtype=DTYPES[precision]) - 0.5
    # Whichever library is faster here.
    products: Iterator[Callable[[torch.Tensor, torch.Tensor], object]] = cycle((torch.mm, multiply))
    best, deadline = float("inf"), time.perf_counter() + seconds
    while best == float("inf") or time.perf_counter() < deadline:
        product = next(products)
        wait_for(device)
        started = time.perf_counter()
        for _ in range(repeats):
            product(left, right.T)
        wait_for(device)
        best = min(best, time.perf_counter() - started)
    return 2 * rows * inner * columns * repeats / best


def wait_for(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)
