"""Splits that keep each patient's notes together, and what two sets have in common."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from corpus.annotations import read_annotated
from corpus.annotations.inputs import notes_fingerprint
from corpus.annotations.json_shapes import annotated_line
from corpus.document import Document, group_hash
from corpus.settings import SplitSettings
from runkit.errors import UserError
from runkit.files import AnyPath, atomic_text
from runkit.manifest import StageKind
from runkit.progress import say, warn
from runkit.stage import open_stage

_PARTS = ("train", "dev", "test")
SPLIT = StageKind("split", format_version=1, outputs=tuple(f"{part}.jsonl" for part in _PARTS))


def patient_numbers(notes: Sequence[Document]) -> np.ndarray:
    """From 0, one for each patient. Where the patient is unknown, one for each distinct text."""
    hashes = np.array([group_hash(note.patient_id, note.text) for note in notes], dtype=np.uint64)
    return np.unique(hashes, return_inverse=True)[1]


def split_by_patient(notes: Sequence[Document], shares: Sequence[float], seed: int) -> list[list[Document]]:
    """Shares count patients. A part with a share above 0 gets at least one."""
    numbers = patient_numbers(notes)
    patients, wanted = int(numbers.max()) + 1, np.array(shares) > 0
    if patients < wanted.sum():
        raise UserError(f"The notes are of {patients} patient(s), too few for {wanted.sum()} parts. Label more.")
    sizes = wanted.astype(int)
    for _ in range(patients - sizes.sum()):
        sizes[np.argmax(np.array(shares) * patients - sizes)] += 1
    part_of = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(shares)), sizes))[numbers]
    return [[note for note, own in zip(notes, part_of, strict=True) if own == part] for part in range(len(shares))]


def split(
    inputs: Sequence[AnyPath], out: AnyPath, settings: SplitSettings | None = None, *, overwrite: bool = False
) -> Path:
    """Divide labelled notes by patient into `out/train.jsonl`, `dev.jsonl` and `test.jsonl`."""
    settings, out = settings or SplitSettings(), Path(out)
    notes = [note for path in inputs for note in read_annotated(path, settings)]
    if unknown := sum(note.patient_id is None for note in notes):
        warn(f"{unknown:,} of {len(notes):,} notes name no patient, so each counts as a patient of its own")
    parts = split_by_patient(notes, (1 - settings.dev - settings.test, settings.dev, settings.test), settings.seed)
    with open_stage(out, SPLIT, settings, {"notes": notes_fingerprint(notes)}, overwrite) as stage:
        if stage.complete:
            return out
        for name, part in zip(_PARTS, parts, strict=True):
            if part:
                with atomic_text(stage.draft / f"{name}.jsonl") as stream:
                    stream.writelines(map(annotated_line, part))
                say(f"split: {name} has {len(part):,} notes of {patient_numbers(part).max() + 1:,} patients")
                if name != "train":
                    warn_about_overlap(parts[0], part, name)
        stage.publish()
    return out


def count_overlap(train: Sequence[Document], other: Sequence[Document]) -> int:
    """The notes of `other` that share a patient id or their whole text with a training note."""
    patients, texts = {note.patient_id for note in train} - {None}, {"".join(note.text.split()) for note in train}
    return sum(note.patient_id in patients or "".join(note.text.split()) in texts for note in other)


def warn_about_overlap(train: Sequence[Document], other: Sequence[Document], name: str) -> None:
    if shared := count_overlap(train, other):
        warn(f"{shared} of {len(other)} {name} notes share a patient id or their text with the training notes")
