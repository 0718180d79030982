"""Rewrite plain text, as one note for the file, for each block or for each line, or as HL7 v2 messages."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import IO

from corpus.readers.encoding import bounded_lines, open_text
from redaction.release.editing import Text
from redaction.release.files.context import RewriteContext
from redaction.release.grids import learn_from_grid
from redaction.release.hl7 import is_hl7
from runkit.errors import UserError

# What separates the cells of a table that is printed as text.
_CELL_GAP = re.compile(r"\s*[\t|│,]\s*| {2,}|\u3000+")
_MAX_TABLE_LINE_LENGTH = 200


def rewrite_plain_text(context: RewriteContext, out: IO[bytes]) -> None:
    with open_text(context.source, context.settings.encoding) as stream:
        holds_messages = is_hl7(stream.read(1024))
    if context.source.suffix == ".hl7" and not holds_messages:
        raise UserError(f"{context.source} does not start with an MSH segment. Export it again as HL7 v2.")
    unit = "message" if holds_messages else context.settings.text_unit
    with context.text_streams(out) as (reader, writer):
        if unit == "file":
            writer.write(_rewrite_note(context, reader.read(), context.file))
            return
        for number, text in _split(bounded_lines(reader, context.source), unit):
            writer.write(_rewrite_note(context, text, context.record({}, f"{context.source}:{number}")))


def _rewrite_note(context: RewriteContext, text: str, record: Text) -> str:
    rows = [_CELL_GAP.split(line.strip(" |│")) for line in text.splitlines() if len(line) <= _MAX_TABLE_LINE_LENGTH]
    if not is_hl7(text):
        learn_from_grid([row for row in rows if len(row) > 1], record, context.editor)
    return context.rewrite_text(text, record)


def _split(lines: Iterable[str], unit: str) -> Iterator[tuple[int, str]]:
    """Yield each line, block or message, with the number of its first line."""
    numbered_lines = enumerate(lines, 1)
    if unit == "line":
        yield from numbered_lines
        return
    num_messages = 0

    def group_of(numbered: tuple[int, str]) -> int:
        nonlocal num_messages
        _, line = numbered
        if unit == "block":
            return line.isspace()
        # A batch's header segments stay with its first message.
        num_messages += line.lstrip("\x0b\x1c").startswith("MSH")
        return max(num_messages, 1)

    for _, group in groupby(numbered_lines, key=group_of):
        numbers, group_lines = zip(*group, strict=True)
        yield numbers[0], "".join(group_lines)
