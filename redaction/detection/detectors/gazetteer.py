"""The gazetteer: place names and jobs, the hospital's own lists, and what each record says about its patient."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Self

from corpus.document import Document
from corpus.folding import HAS_HAN, fold
from corpus.surrogates import value_lists
from redaction.detection.detectors.lists import read_list
from redaction.detection.detectors.terms import Terms, is_whole, lowered
from redaction.detection.findings import CERTAIN, Finding, united
from redaction.identity import identity_type
from redaction.settings import ListSettings
from runkit.files import read_json, write_json

_ENTRIES = "entries.json"
# 日照 and 开封 are everyday words too, so a place counts only where its neighbours say that it is one.
_DOUBTFUL, _IN_CONTEXT = 0.3, 0.8
_DIVISION = re.compile("[省市县区镇]|自治[区州]")
_BEFORE_PLACE = re.compile(r"(?:[在于到去赴住往籍]|来自|\b(?:in|from|to|near) )\Z")
_PLACE_LISTS = {
    "zh_TW": "province autonomous_region municipality city prefecture county abroad tw_short tw_town hk_area",
    "en_US": "state city",
}
_SHORTEST_NUMBER = 5

# By folded, lowered term: its type and confidence.
Entries = dict[str, tuple[str, float]]


class Gazetteer:
    kind = "gazetteer"

    def __init__(self, entries: Entries) -> None:
        self.entries, self._terms = entries, Terms(entries)

    @classmethod
    def shipped(cls) -> Self:
        return cls(_shipped_entries())

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls({term: (kind, confidence) for term, (kind, confidence) in read_json(folder / _ENTRIES).items()})

    def save(self, folder: Path) -> None:
        write_json(folder / _ENTRIES, self.entries, indent=None)

    def extended(self, mentions: Iterable[tuple[str, str]]) -> "Gazetteer":
        """With (mention, type) pairs that are hidden wherever they stand."""
        added = {term: (kind, CERTAIN) for mention, kind in mentions for term in _spellings(mention, kind)}
        return Gazetteer(self.entries | added) if added else self

    def without_own_lists(self) -> "Gazetteer":
        return Gazetteer({term: entry for term, entry in self.entries.items() if entry[1] < CERTAIN})

    def find(self, notes: Sequence[Document]) -> list[list[Finding]]:
        return [self.find_in(note.text, known_details(note)) for note in notes]

    def find_in(self, text: str, details: Iterable[tuple[str, str]] = ()) -> list[Finding]:
        text = fold(text)
        return united([*self._listed(text), *_occurrences(text, details)])

    def _listed(self, text: str) -> Iterator[Finding]:
        # Where each place that ends here began: 江西上饶 is one place, and no accident.
        place_starts: dict[int, int] = {}
        for term, start, end in self._terms.find(text):
            kind, confidence = self.entries[term]
            if term.isascii() and text[start].islower() and kind != "PROFESSION" and " " not in term:
                continue
            if kind == "LOCATION" and confidence < CERTAIN:
                division = _DIVISION.match(text, end)
                end = division.end() if division else end
                if division or start in place_starts or _BEFORE_PLACE.search(text, max(start - 5, 0), start):
                    confidence = _IN_CONTEXT
                start = place_starts[end] = place_starts.get(start, start)
            yield Finding(start, end, kind, confidence)


def own_lists(settings: ListSettings) -> list[tuple[str, str]]:
    paths = {"PERSON": settings.names, "LOCATION": settings.places, "HOSPITAL": settings.hospitals}
    return [(entry, kind) for kind, own in paths.items() for path in own for entry in read_list(path, kind)]


def known_details(note: Document) -> list[tuple[str, str]]:
    fields = (*note.record.items(), *note.metadata.items())
    return [
        (str(each), kind)
        for name, value in fields
        if (kind := identity_type(name))
        for each in (value if isinstance(value, list) else [value])
        if isinstance(each, str | int)
    ]


def _occurrences(folded: str, details: Iterable[tuple[str, str]]) -> Iterator[Finding]:
    terms = {term: kind for mention, kind in details for term in _spellings(mention, kind)}
    text = lowered(folded) if terms else ""
    for term, kind in terms.items():
        start = -1
        while (start := text.find(term, start + 1)) >= 0:
            if is_whole(text, start, start + len(term)):
                yield Finding(start, start + len(term), kind, CERTAIN)


def _spellings(mention: str, kind: str) -> list[str]:
    term = lowered(" ".join(fold(mention).split()))
    if HAS_HAN.search(term):
        term = term.replace(" ", "") if kind == "PERSON" else term
        # Record systems pad a name of two characters to the width of three.
        padded = [term[0] + " " * width + term[1] for width in (1, 2)] if kind == "PERSON" and len(term) == 2 else []
        return [term, *padded] if len(term) > 1 and term not in ("不详", "未知", "本人", "患者", "家属") else []
    if len(term) < (3 if kind == "PERSON" and not term.isdigit() else _SHORTEST_NUMBER) or term in (
        "none",
        "null",
        "nan",
        "n/a",
        "unknown",
    ):
        return []
    family, comma, given = term.partition(", ")
    return [term, f"{given} {family}"] if comma and kind == "PERSON" else [term]


@cache
def _shipped_entries() -> Entries:
    def plain(locale: str, name: str) -> list[str]:
        entries = [each for each in value_lists(locale)[name] if "{" not in each or re.fullmatch("{[^{}]*}", each)]
        return [lowered(term) for each in entries for term in each.strip("{}").split("|") if len(term) > 1]

    places = [term for locale, names in _PLACE_LISTS.items() for name in names.split() for term in plain(locale, name)]
    jobs = [*plain("zh_CN", "job"), *plain("zh_TW", "profession"), *plain("en_US", "profession")]
    return dict.fromkeys(sorted(set(jobs) - {"job"}), ("PROFESSION", _DOUBTFUL)) | dict.fromkeys(
        places, ("LOCATION", _DOUBTFUL)
    )
