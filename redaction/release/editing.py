"""Go through notes twice: once to find PHI in batches, and once to rewrite them with all that is known of a patient.

Between the passes the decisions wait in a temporary SQLite database, which has no name on the disk. Memory therefore
does not grow with the number of notes.
"""

import json
import sqlite3
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache, lru_cache
from typing import TypeVar

from corpus.annotations.labels import LabelMap
from corpus.document import Document, Span, without_overlaps
from corpus.readers.fields import metadata_role
from redaction.anonymization.anonymizer import Change
from redaction.deidentifier import Deidentifier
from redaction.detection.detectors.rule_book import shipped_rules
from redaction.detection.detectors.rules import RuleDetector
from redaction.detection.findings import CERTAIN, SURE, TYPES, Decision, hidden_spans
from redaction.detection.fusion.resolver import uncovered
from redaction.identity import identity_type
from runkit.errors import UserError

Result = TypeVar("Result")
Listener = Callable[[Document, Sequence[Decision], Change], None]

_BATCH_CHARACTERS = 30_000
_VALUES_LOOKED_AT = 500
_CHANGED = "The input changed while it was being read. Wait until it is written, and run this again."


class Editor:
    """What a format's walker hands its values to. This one changes nothing."""

    def note(self, note: Document) -> Change:
        return Change(note.text)

    def value(self, note: Document, kind: str) -> str:
        """For a field that is PHI from end to end."""
        return note.text

    def pseudonym(self, identifier: str) -> str:
        return identifier

    def leave(self, name: str, value: object, patient: str | None) -> None:
        """A field that goes out as it came in."""


class TwoPasses:
    def __init__(
        self, deidentifier: Deidentifier, listener: Listener, advance: Callable[[int], None] | None = None
    ) -> None:
        self._deidentifier, self._listener, self._advance = deidentifier, listener, advance
        # By field: whether it looks as if it identifies someone.
        self.left_alone: dict[str, bool] = {}
        self.counts = Counter[str]()

    def run(self, walk: Callable[[Editor, bool], Result]) -> Result:
        """`walk` must hand over the same notes in the same order. It is told when its output counts."""
        with closing(sqlite3.connect("")) as spool:
            spool.execute("CREATE TABLE notes (number INTEGER PRIMARY KEY, digest INTEGER, decisions TEXT)")
            spool.execute(
                "CREATE TABLE mentions (patient, mention, type, PRIMARY KEY (patient, mention)) WITHOUT ROWID"
            )
            finder = _Finder(self._deidentifier, spool, self._advance)
            walk(finder, False)
            finder.flush()
            return walk(_Applier(self._deidentifier, spool, self._listener, self.left_alone, self.counts), True)


class _Finder(Editor):
    def __init__(
        self, deidentifier: Deidentifier, spool: sqlite3.Connection, advance: Callable[[int], None] | None
    ) -> None:
        self._deidentifier, self._spool, self._advance = deidentifier, spool, advance
        self._waiting: list[Document] = []
        self._size = 0

    def note(self, note: Document) -> Change:
        # A walker may go on to change the record.
        self._waiting.append(Document("", note.text, "", note.metadata, record=dict(note.record)))
        self._size += len(note.text) + 10
        if self._size >= _BATCH_CHARACTERS:
            self.flush()
        return Change(note.text)

    def flush(self) -> None:
        notes, resolver = self._waiting, self._deidentifier.resolver
        for note, first in zip(notes, resolver.first(notes, self._deidentifier.ensemble.find(notes)), strict=True):
            self._spool.execute("INSERT INTO notes VALUES (NULL, ?, ?)", (hash(note.text), json.dumps(first)))
            if note.patient_id:
                rows = ((note.patient_id, *pair) for pair in resolver.mentions(note, first).items())
                self._spool.executemany("INSERT OR REPLACE INTO mentions VALUES (?, ?, ?)", rows)
        if self._advance:
            self._advance(sum(len(note.text) for note in notes))
        self._waiting, self._size = [], 0


class _Applier(Editor):
    def __init__(
        self,
        deidentifier: Deidentifier,
        spool: sqlite3.Connection,
        listener: Listener,
        left: dict[str, bool],
        counts: Counter[str],
    ) -> None:
        self._resolver, self._anonymizer, self._listener = deidentifier.resolver, deidentifier.anonymizer, listener
        self._left, self._counts, self._kinds = left, counts, LabelMap.load("liu")
        self._looked_at = Counter[str]()
        self._rows = spool.execute("SELECT digest, decisions FROM notes ORDER BY number")
        query = "SELECT mention, type FROM mentions WHERE patient = ?"
        self._known = lru_cache(maxsize=64)(lambda patient: dict(spool.execute(query, (patient,))))

    def note(self, note: Document) -> Change:
        digest, stored = self._rows.fetchone() or (None, "")
        if digest != hash(note.text):
            raise UserError(_CHANGED)
        first = [Decision(*each) for each in json.loads(stored)]
        known = self._known(note.patient_id) if note.patient_id else self._resolver.mentions(note, first)
        self._counts["notes"] += 1
        return self._changed(note, self._with_labels(note, self._resolver.final(note, first, known)))

    def value(self, note: Document, kind: str) -> str:
        start, size = len(note.text) - len(note.text.lstrip()), len(note.text.strip())
        return self._changed(
            note, [Decision(start, start + size, kind, CERTAIN, {"field": CERTAIN}, True)] if size else []
        ).text

    def pseudonym(self, identifier: str) -> str:
        return self._anonymizer.pseudonym(identifier)

    def leave(self, name: str, value: object, patient: str | None) -> None:
        holds_patient = patient is not None and len(patient) > 2 and patient in str(value)
        self._left[name] = self._left.get(name) or holds_patient or identity_type(name) is not None
        self._looked_at[name] += 1
        if not self._left[name] and self._looked_at[name] <= _VALUES_LOOKED_AT and metadata_role(name) != "id":
            self._left[name] = any(each.confidence >= SURE for each in _rules().find_in(str(value)))

    def _changed(self, note: Document, decisions: Sequence[Decision]) -> Change:
        change = self._anonymizer.change(note, hidden_spans(decisions))
        self._counts.update(change.actions)
        self._listener(note, decisions, change)
        return change

    def _with_labels(self, note: Document, decisions: list[Decision]) -> list[Decision]:
        """PHI that the input labels is hidden too, along its own edges, so that each label moves exactly."""
        spans = (Span(start, end, self._kinds.get(kind) or "") for start, end, kind in note.spans)
        labelled = []
        for span in without_overlaps(each for each in spans if each.type in TYPES):
            first = bisect_right(decisions, span.start, key=lambda each: each.end)
            inside = decisions[first : bisect_left(decisions, span.end, key=lambda each: each.start)]
            votes = {name: vote for each in inside for name, vote in each.votes.items()}
            labelled.append(Decision(*span, CERTAIN, votes | {"label": CERTAIN}, True))
        return (
            sorted([*labelled, *uncovered(decisions, labelled)], key=lambda each: each.start) if labelled else decisions
        )


@cache
def _rules() -> RuleDetector:
    return RuleDetector(shipped_rules())
