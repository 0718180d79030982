"""Rewrite plain text, as one note for the file, for each block or for each line, or as HL7 v2 messages."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import IO

from corpus.readers.encoding import bounded_lines, open_text
from corpus.readers.hl7_syntax import is_hl7
from redaction.release.files.context import RewriteContext
from runkit.errors import UserError

_SAMPLE_CHARACTERS = 1 << 16


def rewrite_plain_text(context: RewriteContext, out: IO[bytes]) -> None:
    with open_text(context.source, context.settings.encoding) as stream:
        holds_messages = is_hl7(stream.read(_SAMPLE_CHARACTERS))
    if context.source.suffix == ".hl7" and not holds_messages:
        raise UserError(f"{context.source} has no MSH segment. Export it again as HL7 v2.")
    unit = "message" if holds_messages else context.settings.text_unit
    with context.text_streams(out) as (reader, writer):
        if unit == "file":
            writer.write(context.rewrite_text(reader.read(), context.file))
            return
        for number, text in _split(bounded_lines(reader, context.source), unit):
            writer.write(context.rewrite_text(text, context.record({}, f"{context.source}:{number}")))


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
        num_messages += "MSH|" in line
        return max(num_messages, 1)

    for _, group in groupby(numbered_lines, key=group_of):
        numbers, group_lines = zip(*group, strict=True)
        yield numbers[0], "".join(group_lines)
