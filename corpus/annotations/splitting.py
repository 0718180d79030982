"""The `split` command, which keeps each patient's notes in one set, and checks for overlap between two sets."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from corpus.annotations import read_annotated
from corpus.annotations.inputs import named_files, notes_fingerprint
from corpus.annotations.json_shapes import annotated_line
from corpus.document import Document, group_hash
from corpus.settings import SplitSettings
from runkit.errors import UserError
from runkit.files import AnyPath, atomic_text
from runkit.manifest import StageKind
from runkit.progress import say, warn
from runkit.stage import check_inputs_survive, open_stage

_SPLIT_NAMES = ("train", "dev", "test")
SPLIT = StageKind("split", format_version=1, outputs=tuple(f"{name}.jsonl" for name in _SPLIT_NAMES))


def split(
    inputs: Sequence[AnyPath], out: AnyPath, settings: SplitSettings | None = None, *, overwrite: bool = False
) -> Path:
    """Divide labelled notes by patient into `train.jsonl`, `dev.jsonl` and `test.jsonl` in the folder `out`."""
    settings = settings or SplitSettings()
    out = Path(out)
    notes = [note for path in inputs for note in read_annotated(path, settings)]
    check_inputs_survive(named_files(inputs), out, SPLIT)
    if num_unknown := sum(note.patient_id is None for note in notes):
        warn(f"{num_unknown:,} of {len(notes):,} notes have no patient id, so each counts as a separate patient")

    shares = (1 - settings.dev - settings.test, settings.dev, settings.test)
    splits = dict(zip(_SPLIT_NAMES, split_by_patient(notes, shares, settings.seed), strict=True))
    with open_stage(out, SPLIT, settings, {"notes": notes_fingerprint(notes)}, overwrite) as stage:
        if not stage.complete:
            _write_splits(splits, stage.draft)
            stage.publish()
    return out


def _write_splits(splits: dict[str, list[Document]], folder: Path) -> None:
    for name, notes in splits.items():
        if not notes:
            continue
        with atomic_text(folder / f"{name}.jsonl") as stream:
            stream.writelines(map(annotated_line, notes))
        num_patients = patient_numbers(notes).max() + 1
        say(f"split: {name} has {len(notes):,} notes of {num_patients:,} patients")
        if name != "train":
            warn_about_overlap(splits["train"], notes, name)


def patient_numbers(notes: Sequence[Document]) -> np.ndarray:
    """Number the patients from 0, and return each note's number.

    Among the notes without a patient id, each distinct text counts as one patient.
    """
    hashes = np.array([group_hash(note.patient_id, note.text) for note in notes], dtype=np.uint64)
    _, numbers = np.unique(hashes, return_inverse=True)
    return numbers


def split_by_patient(notes: Sequence[Document], shares: Sequence[float], seed: int) -> list[list[Document]]:
    """Divide notes at random into one part for each share, keeping each patient's notes together.

    The shares are fractions of the patients. A part whose share is above 0 gets at least one patient.
    """
    patient_of_note = patient_numbers(notes)
    part_sizes = _allocate_patients(int(patient_of_note.max()) + 1, np.array(shares))
    part_of_patient = np.repeat(np.arange(len(shares)), part_sizes)
    part_of_patient = np.random.default_rng(seed).permutation(part_of_patient)

    parts: list[list[Document]] = [[] for _ in shares]
    for note, patient in zip(notes, patient_of_note, strict=True):
        parts[part_of_patient[patient]].append(note)
    return parts


def sample_patients(notes: Sequence[Document], max_notes: int, seed: int) -> list[Document]:
    """Take whole patients in a random order, for as long as their notes fit in `max_notes`. At least one is taken.

    With the same seed, a smaller sample is part of every larger one.
    """
    patient_of_note = patient_numbers(notes)
    notes_per_patient = np.bincount(patient_of_note)
    order = np.random.default_rng(seed).permutation(len(notes_per_patient))
    num_patients = np.searchsorted(np.cumsum(notes_per_patient[order]), max_notes, side="right")
    is_taken = np.isin(patient_of_note, order[: max(num_patients, 1)])
    return [notes[index] for index in np.flatnonzero(is_taken).tolist()]


def _allocate_patients(num_patients: int, shares: np.ndarray) -> np.ndarray:
    """Return the number of patients in each part."""
    sizes = (shares > 0).astype(int)
    num_parts = sizes.sum()
    if num_patients < num_parts:
        raise UserError(
            f"The notes come from {num_patients} patient(s), too few for {num_parts} parts. "
            "Label the notes of more patients."
        )
    for _ in range(num_patients - num_parts):
        shortfalls = shares * num_patients - sizes
        sizes[np.argmax(shortfalls)] += 1
    return sizes


def count_overlap(train: Sequence[Document], other: Sequence[Document]) -> int:
    """Count the notes of `other` that share a patient id, or their whole text, with a training note."""
    train_patients = {note.patient_id for note in train} - {None}
    train_texts = {_remove_whitespace(note.text) for note in train}
    return sum(note.patient_id in train_patients or _remove_whitespace(note.text) in train_texts for note in other)


def warn_about_overlap(train: Sequence[Document], other: Sequence[Document], name: str) -> None:
    """Warn if `other`, the set called `name`, overlaps the training notes."""
    if num_shared := count_overlap(train, other):
        warn(f"{num_shared} of {len(other)} {name} notes share a patient id or their text with the training notes")


def _remove_whitespace(text: str) -> str:
    return "".join(text.split())
