"""Find the largest micro-batch that fits, by trying rows on the bare model before an engine wraps it."""

import os
from collections.abc import Callable
from typing import Any

import psutil
import torch
from torch import Tensor, nn

from pretrain.distributed.engine import autocast
from runkit.errors import UserError

# Larger micro-batches fall out of a CPU's cache, and are slower.
_MOST_CPU_TOKENS = 2048
# What the backward pass and the allocator need beyond the saved activations.
_OVERHEAD = 1.5
# Gradients, two moments and the buffers for exchanging gradients.
_COPIES_OF_WEIGHTS = 4


def weight_bytes(module: nn.Module) -> int:
    return sum(parameter.nbytes for parameter in module.parameters())


def training_bytes(module: nn.Module, row_bytes: int, rows: int) -> int:
    return round((1 + _COPIES_OF_WEIGHTS) * weight_bytes(module) + _OVERHEAD * row_bytes * rows)


def free_bytes(device: torch.device) -> int:
    """What this process can still take."""
    if device.type == "cuda":
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(device)[0]
    return psutil.virtual_memory().available // int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def activation_bytes(module: nn.Module, batch: Any, device: torch.device, precision: str) -> int:
    """What the forward pass keeps for the backward one."""
    weights = {parameter.untyped_storage().data_ptr() for parameter in module.parameters()}
    storages = {}

    def note(tensor: Tensor) -> None:
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda _: torch.empty(0)), autocast(device, precision):
        module(batch)
    return sum(storage.nbytes() for address, storage in storages.items() if address not in weights)


def largest_that_fits(fits: Callable[[int], bool], most: int) -> int:
    """By bisection. 0 when not even one fits."""
    good, bad = 0, most + 1
    while bad - good > 1:
        middle = most if bad > most else (good + bad) // 2
        good, bad = (middle, bad) if fits(middle) else (good, middle)
    return good


def fit_rows(
    module: nn.Module, full_rows: Callable[[int], Any], most: int, row_tokens: int, device: torch.device, precision: str
) -> int:
    """`full_rows(n)` is the costliest batch of n rows."""
    if device.type == "cpu":
        # The kernel ends a process that runs out of memory, so a CPU gets an estimate and not a trial.
        most = min(most, max(_MOST_CPU_TOKENS // row_tokens, 1))
        row_bytes = activation_bytes(module, full_rows(1), device, precision)
        room = free_bytes(device) + weight_bytes(module)
        return max(largest_that_fits(lambda rows: training_bytes(module, row_bytes, rows) <= room, most), 1)

    def fits(rows: int) -> bool:
        try:
            # Stands in for the optimiser's state, and leaves a tenth of the card for fragments and neighbours.
            spare = (_COPIES_OF_WEIGHTS - 1) * weight_bytes(module) + torch.cuda.mem_get_info(device)[1] // 10
            ballast = torch.empty(spare, dtype=torch.uint8, device=device)
            # The second pass has the first one's gradients beside it.
            for _ in range(2):
                with autocast(device, precision):
                    loss = module(full_rows(rows))[0]
                loss.backward()
            del ballast
        except torch.OutOfMemoryError:
            return False
        finally:
            module.zero_grad()
        return True

    rows = largest_that_fits(fits, most)
    torch.cuda.empty_cache()
    if not rows:
        raise UserError(
            "Not even one row fits in this GPU's free memory. Check who else is using it, or try "
            "--activation-checkpointing, --layers, or tokens with a smaller --max-length."
        )
    return rows
