"""Find the PHI spans of many notes in bounded memory, as `Deidentifier.decide` does for notes that fit in it."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from corpus.document import Document, Span
from corpus.languages import LanguageCounter
from redaction.deidentifier import Deidentifier
from redaction.detection.findings import hidden_spans
from redaction.release.finding import BATCH_CHARACTERS, TEXT_OVERHEAD
from redaction.release.store import FindingStore
from runkit.parallel import in_chunks


def find_spans(
    deidentifier: Deidentifier, notes: Iterable[Document], on_progress: Callable[[int], None]
) -> Iterator[tuple[Document, list[Span]]]:
    """Yield each note with its spans. `notes` is read twice, so that a name found late is also found earlier."""
    resolver, ensemble = deidentifier.resolver, deidentifier.ensemble
    languages = LanguageCounter(deidentifier.languages)
    with closing(sqlite3.connect("")) as connection:
        store = FindingStore(connection)
        for batch in in_chunks(enumerate(notes), lambda item: len(item[1].text) + TEXT_OVERHEAD, BATCH_CHARACTERS):
            numbers, batch_notes = zip(*batch, strict=True)
            by_note = resolver.decide_within_notes(batch_notes, ensemble.find(batch_notes))
            for number, note, decisions in zip(numbers, batch_notes, by_note, strict=True):
                store.add_decisions(number, json.dumps(decisions), {})
                store.add_mentions(_scopes(number, note), resolver.mentions(note, decisions))
            on_progress(sum(len(note.text) for note in batch_notes))

        for number, note in enumerate(notes):
            mentions = store.read_mentions(_scopes(number, note)).found
            decisions = resolver.finalize(note, store.require_decisions(number), mentions, ensemble.allow_list)
            languages.add(note.text)
            yield note, hidden_spans(decisions)
    languages.warn_if_unfitted()


def _scopes(number: int, note: Document) -> tuple[str]:
    return (f"patient {note.patient_id}" if note.patient_id else f"note {number}",)
