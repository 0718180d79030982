"""The audit log: a JSON line for each span that any detector pointed at. It holds numbers and types, never text."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from corpus.document import Document
from redaction.anonymization.anonymizer import Change
from redaction.detection.findings import Decision

_FORMAT_VERSION = 1
# Fainter votes are many, and say nothing.
_WORTH_NOTING = 0.1
_LINE = re.compile(r":(\d+)$")


def audit_entries(decisions: Sequence[Decision], change: Change) -> Iterator[dict[str, Any]]:
    done = iter(zip(change.new_spans, change.actions, strict=True))
    for each in decisions:
        if each.is_hidden or max(each.votes.values()) >= _WORTH_NOTING:
            entry = each.span._asdict() | {"votes": {name: round(vote, 4) for name, vote in each.votes.items()}}
            entry |= {"confidence": round(each.confidence, 4), "decision": "left"}
            if each.is_hidden:
                span, action = next(done)
                entry |= {"decision": action, "new_start": span.start, "new_end": span.end}
            yield entry


def audit_lines(place: dict[str, Any], note: Document, decisions: Sequence[Decision], change: Change) -> Iterator[str]:
    """A note goes by its number and its line, as its id or its file's name may hold a patient's."""
    line = _LINE.search(note.source)
    head = {"format_version": _FORMAT_VERSION} | place | ({"line": int(line[1])} if line else {})
    for entry in audit_entries(decisions, change):
        yield json.dumps(head | entry, ensure_ascii=False) + "\n"
