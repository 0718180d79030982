"""Read CCKS 2017: the note in NAME.txtoriginal.txt, and in NAME.txt a line for each of its spans.

A line holds the mention, its start, its inclusive end and its type.
"""

import re

from corpus.annotations.convention_choice import RawNote
from corpus.annotations.conventions import RawSpan
from corpus.annotations.layouts import INCLUSIVE_RULES
from corpus.annotations.offsets import SpanValidator
from corpus.document import Document
from corpus.readers.encoding import bounded_lines, is_undecoded, open_text
from corpus.readers.fields import UNDECODED
from corpus.readers.records import oversized_record
from corpus.readers.source import MAX_RECORD_CHARS, Source
from runkit.errors import UserError

# What the name of the note's file has before its suffix.
NOTE_MARK = ".txtoriginal"

_OFFSET = re.compile(r"[0-9]{1,12}")


def read_ccks2017(name: str, text_file: Source, label_file: Source, validator: SpanValidator) -> Document:
    """Read one note from its two files."""
    encoding = validator.settings.encoding
    with open_text(text_file, encoding, newline="") as stream:
        text = stream.read(MAX_RECORD_CHARS + 1)
    if len(text) > MAX_RECORD_CHARS:
        raise UserError(str(oversized_record(str(text_file))))
    if is_undecoded(text):
        raise UserError(f"{text_file}: {UNDECODED}")

    with open_text(label_file, encoding) as stream:
        lines = enumerate(bounded_lines(stream, label_file), 1)
        raw_spans = [_parse_line(line, f"{label_file}:{number}") for number, line in lines if line.strip(" \t\n\x1a")]
    (spans,) = validator.validate_file([RawNote(text, raw_spans, INCLUSIVE_RULES)])
    return Document(name, text, str(text_file), spans=spans)


def _parse_line(line: str, place: str) -> RawSpan:
    if is_undecoded(line):
        raise UserError(f"{place}: {UNDECODED}")
    # From the right, because the mention can hold spaces.
    columns = line.rsplit(maxsplit=3)
    if len(columns) != 4 or not all(map(_OFFSET.fullmatch, columns[1:3])):
        raise UserError(f"{place} is not a mention, a start, an end and a type, with tabs between. Correct the line.")
    quote, start, end, span_type = columns
    return RawSpan(place, int(start), int(end), span_type, quote)
