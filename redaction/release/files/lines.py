"""Plain text, CSV and TSV."""

import re
from itertools import groupby, islice
from typing import IO

from corpus.readers.encoding import bounded_lines
from corpus.readers.formats.rows import filled
from corpus.readers.formats.table import table_layout, written_rows
from redaction.release.files.records import Walk, row_values

_QUOTES_AS_TEXT = re.compile(r' *"(?:[^"]|"")*+" *[^ ].*', re.DOTALL)


def rewrite_plain_text(walk: Walk, out: IO[bytes]) -> None:
    unit = walk.settings.text_unit
    with walk.texts(out) as (reader, writer):
        if unit == "file":
            writer.write(walk.text(reader.read()))
            return
        numbered = enumerate(bounded_lines(reader, walk.source), 1)
        for _, group in groupby(numbered, lambda pair: pair[0] if unit == "line" else pair[1].isspace()):
            numbers, lines = zip(*group, strict=True)
            writer.write(walk.text("".join(lines), f"{walk.source}:{numbers[0]}"))


def rewrite_table(walk: Walk, out: IO[bytes]) -> None:
    line, separator, header = table_layout(walk.source, walk.settings) or (1, ",", [])
    names, mark = [name.strip() for name in header], re.escape(separator)
    cell = re.compile(rf'(?:^|(?<={mark})) *+(?:"(?:[^"]++|"")*+"?)?[^{mark}\r\n]*+')
    with walk.texts(out) as (reader, writer):
        lines = bounded_lines(reader, walk.source)
        above = list(islice(lines, line))
        writer.write(walk.text("".join(above[:-1])) + "".join(above[-1:]))
        for row, cells in written_rows(lines, separator):
            place, line = f"{walk.source}:{line + 1}", line + max(row.count("\n"), 1)
            if filled(cells) not in ([], filled(names), ["```"]):
                places = [each.span() for each in cell.finditer(row)]
                written = [row[start:end] for start, end in places]
                # In "头痛"三天 the quotes are text, which a parser would drop.
                cells = [
                    old if _QUOTES_AS_TEXT.fullmatch(old) else own for old, own in zip(written, cells, strict=True)
                ]
                for index, new in sorted(changed_cells(walk, names, cells, place).items(), reverse=True):
                    start, end = places[index]
                    row = row[:start] + _written(new, written[index], separator) + row[end:]
            writer.write(row)


def changed_cells(walk: Walk, names: list[str], cells: list, place: str) -> dict[int, str]:
    values = row_values(names, cells)
    return {list(values).index(name): value for name, value in walk.record(values, place).items()}


def _written(value: str, old: str, separator: str) -> str:
    if _QUOTES_AS_TEXT.fullmatch(old):
        return value.replace(separator, " ") if old.count(separator) < value.count(separator) else value
    padding = " " * (len(old) - len(old.lstrip(" ")))
    needs_quotes = (
        old.lstrip(" ").startswith('"') or value.startswith('"') or any(each in value for each in f"{separator}\r\n")
    )
    return padding + ('"' + value.replace('"', '""') + '"' if needs_quotes else value)
