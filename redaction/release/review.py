"""Output for people who check a redaction: a page of the least certain spans, and annotated notes to correct.

Both contain the original PHI.
"""

import heapq
from collections.abc import Sequence
from pathlib import Path

from corpus.annotations.convert import write_annotated
from corpus.document import Document
from corpus.settings import ConvertSettings
from redaction.detection.findings import SURE, Decision, hidden_spans
from redaction.detection.profile import is_doubtful
from redaction.release.editing import Kind, Text
from redaction.settings import RedactSettings
from runkit.page import write_page

_TEMPLATE = Path(__file__).parent / "templates" / "review.html"
_MAX_ROWS = 1_000
_CONTEXT_CHARACTERS = 30


class ReviewWriter:
    """Collects and writes what `--review` and `--corrections` ask for. Without those flags it does nothing."""

    def __init__(self, settings: RedactSettings) -> None:
        self._settings = settings
        # A min-heap of (uncertainty, -span number, row). It drops the most certain row first, and the latest of equals.
        self._heap: list[tuple[float, int, dict[str, object]]] = []
        self._num_spans = 0
        self._annotated_notes: list[Document] = []

    def add(self, note_number: int, note: Text, decisions: Sequence[Decision]) -> None:
        if self._settings.corrections and note.kind is Kind.NOTE:
            spans = tuple(hidden_spans(decisions))
            self._annotated_notes.append(
                Document(f"note-{note_number}", note.text, note.source, note.metadata, spans, dict(note.metadata))
            )
        if self._settings.review:
            for decision in decisions:
                if decision.is_hidden or is_doubtful(decision):
                    self._add_row(note_number, note, decision)

    def write(self) -> None:
        settings = self._settings
        # This comes first, because the format may refuse a span's type.
        if settings.corrections:
            write_annotated(self._annotated_notes, settings.corrections, settings.corrections_format, ConvertSettings())
        if settings.review:
            rows = [row for _, _, row in sorted(self._heap, reverse=True)]
            write_page(_TEMPLATE, settings.review, title="Spans to review", rows=rows, num_spans=self._num_spans)

    def _add_row(self, note_number: int, note: Document, decision: Decision) -> None:
        start, end = decision.start, decision.end
        row = {
            "note_number": note_number,
            "source": note.source,
            "decision": decision,
            "before": note.text[max(start - _CONTEXT_CHARACTERS, 0) : start],
            "mention": note.text[start:end],
            "after": note.text[end : end + _CONTEXT_CHARACTERS],
        }
        self._num_spans += 1
        uncertainty = -abs(decision.confidence - SURE)
        heapq.heappush(self._heap, (uncertainty, -self._num_spans, row))
        if len(self._heap) > _MAX_ROWS:
            heapq.heappop(self._heap)
