"""Prediction speed: the cost of a CRF, an encoder's tagger beside transformers' own pipeline, and int8 beside fp32.

python -m perf.predict_speed crf LABELLED...
python -m perf.predict_speed pipeline TAGGER LABELLED...
python -m perf.predict_speed int8 TAGGER EXPORTED LABELLED...
"""

import tempfile
import time
from collections.abc import Callable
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

_BATCH_SIZES = (1, 2, 4, 8, 16, 32)
# What bingli's windows share with their neighbours.
_OVERLAP = 128

_tag: Any


def _start(folder: Path, is_bingli: bool) -> None:
    global _tag
    if is_bingli:
        _tag = Tagger.load(folder).tag_many
    else:
        from transformers import pipeline

        dtype = torch.bfloat16 if torch.cuda.is_available() else torch.float32
        _tag = pipeline(
            "token-classification", str(folder), aggregation_strategy="simple", stride=_OVERLAP, dtype=dtype
        )
    _tag(["患者无发热。" * 20])


def _seconds(texts: list[str], **options: int) -> float:
    started = time.perf_counter()
    _tag(texts, **options)
    return time.perf_counter() - started


def race(contenders: dict[str, Callable[[], Any]], texts: list[str], turns: int) -> None:
    """They take turns, and each keeps its best, so that a slow spell of the machine decides nothing. Ours is last."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(turns):
        for name, submit in contenders.items():
            best[name] = min(best[name], submit().result())
    characters = sum(map(len, texts))
    print(f"{len(texts):,} notes, {characters:,} characters, {torch.get_num_threads()} thread(s)")
    for name, seconds in best.items():
        print(f"{name:24}{characters / seconds:12,.0f} characters/s")
    *peers, ours = best
    peer = min(peers, key=best.__getitem__)
    print(f"{ours} runs at {best[peer] / best[ours]:.2f}x the speed of {peer}")


@app.command
def crf(*labelled: Path, turns: int = 7) -> None:
    """Both CNNs are first trained on the first set."""
    texts, contenders = [note.text for path in labelled for note in read_annotated(path)], {}
    with tempfile.TemporaryDirectory() as folder:
        for name, has_crf in (("CNN", False), ("CNN + CRF", True)):
            out = finetune(
                labelled[0], labelled[0], Path(folder) / name, "cnn", FinetuneSettings(crf=has_crf, epochs=5)
            )
            contenders[name] = partial(own_process(_start, (out, True), is_bingli=True).submit, _seconds, texts)
        race(dict(contenders), texts, turns)


@app.command
def pipeline(tagger: Path, /, *labelled: Path, turns: int = 2) -> None:
    """The pipeline gets the notes sorted by length, which spares it most of its padding."""
    texts = [note.text for path in labelled for note in read_annotated(path)]
    stock, ours = (own_process(_start, (tagger, each), is_bingli=each) for each in (False, True))
    contenders: dict[str, Callable[[], Any]] = {
        f"pipeline, batch {size}": partial(stock.submit, _seconds, sorted(texts, key=len), batch_size=size)
        for size in _BATCH_SIZES
    }
    race(contenders | {"bingli": partial(ours.submit, _seconds, texts)}, texts, turns)


@app.command
def int8(tagger: Path, exported: Path, /, *labelled: Path, turns: int = 2) -> None:
    """`exported` is from `bingli export TAGGER --onnx`."""
    texts = [note.text for path in labelled for note in read_annotated(path)]
    pools = {name: own_process(_start, (each, True), True) for name, each in (("fp32", tagger), ("int8", exported))}
    race({name: partial(pool.submit, _seconds, texts) for name, pool in pools.items()}, texts, turns)


if __name__ == "__main__":
    app()
