"""Make training pairs from unlabelled notes: two crops of a note, or of two fields or sections of one record.

A step's pairs depend only on the seed and the step's number, so a resumed run sees the same ones on any number of
processes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from corpus.document import Document, group_hash
from corpus.store import Corpus
from pretrain.data.split import Groups, Pieces
from pretrain.embeddings.settings import EmbedderSettings
from runkit.files import atomic_path
from tokenization.aligner import Aligner

_NOTE = np.dtype([("end", np.int64), ("length", np.int32), ("group", np.uint64), ("visit", np.uint64)])
_NO_VISIT = 0
_MIN_FIELD_LENGTH = 4
# Enough characters to hold one token of any language.
_CHARACTERS_PER_TOKEN = 8
# Keeps these random draws independent of others that use the same seed.
_RNG_STREAM = 3

Run = TypeVar("Run", str, np.ndarray)


@dataclass(frozen=True)
class NoteStore:
    """Random access to the notes of a corpus. Each note counts as one piece in the held-out split."""

    folder: Path
    groups: Groups
    lengths: NDArray[np.int32]
    # A hash of the patient and the visit, which the sections of one record share.
    visits: NDArray[np.uint64]
    text_ends: NDArray[np.int64]
    texts: np.ndarray  # The UTF-8 bytes of all the notes, memory-mapped.

    @staticmethod
    def write(corpus: Corpus, scratch: Path) -> None:
        """Unpack the corpus into `scratch`, unless an earlier run did."""
        if (scratch / "notes.npy").is_file():
            return
        notes = np.empty(corpus.size, _NOTE)
        with (scratch / "texts").open("wb") as stream:
            for index, note in enumerate(corpus):
                stream.write(note.text.encode())
                notes[index] = (stream.tell(), len(note.text), group_hash(note.patient_id, note.text), _visit(note))
        with atomic_path(scratch / "notes.npy") as path, path.open("wb") as stream:
            np.save(stream, notes)

    @classmethod
    def open(cls, corpus: Corpus, scratch: Path) -> Self:
        notes = np.load(scratch / "notes.npy")
        texts = np.memmap(scratch / "texts", np.uint8, mode="r")
        return cls(corpus.folder, notes["group"], notes["length"], notes["visit"], notes["end"], texts)

    def __len__(self) -> int:
        return len(self.lengths)

    def text(self, index: int) -> str:
        start = self.text_ends[index - 1] if index else 0
        return self.texts[start : self.text_ends[index]].tobytes().decode()


class Pairs(NamedTuple):
    """The pairs of one step. Crops `2i` and `2i + 1` form pair `i`."""

    crops: list[NDArray[np.int64]]  # Token ids, with the special tokens.
    # (crops, crops) Whether the column's crop may serve as a negative for the row's.
    is_negative: NDArray[np.bool_]


class Cropper:
    """Cuts random runs of tokens out of texts."""

    def __init__(self, aligner: Aligner, max_tokens: int) -> None:
        self._aligner = aligner
        self._max_tokens = max_tokens

    def crop(self, texts: Sequence[str], rng: np.random.Generator) -> list[NDArray[np.int64]]:
        """Return one crop of each text, with the special tokens."""
        # Only a passage of each text is tokenized, because a note can be very long.
        passages = [_random_run(text, _CHARACTERS_PER_TOKEN * self._max_tokens, rng) for text in texts]
        lengths = rng.integers(self._max_tokens // 3, self._max_tokens, len(texts), endpoint=True).tolist()
        tokens_and_lengths = zip(self._aligner.align(passages), lengths, strict=True)
        return [self._aligner.frame(_random_run(tokens.ids, length, rng)) for tokens, length in tokens_and_lengths]


def _random_run(items: Run, length: int, rng: np.random.Generator) -> Run:
    start = int(rng.integers(max(len(items) - length, 0), endpoint=True))
    return items[start : start + length]


class PairSampler:
    """Draws each step's pairs from the `notes` of a store."""

    def __init__(self, store: NoteStore, notes: Pieces, cropper: Cropper, settings: EmbedderSettings) -> None:
        self._store = store
        self._cropper = cropper
        self._settings = settings
        self._notes = notes[np.argsort(store.visits[notes], kind="stable")]
        self._visits = store.visits[self._notes]
        self.batch_size = min(settings.batch_size, len(notes))

    def step(self, number: int) -> Pairs:
        rng = np.random.default_rng([_RNG_STREAM, self._settings.seed, number])
        notes = rng.choice(self._notes, self.batch_size, replace=False)
        texts = [self._store.text(note) for note in notes]
        passages = [passage for note, text in zip(notes, texts, strict=True) for passage in self._pick(note, text, rng)]
        crops = self._cropper.crop(passages, rng)
        return Pairs(crops, find_negatives(crops, self._store.groups[notes], texts))

    def _pick(self, note: int, text: str, rng: np.random.Generator) -> tuple[str, str]:
        """Return the two passages that a note's pair is cropped from."""
        if rng.random() >= self._settings.field_share:
            return text, text
        sections = self._other_sections(note)
        if len(sections) and ("\n" not in text or rng.random() < 0.5):
            return text, self._store.text(rng.choice(sections))
        return pick_fields(text, rng)

    def _other_sections(self, note: int) -> Pieces:
        visit = self._store.visits[note]
        if visit == _NO_VISIT:
            return self._notes[:0]
        sections = self._notes[self._visits.searchsorted(visit) : self._visits.searchsorted(visit, side="right")]
        return sections[sections != note]


def pick_fields(text: str, rng: np.random.Generator) -> tuple[str, str]:
    """Return two fields of a note, or else the whole note twice. `corpus` puts each field on a line of its own."""
    fields = [line for line in text.split("\n") if len(line) >= _MIN_FIELD_LENGTH]
    if len(fields) < 2:
        return text, text
    first, second = rng.choice(len(fields), 2, replace=False)
    return fields[first], fields[second]


def find_negatives(crops: Sequence[np.ndarray], groups: Groups, texts: Sequence[str]) -> NDArray[np.bool_]:
    """Return `Pairs.is_negative`. `groups` and `texts` have the patient and the note of each pair.

    A crop is no negative if it comes from the same patient or an equal note, or if it equals either crop of the pair.
    """
    is_related = _equal_entries(groups) | _equal_entries([xxh3_64_intdigest(text.encode()) for text in texts])
    is_same_crop = _equal_entries([xxh3_64_intdigest(crop.tobytes()) for crop in crops])  # (crops, crops)
    equals_either_crop = is_same_crop[0::2] | is_same_crop[1::2]  # (pairs, crops)
    return ~(is_related.repeat(2, axis=1) | equals_either_crop).repeat(2, axis=0)


def _equal_entries(hashes: Sequence[int] | Groups) -> NDArray[np.bool_]:
    values = np.asarray(hashes, np.uint64)
    return values[:, None] == values


def _visit(note: Document) -> int:
    """Hash the patient and the visit of a note that has a visit id."""
    visit_id = note.metadata.get("visit_id")
    return group_hash(f"{note.patient_id} {visit_id}", "") if visit_id else _NO_VISIT
