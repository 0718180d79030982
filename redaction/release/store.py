"""What the first pass has found, in a temporary SQLite database. Memory use does not grow with the input."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from redaction.detection.detectors.gazetteer import MentionMatcher
from redaction.detection.findings import Decision
from redaction.detection.pinyin import pinyin_spellings
from redaction.release.identifiers import Identifiers
from runkit.errors import UserError

# A scope, such as a file of many patients, is searched for this many mentions at most. The distinctive ones among the
# rest are still found, as `Identifiers`.
_MAX_MENTIONS = 2_000
# With more ids than this, a scope is about many patients.
_MAX_LINKED_IDS = 20
_MIN_ID_LENGTH = 4


@dataclass(frozen=True)
class Mentions:
    """The PHI that is known in some scopes, as the type of each folded mention."""

    # Found by detectors.
    found: dict[str, str]
    # Given by a field or a label.
    given: dict[str, str]

    @cached_property
    def given_matcher(self) -> MentionMatcher:
        return MentionMatcher(self.given)

    @cached_property
    def matcher(self) -> MentionMatcher:
        """Finds all the mentions, and the names in pinyin too."""
        known = self.found | self.given
        names = (mention for mention, phi_type in known.items() if phi_type == "PERSON")
        in_pinyin = [spelling for name in names for spelling in pinyin_spellings(name)]
        spellings = (spelling.replace(" ", gap) for spelling in in_pinyin for gap in ("", " ", "_", "-"))
        return MentionMatcher(dict.fromkeys(spellings, "PERSON") | known)


class FindingStore:
    """The decisions for each distinct text, the mentions in each scope, and the identifiers of the whole input."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("CREATE TABLE decisions (text_hash INTEGER PRIMARY KEY, decisions TEXT)")
        connection.execute(
            "CREATE TABLE mentions (scope, is_given, mention, type, PRIMARY KEY (scope, is_given, mention)) "
            "WITHOUT ROWID"
        )
        self.identifiers = Identifiers(connection)
        # Only for the second pass, when nothing is added any more.
        self.read_mentions = lru_cache(maxsize=64)(self._read_mentions)

    def add_decisions(self, text_hash: int, decisions: Sequence[Decision]) -> None:
        self._connection.execute("INSERT OR IGNORE INTO decisions VALUES (?, ?)", (text_hash, json.dumps(decisions)))

    def read_decisions(self, text_hash: int) -> list[Decision] | None:
        row = self._connection.execute("SELECT decisions FROM decisions WHERE text_hash = ?", (text_hash,)).fetchone()
        if row is None:
            return None
        return [] if row[0] == "[]" else [Decision(*fields) for fields in json.loads(row[0])]

    def require_decisions(self, text_hash: int) -> list[Decision]:
        """Return the decisions for a text that the first pass must have seen."""
        decisions = self.read_decisions(text_hash)
        if decisions is None:
            raise UserError("The input changed while it was being read. Wait until it is complete, and run this again.")
        return decisions

    def add_mentions(self, scopes: Iterable[str], types_by_mention: dict[str, str], is_given: bool = False) -> None:
        rows = ((scope, is_given, *mention) for scope in scopes for mention in types_by_mention.items())
        self._connection.executemany("INSERT OR REPLACE INTO mentions VALUES (?, ?, ?, ?)", rows)

    def _read_mentions(self, scopes: tuple[str, ...]) -> Mentions:
        """Return the mentions of `scopes`, and of the patients whose ids are among those mentions.

        That leads from a visit to its patient, and from a note that quotes a record number to that record.
        """
        mentions = Mentions({}, {})
        self._read_into(mentions, scopes)
        known = mentions.found | mentions.given
        ids = [mention for mention, phi_type in known.items() if phi_type == "ID" and len(mention) >= _MIN_ID_LENGTH]
        if len(ids) <= _MAX_LINKED_IDS:
            self._read_into(mentions, [scope for identifier in ids if (scope := f"id {identifier}") not in scopes])
        return mentions

    def _read_into(self, mentions: Mentions, scopes: Iterable[str]) -> None:
        query = "SELECT mention, type FROM mentions WHERE scope = ? AND is_given = ? LIMIT ?"
        for scope in scopes:
            mentions.found.update(self._connection.execute(query, (scope, False, _MAX_MENTIONS)))
            mentions.given.update(self._connection.execute(query, (scope, True, _MAX_MENTIONS)))
