"""Plain text: a note per file, per block or per line."""

from itertools import groupby
from pathlib import Path

from corpus.readers.encoding import open_text
from corpus.readers.records import Record, Records
from corpus.settings import ReadSettings

_LARGEST_SINGLE_NOTE = 1 << 16
_LONGEST_USUAL_BLOCK = 100


def choose_unit(path: Path, settings: ReadSettings, has_siblings: bool) -> str:
    if settings.text_unit != "auto":
        return settings.text_unit
    if has_siblings and path.stat().st_size <= _LARGEST_SINGLE_NOTE:
        return "file"
    with open_text(path, settings.encoding) as stream:
        lines = stream.readlines(1 << 20)
    blocks = [len(list(group)) for is_blank, group in groupby(lines, str.isspace) if not is_blank]
    return "block" if len(blocks) > 1 and sum(blocks) <= _LONGEST_USUAL_BLOCK * len(blocks) else "line"


def read_plain_text(path: Path, settings: ReadSettings) -> Records:
    if settings.text_unit == "file":
        # Line ends stay as they are: offsets count in the untouched text.
        with open_text(path, settings.encoding, newline="") as stream:
            yield Record(str(path), {"text": stream.read()})
        return
    with open_text(path, settings.encoding) as stream:
        for is_blank, group in groupby(enumerate(stream, 1), lambda numbered: numbered[1].isspace()):
            if is_blank:
                continue
            for lines in ([line] for line in group) if settings.text_unit == "line" else [list(group)]:
                yield Record(f"{path}:{lines[0][0]}", {"text": "".join(line for _, line in lines).rstrip("\n")})
