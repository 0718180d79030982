"""Measure prediction speed: with and without a CRF, against the transformers pipeline, and int8 against fp32.

python -m perf.predict_speed crf LABELLED...
python -m perf.predict_speed pipeline TAGGER LABELLED...
python -m perf.predict_speed int8 TAGGER EXPORTED LABELLED...
"""

import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cyclopts
import torch

from corpus.annotations import read_annotated
from perf.contenders import own_process
from tagging.finetune import finetune
from tagging.settings import FinetuneSettings
from tagging.tagger import Tagger

app = cyclopts.App()

_PIPELINE_BATCH_SIZES = (1, 2, 4, 8, 16, 32)
# The number of tokens that two neighbouring windows of bingli share.
_WINDOW_OVERLAP = 128

# Starts one timed run in a worker process. The future's result is the time in seconds.
TimedRun = Callable[[], Future[float]]

# In a worker process: the function that tags a list of texts.
_tag_texts: Any


def _load_in_worker(folder: Path, is_bingli: bool) -> None:
    """Load the tagger with bingli or with the transformers pipeline, and warm it up."""
    global _tag_texts
    if is_bingli:
        _tag_texts = Tagger.load(folder).tag_many
    else:
        from transformers import pipeline

        dtype = torch.bfloat16 if torch.cuda.is_available() else torch.float32
        _tag_texts = pipeline(
            "token-classification", str(folder), aggregation_strategy="simple", stride=_WINDOW_OVERLAP, dtype=dtype
        )
    _tag_texts(["患者无发热。" * 20])


def _time_in_worker(texts: list[str], **options: int) -> float:
    started = time.perf_counter()
    _tag_texts(texts, **options)
    return time.perf_counter() - started


def _start_worker(folder: Path, is_bingli: bool = True) -> ProcessPoolExecutor:
    return own_process(_load_in_worker, (folder, is_bingli), is_bingli)


def _timed_run(worker: ProcessPoolExecutor, texts: list[str], **options: int) -> TimedRun:
    return partial(worker.submit, _time_in_worker, texts, **options)


def _read_texts(paths: Sequence[Path]) -> list[str]:
    return [note.text for path in paths for note in read_annotated(path)]


def compare_speeds(runs: dict[str, TimedRun], texts: list[str], turns: int) -> None:
    """Print the speed of each run, and compare the last run with the fastest of the others.

    The runs take turns and each keeps its best time, so that a brief slowdown of the machine decides nothing.
    """
    best_seconds = dict.fromkeys(runs, float("inf"))
    for _ in range(turns):
        for name, start_run in runs.items():
            seconds = start_run().result()
            best_seconds[name] = min(best_seconds[name], seconds)

    num_characters = sum(map(len, texts))
    print(f"{len(texts):,} notes, {num_characters:,} characters, {torch.get_num_threads()} thread(s)")
    for name, seconds in best_seconds.items():
        print(f"{name:24}{num_characters / seconds:12,.0f} characters/s")
    *baselines, candidate = best_seconds
    fastest_baseline = min(baselines, key=lambda name: best_seconds[name])
    speedup = best_seconds[fastest_baseline] / best_seconds[candidate]
    print(f"{candidate} runs at {speedup:.2f}x the speed of {fastest_baseline}")


@app.command
def crf(*labelled: Path, turns: int = 7) -> None:
    """Compare a CNN with and without a CRF. Both are first trained on the first labelled file."""
    texts = _read_texts(labelled)
    runs = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, has_crf in (("CNN", False), ("CNN + CRF", True)):
            settings = FinetuneSettings(crf=has_crf, epochs=5)
            tagger = finetune(labelled[0], labelled[0], Path(folder) / name, "cnn", settings)
            runs[name] = _timed_run(_start_worker(tagger), texts)
        compare_speeds(runs, texts, turns)


@app.command
def pipeline(tagger: Path, /, *labelled: Path, turns: int = 2) -> None:
    """Compare bingli with the transformers pipeline at several batch sizes.

    The pipeline gets the notes sorted by length, which removes most of its padding.
    """
    texts = _read_texts(labelled)
    pipeline_worker = _start_worker(tagger, is_bingli=False)
    shortest_first = sorted(texts, key=len)
    runs = {
        f"pipeline, batch {size}": _timed_run(pipeline_worker, shortest_first, batch_size=size)
        for size in _PIPELINE_BATCH_SIZES
    }
    runs["bingli"] = _timed_run(_start_worker(tagger), texts)
    compare_speeds(runs, texts, turns)


@app.command
def int8(tagger: Path, exported: Path, /, *labelled: Path, turns: int = 2) -> None:
    """Compare a tagger with its int8 export. `exported` is the output of `bingli export TAGGER --onnx`."""
    texts = _read_texts(labelled)
    runs = {"fp32": _timed_run(_start_worker(tagger), texts), "int8": _timed_run(_start_worker(exported), texts)}
    compare_speeds(runs, texts, turns)


if __name__ == "__main__":
    app()
