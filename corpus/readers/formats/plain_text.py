"""Read plain text. A note is the file, a block between blank lines, or a line."""

from collections.abc import Iterable
from itertools import groupby

from corpus.document import BadRecord
from corpus.readers.encoding import bounded_lines, open_text
from corpus.readers.records import Record, Records, oversized_record
from corpus.readers.source import MAX_RECORD_CHARS, Source
from corpus.settings import ReadSettings

_MAX_SINGLE_NOTE_BYTES = 1 << 16
# If blocks are longer than this on average, the blank lines probably do not separate notes.
_MAX_MEAN_BLOCK_LINES = 100


def choose_text_unit(source: Source, settings: ReadSettings, has_several_text_files: bool) -> str:
    """Decide what one note is in this file: "file", "block" or "line"."""
    if settings.text_unit != "auto":
        return settings.text_unit
    if (has_several_text_files or settings.keeps_small_files_whole) and source.size <= _MAX_SINGLE_NOTE_BYTES:
        return "file"
    with open_text(source, settings.encoding) as stream:
        lines = stream.read(1 << 18).split("\n")
    groups = groupby(lines, key=lambda line: bool(line.strip()))
    block_lengths = [len(list(group)) for has_text, group in groups if has_text]
    if len(block_lengths) > 1 and sum(block_lengths) <= _MAX_MEAN_BLOCK_LINES * len(block_lengths):
        return "block"
    return "line"


def read_plain_text(source: Source, settings: ReadSettings) -> Records:
    file_name = str(source)
    if settings.text_unit == "file":
        # Line ends stay as they are, because offsets count in the untouched text.
        with open_text(source, settings.encoding, newline="") as stream:
            yield Record(file_name, {"text": stream.read(MAX_RECORD_CHARS + 1)})
        return
    with open_text(source, settings.encoding) as stream:
        numbered_lines = enumerate(bounded_lines(stream, source), 1)
        for is_blank, block in groupby(numbered_lines, key=lambda numbered: numbered[1].isspace()):
            if is_blank:
                continue
            if settings.text_unit == "line":
                for number, line in block:
                    yield Record(f"{file_name}:{number}", {"text": line.rstrip("\n")})
            else:
                yield _read_block(block, file_name)


def _read_block(numbered_lines: Iterable[tuple[int, str]], file_name: str) -> Record | BadRecord:
    """Join the lines of a block, without holding more than one record's worth of them."""
    first_number, length = 0, 0
    lines = []
    for number, line in numbered_lines:
        first_number = first_number or number
        length += len(line)
        if length <= MAX_RECORD_CHARS:
            lines.append(line)
    location = f"{file_name}:{first_number}"
    if length > MAX_RECORD_CHARS:
        return oversized_record(location)
    return Record(location, {"text": "".join(lines).rstrip("\n")})
