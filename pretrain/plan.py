"""`plan`: what a pretraining run will take, from a short timed probe. It writes nothing."""

import math
import time
from dataclasses import replace
from typing import Any

from pretrain.distributed.state import init_distributed
from pretrain.settings import PretrainSettings
from pretrain.training.batch_size import activation_bytes, free_bytes, training_bytes, weight_bytes
from pretrain.training.build import Ingredients
from pretrain.training.flops import wait_for
from pretrain.training.trainer import Trainer
from runkit.files import AnyPath
from runkit.progress import say

_PROBE_SECONDS = 5
# Weights and two moments.
_CHECKPOINT_COPIES = 3


def plan(tokens: AnyPath, model: AnyPath, settings: PretrainSettings, processes: int) -> dict[str, Any]:
    """The time for several `processes` assumes a device like this one for each, and no cost for their exchange."""
    ingredients = Ingredients.from_settings(tokens, model, settings)
    with init_distributed() as distributed:
        free = free_bytes(distributed.device)
        share = math.ceil(settings.batch_size / processes)
        trainer = ingredients.assemble(settings, distributed, most_rows=share)
        engine, schedule = trainer.engine, trainer.schedule
        say("plan: timing a few micro-batches")
        seconds_per_token, update_seconds = _probe(trainer)
        row_bytes = activation_bytes(
            engine.module, trainer.maker.full_rows(1).to(distributed.device), distributed.device, engine.precision
        )
    seconds = schedule.total_tokens * seconds_per_token / processes + schedule.total_steps * update_seconds
    return {
        "device": engine.device.type,
        "processes": processes,
        "precision": engine.precision,
        "parameters": sum(parameter.numel() for parameter in engine.module.parameters()),
        "corpus_tokens": int(schedule.sizes.sum()),
        "tokens": schedule.total_tokens,
        "steps": schedule.total_steps,
        "micro_batch_size": trainer.micro_rows,
        "memory_bytes": training_bytes(engine.module, row_bytes, trainer.micro_rows),
        "free_memory_bytes": free,
        "disk_bytes": (_CHECKPOINT_COPIES * (settings.keep_checkpoints + 1) + 1) * weight_bytes(engine.module),
        "tokens_per_second": schedule.total_tokens / seconds,
        "seconds": seconds,
    }


def _probe(trainer: Trainer) -> tuple[float, float]:
    """Seconds for a token's forward and backward passes, and for an update of the weights."""
    engine, schedule = trainer.engine, trainer.schedule
    passes: list[tuple[int, float]] = []
    updates = []
    # The first round pays for memory that the later ones reuse, and is left out.
    while len(passes) < 2 or (sum(seconds for _, seconds in passes[1:]) < _PROBE_SECONDS and len(passes) < 20):
        step = schedule.step(len(passes) % schedule.total_steps + 1)
        fits = schedule.sizes[step.pieces].cumsum() <= trainer.maker.layout.micro_tokens
        step = replace(step, pieces=step.pieces[: max(fits.sum(), 1)])
        batch = trainer.maker.micro_batch(step.pieces, trainer.settings.seed, step.epoch, trainer.is_compiled)
        started = time.perf_counter()
        engine.accumulate(batch.to(engine.device), 1 / batch.masked, is_last=True)
        wait_for(engine.device)
        passed = time.perf_counter()
        engine.step(learning_rate=0.0)
        wait_for(engine.device)
        passes.append((int(schedule.sizes[step.pieces].sum()), passed - started))
        updates.append(time.perf_counter() - passed)
    tokens, seconds = map(sum, zip(*passes[1:], strict=True))
    return seconds / tokens, min(updates)
