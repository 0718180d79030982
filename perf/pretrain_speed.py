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
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cyclopts
import torch

from bingli.diagnostics.random_inputs import random_notes, write_random_bert
from bingli.diagnostics.timed_steps import Measurement, bingli_steps, stock_steps
from corpus.build import build_corpus
from corpus.settings import CorpusSettings
from perf.contenders import end_process, own_process
from perf.generated import write_notes
from pretrain.distributed.precision import resolve_precision
from pretrain.distributed.state import DistributedState
from pretrain.modeling.memory import keep_freed_memory
from pretrain.settings import Precision, PretrainSettings
from pretrain.training.flops import measure_peak_flops
from pretrain.training.inputs import PretrainInputs
from runkit.progress import say
from tokenization.build import tokenize_corpus
from tokenization.settings import DEFAULT_MODEL, TokenizeSettings

ON_GPU = torch.cuda.is_available()
DEVICE = DistributedState().device


# In a contender's process: its endless training run.
_steps: Iterator[Measurement]


@dataclass(frozen=True)
class Contender:
    """An implementation with its settings. `stock_rows` is None for bingli."""

    tokens: Path
    model: str
    settings: PretrainSettings
    stock_rows: int | None = None
    is_padded: bool = True
    # Whether stock transformers also gets bingli's allocator setting.
    with_allocator: bool = False

    def steps(self) -> Iterator[Measurement]:
        inputs = PretrainInputs.open(self.tokens, self.model, self.settings)
        if self.stock_rows is None or self.with_allocator:
            keep_freed_memory()
        if self.stock_rows is None:
            return bingli_steps(inputs, self.settings)
        return stock_steps(inputs, self.settings, self.stock_rows, self.is_padded)


def _start(contender: Contender) -> None:
    global _steps
    _steps = contender.steps()


def _next_step() -> Measurement:
    measurement = next(_steps)
    if ON_GPU:
        peak_bytes = torch.cuda.max_memory_allocated()
        # The first step's peak includes the search for the micro-batch size.
        torch.cuda.reset_peak_memory_stats()
    else:
        peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return measurement._replace(peak_bytes=peak_bytes)


def run_contenders(contenders: dict[str, Contender], num_steps: int) -> tuple[dict[str, list[Measurement]], float]:
    """Return each contender's steps, and the best matmul rate that the device showed between them."""
    pools = {
        name: own_process(_start, (contender,), is_bingli=contender.stock_rows is None)
        for name, contender in contenders.items()
    }
    precision = resolve_precision(contenders["bingli"].settings.precision)
    if ON_GPU:
        turns = [(step, name) for name in contenders for step in range(num_steps)]
    else:
        turns = [(step, name) for step in range(num_steps) for name in contenders]

    measurements: dict[str, list[Measurement]] = {name: [] for name in contenders}
    peak_flops = 0.0
    for step, name in turns:
        measurement = pools[name].submit(_next_step).result()
        measurements[name].append(measurement)
        say(f"step {step + 1}, {name}: {measurement.real_tokens / measurement.seconds:,.0f} tokens/s")
        is_last = step == num_steps - 1
        if is_last:
            end_process(pools[name])
        if is_last or (name == "bingli" and not ON_GPU):
            peak_flops = max(peak_flops, measure_peak_flops(DEVICE, precision, seconds=1))
    return measurements, peak_flops


def compare(contenders: dict[str, Contender], steps: int, warmup: int) -> dict[str, object]:
    measurements, peak_flops = run_contenders(contenders, warmup + steps)
    timed = {name: all_steps[warmup:] for name, all_steps in measurements.items()}
    seconds = {name: sum(step.seconds for step in timed[name]) for name in timed}
    speeds = {name: sum(step.real_tokens for step in timed[name]) / seconds[name] for name in timed}
    bingli_flops = sum(step.flops for step in timed["bingli"]) / seconds["bingli"]
    return {
        "device": torch.cuda.get_device_name() if ON_GPU else f"cpu, {torch.get_num_threads()} threads",
        "real_tokens_per_second": {name: round(speed, 1) for name, speed in speeds.items()},
        "bingli_is_faster_by": {name: round(speeds["bingli"] / speeds[name], 2) for name in timed if name != "bingli"},
        "precision": resolve_precision(contenders["bingli"].settings.precision),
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
    precision: Precision = "auto",
    batch_size: int = 384 if ON_GPU else 8,
    stock_rows: int = 64 if ON_GPU else 8,
    steps: int = 10,
    warmup: int = 3 if ON_GPU else 1,
    concatenated: bool = True,
    trimmed: bool = False,
    with_allocator: bool = False,
) -> None:
    """Print the speeds as JSON.

    Args:
        notes: Files of notes.
        text_field: As in `bingli corpus`.
        model: The model to train.
        layers: Keep only its first layers.
        precision: The precision of all contenders. auto is the faster one for stock transformers too.
        batch_size: Rows of 512 tokens in a step.
        stock_rows: Rows in one forward pass of stock transformers.
        steps: How many steps to time.
        warmup: How many steps to take before those.
        concatenated: Also time stock transformers on concatenated rows.
        trimmed: Also time bingli with --trim-vocabulary.
        with_allocator: Give stock transformers bingli's allocator setting.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not notes:
            notes = (write_notes(folder / "notes.jsonl", random_notes(50 * batch_size)),)
            model = str(write_random_bert(folder / "model"))
        # Whole notes, as the peer would see them.
        corpus_settings = CorpusSettings(text_field=text_field or [], without=["template"])
        corpus = build_corpus(notes, folder / "corpus", corpus_settings)
        tokens = tokenize_corpus(corpus, folder / "tokens", model, TokenizeSettings(add_characters=0))
        settings = PretrainSettings(
            batch_size=batch_size, layers=layers, precision=precision, max_steps=warmup + steps + 10
        )
        bingli = Contender(tokens, model, settings)
        stock = replace(bingli, stock_rows=stock_rows, with_allocator=with_allocator)
        contenders = {"bingli": bingli, "stock, dynamic padding": stock}
        if concatenated:
            contenders["stock, concatenated rows"] = replace(stock, is_padded=False)
        if trimmed:
            trimming = TokenizeSettings(add_characters=0, trim_vocabulary=True)
            trimmed_tokens = tokenize_corpus(corpus, folder / "trimmed", model, trimming)
            contenders["bingli, trimmed"] = replace(bingli, tokens=trimmed_tokens)
        print(json.dumps(compare(contenders, steps, warmup), indent=2))


if __name__ == "__main__":
    cyclopts.run(main)
