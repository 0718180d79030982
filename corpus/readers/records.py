"""The record type that every format's reader yields."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from corpus.document import BadRecord
from corpus.readers.source import MAX_RECORD_CHARS


class Record(NamedTuple):
    """One row, object or element of a file, with the field names that the file uses."""

    # The file and line, such as "notes.csv:12".
    location: str
    values: dict[str, Any]


Records = Iterator[Record | BadRecord]


class Unreadable(Exception):
    """A document is damaged, locked or over a limit. The message is the cause for its `BadRecord`."""


def oversized_record(location: str) -> BadRecord:
    return BadRecord(location, f"the record has more than {MAX_RECORD_CHARS:,} characters. Split it into notes.")
