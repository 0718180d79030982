"""The gazetteer detector: built-in places and jobs, the hospital's own lists, and each record's identity fields."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Self

from corpus.document import Document
from corpus.folding import HAS_HAN, fold
from corpus.surrogates import value_lists
from redaction.detection.clues import holds_no_phi
from redaction.detection.detectors.terms import TermMatcher, is_on_word_boundaries, lowercase
from redaction.detection.findings import CERTAIN, Finding, merge_overlaps
from redaction.identity import identity_type
from runkit.files import read_json, write_json

_ENTRIES_FILE = "entries.json"

# Places such as 日照 ("sunshine") are everyday words too, so a built-in term is only a hint without context.
_CONFIDENCE_WITHOUT_CONTEXT = 0.3
_CONFIDENCE_IN_CONTEXT = 0.8
# The context of a place: "province", "city" and the like after it, or a preposition before it.
_DIVISION_SUFFIX = re.compile("[省市县区镇]|自治[区州]")
_WORD_BEFORE_PLACE = re.compile(r"(?:[在于到去赴住往籍]|来自|\b(?:in|from|to|near) )\Z")

# The surrogate value lists that the built-in entries come from, by locale.
_PLACE_LISTS = {
    "zh_TW": "province autonomous_region municipality city prefecture county abroad tw_short tw_town hk_area",
    "en_US": "state city",
}
_JOB_LISTS = {"zh_CN": "job", "zh_TW": "profession", "en_US": "profession"}

# What record systems write where they have no real value.
_CHINESE_PLACEHOLDERS = ("不详", "未知", "本人", "患者", "家属")
_LATIN_PLACEHOLDERS = ("none", "null", "nan", "n/a", "unknown")
_MIN_LATIN_NAME_LENGTH = 3
_MIN_LATIN_TERM_LENGTH = 5
_MIN_LOWERCASE_NAME_LENGTH = 4
_NAMES_THAT_ARE_WORDS = frozenset(
    re.findall(
        r"\w+",
        """amber back baker ball banks bell berry best bill bird black blood bond bone bright brown burn burns butler
        care carry case chance child church cook cross dawn dean drew early field fields fish foot ford frank free
        french frost gold good grace grant gray green grey hall hand hands hard head heart hill home hope house hunt
        june king knight lane large light little long love lower major march mark marks mills moody moon more much
        noble north nurse page paine park patch payer pike pink pool post power price read reed rest rice rich rose
        sharp short small smart snow south spring stone street strong summer swift walker wall ward waters weeks well
        wells west white will winter wise wood wound young""",
    )
)

# The PHI type and the confidence of each folded, lowercase term.
Entries = dict[str, tuple[str, float]]
# A mention's text and its PHI type.
Mention = tuple[str, str]


class Gazetteer:
    """Finds the terms of a list, and the values of the note's own identity fields."""

    kind = "gazetteer"

    def __init__(self, entries: Entries) -> None:
        self.entries = entries
        self._matcher = TermMatcher(entries)

    @classmethod
    def shipped(cls) -> Self:
        """Return a gazetteer with the built-in places and jobs."""
        return cls(_built_in_entries())

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_json(folder / _ENTRIES_FILE)
        return cls({term: (phi_type, confidence) for term, (phi_type, confidence) in stored.items()})

    def save(self, folder: Path) -> None:
        write_json(folder / _ENTRIES_FILE, self.entries, indent=None)

    def with_mentions(self, mentions: Iterable[Mention]) -> "Gazetteer":
        """Return a gazetteer that also finds `mentions`, with certainty, wherever they occur."""
        added = {term: (phi_type, CERTAIN) for term, phi_type in _types_by_spelling(mentions).items()}
        return Gazetteer(self.entries | added) if added else self

    def without_hospital_lists(self) -> "Gazetteer":
        """Return a gazetteer without the entries that came from the hospital's own lists."""
        built_in = {
            term: (phi_type, confidence)
            for term, (phi_type, confidence) in self.entries.items()
            if confidence < CERTAIN
        }
        return Gazetteer(built_in)

    def find(self, notes: Sequence[Document]) -> list[list[Finding]]:
        return [self.find_in(note.text, _identity_field_values(note)) for note in notes]

    def find_in(self, text: str, record_mentions: Iterable[Mention] = ()) -> list[Finding]:
        """Find the entries, and `record_mentions`, in one text."""
        folded_text = fold(text)
        return merge_overlaps([*self._find_entries(folded_text), *_find_mentions(folded_text, record_mentions)])

    def _find_entries(self, text: str) -> Iterator[Finding]:
        # Consecutive places, such as a province and its city, are one finding and are context for each other.
        place_start_by_end: dict[int, int] = {}
        for term, start, end in self._matcher.find(text):
            phi_type, confidence = self.entries[term]
            is_lowercase_word = term.isascii() and " " not in term and text[start].islower()
            if is_lowercase_word and _needs_capital(term, phi_type, confidence):
                continue
            if phi_type == "LOCATION" and confidence < CERTAIN:
                suffix = _DIVISION_SUFFIX.match(text, end)
                if suffix:
                    end = suffix.end()
                follows_place = start in place_start_by_end
                if suffix or follows_place or _WORD_BEFORE_PLACE.search(text, max(start - 5, 0), start):
                    confidence = _CONFIDENCE_IN_CONTEXT
                start = place_start_by_end.get(start, start)
                place_start_by_end[end] = start
            yield Finding(start, end, phi_type, confidence)


class MentionMatcher:
    """Finds known mentions in any case and in their usual other spellings. A very short one must be the whole text."""

    def __init__(self, types_by_mention: dict[str, str]) -> None:
        self._types_by_mention = types_by_mention
        self._types_by_term = _types_by_spelling(item for item in types_by_mention.items() if item[1] != "AGE")
        self._matcher = TermMatcher(self._types_by_term) if self._types_by_term else None

    def find(self, folded_text: str) -> list[Finding]:
        if phi_type := self._types_by_mention.get(folded_text):
            return [Finding(0, len(folded_text), phi_type, CERTAIN)]
        matches = self._matcher.find(folded_text) if self._matcher else ()
        return [Finding(start, end, self._types_by_term[term], CERTAIN) for term, start, end in matches]


def _needs_capital(term: str, phi_type: str, confidence: float) -> bool:
    """Return whether `term` in lower case is an ordinary word, as "brown" is, and not a name typed in a hurry."""
    if phi_type == "PERSON" and confidence == CERTAIN:
        return is_ordinary_word(term)
    return phi_type != "PROFESSION"


def is_ordinary_word(lowercase_name: str) -> bool:
    """Return whether a name, if it is written in lower case, is more likely a word or an abbreviation."""
    return len(lowercase_name) < _MIN_LOWERCASE_NAME_LENGTH or lowercase_name in _NAMES_THAT_ARE_WORDS


def _identity_field_values(note: Document) -> Iterator[Mention]:
    """Yield the values of the record's fields that identify the patient, such as a name or a phone number."""
    for field_name, value in (*note.record.items(), *note.metadata.items()):
        if phi_type := identity_type(field_name):
            items = value if isinstance(value, list) else [value]
            texts = (str(item) for item in items if isinstance(item, str | int))
            yield from ((text, phi_type) for text in texts if not holds_no_phi(text, phi_type))


def _find_mentions(folded_text: str, mentions: Iterable[Mention]) -> Iterator[Finding]:
    types_by_term = _types_by_spelling(mentions)
    if not types_by_term:
        return
    text = lowercase(folded_text)
    for term, phi_type in types_by_term.items():
        start = text.find(term)
        while start >= 0:
            end = start + len(term)
            if is_on_word_boundaries(text, start, end):
                yield Finding(start, end, phi_type, CERTAIN)
            start = text.find(term, start + 1)


def _types_by_spelling(mentions: Iterable[Mention]) -> dict[str, str]:
    """Return the folded, lowercase terms to search for. Placeholders and very short mentions give none."""
    types_by_term: dict[str, str] = {}
    for mention, phi_type in mentions:
        term = lowercase(" ".join(fold(mention).split()))
        list_spellings = _chinese_spellings if HAS_HAN.search(term) else _latin_spellings
        types_by_term |= dict.fromkeys(list_spellings(term, is_name=phi_type == "PERSON"), phi_type)
    return types_by_term


def _chinese_spellings(term: str, is_name: bool) -> list[str]:
    if is_name:
        term = term.replace(" ", "")
    if len(term) < 2 or term in _CHINESE_PLACEHOLDERS:
        return []
    if is_name and len(term) == 2:
        # Record systems pad a name of two characters to the width of three.
        return [term, f"{term[0]} {term[1]}", f"{term[0]}  {term[1]}"]
    return [term]


def _latin_spellings(term: str, is_name: bool) -> list[str]:
    min_length = _MIN_LATIN_NAME_LENGTH if is_name and not term.isdigit() else _MIN_LATIN_TERM_LENGTH
    if len(term) < min_length or term in _LATIN_PLACEHOLDERS:
        return []
    if is_name and ", " in term:
        family_name, given_name = term.split(", ", 1)
        return [term, f"{given_name} {family_name}"]
    return [term]


@cache
def _built_in_entries() -> Entries:
    jobs = sorted(set(_read_value_lists(_JOB_LISTS)) - {"job"})
    job_entries = dict.fromkeys(jobs, ("PROFESSION", _CONFIDENCE_WITHOUT_CONTEXT))
    place_entries = dict.fromkeys(_read_value_lists(_PLACE_LISTS), ("LOCATION", _CONFIDENCE_WITHOUT_CONTEXT))
    return job_entries | place_entries


def _read_value_lists(list_names_by_locale: dict[str, str]) -> Iterator[str]:
    """Yield the lists' plain values and the options of values such as `{a|b}`. Other templates are skipped."""
    for locale, list_names in list_names_by_locale.items():
        for list_name in list_names.split():
            for value in value_lists(locale)[list_name]:
                if "{" not in value or re.fullmatch("{[^{}]*}", value):
                    yield from (lowercase(term) for term in value.strip("{}").split("|") if len(term) > 1)
