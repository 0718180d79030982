"""Mention substitution: the same notes about other people, places and days."""

import random
from collections.abc import Sequence
from dataclasses import replace

from corpus.annotations.labels import LabelMap
from corpus.document import Document, Span, rewrite, without_overlaps
from corpus.folding import locale_of
from corpus.surrogates import Surrogates

# They map to a kind whose made-up values are nothing like them.
_SWAPPED = ("DEPARTMENT", "ROOM", "DEVICE", "ORGANIZATION", "INSTITUCION", "COUNTRY", "PAIS")


def substitute_mentions(notes: Sequence[Document], share: float, seed: int) -> list[Document]:
    """PHI of a known kind is made up. A mention of any other type is swapped for another in the notes."""
    chance, kinds = random.Random(seed), LabelMap.load("liu")
    makers: dict[str, Surrogates] = {}
    seen: dict[str, list[str]] = {}
    for note in notes:
        for span in note.spans:
            seen.setdefault(span.type, []).append(note.text[span.start : span.end])

    def another(note: Document, span: Span, locale: str) -> str:
        mention = note.text[span.start : span.end]
        if chance.random() >= share:
            return mention
        if locale not in makers:
            makers[locale] = Surrogates(locale, seed)
        kind = kinds.get(span.type) if kinds.knows(span.type) and span.type.upper() not in _SWAPPED else None
        return (kind and makers[locale].like(kind, mention)) or chance.choice(seen[span.type])

    substituted = []
    for note in notes:
        spans, locale = without_overlaps(note.spans), locale_of(note.text)
        text, moved = rewrite(note.text, spans, [another(note, span, locale) for span in spans])
        substituted.append(replace(note, text=text, spans=moved))
    return substituted
