"""Time whole MLM training steps beside stock transformers, in real (non-padding) tokens per second.

    python -m perf.pretrain_speed [NOTES...] [--text-field F]...

Without notes it makes a random bert-base and random text, and needs no download. It uses a GPU if there is one.

Each contender has a process of its own, so that bingli's allocator setting reaches only those meant to have it.
On a CPU they take their steps in turns, so that a drift in the machine's speed affects all equally. On a GPU each
needs the whole GPU, so they run one after another.
"""

import json
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import cyclopts
import torch

from corpus.build import build_corpus
from corpus.settings import CorpusSettings
from perf.contenders import own_process
from perf.generated import random_notes, write_notes, write_random_bert
from perf.stock import StockTrainer
from pretrain.data.schedule import NUM_SPECIAL_TOKENS
from pretrain.distributed.precision import resolve_precision
from pretrain.distributed.state import DistributedState
from pretrain.modeling.memory import keep_freed_memory
from pretrain.settings import PretrainSettings
from pretrain.training.build import build_trainer
from pretrain.training.flops import count_flops, measure_peak_flops, synchronize
from pretrain.training.inputs import PretrainInputs
from runkit.parallel import map_in_background
from runkit.progress import say
from tokenization.build import tokenize_corpus
from tokenization.settings import DEFAULT_MODEL, TokenizeSettings

ON_GPU = torch.cuda.is_available()
DEVICE = DistributedState().device


class Measurement(NamedTuple):
    """One timed training step."""

    real_tokens: int
    seconds: float
    flops: float = 0.0
    peak_bytes: int = 0


@dataclass(frozen=True)
class Workload:
    tokens: Path
    model: str
    settings: PretrainSettings
    stock_rows: int
    # Whether the peers also get bingli's allocator setting.
    with_allocator: bool


# In a contender's process: its endless training run.
_steps: Iterator[Measurement]


def bingli_steps(work: Workload) -> Iterator[Measurement]:
    inputs = PretrainInputs.open(work.tokens, work.model, work.settings)
    keep_freed_memory()
    trainer = build_trainer(inputs, work.settings, DistributedState())
    steps = map_in_background(trainer.load_step, count(1))
    while True:
        started = time.perf_counter()
        step, micro_batches = next(steps)
        trainer.train_step(step, micro_batches)
        synchronize(DEVICE)
        seconds = time.perf_counter() - started
        yield Measurement(
            trainer.schedule.count_tokens(step.pieces), seconds, count_flops(inputs.config, micro_batches)
        )


def stock_steps(work: Workload, is_padded: bool) -> Iterator[Measurement]:
    """Time stock steps of about as many real tokens as bingli's, so that the optimizer costs both the same."""
    if work.with_allocator:
        keep_freed_memory()
    inputs = PretrainInputs.open(work.tokens, work.model, work.settings)
    trainer = StockTrainer(inputs, DEVICE)
    if is_padded:
        mean_length = inputs.store.lengths.mean() + NUM_SPECIAL_TOKENS
        rows_per_step = round(work.settings.batch_size * inputs.store.max_length / mean_length)
        batches = trainer.padded_batches(min(work.stock_rows, rows_per_step))
    else:
        rows_per_step = work.settings.batch_size
        batches = trainer.concatenated_batches(min(work.stock_rows, rows_per_step))
    num_micro_batches = max(round(rows_per_step / work.stock_rows), 1)
    while True:
        micro_batches, real_tokens = zip(*islice(batches, num_micro_batches), strict=True)
        started = time.perf_counter()
        trainer.train_step(list(micro_batches))
        synchronize(DEVICE)
        yield Measurement(sum(real_tokens), time.perf_counter() - started)


CONTENDERS: dict[str, Callable[[Workload], Iterator[Measurement]]] = {
    "bingli": bingli_steps,
    "stock, dynamic padding": partial(stock_steps, is_padded=True),
    "stock, concatenated rows": partial(stock_steps, is_padded=False),
}


def _start(name: str, work: Workload) -> None:
    global _steps
    _steps = CONTENDERS[name](work)


def _next_step() -> Measurement:
    measurement = next(_steps)
    if ON_GPU:
        peak_bytes = torch.cuda.max_memory_allocated()
        # The first step's peak includes the search for the micro-batch size.
        torch.cuda.reset_peak_memory_stats()
    else:
        peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return measurement._replace(peak_bytes=peak_bytes)


def run_contenders(work: Workload, num_steps: int) -> tuple[dict[str, list[Measurement]], float]:
    """Return each contender's steps, and the best matmul rate that the device showed between them."""
    pools = {name: own_process(_start, (name, work), is_bingli=name == "bingli") for name in CONTENDERS}
    if ON_GPU:
        turns = [(step, name) for name in CONTENDERS for step in range(num_steps)]
    else:
        turns = [(step, name) for step in range(num_steps) for name in CONTENDERS]

    measurements: dict[str, list[Measurement]] = {name: [] for name in CONTENDERS}
    peak_flops = 0.0
    for step, name in turns:
        measurement = pools[name].submit(_next_step).result()
        measurements[name].append(measurement)
        say(f"step {step + 1}, {name}: {measurement.real_tokens / measurement.seconds:,.0f} tokens/s")
        is_last = step == num_steps - 1
        if is_last:
            pools[name].shutdown()
        if is_last or (name == "bingli" and not ON_GPU):
            peak_flops = max(peak_flops, measure_peak_flops(DEVICE, resolve_precision("auto"), seconds=2))
    return measurements, peak_flops


def compare(work: Workload, steps: int, warmup: int) -> dict[str, object]:
    measurements, peak_flops = run_contenders(work, warmup + steps)
    timed = {name: all_steps[warmup:] for name, all_steps in measurements.items()}
    seconds = {name: sum(step.seconds for step in timed[name]) for name in timed}
    speeds = {name: sum(step.real_tokens for step in timed[name]) / seconds[name] for name in timed}
    bingli_flops = sum(step.flops for step in timed["bingli"]) / seconds["bingli"]
    return {
        "device": torch.cuda.get_device_name() if ON_GPU else f"cpu, {torch.get_num_threads()} threads",
        "real_tokens_per_second": {name: round(speed, 1) for name, speed in speeds.items()},
        "bingli_is_faster_by": {name: round(speeds["bingli"] / speeds[name], 2) for name in timed if name != "bingli"},
        "peak_gigabytes": {name: round(timed[name][-1].peak_bytes / 1e9, 1) for name in timed},
        "matrix_product_gflops": round(peak_flops / 1e9, 1),
        "bingli_gflops": round(bingli_flops / 1e9, 1),
        "share_of_matrix_product_rate": round(bingli_flops / peak_flops, 3),
    }


def main(
    *notes: Path,
    text_field: list[str] | None = None,
    model: str = DEFAULT_MODEL,
    layers: int | None = None,
    batch_size: int = 384 if ON_GPU else 8,
    stock_rows: int = 64 if ON_GPU else 8,
    steps: int = 10 if ON_GPU else 4,
    warmup: int = 3 if ON_GPU else 2,
    with_allocator: bool = False,
) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not notes:
            notes = (write_notes(folder / "notes.jsonl", random_notes(50 * batch_size)),)
            model = str(write_random_bert(folder / "model"))
        # Whole notes, as the peer would see them.
        build_corpus(notes, folder / "corpus", CorpusSettings(text_field=text_field or [], without=["template"]))
        tokenize_corpus(folder / "corpus", folder / "tokens", model, TokenizeSettings(add_characters=0))
        settings = PretrainSettings(batch_size=batch_size, layers=layers, max_steps=warmup + steps + 10)
        work = Workload(folder / "tokens", model, settings, stock_rows, with_allocator)
        print(json.dumps(compare(work, steps, warmup), indent=2))


if __name__ == "__main__":
    cyclopts.run(main)
