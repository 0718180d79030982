"""Read CSV and TSV in which a backslash escapes quotes, delimiters and line breaks, as MySQL and Spark write them."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, pairwise

from corpus.readers.source import Source

_ESCAPE = re.compile(r"\\(\r\n|.|\Z)", re.DOTALL)


def may_have_escapes(source: Source, delimiter: str) -> bool:
    """Return whether a backslash stands before a quote, a delimiter or a line end. A quick test on the raw bytes."""
    # The zero is for UTF-16.
    pattern = re.compile(rb'\\\0?["\r\n' + re.escape(delimiter.encode()) + b"]")
    with source.open() as stream:
        blocks = iter(partial(stream.read, 1 << 20), b"")
        return any(pattern.search(before[-2:] + block) for before, block in pairwise(chain([b""], blocks)))


def prepare_escapes(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """Yield the lines for a csv reader whose escape character is the backslash.

    That reader would turn \\n into n, so such backslashes are doubled here. The cleaning rules decode them later.
    """

    def prepare(escape: re.Match[str]) -> str:
        if escape[1] == "\r\n":
            return "\\\n"
        return escape[0] if escape[1] in ("\\", '"', "\r", "\n", delimiter) else "\\" + escape[0]

    for line, next_line in pairwise(chain(lines, [""])):
        prepared = _ESCAPE.sub(prepare, line)
        # Of a CRLF inside a cell, MySQL escapes only the LF.
        if line.endswith("\r") and next_line == "\\\n" and not line.endswith("\\\r"):
            prepared = prepared[:-1] + "\\\r"
        yield prepared
