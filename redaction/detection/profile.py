"""What a de-identifier remembers of its home, to compare other notes with. It holds counts, not text."""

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

# A rare character might be one of a name.
_FEWEST = 5
_DOUBTFUL, _CONFIDENT = 0.1, 0.95


@dataclass(frozen=True)
class Profile:
    characters: dict[str, int]
    # Of held-out notes from home.
    unfamiliar: float
    doubt: float

    @classmethod
    def of(
        cls, train: Sequence[Document], held_out: Sequence[Document], decisions: Sequence[Sequence[Decision]]
    ) -> Self:
        counts = Counter("".join(note.text for note in train))
        common = {each: count for each, count in sorted(counts.items()) if count >= _FEWEST}
        return cls(common, rate(unfamiliar_counts(common, held_out)), rate(doubt_counts(decisions)))

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / PROFILE).is_file():
            raise UserError(f"{folder} has no {PROFILE}. Name the --out of `bingli fit`.")
        stored = read_json(folder / PROFILE)
        check_format(folder / PROFILE, stored, 1)
        return cls(stored["characters"], stored["unfamiliar"], stored["doubt"])

    def save(self, folder: Path) -> None:
        write_json(folder / PROFILE, {"format_version": 1} | asdict(self), indent=None)


def is_doubtful(decision: Decision) -> bool:
    """Left though a model or a sure rule pointed at it, or hidden though no detector was confident."""
    if decision.is_hidden:
        return max(decision.votes.values()) < _CONFIDENT
    return any(vote >= _DOUBTFUL for name, vote in decision.votes.items() if name != "gazetteer")


def doubt_counts(decisions: Sequence[Sequence[Decision]]) -> np.ndarray:
    """(notes, 2): the doubtful spans, and those with the hidden ones."""
    return np.array(
        [[sum(map(is_doubtful, own)), sum(each.is_hidden or is_doubtful(each) for each in own)] for own in decisions]
    )


def unfamiliar_counts(known: dict[str, int], notes: Sequence[Document]) -> np.ndarray:
    """(notes, 2): the characters that are rare at home, and all."""
    return np.array([[sum(each not in known for each in note.text), len(note.text)] for note in notes])


def rate(counts: np.ndarray) -> float:
    return float(counts[:, 0].sum() / max(counts[:, 1].sum(), 1))
