"""Find the mentions that a file quotes under a key that no layout names, so that its offsets can be checked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from corpus.annotations.convention_choice import OffsetRules, RawNote, fit_quotes
from corpus.annotations.conventions import OffsetConvention, RawSpan, resolve
from corpus.annotations.entities import Entity, is_near
from corpus.annotations.layouts import LIKELY_QUOTE_KEYS, TOKEN_KEYS
from corpus.readers.field_names import canonical_name


class NoteEntities(NamedTuple):
    """A note's text, its parsed entities, and the record that they came from."""

    text: str
    entities: Sequence[Entity]
    rules: OffsetRules
    record: dict[str, Any]


def with_quotes(notes: Sequence[NoteEntities]) -> list[RawNote]:
    """Return the notes' raw spans, with the mentions that they quote under a key that no layout names.

    That key is the one whose values stand in the notes, near the spans, for more than half of the entities.
    """
    candidates = [list(_candidates(note)) for note in notes]
    counts = Counter(
        key
        for note, note_candidates in zip(notes, candidates, strict=True)
        for entity, values in zip(note.entities, note_candidates, strict=True)
        for key, value in values.items()
        if _could_be_mention(key, value, note.text, entity.span)
    )
    plain_notes = [RawNote(note.text, [entity.span for entity in note.entities], note.rules) for note in notes]
    num_unquoted = sum(raw.quote is None for note in plain_notes for raw in note.spans)
    quote_key, count = max(counts.items(), key=lambda item: item[1], default=("", 0))
    if 2 * count <= num_unquoted:
        return plain_notes

    quoted_notes = []
    for note, note_candidates in zip(plain_notes, candidates, strict=True):
        pairs = zip(note.spans, note_candidates, strict=True)
        spans = [raw._replace(quote=values.get(quote_key, raw.quote)) for raw, values in pairs]
        quoted_notes.append(note._replace(spans=spans))
    if count == num_unquoted or canonical_name(quote_key) in LIKELY_QUOTE_KEYS:
        return quoted_notes
    return _keep_matching_quotes(quoted_notes, plain_notes)


def _keep_matching_quotes(quoted_notes: list[RawNote], plain_notes: list[RawNote]) -> list[RawNote]:
    """Keep the values that match their span. The key may hold a normalised term, which is only often the mention."""
    convention = fit_quotes(quoted_notes, OffsetConvention())
    notes = []
    for quoted, plain in zip(quoted_notes, plain_notes, strict=True):
        choices = zip(resolve(quoted.text, quoted.spans, convention), quoted.spans, plain.spans, strict=True)
        notes.append(plain._replace(spans=[with_quote if span else without for span, with_quote, without in choices]))
    return notes


def _candidates(note: NoteEntities) -> Iterator[dict[str, str]]:
    """Yield the strings of each entity that has no quote yet: its own, and those of lists beside the entities."""
    lists = {key: value for key, value in note.record.items() if isinstance(value, list)}
    parallel_lists = {
        key: items
        for key, items in lists.items()
        if len(items) == len(note.entities) and canonical_name(key) not in TOKEN_KEYS
    }
    for index, (value, keys, span) in enumerate(note.entities):
        values = {key: items[index] for key, items in parallel_lists.items()}
        if isinstance(value, dict):
            values |= {key: item for key, item in value.items() if key not in (keys.start, keys.end, keys.type)}
        yield {key: item for key, item in values.items() if isinstance(item, str) and span.quote is None}


def _could_be_mention(key: str, value: str, text: str, span: RawSpan) -> bool:
    if not value.strip() or value == span.type:
        return False
    # The conventions differ by one at the end, and by one for each line end or character above U+FFFF.
    tolerance = 1 + sum(character == "\n" or character > "\uffff" for character in value)
    if abs(span.end - span.start - len(value)) > tolerance:
        return False
    return is_near(value, text, span.start) or canonical_name(key) in LIKELY_QUOTE_KEYS
