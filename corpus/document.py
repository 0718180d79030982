"""The one document type, from the readers to the taggers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import xxhash

# What a corpus keeps beside the text. Other columns of an export may hold PHI and are left behind.
METADATA = ("patient_id", "visit_id", "department", "section")


class Span(NamedTuple):
    """Offsets in code points of the untouched text, end exclusive."""

    start: int
    end: int
    type: str


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """Tags cannot overlap, so the longer span wins."""
    kept: list[Span] = []
    covered: set[int] = set()
    for span in sorted(spans, key=lambda span: (span.start - span.end, span)):
        if covered.isdisjoint(range(span.start, span.end)):
            kept.append(span)
            covered.update(range(span.start, span.end))
    return sorted(kept)


def rewrite(text: str, spans: Sequence[Span], mentions: Sequence[str]) -> tuple[str, tuple[Span, ...]]:
    """The text with other mentions, and where those lie. `spans` are in order and do not overlap."""
    parts, moved, position, growth = [], [], 0, 0
    for span, mention in zip(spans, mentions, strict=True):
        parts += [text[position : span.start], mention]
        moved.append(Span(span.start + growth, span.start + growth + len(mention), span.type))
        position, growth = span.end, growth + len(mention) - (span.end - span.start)
    return "".join([*parts, text[position:]]), tuple(moved)


@dataclass(slots=True)
class Document:
    id: str
    text: str
    # The file and line, for messages.
    source: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    spans: tuple[Span, ...] = ()
    # Every key of the record that it was read from, for output that hands them back.
    record: dict[str, Any] = field(default_factory=dict)

    @property
    def patient_id(self) -> str | None:
        return self.metadata.get("patient_id")


def group_hash(patient_id: str | None, text: str) -> int:
    """Stands for the patient, or for the note where the patient is unknown."""
    return xxhash.xxh3_64_intdigest((f"patient {patient_id}" if patient_id else f"text {text}").encode())


@dataclass(frozen=True, slots=True)
class BadRecord:
    """A record that could not be read. The caller decides whether the job goes on without it."""

    source: str
    cause: str

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"
