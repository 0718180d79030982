"""Plain text, CSV and TSV."""

import re
from itertools import groupby, islice
from typing import IO

from corpus.readers.encoding import bounded_lines
from corpus.readers.formats.rows import filled
from corpus.readers.formats.table import table_layout, written_rows
from redaction.files.records import Walk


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
                changes = changed_cells(walk, names, cells, place)
                places = [each.span() for each in cell.finditer(row)] if changes else []
                for index in sorted(changes, reverse=True):
                    start, end = places[index]
                    row = row[:start] + _written(changes[index], row[start:end], separator) + row[end:]
            writer.write(row)


def changed_cells(walk: Walk, names: list[str], cells: list, place: str) -> dict[int, str]:
    """By column. One whose name is missing or repeats goes by its number."""
    keys = [name if name and name not in names[:index] else f"{name}#{index + 1}" for index, name in enumerate(names)]
    keys += [f"#{index + 1}" for index in range(len(keys), len(cells))]
    values = dict.fromkeys(keys, "") | dict(zip(keys, cells, strict=False))
    return {keys.index(name): value for name, value in walk.record(values, place).items()}


def _written(value: str, old: str, separator: str) -> str:
    padding = " " * (len(old) - len(old.lstrip(" ")))
    needs_quotes = (
        old.lstrip(" ").startswith('"') or value.startswith('"') or any(each in value for each in f"{separator}\r\n")
    )
    return padding + ('"' + value.replace('"', '""') + '"' if needs_quotes else value)
