"""Find the largest micro-batch that fits in memory.

Sizes are in rows of the tokens' maximum length. The search runs on the bare model, before an engine wraps it.
"""

import os
import re
from collections.abc import Callable
from typing import Any

import psutil
import torch
from torch import Tensor, nn

from pretrain.data.collator import MlmCollator
from pretrain.data.sampler import SLACK_ROWS
from pretrain.distributed.precision import autocast
from runkit.errors import UserError

# Larger micro-batches do not fit in a CPU's cache, and are slower.
_MAX_CPU_TOKENS = 2048
# The backward pass and the allocator need this multiple of the saved activations.
_ACTIVATION_OVERHEAD = 1.5
# Tensors as large as the weights: the gradients, Adam's two moments, and the buffers for exchanging gradients.
_WEIGHT_SIZED_TENSORS = 4
_ALLOCATION_FAILURE = re.compile("out of memory|_STATUS_ALLOC_FAILED|CUBLAS_STATUS_NOT_INITIALIZED")


def find_micro_batch_size(
    module: nn.Module, collator: MlmCollator, max_rows: int, device: torch.device, precision: str
) -> int:
    """Return the most rows, up to `max_rows`, that one forward and backward pass can take."""
    if device.type == "cpu":
        return _estimate_on_cpu(module, collator, max_rows, precision)

    def fits(num_rows: int) -> bool:
        return _fits_on_gpu(module, collator.worst_case_batch(num_rows + SLACK_ROWS), device, precision)

    num_rows = largest_that_fits(fits, max_rows)
    torch.cuda.empty_cache()
    if not num_rows:
        raise UserError(
            "Not even one row fits in this GPU's free memory. Check who else is using it, or try "
            "--activation-checkpointing, --layers, or tokens with a smaller --max-length."
        )
    return num_rows


def _estimate_on_cpu(module: nn.Module, collator: MlmCollator, max_rows: int, precision: str) -> int:
    """Estimate from two small batches. A trial is not possible: the kernel kills a process that runs out of memory."""
    rows_in_cache = max(_MAX_CPU_TOKENS // len(collator.worst_case_batch(1).packed.input_ids), 1)
    training_bytes = estimate_cpu_memory(module, collator, precision)
    available = free_bytes(torch.device("cpu")) + weight_bytes(module)
    num_rows = largest_that_fits(lambda num_rows: training_bytes(num_rows) <= available, min(max_rows, rows_in_cache))
    return max(num_rows, 1)


def estimate_cpu_memory(module: nn.Module, collator: MlmCollator, precision: str) -> Callable[[int], int]:
    """Return a function from the rows of a micro-batch to the peak bytes of training with it."""
    one_row, two_rows = (_saved_bytes(module, collator.worst_case_batch(rows), precision) for rows in (1, 2))
    row_bytes = two_rows - one_row
    # The 16-bit copies of the weights are saved once, whatever the number of rows.
    fixed_bytes = (1 + _WEIGHT_SIZED_TENSORS) * weight_bytes(module) + one_row - row_bytes
    return lambda num_rows: round(fixed_bytes + _ACTIVATION_OVERHEAD * row_bytes * num_rows)


def _fits_on_gpu(module: nn.Module, batch: Any, device: torch.device, precision: str) -> bool:
    """Run `batch` forward and backward while holding the memory that real training will also need."""
    try:
        _, total_bytes = torch.cuda.mem_get_info(device)
        # The passes create the gradients. A tenth of the GPU is left for fragmentation and other users.
        reserved_bytes = (_WEIGHT_SIZED_TENSORS - 1) * weight_bytes(module) + total_bytes // 10
        reserved = torch.empty(reserved_bytes, dtype=torch.uint8, device=device)
        # The second pass runs with the first one's gradients in memory.
        for _ in range(2):
            with autocast(device, precision):
                loss, _ = module(batch.to(device))
            loss.backward()
        del reserved
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        return False
    finally:
        module.zero_grad()
    return True


def is_out_of_memory(error: RuntimeError) -> bool:
    """Return whether a GPU is full. CUDA's libraries allocate outside PyTorch, and raise errors of their own."""
    return isinstance(error, torch.OutOfMemoryError) or _ALLOCATION_FAILURE.search(str(error)) is not None


def largest_that_fits(fits: Callable[[int], bool], maximum: int) -> int:
    """Return the largest number up to `maximum` that `fits` accepts, or 0, by binary search."""
    # The smallest comes first, so that CUDA's libraries get their own memory while there still is some.
    if not fits(1):
        return 0
    if fits(maximum):
        return maximum
    largest_good, smallest_bad = 1, maximum
    while smallest_bad - largest_good > 1:
        middle = (largest_good + smallest_bad) // 2
        if fits(middle):
            largest_good = middle
        else:
            smallest_bad = middle
    return largest_good


def weight_bytes(module: nn.Module) -> int:
    return sum(parameter.nbytes for parameter in module.parameters())


def free_bytes(device: torch.device) -> int:
    """Return the memory that this process can still allocate. The processes of a node share its RAM equally."""
    if device.type == "cuda":
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(device)[0]
    return psutil.virtual_memory().available // int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def _saved_bytes(module: nn.Module, batch: Any, precision: str) -> int:
    """Measure the tensors that the forward pass saves for the backward pass, leaving out the weights."""
    weight_addresses = {parameter.untyped_storage().data_ptr() for parameter in module.parameters()}
    saved = {}

    def record(tensor: Tensor) -> None:
        saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()

    cpu = torch.device("cpu")
    with torch.autograd.graph.saved_tensors_hooks(record, lambda _: torch.empty(0)), autocast(cpu, precision):
        module(batch)
    return sum(storage.nbytes() for address, storage in saved.items() if address not in weight_addresses)
