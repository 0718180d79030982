"""De-identify notes in two passes, whatever file or request they come from.

The first pass finds PHI, in batches. The second rewrites each note, and also hides what was found in the other notes of
its patient. The code for a format only walks through its input and hands each value to an `Editor`, once for each pass.

Between the passes, the decisions are kept in a temporary SQLite database that has no name on disk. Memory use therefore
does not grow with the number of notes.
"""

import json
import sqlite3
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cache, lru_cache
from typing import TypeVar

from corpus.annotations.labels import LabelMap
from corpus.document import Document, Span, without_overlaps
from corpus.readers.fields import metadata_role
from redaction.anonymization.anonymizer import AnonymizedText
from redaction.deidentifier import Deidentifier
from redaction.detection.detectors.rule_book import shipped_rules
from redaction.detection.detectors.rules import RuleDetector
from redaction.detection.findings import CERTAIN, SURE, TYPES, Decision, hidden_spans
from redaction.detection.fusion.resolver import subtract_decisions
from redaction.identity import identity_type
from runkit.errors import UserError

Result = TypeVar("Result")
# Called in the second pass for each rewritten text.
RewriteCallback = Callable[[Document, Sequence[Decision], AnonymizedText], None]
# Called in the first pass with the number of characters in each finished batch.
ProgressCallback = Callable[[int], None]

_BATCH_CHARACTERS = 30_000
# Counted for each note, so that a batch of empty notes fills up too.
_NOTE_OVERHEAD = 10
_MAX_VALUES_CHECKED = 500


class Editor:
    """Receives the values of a file, and returns what to write in their place. This base class changes nothing."""

    def deidentify_note(self, note: Document) -> AnonymizedText:
        """Edit free text, which may contain PHI anywhere."""
        return AnonymizedText(note.text)

    def replace_value(self, note: Document, phi_type: str) -> str:
        """Edit a field whose whole text is PHI of a known type."""
        return note.text

    def pseudonym(self, identifier: str) -> str:
        """Edit an ID that other records may refer to."""
        return identifier

    def report_unchanged(self, name: str, value: object, patient_id: str | None) -> None:
        """Report a field that is copied to the output unchanged."""


class TwoPasses:
    """Runs a walk over the input twice: first to find PHI, then to replace it."""

    def __init__(
        self, deidentifier: Deidentifier, on_rewrite: RewriteCallback, on_progress: ProgressCallback | None = None
    ) -> None:
        self._deidentifier = deidentifier
        self._on_rewrite = on_rewrite
        self._on_progress = on_progress
        self.unchanged_fields = UnchangedFields()
        # The number of "notes", and of spans for each action: "mask", "surrogate" and "kept".
        self.counts = Counter[str]()

    def run(self, walk: Callable[[Editor, bool], Result]) -> Result:
        """Call `walk(editor, is_final_pass)` for each pass, and return its second result.

        `walk` must hand over the same notes in the same order both times, and write output only in the final pass.
        """
        with closing(sqlite3.connect("")) as connection:
            store = _DecisionStore(connection)
            finder = _FindingEditor(self._deidentifier, store, self._on_progress)
            walk(finder, False)
            finder.flush()
            rewriter = _RewritingEditor(self._deidentifier, store, self._on_rewrite, self.unchanged_fields, self.counts)
            return walk(rewriter, True)


class UnchangedFields:
    """The fields that were copied unchanged, so that the user can be warned of those that look like PHI."""

    def __init__(self) -> None:
        # By field name, in the order of first appearance.
        self.may_identify: dict[str, bool] = {}
        self._num_values = Counter[str]()

    def add(self, name: str, value: object, patient_id: str | None) -> None:
        self._num_values[name] += 1
        if not self.may_identify.get(name):
            self.may_identify[name] = self._looks_like_phi(name, value, patient_id)

    def _looks_like_phi(self, name: str, value: object, patient_id: str | None) -> bool:
        contains_patient_id = patient_id is not None and len(patient_id) > 2 and patient_id in str(value)
        if contains_patient_id or identity_type(name) is not None:
            return True
        if self._num_values[name] > _MAX_VALUES_CHECKED or metadata_role(name) == "id":
            return False
        return any(finding.confidence >= SURE for finding in _rule_detector().find_in(str(value)))


@cache
def _rule_detector() -> RuleDetector:
    return RuleDetector(shipped_rules())


class _DecisionStore:
    """What the first pass found: the decisions of each note, and the mentions of each patient."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("CREATE TABLE notes (number INTEGER PRIMARY KEY, text_hash INTEGER, decisions TEXT)")
        connection.execute(
            "CREATE TABLE mentions (patient, mention, type, PRIMARY KEY (patient, mention)) WITHOUT ROWID"
        )

    def add_note(self, text: str, decisions: Sequence[Decision]) -> None:
        self._connection.execute("INSERT INTO notes VALUES (NULL, ?, ?)", (hash(text), json.dumps(decisions)))

    def add_mentions(self, patient_id: str, types_by_mention: dict[str, str]) -> None:
        rows = ((patient_id, mention, phi_type) for mention, phi_type in types_by_mention.items())
        self._connection.executemany("INSERT OR REPLACE INTO mentions VALUES (?, ?, ?)", rows)

    def read_notes(self) -> Iterator[tuple[int, list[Decision]]]:
        """Yield the hash of each note's text and its decisions, in the order in which the notes were added."""
        for text_hash, decisions in self._connection.execute("SELECT text_hash, decisions FROM notes ORDER BY number"):
            yield text_hash, [Decision(*fields) for fields in json.loads(decisions)]

    def read_mentions(self, patient_id: str) -> dict[str, str]:
        return dict(self._connection.execute("SELECT mention, type FROM mentions WHERE patient = ?", (patient_id,)))


class _FindingEditor(Editor):
    """The first pass: collects notes into batches, runs the detectors and stores the decisions."""

    def __init__(self, deidentifier: Deidentifier, store: _DecisionStore, on_progress: ProgressCallback | None) -> None:
        self._ensemble = deidentifier.ensemble
        self._resolver = deidentifier.resolver
        self._store = store
        self._on_progress = on_progress
        self._batch: list[Document] = []
        self._batch_characters = 0

    def deidentify_note(self, note: Document) -> AnonymizedText:
        # The record is copied, because the caller may change it before the batch is full.
        self._batch.append(Document("", note.text, "", note.metadata, record=dict(note.record)))
        self._batch_characters += len(note.text) + _NOTE_OVERHEAD
        if self._batch_characters >= _BATCH_CHARACTERS:
            self.flush()
        return AnonymizedText(note.text)

    def flush(self) -> None:
        """Process the notes that are waiting in the batch."""
        notes = self._batch
        findings = self._ensemble.find(notes)
        for note, decisions in zip(notes, self._resolver.decide_within_notes(notes, findings), strict=True):
            self._store.add_note(note.text, decisions)
            if note.patient_id:
                self._store.add_mentions(note.patient_id, self._resolver.mentions(note, decisions))
        if self._on_progress:
            self._on_progress(sum(len(note.text) for note in notes))
        self._batch = []
        self._batch_characters = 0


class _RewritingEditor(Editor):
    """The second pass: completes the stored decisions with each patient's mentions, and replaces the PHI."""

    def __init__(
        self,
        deidentifier: Deidentifier,
        store: _DecisionStore,
        on_rewrite: RewriteCallback,
        unchanged_fields: UnchangedFields,
        counts: Counter[str],
    ) -> None:
        self._resolver = deidentifier.resolver
        self._anonymizer = deidentifier.anonymizer
        self._on_rewrite = on_rewrite
        self._unchanged_fields = unchanged_fields
        self._counts = counts
        self._label_map = LabelMap.load("liu")
        self._stored_notes = store.read_notes()
        self._patient_mentions = lru_cache(maxsize=64)(store.read_mentions)

    def deidentify_note(self, note: Document) -> AnonymizedText:
        text_hash, decisions = next(self._stored_notes, (None, []))
        if text_hash != hash(note.text):
            raise UserError("The input changed while it was being read. Wait until it is complete, and run this again.")
        if note.patient_id:
            known_mentions = self._patient_mentions(note.patient_id)
        else:
            known_mentions = self._resolver.mentions(note, decisions)
        decisions = self._resolver.finalize(note, decisions, known_mentions)
        self._counts["notes"] += 1
        return self._anonymize(note, _add_labelled_phi(decisions, note.spans, self._label_map))

    def replace_value(self, note: Document, phi_type: str) -> str:
        # White space around the value stays.
        start = len(note.text) - len(note.text.lstrip())
        end = len(note.text.rstrip())
        decisions = [Decision(start, end, phi_type, CERTAIN, {"field": CERTAIN}, True)] if start < end else []
        return self._anonymize(note, decisions).text

    def pseudonym(self, identifier: str) -> str:
        return self._anonymizer.pseudonym(identifier)

    def report_unchanged(self, name: str, value: object, patient_id: str | None) -> None:
        self._unchanged_fields.add(name, value, patient_id)

    def _anonymize(self, note: Document, decisions: Sequence[Decision]) -> AnonymizedText:
        anonymized = self._anonymizer.anonymize(note, hidden_spans(decisions))
        self._counts.update(anonymized.actions)
        self._on_rewrite(note, decisions, anonymized)
        return anonymized


def _add_labelled_phi(decisions: list[Decision], labels: Sequence[Span], label_map: LabelMap) -> list[Decision]:
    """Also hide the PHI that the input labels.

    A label's boundaries win over a detector's, so that the label covers exactly its replacement afterwards.
    """
    spans = (Span(start, end, label_map.get(label) or "") for start, end, label in labels)
    labelled = []
    for span in without_overlaps(span for span in spans if span.type in TYPES):
        first = bisect_right(decisions, span.start, key=lambda decision: decision.end)
        stop = bisect_left(decisions, span.end, key=lambda decision: decision.start)
        votes = {detector: vote for decision in decisions[first:stop] for detector, vote in decision.votes.items()}
        labelled.append(Decision(*span, CERTAIN, votes | {"label": CERTAIN}, True))
    if not labelled:
        return decisions
    return sorted([*labelled, *subtract_decisions(decisions, labelled)], key=lambda decision: decision.start)
