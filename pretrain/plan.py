"""The `plan` command: estimate a pretraining run's time, memory and disk from a few timed batches."""

import math
import time
from typing import Any, NamedTuple

import torch

from pretrain.ancestry import history_of
from pretrain.distributed.launcher_settings import find_deepspeed_config, with_launcher_settings
from pretrain.distributed.state import init_distributed
from pretrain.settings import PretrainSettings
from pretrain.training.batch_size import estimate_cpu_memory, free_bytes, weight_bytes
from pretrain.training.build import build_trainer
from pretrain.training.flops import synchronize
from pretrain.training.inputs import PretrainInputs
from pretrain.training.trainer import Trainer
from runkit.files import AnyPath
from runkit.progress import say

_PROBE_SECONDS = 5
_MAX_PROBE_BATCHES = 20
# The weights and Adam's two moments.
_WEIGHT_COPIES_PER_CHECKPOINT = 3


class _Timing(NamedTuple):
    num_tokens: int
    forward_backward_seconds: float
    optimizer_seconds: float


def plan(tokens: AnyPath, model: AnyPath, settings: PretrainSettings, processes: int) -> dict[str, Any]:
    """Return the estimates for a run. Nothing is written.

    For several `processes`, the time assumes a device like this one for each, and no communication cost.
    """
    inputs = PretrainInputs.open(tokens, model, settings)
    inputs = inputs.with_history(history_of(inputs.base_model))
    settings = with_launcher_settings(settings)
    with init_distributed(needs_process_group=find_deepspeed_config(settings) is not None) as distributed:
        free_memory = free_bytes(distributed.device)
        rows_per_process = math.ceil(settings.batch_size / processes)
        trainer = build_trainer(inputs, settings, distributed, max_micro_batch_size=rows_per_process)
        if distributed.device.type == "cuda":
            # The search for the micro-batch size has filled the GPU on purpose.
            torch.cuda.reset_peak_memory_stats()
        say("plan: timing a few micro-batches")
        seconds_per_token, seconds_per_update = _measure_speed(trainer)
        memory = _estimate_memory(trainer)

    engine, schedule = trainer.engine, trainer.schedule
    seconds = schedule.total_tokens * seconds_per_token / processes + schedule.total_steps * seconds_per_update
    # Besides those that are kept, one checkpoint is being written, and `wsd` keeps that of its last stable step.
    num_checkpoints = settings.keep_checkpoints + 1 + (settings.schedule == "wsd")
    num_snapshots = schedule.total_steps // settings.snapshot_every if settings.snapshot_every else 0
    # The last copy is the exported model.
    weight_copies_on_disk = _WEIGHT_COPIES_PER_CHECKPOINT * num_checkpoints + num_snapshots + 1
    return {
        "device": engine.device.type,
        "processes": processes,
        "precision": engine.precision,
        "parameters": sum(parameter.numel() for parameter in engine.module.parameters()),
        "corpus_tokens": int(schedule.piece_lengths[: len(inputs.store)].sum()),
        "tokens": schedule.total_tokens,
        "steps": schedule.total_steps,
        "micro_batch_size": trainer.micro_batch_size,
        "memory_bytes": memory,
        "free_memory_bytes": free_memory,
        "disk_bytes": weight_copies_on_disk * weight_bytes(engine.module),
        "tokens_per_second": schedule.total_tokens / seconds,
        "seconds": seconds,
    }


def _estimate_memory(trainer: Trainer) -> int:
    """Return the peak of the timed batches on a GPU, and an estimate on a CPU."""
    engine = trainer.engine
    if engine.device.type == "cuda":
        return torch.cuda.max_memory_allocated()
    return estimate_cpu_memory(engine.module, trainer.collator, engine.precision)(trainer.micro_batch_size)


def _measure_speed(trainer: Trainer) -> tuple[float, float]:
    """Return the seconds per token of the forward and backward passes, and the seconds per optimizer update."""
    # The first batch allocates the memory that later ones reuse, so its passes are not counted.
    warmup = _time_micro_batch(trainer, 0)
    timings = []
    seconds = 0.0
    for index in range(1, _MAX_PROBE_BATCHES):
        timings.append(_time_micro_batch(trainer, index))
        seconds += timings[-1].forward_backward_seconds
        if seconds >= _PROBE_SECONDS:
            break
    num_tokens = sum(timing.num_tokens for timing in timings)
    return seconds / num_tokens, min(timing.optimizer_seconds for timing in [warmup, *timings])


def _time_micro_batch(trainer: Trainer, index: int) -> _Timing:
    """Time one micro-batch from the start of a step, and an update that leaves the weights unchanged."""
    engine, schedule = trainer.engine, trainer.schedule
    step = schedule.step(index % schedule.total_steps + 1)
    fits = schedule.piece_lengths[step.pieces].cumsum() <= trainer.sampler.micro_batch_tokens
    pieces = step.pieces[: max(fits.sum(), 1)]
    batch = trainer.collator.collate(pieces, trainer.settings.seed, step.epoch, trainer.pad_to)

    started = time.perf_counter()
    engine.accumulate(batch.to(engine.device), 1 / batch.num_masked, is_last=True)
    synchronize(engine.device)
    backward_ended = time.perf_counter()
    engine.step(learning_rate=0.0)
    synchronize(engine.device)
    return _Timing(schedule.count_tokens(pieces), backward_ended - started, time.perf_counter() - backward_ended)
