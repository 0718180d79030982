"""Rewrite plain text, as one note for the file, for each block or for each line."""

from itertools import groupby
from typing import IO

from corpus.readers.encoding import bounded_lines
from redaction.release.files.context import RewriteContext


def rewrite_plain_text(context: RewriteContext, out: IO[bytes]) -> None:
    source, unit = context.source, context.settings.text_unit
    with context.text_streams(out) as (reader, writer):
        if unit == "file":
            writer.write(context.rewrite_text(reader.read()))
            return
        numbered_lines = enumerate(bounded_lines(reader, source), 1)
        if unit == "line":
            for number, line in numbered_lines:
                writer.write(context.rewrite_text(line, f"{source}:{number}"))
            return
        for _, block in groupby(numbered_lines, key=lambda numbered: numbered[1].isspace()):
            numbers, lines = zip(*block, strict=True)
            writer.write(context.rewrite_text("".join(lines), f"{source}:{numbers[0]}"))
