"""The identifiers that must not occur anywhere in a release. Rewriting hides them, and verification searches for them.

They are the phone numbers, ID numbers and e-mail addresses, and the hidden values that are too distinctive to occur by
chance. The values are kept on disk, behind a filter of bounded size.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus.characters import code_points
from corpus.folding import HAS_HAN, fold
from redaction.detection.detectors.terms import is_on_word_boundaries, lowercase
from redaction.detection.person_names import BED_NUMBER, DOCUMENT_WORD, could_be_name

_LONG_NUMBER = re.compile("[0-9][0-9]{10,}")
_NUMBER_PATTERN = re.compile(
    r"""
    1 (?<![\d.]1) (?: [3-9]\d{9} (?P<CONTACT>) (?![\da-z]|\.\d) )
    | [1-9] (?<![\d.]\d) \d{5} (?:19|20)\d\d (?:0[1-9]|1[0-2]) (?:0[1-9]|[12]\d|3[01]) \d{3}[\dx] (?P<ID>) (?!\d)
    """,
    re.VERBOSE | re.ASCII,
)
_EMAIL_DOMAIN = re.compile(r"(?<=[a-z\d])@(?:[a-z\d][a-z\d-]{0,62}\.){1,5}(?!png|jpe?g|gif|svg)[a-z]{2,12}(?![a-z\d])")
_EMAIL_USER = re.compile(r"[a-z\d][a-z\d._+-]*\Z")
# A pseudonym or a hash holds any number by chance.
_HASH = re.compile(r"(?=\d{0,19}[a-f])[\da-f]{20,}", re.ASCII)
_UUID_TAIL = re.compile(r"-[\da-f]{4}-[\da-f]{0,11}\Z")

# These may stand inside an identifier without changing it.
_SEPARATORS = " \r\n-_+^·\u200b\u200c\u200d\ufeff\xad"
_WITHOUT_SEPARATORS = str.maketrans("", "", _SEPARATORS)
_IS_CONTENT = np.ones(0x110000, dtype=bool)
_IS_CONTENT[code_points(_SEPARATORS)] = False
# A value is looked up by its last 2, 3 or 6 characters: the most that it has.
_KEY_LENGTHS = (2, 3, 6)
_HASH_MULTIPLIER = np.uint32(2_654_435_761)
_MAX_FILTER_BITS = 24
# A shorter number matches only without separators, or else a row of readings could spell it.
_MIN_SEPARATED_DIGITS = 11


class Hit(NamedTuple):
    """An occurrence of an identifier in a text."""

    start: int
    end: int
    type: str
    # The identifier, in lower case and without separators.
    term: str


def is_distinctive(mention: str, phi_type: str) -> bool:
    """Return whether a folded mention is unlikely to occur by chance, so that every occurrence can be hidden."""
    term = mention.translate(_WITHOUT_SEPARATORS)
    if phi_type == "PERSON":
        return could_be_name(mention) and (HAS_HAN.search(term) is not None or len(re.findall(r"\w\w+", mention)) > 1)
    if phi_type in ("ID", "CONTACT"):
        if term.isdigit():
            return len(term) >= 7 and not term.endswith("0000") and len(set(term)) > 2
        return len(term) >= 6 and ("@" in term or sum(map(str.isdigit, term)) >= 4) and not _HASH.search(term)
    if phi_type == "LOCATION":
        return len(HAS_HAN.findall(term)) >= 7 or (len(term) >= 12 and any(map(str.isdigit, term)))
    return False


class Identifiers:
    """Finds identifiers in text. Add the values, then call `finish`, then `find`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute(
            "CREATE TABLE IF NOT EXISTS identifiers (key, term, type, PRIMARY KEY (key, term)) WITHOUT ROWID"
        )
        connection.execute("CREATE TABLE IF NOT EXISTS allowed (term PRIMARY KEY) WITHOUT ROWID")
        # For each key length that occurs: whether some key has each hash.
        self._filters: dict[int, NDArray[np.bool_]] = {}
        self._shift = np.uint32(0)
        self.count = 0

    def add(self, mentions: Iterable[tuple[str, str]], is_detected: bool = False) -> None:
        """Add mentions with their types. A type that a field gave wins over a detector's, whichever came first."""
        rows = []
        for mention, phi_type in mentions:
            term = lowercase(mention).translate(_WITHOUT_SEPARATORS)
            key_length = max(length for length in _KEY_LENGTHS if length <= len(term))
            rows.append((term[-key_length:], term, phi_type))
        on_conflict = "IGNORE" if is_detected else "REPLACE"
        self._connection.executemany(f"INSERT OR {on_conflict} INTO identifiers VALUES (?, ?, ?)", rows)

    def finish(self) -> None:
        (self.count,) = self._connection.execute("SELECT count(*) FROM identifiers").fetchone()
        num_bits = min(self.count.bit_length() + 9, _MAX_FILTER_BITS)
        self._shift = np.uint32(32 - num_bits)
        keys = self._connection.execute("SELECT DISTINCT key FROM identifiers")
        while rows := keys.fetchmany(10_000):
            for length in {len(key) for (key,) in rows}:
                joined = code_points("".join(key for (key,) in rows if len(key) == length))
                hashes = dict(_rolling_hashes(joined, length))[length][::length]
                self._filters.setdefault(length, np.zeros(1 << num_bits, dtype=bool))[hashes >> self._shift] = True

    def allow(self, term: str) -> None:
        """Take note that the output holds `term` on purpose: as a surrogate, or because the user keeps it."""
        self._connection.execute("INSERT OR IGNORE INTO allowed VALUES (?)", (term,))

    def is_allowed(self, term: str) -> bool:
        return self._connection.execute("SELECT 1 FROM allowed WHERE term = ?", (term,)).fetchone() is not None

    def find(self, text: str) -> list[Hit]:
        """Return the occurrences of identifiers, which may overlap."""
        folded = lowercase(fold(text))
        hits = (*_find_patterns(folded), *self._find_values(folded))
        return [hit for hit in hits if not _is_inside_hash(folded, hit)]

    def _find_values(self, folded: str) -> Iterator[Hit]:
        if not self._filters or len(folded) < 2:
            return
        points = code_points(folded)
        offsets = _IS_CONTENT.take(points).nonzero()[0]
        points = points.take(offsets)
        for length, hashes in _rolling_hashes(points, max(self._filters)):
            if length not in self._filters:
                continue
            for index in self._filters[length].take(hashes >> self._shift).nonzero()[0].tolist():
                stop = index + length
                key = _to_text(points[index:stop])
                for term, phi_type in self._connection.execute(
                    "SELECT term, type FROM identifiers WHERE key = ?", (key,)
                ):
                    if len(term) <= stop and _to_text(points[stop - len(term) : stop]) == term:
                        hit = Hit(int(offsets[stop - len(term)]), int(offsets[stop - 1]) + 1, phi_type, term)
                        if _stands_apart(folded, hit):
                            yield hit


def _rolling_hashes(points: NDArray[np.uint32], max_length: int) -> Iterator[tuple[int, NDArray[np.uint32]]]:
    """Yield each key length, with the hash of the key of that length that starts at each offset."""
    hashes = points * _HASH_MULTIPLIER
    for length in range(2, min(max_length, len(points)) + 1):
        hashes = (hashes[:-1] + points[length - 1 :]) * _HASH_MULTIPLIER
        if length in _KEY_LENGTHS:
            yield length, hashes


def _to_text(points: NDArray[np.uint32]) -> str:
    return points.tobytes().decode("utf-32-le", "replace")


def _stands_apart(folded: str, hit: Hit) -> bool:
    """Return whether the hit is the identifier itself, and not a part of a longer word or number."""
    before, after = folded[max(hit.start - 2, 0) : hit.start], folded[hit.end : hit.end + 2]
    if len(hit.term) == 2:
        # Two characters often meet by chance in running text.
        ends_here = not after[:1].isalpha() or DOCUMENT_WORD.match(folded, hit.end) is not None
        starts_here = not before[-1:].isalpha() or BED_NUMBER.fullmatch(before) is not None
        return starts_here and ends_here and "\n" not in folded[hit.start : hit.end]
    if hit.term.isdigit() and len(hit.term) < _MIN_SEPARATED_DIGITS:
        is_decimal = re.fullmatch(r"\d\.", before) or re.fullmatch(r"\.\d", after)
        if is_decimal or re.search(r"[\s+]", folded[hit.start : hit.end]):
            return False
    return is_on_word_boundaries(folded, hit.start, hit.end)


def _find_patterns(folded: str) -> Iterator[Hit]:
    for run in _LONG_NUMBER.finditer(folded):
        if match := _NUMBER_PATTERN.match(folded, run.start()):
            yield Hit(*match.span(), match.lastgroup or "ID", match[0])
    if "@" in folded:
        for domain in _EMAIL_DOMAIN.finditer(folded):
            if user := _EMAIL_USER.search(folded, max(domain.start() - 64, 0), domain.start()):
                yield Hit(user.start(), domain.end(), "CONTACT", folded[user.start() : domain.end()])


def _is_inside_hash(folded: str, hit: Hit) -> bool:
    window_start = max(hit.start - 64, 0)
    if _UUID_TAIL.search(folded, window_start, hit.start):
        return True
    hashes = _HASH.finditer(folded, window_start, hit.end + 64)
    return any(match.start() <= hit.start + 1 and hit.end <= match.end() for match in hashes)
