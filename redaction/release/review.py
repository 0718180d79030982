"""For people who check the result: a page of the least certain spans, and the notes with their spans to correct."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from corpus.annotations.convert import write_annotated
from corpus.document import Document
from corpus.settings import ConvertSettings
from redaction.detection.findings import SURE, Decision, hidden_spans
from redaction.detection.profile import is_doubtful
from redaction.settings import RedactSettings
from runkit.page import write_page

_TEMPLATE = Path(__file__).parent / "templates" / "review.html"
_MOST_ROWS, _CONTEXT = 1_000, 30


@dataclass
class Review:
    settings: RedactSettings
    _rows: list[tuple[float, int, dict[str, object]]] = field(default_factory=list)
    _notes: list[Document] = field(default_factory=list)
    _spans: int = 0

    def add(self, number: int, note: Document, decisions: Sequence[Decision]) -> None:
        if self.settings.corrections:
            self._notes.append(
                Document(
                    f"note-{number}",
                    note.text,
                    note.source,
                    note.metadata,
                    tuple(hidden_spans(decisions)),
                    dict(note.metadata),
                )
            )
        for each in decisions if self.settings.review else ():
            if each.is_hidden or is_doubtful(each):
                text, self._spans = note.text, self._spans + 1
                parts = (
                    text[max(each.start - _CONTEXT, 0) : each.start],
                    text[each.start : each.end],
                    text[each.end : each.end + _CONTEXT],
                )
                row = {"number": number, "source": note.source, "decision": each, "parts": parts}
                keep = heapq.heappush if len(self._rows) < _MOST_ROWS else heapq.heappushpop
                keep(self._rows, (-abs(each.confidence - SURE), -self._spans, row))

    def write(self) -> None:
        if self.settings.review:
            rows = [row for *_, row in sorted(self._rows, reverse=True)]
            write_page(_TEMPLATE, self.settings.review, title="Spans to review", rows=rows, spans=self._spans)
        if self.settings.corrections:
            write_annotated(self._notes, self.settings.corrections, self.settings.corrections_format, ConvertSettings())
