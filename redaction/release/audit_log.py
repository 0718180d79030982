"""The audit log: one JSON line for each span that a detector found. It holds numbers and types, never note text."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from corpus.document import Document
from redaction.anonymization.anonymizer import AnonymizedText
from redaction.detection.findings import Decision

_FORMAT_VERSION = 1
# A span that stays in the note is logged only with a vote this high. Lower votes are many and mean little.
_MIN_LOGGED_VOTE = 0.1
_LINE_NUMBER = re.compile(r":(\d+)$")


def audit_entries(decisions: Sequence[Decision], anonymized: AnonymizedText) -> Iterator[dict[str, Any]]:
    """Describe each decision about one note: its offsets, type and votes, and what was done to the span."""
    # One pair for each hidden span, in the order of the decisions.
    outcomes = zip(anonymized.new_spans, anonymized.actions, strict=True)
    for decision in decisions:
        if not decision.is_hidden and max(decision.votes.values()) < _MIN_LOGGED_VOTE:
            continue
        entry = decision.span._asdict() | {
            "votes": {detector: round(vote, 4) for detector, vote in decision.votes.items()},
            "confidence": round(decision.confidence, 4),
            "decision": "left",
        }
        if decision.is_hidden:
            new_span, action = next(outcomes)
            entry |= {"decision": action, "new_start": new_span.start, "new_end": new_span.end}
        yield entry


def audit_lines(
    position: dict[str, int], note: Document, decisions: Sequence[Decision], anonymized: AnonymizedText
) -> Iterator[str]:
    """Yield the log lines of one note. Each starts with `position`, such as `{"note": 3}`.

    A note is identified by numbers alone, because its ID or its file name may contain a patient's.
    """
    header = {"format_version": _FORMAT_VERSION} | position
    if line_number := _LINE_NUMBER.search(note.source):
        header["line"] = int(line_number[1])
    for entry in audit_entries(decisions, anonymized):
        yield json.dumps(header | entry, ensure_ascii=False) + "\n"
