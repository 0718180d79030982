"""`Document` and `Span`: the record types that every package uses, from the readers to the taggers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import xxhash

# The fields that a corpus keeps beside the text. An export's other columns can hold PHI, so they are dropped.
METADATA = ("patient_id", "visit_id", "department", "section")

# The reasons why a record gives no note. Only the first is a fault of the export, and counts for --max-bad-share.
BAD_RECORD = "bad_record"
NEEDS_OCR = "needs_ocr"
NOT_A_NOTE = "not_a_note"


class Span(NamedTuple):
    """A labelled range of a text, such as one name or one date.

    Attributes:
        start: The offset of the first character, in code points of the unmodified text.
        end: The offset after the last character.
        type: The label, such as `PERSON`.

    Example:
        >>> span = bingli.Span(2, 4, "PERSON")
        >>> "患者李梅，47岁"[span.start : span.end]
        '李梅'
    """

    start: int
    end: int
    type: str


@dataclass(slots=True)
class Document:
    """One note, with its metadata and, if it is labelled, its spans."""

    id: str
    text: str
    # The file and line that it came from, for messages.
    source: str = ""
    # The keys are among `METADATA`.
    metadata: dict[str, str] = field(default_factory=dict)
    spans: tuple[Span, ...] = ()
    # The whole input record, so that output can keep the keys that bingli does not use. A corpus never stores it.
    record: dict[str, Any] = field(default_factory=dict)

    @property
    def patient_id(self) -> str | None:
        return self.metadata.get("patient_id")


@dataclass(frozen=True, slots=True)
class BadRecord:
    """A record that gives no note. The caller decides whether the job continues without it."""

    source: str
    cause: str
    reason: str = BAD_RECORD

    @property
    def is_fault(self) -> bool:
        """Whether the record is broken. A scan is not, nor is a record of something other than a note."""
        return self.reason == BAD_RECORD

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """Return the spans in order, keeping the longer of any two that overlap.

    Sequence tags such as BIO cannot represent overlapping spans.
    """
    longest_first = sorted(spans, key=lambda span: (span.start - span.end, span))
    kept: list[Span] = []
    covered: set[int] = set()
    for span in longest_first:
        offsets = range(span.start, span.end)
        if covered.isdisjoint(offsets):
            kept.append(span)
            covered.update(offsets)
    return sorted(kept)


def replace_spans(text: str, spans: Sequence[Span], mentions: Sequence[str]) -> tuple[str, tuple[Span, ...]]:
    """Replace the text of each span with its new mention. Return the new text, and the spans' places in it.

    `spans` must be in order and must not overlap.
    """
    parts = []
    new_spans = []
    previous_end = 0
    shift = 0  # How much longer the new text is than the old, up to this point.
    for span, mention in zip(spans, mentions, strict=True):
        parts += [text[previous_end : span.start], mention]
        new_start = span.start + shift
        new_spans.append(Span(new_start, new_start + len(mention), span.type))
        previous_end = span.end
        shift += len(mention) - (span.end - span.start)
    parts.append(text[previous_end:])
    return "".join(parts), tuple(new_spans)


def group_hash(patient_id: str | None, text: str) -> int:
    """Return a hash that is equal for all notes of one patient. If the patient is unknown, the text is hashed."""
    key = f"patient {patient_id}" if patient_id else f"text {text}"
    return xxhash.xxh3_64_intdigest(key.encode())
