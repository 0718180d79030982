"""Time a few pretraining steps of BERT-base, beside stock transformers."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import torch

from bingli.diagnostics.random_inputs import write_random_bert, write_random_tokens
from bingli.diagnostics.result import CheckResult
from bingli.diagnostics.timed_steps import Measurement, bingli_steps, stock_steps
from pretrain.distributed.precision import resolve_precision
from pretrain.distributed.state import DistributedState
from pretrain.modeling.memory import keep_freed_memory, release_freed_memory
from pretrain.settings import PretrainSettings
from pretrain.training.flops import measure_peak_flops
from pretrain.training.inputs import PretrainInputs
from runkit import job

# Timing stops after this long, but not before the fewest steps: the padding of a single stock step varies too much.
_SECONDS = 8
_MIN_STEPS = 3
_MAX_STEPS = 10
# What one padded row of stock BERT-base may take, with its logits.
_STOCK_GPU_BYTES_PER_ROW = 600e6
_MAX_STOCK_GPU_ROWS = 64
# OpenMP's own default. `import bingli` lowers it on some CPUs, which slows stock transformers down.
_DEFAULT_OPENMP = {"GOMP_SPINCOUNT": "300000"}


def measure_speed(folder: Path) -> CheckResult:
    device, precision = DistributedState().device, resolve_precision("auto")
    if device.type == "cuda":
        rows_that_fit = int(torch.cuda.mem_get_info()[0] // _STOCK_GPU_BYTES_PER_ROW)
        batch_size, stock_rows, num_warmup = 384, min(max(rows_that_fit, 1), _MAX_STOCK_GPU_ROWS), 3
    else:
        batch_size, stock_rows, num_warmup = 3, 8, 1
    model = write_random_bert(folder / "model")
    tokens = write_random_tokens(folder, model, num_notes=40 * batch_size, max_length=512)
    settings = PretrainSettings(batch_size=batch_size, max_steps=10 * _MAX_STEPS)
    inputs = PretrainInputs.open(tokens, model, settings)

    spawn = multiprocessing.get_context("spawn")
    with job.use_environment(dict(os.environ) | _DEFAULT_OPENMP), ProcessPoolExecutor(1, spawn) as own_process:
        stock_speed = own_process.submit(_stock_speed, tokens, model, settings, stock_rows, num_warmup).result()
    keep_freed_memory()
    speed, flops = _rates(bingli_steps(inputs, settings), num_warmup)
    release_freed_memory()
    utilisation = flops / measure_peak_flops(device, precision, seconds=1)

    detail = (
        f"BERT-base on 1 x {device.type} in {precision}: {speed:,.0f} tokens/s, {speed / stock_speed:.1f}x stock "
        f"transformers ({stock_speed:,.0f}), {utilisation:.0%} utilisation"
    )
    figures = {"tokens_per_second": speed, "stock_tokens_per_second": stock_speed, "utilisation": utilisation}
    return CheckResult("ok", "speed", detail, figures)


def _stock_speed(tokens: Path, model: Path, settings: PretrainSettings, rows_per_pass: int, num_warmup: int) -> float:
    inputs = PretrainInputs.open(tokens, model, settings)
    speed, _ = _rates(stock_steps(inputs, settings, rows_per_pass), num_warmup)
    return speed


def _rates(steps: Iterator[Measurement], num_warmup: int) -> tuple[float, float]:
    """Return the tokens and the FLOPs per second."""
    tokens = flops = seconds = 0.0
    for num_steps, step in enumerate(islice(steps, num_warmup, num_warmup + _MAX_STEPS), 1):
        tokens += step.real_tokens
        flops += step.flops
        seconds += step.seconds
        if seconds >= _SECONDS and num_steps >= _MIN_STEPS:
            break
    return tokens / seconds, flops / seconds
