"""Statistics of the notes that a de-identifier was trained on. `survey` compares new notes with them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from corpus.document import Document
from redaction.detection.findings import Decision
from runkit.errors import UserError
from runkit.files import check_format, read_json, write_json

PROFILE = "profile.json"
_FORMAT_VERSION = 1

# Rarer characters are not stored, because they might be part of a name.
_MIN_CHARACTER_COUNT = 5
_DOUBTFUL_VOTE = 0.1
_CONFIDENT_VOTE = 0.95


@dataclass(frozen=True)
class Profile:
    """Character counts and two baseline rates. It holds no text."""

    # How often each common character occurs in the training notes.
    characters: dict[str, int]
    # In held-out notes from the same hospital: the share of characters that are not in `characters`.
    unfamiliar: float
    # In the same notes: the share of spans that are doubtful.
    doubt: float

    @classmethod
    def from_notes(
        cls, train: Sequence[Document], held_out: Sequence[Document], held_out_decisions: Sequence[Sequence[Decision]]
    ) -> Self:
        counts = Counter("".join(note.text for note in train))
        common = {character: count for character, count in sorted(counts.items()) if count >= _MIN_CHARACTER_COUNT}
        return cls(
            characters=common,
            unfamiliar=pooled_rate(unfamiliar_counts(common, held_out)),
            doubt=pooled_rate(doubt_counts(held_out_decisions)),
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / PROFILE
        if not path.is_file():
            raise UserError(f"{folder} has no {PROFILE}. Give the --out folder of `bingli fit`.")
        stored = read_json(path)
        check_format(path, stored, _FORMAT_VERSION)
        return cls(stored["characters"], stored["unfamiliar"], stored["doubt"])

    def save(self, folder: Path) -> None:
        write_json(folder / PROFILE, {"format_version": _FORMAT_VERSION} | asdict(self), indent=None)


def is_doubtful(decision: Decision) -> bool:
    """Return whether a span is hidden without a confident vote, or is left although a model or rule voted for it."""
    if decision.is_hidden:
        return decision.max_vote < _CONFIDENT_VOTE
    return any(vote >= _DOUBTFUL_VOTE for name, vote in decision.votes.items() if name != "gazetteer")


def doubt_counts(decisions: Sequence[Sequence[Decision]]) -> np.ndarray:
    """Count each note's doubtful spans, and its spans that are doubtful or hidden. The shape is (notes, 2)."""
    rows = []
    for note_decisions in decisions:
        num_doubtful = sum(is_doubtful(decision) for decision in note_decisions)
        num_spans = sum(decision.is_hidden or is_doubtful(decision) for decision in note_decisions)
        rows.append([num_doubtful, num_spans])
    return np.array(rows)


def unfamiliar_counts(known: dict[str, int], notes: Sequence[Document]) -> np.ndarray:
    """Count each note's characters that are not in `known`, and all its characters. The shape is (notes, 2)."""
    return np.array([[sum(character not in known for character in note.text), len(note.text)] for note in notes])


def pooled_rate(counts: np.ndarray) -> float:
    """Return the sum of the first column divided by the sum of the second."""
    return float(counts[:, 0].sum() / max(counts[:, 1].sum(), 1))
