"""What every format's reader yields."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from corpus.document import BadRecord
from corpus.readers.source import LONGEST_RECORD


class Record(NamedTuple):
    source: str
    values: dict[str, Any]


Records = Iterator[Record | BadRecord]


def too_long(place: str) -> BadRecord:
    return BadRecord(place, f"the record has more than {LONGEST_RECORD:,} characters. Split it into notes.")
