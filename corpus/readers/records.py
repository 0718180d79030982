"""What every format's reader yields."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from corpus.document import BadRecord


class Record(NamedTuple):
    source: str
    values: dict[str, Any]


Records = Iterator[Record | BadRecord]
