"""What a detector gives, and what the de-identifier makes of it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from corpus.document import Document, Span

TYPES = ("PERSON", "LOCATION", "HOSPITAL", "DATE", "ID", "CONTACT", "AGE", "PROFESSION")

# From this confidence on, a finding is its detector's answer. Fainter ones serve the fusion and the recall dial.
SURE = 0.5
# What the hospital itself has listed. It is hidden whatever the other detectors say.
CERTAIN = 1.0
SUREST_GUESS = 0.9999


class Finding(NamedTuple):
    start: int
    end: int
    type: str
    confidence: float


# One note's findings, by detector.
Findings = dict[str, list[Finding]]


def united(findings: Iterable[Finding]) -> list[Finding]:
    """In order, without overlaps. Sure ones that overlap become one, of the longest's type; faint ones give way."""
    kept: list[Finding] = []
    longest = 0
    for each in sorted(findings):
        size = each.end - each.start
        if not kept or each.start >= kept[-1].end:
            kept.append(each)
            longest = size
        elif (each.confidence >= SURE) != (kept[-1].confidence >= SURE):
            kept[-1], longest = (each, size) if each.confidence >= SURE else (kept[-1], longest)
        else:
            last = kept[-1]
            leader = each if (size, each.confidence) > (longest, last.confidence) else last
            kept[-1] = Finding(last.start, max(last.end, each.end), leader.type, max(last.confidence, each.confidence))
            longest = max(longest, size)
    return kept


class Detector(Protocol):
    kind: str

    def find(self, notes: Sequence[Document]) -> list[list[Finding]]:
        """For each note, in order. A detector's findings do not overlap."""

    def save(self, folder: Path) -> None: ...


class Decision(NamedTuple):
    """A stretch of a note that some detector pointed at."""

    start: int
    end: int
    type: str
    # The fusion's belief that it is PHI.
    confidence: float
    votes: dict[str, float]
    is_hidden: bool

    @property
    def span(self) -> Span:
        return Span(self.start, self.end, self.type)


def hidden_spans(decisions: Sequence[Decision]) -> list[Span]:
    return [each.span for each in decisions if each.is_hidden]
