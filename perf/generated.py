"""Generate notes for the speed benchmarks."""

import json
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from corpus.readers import open_inputs
from corpus.settings import ReadSettings

_CLAUSE = re.compile(r"[^，。！？\s]{4,30}")
_DUPLICATE_SHARE = 0.05
_NOTES_PER_PATIENT = 8


def read_texts(paths: Sequence[Path], text_fields: list[str] | None) -> list[str]:
    files = open_inputs(paths, ReadSettings(text_field=text_fields or []))
    return [note.text for file in files for note in file.documents_or_stop()]


def edited(rng: random.Random, text: str, num_edits: int) -> str:
    """Replace, insert or remove single characters of `text` at random positions."""
    characters = list(text)
    for _ in range(num_edits):
        position = rng.randrange(len(characters))
        # Two edits in three insert a character, and two in three remove one.
        inserted = rng.choice(([], [rng.choice(text)], [rng.choice(text)]))
        num_removed = rng.choice((0, 1, 1))
        characters[position : position + num_removed] = inserted
    return "".join(characters)


def recombined(texts: Sequence[str]) -> Iterator[str]:
    """Yield notes without end, made of the clauses of real ones.

    5% are exact or near copies of a recent note. Each ends with one of 200 boilerplate sentences.
    """
    rng = random.Random(0)
    clauses = sorted({clause for text in texts for clause in _CLAUSE.findall(text)})

    def make_sentence() -> str:
        return "，".join(rng.choices(clauses, k=3)) + "。"

    boilerplate = [make_sentence() for _ in range(200)]
    recent_notes = [make_sentence()] * 1000
    while True:
        if rng.random() < _DUPLICATE_SHARE:
            yield edited(rng, rng.choice(recent_notes), rng.randint(0, 2))
        else:
            body = "".join(make_sentence() for _ in range(rng.randint(2, 16)))
            note = body + rng.choice(boilerplate)
            recent_notes[rng.randrange(len(recent_notes))] = note
            yield note


def write_notes(path: Path, texts: Iterator[str], megabytes: float = float("inf")) -> Path:
    """Write `texts` as JSON Lines, until they end or the file reaches `megabytes`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream:
        for number, text in enumerate(texts):
            patient_number = number // _NOTES_PER_PATIENT
            record = {"id": f"{path.stem}-{number}", "patient_id": f"{path.stem}-{patient_number}", "text": text}
            stream.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
            if stream.tell() >= megabytes * 1e6:
                break
    return path
