"""Prediction speed: the cost of a CRF on the CNN, and the encoder beside transformers' own pipeline.

python -m perf.predict_speed crf LABELLED...
python -m perf.predict_speed pipeline TAGGER LABELLED...
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from transformers import pipeline

import bingli
from corpus.annotations import read_annotated

_BATCH_SIZES = (1, 2, 4, 8, 16, 32)
# What bingli's windows share with their neighbours.
_OVERLAP = 128


def best_seconds(contenders: dict[str, Callable[[], object]], turns: int) -> dict[str, float]:
    """They take turns, so that a slow spell of the machine falls on all alike."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(turns):
        for name, contender in contenders.items():
            started = time.perf_counter()
            contender()
            best[name] = min(best[name], time.perf_counter() - started)
    return best


def report(seconds: dict[str, float], texts: list[str], ours: str) -> None:
    characters = sum(map(len, texts))
    print(f"{len(texts):,} notes, {characters:,} characters, {torch.get_num_threads()} thread(s)")
    for name, taken in seconds.items():
        print(f"{name:32}{characters / taken:12,.0f} characters/s")
    peer = min((name for name in seconds if name != ours), key=seconds.__getitem__)
    print(f"{ours} is {seconds[peer] / seconds[ours]:.2f}x {peer}")


def crf_cost(paths: list[Path]) -> None:
    texts = [note.text for path in paths for note in read_annotated(path)]
    contenders: dict[str, Callable[[], object]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, crf in (("CNN", False), ("CNN + CRF", True)):
            out = bingli.finetune(
                paths[0], paths[0], Path(folder) / name, "cnn", bingli.FinetuneSettings(crf=crf, epochs=5)
            )
            contenders[name] = partial(bingli.Tagger.load(out).tag_many, texts)
    report(best_seconds(contenders, turns=7), texts, "CNN + CRF")


def against_pipeline(folder: Path, paths: list[Path], turns: int) -> None:
    """The pipeline gets the notes sorted by length, which spares it most of its padding."""
    texts = [note.text for path in paths for note in read_annotated(path)]
    dtype = torch.bfloat16 if torch.cuda.is_available() else torch.float32
    stock = pipeline("token-classification", str(folder), aggregation_strategy="simple", stride=_OVERLAP, dtype=dtype)
    tagger, by_length = bingli.Tagger.load(folder), sorted(texts, key=len)
    for warm_up in (stock, tagger.tag_many):
        warm_up(texts[:4])
    contenders: dict[str, Callable[[], object]] = {
        f"pipeline, batch {size}": partial(stock, by_length, batch_size=size) for size in _BATCH_SIZES
    }
    report(best_seconds(contenders | {"bingli": partial(tagger.tag_many, texts)}, turns), texts, "bingli")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("comparison", choices=("crf", "pipeline"))
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--turns", type=int, default=2)
    arguments = parser.parse_args()
    if arguments.comparison == "crf":
        crf_cost(arguments.paths)
    else:
        against_pipeline(arguments.paths[0], arguments.paths[1:], arguments.turns)


if __name__ == "__main__":
    main()
