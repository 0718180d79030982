"""What a detector gives, and what the de-identifier makes of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from corpus.document import Document, Span

# From this confidence on, a finding is its detector's answer. Fainter ones serve the fusion and the recall dial.
SURE = 0.5


class Finding(NamedTuple):
    start: int
    end: int
    type: str
    confidence: float


# One note's findings, by detector.
Findings = dict[str, list[Finding]]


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
