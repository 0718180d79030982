"""Mention substitution: augment the training notes by replacing their names, places, dates and other mentions."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from corpus.annotations.labels import LabelMap
from corpus.document import Document, replace_spans, without_overlaps
from corpus.folding import detect_locale
from corpus.surrogates import Surrogates

# The label map sends each of these to a PHI type whose surrogates look nothing like it.
_TYPES_WITHOUT_SURROGATES = ("DEPARTMENT", "ROOM", "DEVICE", "ORGANIZATION", "INSTITUCION", "COUNTRY", "PAIS")


def substitute_mentions(notes: Sequence[Document], share: float, seed: int) -> list[Document]:
    """Return the notes with each mention replaced with probability `share`, and the spans moved to match.

    PHI of a known type becomes a generated surrogate. Any other mention becomes one of the same type from `notes`.
    """
    sampler = _MentionSampler(notes, share, seed)
    substituted = []
    for note in notes:
        spans = without_overlaps(note.spans)
        locale = detect_locale(note.text)
        replacements = [sampler.sample(note.text[span.start : span.end], span.type, locale) for span in spans]
        new_text, new_spans = replace_spans(note.text, spans, replacements)
        substituted.append(replace(note, text=new_text, spans=new_spans))
    return substituted


class _MentionSampler:
    """Draws the text that takes a mention's place, which may be the mention itself."""

    def __init__(self, notes: Sequence[Document], share: float, seed: int) -> None:
        self._share = share
        self._seed = seed
        self._rng = random.Random(seed)
        self._label_map = LabelMap.load("liu")
        self._surrogates_by_locale: dict[str, Surrogates] = {}
        self._mentions_by_type: dict[str, list[str]] = defaultdict(list)
        for note in notes:
            for span in note.spans:
                self._mentions_by_type[span.type].append(note.text[span.start : span.end])

    def sample(self, mention: str, entity_type: str, locale: str) -> str:
        if self._rng.random() >= self._share:
            return mention
        if surrogate := self._generate_surrogate(mention, entity_type, locale):
            return surrogate
        return self._rng.choice(self._mentions_by_type[entity_type])

    def _generate_surrogate(self, mention: str, entity_type: str, locale: str) -> str | None:
        if locale not in self._surrogates_by_locale:
            self._surrogates_by_locale[locale] = Surrogates(locale, self._seed)
        if not self._label_map.knows(entity_type) or entity_type.upper() in _TYPES_WITHOUT_SURROGATES:
            return None
        phi_type = self._label_map.get(entity_type)
        if not phi_type:
            return None
        return self._surrogates_by_locale[locale].like(phi_type, mention)
