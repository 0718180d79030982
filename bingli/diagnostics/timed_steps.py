"""Take and time whole training steps, with bingli or with stock transformers."""

import time
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

from bingli.diagnostics.stock import StockTrainer
from pretrain.data.schedule import NUM_SPECIAL_TOKENS
from pretrain.distributed.precision import resolve_precision
from pretrain.distributed.state import DistributedState
from pretrain.settings import PretrainSettings
from pretrain.training.build import build_trainer
from pretrain.training.flops import count_flops, synchronize
from pretrain.training.inputs import PretrainInputs
from runkit.parallel import map_in_background


class Measurement(NamedTuple):
    """One timed training step."""

    real_tokens: int  # without padding
    seconds: float
    flops: float = 0.0
    peak_bytes: int = 0


def bingli_steps(inputs: PretrainInputs, settings: PretrainSettings) -> Iterator[Measurement]:
    trainer = build_trainer(inputs, settings, DistributedState())
    steps = map_in_background(trainer.load_step, count(1))
    while True:
        started = time.perf_counter()
        step, micro_batches = next(steps)
        trainer.train_step(step, micro_batches)
        synchronize(trainer.engine.device)
        seconds = time.perf_counter() - started
        yield Measurement(
            trainer.schedule.count_tokens(step.pieces), seconds, count_flops(trainer.config, micro_batches)
        )


def stock_steps(
    inputs: PretrainInputs, settings: PretrainSettings, rows_per_pass: int, is_padded: bool = True
) -> Iterator[Measurement]:
    """Time stock steps of about as many real tokens as bingli's, so that the optimizer costs both the same."""
    device = DistributedState().device
    trainer = StockTrainer(inputs, device, resolve_precision(settings.precision))
    if is_padded:
        mean_length = inputs.store.lengths.mean() + NUM_SPECIAL_TOKENS
        rows_per_step = round(settings.batch_size * inputs.store.max_length / mean_length)
        batches = trainer.padded_batches(min(rows_per_pass, rows_per_step))
    else:
        rows_per_step = settings.batch_size
        batches = trainer.concatenated_batches(min(rows_per_pass, rows_per_step))
    num_micro_batches = max(round(rows_per_step / rows_per_pass), 1)
    while True:
        micro_batches, real_tokens = zip(*islice(batches, num_micro_batches), strict=True)
        started = time.perf_counter()
        trainer.train_step(list(micro_batches))
        synchronize(device)
        yield Measurement(sum(real_tokens), time.perf_counter() - started)
