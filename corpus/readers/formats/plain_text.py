"""Plain text: a note per file, per block or per line."""

from itertools import groupby

from corpus.readers.encoding import bounded_lines, open_text
from corpus.readers.records import Record, Records, too_long
from corpus.readers.source import LONGEST_RECORD, Source
from corpus.settings import ReadSettings

_LARGEST_SINGLE_NOTE = 1 << 16
_LONGEST_USUAL_BLOCK = 100


def choose_unit(source: Source, settings: ReadSettings, has_siblings: bool) -> str:
    if settings.text_unit != "auto":
        return settings.text_unit
    if (has_siblings or settings.keeps_small_files_whole) and source.size <= _LARGEST_SINGLE_NOTE:
        return "file"
    with open_text(source, settings.encoding) as stream:
        lines = stream.read(1 << 18).split("\n")
    blocks = [len(list(group)) for has_text, group in groupby(lines, lambda line: bool(line.strip())) if has_text]
    return "block" if len(blocks) > 1 and sum(blocks) <= _LONGEST_USUAL_BLOCK * len(blocks) else "line"


def read_plain_text(source: Source, settings: ReadSettings) -> Records:
    name = str(source)
    if settings.text_unit == "file":
        # Line ends stay as they are: offsets count in the untouched text.
        with open_text(source, settings.encoding, newline="") as stream:
            yield Record(name, {"text": stream.read(LONGEST_RECORD + 1)})
        return
    with open_text(source, settings.encoding) as stream:
        numbered = enumerate(bounded_lines(stream, source), 1)
        for is_blank, group in groupby(numbered, lambda pair: pair[1].isspace()):
            if is_blank:
                continue
            if settings.text_unit == "line":
                yield from (Record(f"{name}:{number}", {"text": line.rstrip("\n")}) for number, line in group)
                continue
            first, lines, length = 0, [], 0
            for number, line in group:
                first, length = first or number, length + len(line)
                if length <= LONGEST_RECORD:
                    lines.append(line)
            place = f"{name}:{first}"
            yield too_long(place) if length > LONGEST_RECORD else Record(place, {"text": "".join(lines).rstrip("\n")})
