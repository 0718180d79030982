"""What the first pass has found, in a temporary SQLite database. Memory use does not grow with the input."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Self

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


def decisions_from_json(decisions_json: str) -> list[Decision]:
    return [] if decisions_json == "[]" else [Decision(*fields) for fields in json.loads(decisions_json)]


class FindingStore:
    """The decisions for each distinct text, the mentions in each scope, and the identifiers of the whole input."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("CREATE TABLE IF NOT EXISTS texts (text_hash INTEGER PRIMARY KEY, decisions, mentions)")
        connection.execute(
            "CREATE TABLE IF NOT EXISTS mentions "
            "(scope, is_given, mention, type, PRIMARY KEY (scope, is_given, mention)) WITHOUT ROWID"
        )
        self.identifiers = Identifiers(connection)
        # Only for the second pass, when nothing is added any more.
        self.read_mentions = lru_cache(maxsize=64)(self._read_mentions)

    @contextmanager
    def shared_copy(self, folder: Path | None) -> Iterator[Path]:
        """Yield a file for `open_copy`. It loses its name when the block ends, and stays readable where it is open."""
        self._connection.commit()
        with NamedTemporaryFile(dir=folder) as file:
            with closing(sqlite3.connect(file.name)) as copy:
                copy.execute("PRAGMA synchronous = OFF")
                self._connection.backup(copy)
            yield Path(file.name).resolve()

    @classmethod
    def open_copy(cls, path: Path) -> Self:
        """Open another process's finished store, for reading."""
        store = cls(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True))
        store.identifiers.finish()
        return store

    def add_text(self, text_hash: int) -> bool:
        """Take note that a text is waiting for the detectors. Return False if an equal one was added before."""
        return self._connection.execute("INSERT OR IGNORE INTO texts (text_hash) VALUES (?)", (text_hash,)).rowcount > 0

    def add_decisions(self, text_hash: int, decisions_json: str, mentions: dict[str, str]) -> None:
        """Store a text's decisions, and the mentions that it adds to its scopes."""
        row = (text_hash, decisions_json, json.dumps(mentions) if mentions else None)
        self._connection.execute("INSERT OR REPLACE INTO texts VALUES (?, ?, ?)", row)

    def require_decisions(self, text_hash: int) -> list[Decision]:
        """Return the decisions for a text that the first pass must have seen."""
        row = self._connection.execute("SELECT decisions FROM texts WHERE text_hash = ?", (text_hash,)).fetchone()
        if row is None:
            raise UserError("The input changed while it was being read. Wait until it is complete, and run this again.")
        return decisions_from_json(row[0])

    def mentions_of_text(self, text_hash: int) -> dict[str, str]:
        row = self._connection.execute("SELECT mentions FROM texts WHERE text_hash = ?", (text_hash,)).fetchone()
        return json.loads(row[0]) if row[0] else {}

    def add_mentions(
        self, scopes: Iterable[str], types_by_mention: dict[str, str], is_given: bool = False, is_detected: bool = False
    ) -> None:
        """Add mentions to scopes. A type that a field gave wins over a detector's, whichever came first."""
        rows = ((scope, is_given, *mention) for scope in scopes for mention in types_by_mention.items())
        on_conflict = "IGNORE" if is_detected else "REPLACE"
        self._connection.executemany(f"INSERT OR {on_conflict} INTO mentions VALUES (?, ?, ?, ?)", rows)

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
