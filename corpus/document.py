"""The one document type, from the readers to the taggers."""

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
