"""Time whole MLM training steps beside stock transformers, in real (non-padding) tokens per second.

    python -m perf.pretrain_speed [NOTES...] [--text-field F]...

Without notes it makes a random bert-base and random text, and needs no download. It uses a GPU if there is one.

Each contender has a process of its own, so that bingli's allocator setting reaches only those meant to have it.
On a CPU they take their steps in turns, so that a drift in the machine's speed falls on all alike. On a GPU each
needs the whole card, so they run one after another.
"""

import json
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice, product
from pathlib import Path

import cyclopts
import torch

from corpus.build import build_corpus
from corpus.settings import CorpusSettings
from perf.contenders import own_process
from perf.generated import random_notes, write_notes, write_random_bert
from perf.stock import StockTrainer
from pretrain.distributed.engine import resolve_precision
from pretrain.distributed.state import DistributedState
from pretrain.modeling.memory import keep_freed_memory
from pretrain.settings import PretrainSettings
from pretrain.training.build import Ingredients
from pretrain.training.flops import matrix_product_rate, step_flops, wait_for
from runkit.parallel import map_in_background
from runkit.progress import say
from tokenization.build import tokenize_corpus
from tokenization.settings import DEFAULT_MODEL, TokenizeSettings

ON_GPU = torch.cuda.is_available()
DEVICE = DistributedState().device

# Each yields a step's real tokens, FLOPs and seconds.
Steps = Iterator[tuple[int, float, float]]
_steps: Steps


@dataclass(frozen=True)
class Workload:
    tokens: Path
    model: str
    settings: PretrainSettings
    stock_rows: int


def bingli_steps(work: Workload) -> Steps:
    ingredients = Ingredients.from_settings(work.tokens, work.model, work.settings)
    keep_freed_memory()
    training = ingredients.assemble(work.settings, DistributedState())
    batches = map_in_background(training.prepare, count(1))
    while True:
        started = time.perf_counter()
        step, micro_batches = next(batches)
        training.take(step, micro_batches)
        wait_for(DEVICE)
        seconds = time.perf_counter() - started
        yield int(training.schedule.sizes[step.pieces].sum()), step_flops(ingredients.config, micro_batches), seconds


def stock_steps(work: Workload, pads: bool, keeps_memory: bool) -> Steps:
    """A step has about as many real tokens as bingli's, so the optimiser weighs the same on both."""
    if keeps_memory:
        keep_freed_memory()
    ingredients = Ingredients.from_settings(work.tokens, work.model, work.settings)
    trainer = StockTrainer(ingredients, DEVICE)
    rows_per_step = work.settings.batch_size
    if pads:
        rows_per_step = round(rows_per_step * ingredients.store.max_length / (ingredients.store.lengths.mean() + 2))
    batches = (trainer.padded if pads else trainer.concatenated)(min(work.stock_rows, rows_per_step))
    while True:
        micro_batches, tokens = zip(*islice(batches, max(round(rows_per_step / work.stock_rows), 1)), strict=True)
        started = time.perf_counter()
        trainer.step(list(micro_batches))
        wait_for(DEVICE)
        yield sum(tokens), 0.0, time.perf_counter() - started


def _start(steps: Callable[..., Steps], *arguments: object) -> None:
    global _steps
    _steps = steps(*arguments)


def _next_step() -> tuple[int, float, float, float]:
    figures = next(_steps)
    peak = torch.cuda.max_memory_allocated() if ON_GPU else 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if ON_GPU:
        # The first step's peak includes the trials for the micro-batch.
        torch.cuda.reset_peak_memory_stats()
    return (*figures, peak)


def compare(work: Workload, steps: int, warmup: int, with_allocator: bool) -> dict[str, object]:
    contenders: dict[str, tuple] = {
        "bingli": (bingli_steps, work),
        "stock, dynamic padding": (stock_steps, work, True, with_allocator),
        "stock, concatenated rows": (stock_steps, work, False, with_allocator),
    }
    pools = {name: own_process(_start, job, is_bingli=name == "bingli") for name, job in contenders.items()}
    taken: dict[str, list[tuple[int, float, float, float]]] = {name: [] for name in pools}
    rate, turns = 0.0, range(warmup + steps)
    for turn, name in [(turn, name) for name in pools for turn in turns] if ON_GPU else product(turns, pools):
        taken[name].append(pools[name].submit(_next_step).result())
        say(f"turn {turn + 1}, {name}: {taken[name][-1][0] / taken[name][-1][2]:,.0f} tokens/s")
        if turn == turns[-1]:
            pools[name].shutdown()
        if turn == turns[-1] or (name == "bingli" and not ON_GPU):
            rate = max(rate, matrix_product_rate(DEVICE, resolve_precision("auto"), seconds=2))
    sums = {name: [sum(column) for column in zip(*rows[warmup:], strict=True)] for name, rows in taken.items()}
    speeds = {name: tokens / seconds for name, (tokens, _, seconds, _) in sums.items()}
    _, flops, seconds, _ = sums["bingli"]
    return {
        "device": torch.cuda.get_device_name() if ON_GPU else f"cpu, {torch.get_num_threads()} threads",
        "real_tokens_per_second": {name: round(speed, 1) for name, speed in speeds.items()},
        "bingli_is_faster_by": {name: round(speeds["bingli"] / speed, 2) for name, speed in [*speeds.items()][1:]},
        "peak_gigabytes": {name: round(rows[-1][3] / 1e9, 1) for name, rows in taken.items()},
        "matrix_product_gflops": round(rate / 1e9, 1),
        "bingli_gflops": round(flops / seconds / 1e9, 1),
        "share_of_matrix_product_rate": round(flops / seconds / rate, 3),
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
        work = Workload(folder / "tokens", model, settings, stock_rows)
        print(json.dumps(compare(work, steps, warmup, with_allocator), indent=2))


if __name__ == "__main__":
    cyclopts.run(main)
