"""The records of detection: a detector returns `Finding`s, and the fusion turns them into `Decision`s."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from corpus.document import Document, Span

TYPES = ("PERSON", "LOCATION", "HOSPITAL", "DATE", "ID", "CONTACT", "AGE", "PROFESSION")

# A finding with at least this confidence is "positive": its detector says that it is PHI.
# A finding below it is a "hint", which serves only the fusion and the recall threshold.
SURE = 0.5
# The confidence of the hospital's own rules and lists. Such a finding is hidden whatever the other detectors say.
CERTAIN = 1.0
# A model's confidence is capped below `CERTAIN`, so that the fusion can overrule it.
MAX_MODEL_CONFIDENCE = 0.9999


class Finding(NamedTuple):
    """A span that one detector reports, with that detector's confidence that it is PHI."""

    start: int
    end: int
    type: str
    confidence: float

    @property
    def is_positive(self) -> bool:
        return self.confidence >= SURE


# One note's findings, by detector name.
Findings = dict[str, list[Finding]]


class Detector(Protocol):
    """The interface of the built-in detectors. `detectors.plugin` adapts other packages' detectors to it."""

    kind: str

    def find(self, notes: Sequence[Document]) -> list[list[Finding]]:
        """Return each note's findings, sorted and without overlaps."""

    def save(self, folder: Path) -> None: ...


class Decision(NamedTuple):
    """A span that at least one detector reported, and whether it will be hidden."""

    start: int
    end: int
    type: str
    # The fusion's confidence that the span is PHI.
    confidence: float
    # Each detector's confidence, by detector name.
    votes: dict[str, float]
    is_hidden: bool

    @property
    def span(self) -> Span:
        return Span(self.start, self.end, self.type)

    @property
    def max_vote(self) -> float:
        return max(self.votes.values())


def hidden_spans(decisions: Sequence[Decision]) -> list[Span]:
    return [decision.span for decision in decisions if decision.is_hidden]


def merge_overlaps(findings: Iterable[Finding]) -> list[Finding]:
    """Sort one detector's findings and remove their overlaps.

    Two positive findings, or two hints, become one with the type of the longer. A hint that overlaps a positive
    finding is dropped.
    """
    merged: list[Finding] = []
    longest = 0  # The length of the longest finding that went into `merged[-1]`.
    for finding in sorted(findings):
        length = finding.end - finding.start
        if not merged or finding.start >= merged[-1].end:
            merged.append(finding)
            longest = length
            continue
        last = merged[-1]
        if finding.is_positive == last.is_positive:
            phi_type = finding.type if (length, finding.confidence) > (longest, last.confidence) else last.type
            confidence = max(last.confidence, finding.confidence)
            merged[-1] = Finding(last.start, max(last.end, finding.end), phi_type, confidence)
            longest = max(longest, length)
        elif finding.is_positive:
            merged[-1] = finding
            longest = length
    return merged
