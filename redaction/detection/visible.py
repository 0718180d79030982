"""A note as a reader sees it. Tags, escaped line breaks and zero-width characters would part a mention in two."""

import re
from typing import NamedTuple, Self

import numpy as np

from corpus.cleaning.markup import TAG
from redaction.detection.findings import Finding

_UNSEEN = re.compile(rf"{TAG.pattern}|(?P<space>&nbsp;|\\t)|(?P<line>(?:\\r)?\\n)|[\u200b-\u200d\ufeff]", TAG.flags)
_SIGN = re.compile(r"[<\\&\u200b-\u200d\ufeff]")
# A tag that may hold PHI itself stays in sight.
_TELLING = re.compile(r"\d{5}|@|(?:alt|title|value|href)\s*=|data-", re.IGNORECASE)


class Visible(NamedTuple):
    text: str
    # For each of its characters, where that begins and ends in the note. None where the two are the same.
    places: np.ndarray | None = None

    @classmethod
    def of(cls, note: str) -> Self:
        if not _SIGN.search(note):
            return cls(note)
        parts, places, position = [], [], 0
        for match in (*(each for each in _UNSEEN.finditer(note) if not _TELLING.search(each[0])), None):
            kept = np.arange(position, match.start() if match else len(note))
            parts.append(note[position : position + len(kept)])
            places.append(np.column_stack([kept, kept + 1]))
            if match and (gap := "\n" if match[1] or match["line"] else " " if match[2] or match["space"] else ""):
                parts.append(gap)
                places.append(np.array([match.span()]))
            position = match.end() if match else position
        return cls("".join(parts), np.concatenate(places))

    def in_note(self, findings: list[Finding]) -> list[Finding]:
        if (places := self.places) is None:
            return findings
        return [each._replace(start=int(places[each.start, 0]), end=int(places[each.end - 1, 1])) for each in findings]
