"""CSV and TSV, with any usual separator, title rows above the header, and empty rows."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from corpus.document import BadRecord
from corpus.readers.encoding import bounded_lines, open_text
from corpus.readers.fields import no_text_field
from corpus.readers.formats.rows import (
    ROWS_SEARCHED,
    filled,
    find_header,
    is_export_header,
    likeliest_header,
    read_rows,
)
from corpus.readers.records import Records
from corpus.readers.source import LONGEST_LINE, Source
from corpus.settings import ReadSettings
from runkit.errors import UserError

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"


def read_table(source: Source, settings: ReadSettings) -> Records:
    if layout := table_layout(source, settings):
        line, separator, header = layout
        with open_text(source, settings.encoding, newline="") as stream:
            rows = _numbered_rows(islice(bounded_lines(stream, source), line, None), separator, line, str(source))
            yield from read_rows(header, rows, settings, str(source))


def table_layout(source: Source, settings: ReadSettings) -> tuple[int, str, list[str]] | None:
    """The line that the header ends on, the separator and the header. None for a file without rows."""
    csv.field_size_limit(LONGEST_LINE)
    splits = _first_rows(source, settings)
    found = find_header([cells for _, _, cells in splits], settings)
    if found is None:
        if names := likeliest_header(cells for _, _, cells in splits):
            raise no_text_field(names, settings, str(source))
        return None
    line, separator, header = splits[found]
    # With one column there is nothing to separate, and a comma is text.
    return line, separator if len(header) > 1 else _NO_SEPARATOR, header


def written_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[str, list[str]]]:
    """Each row as it stands in the file, and its cells."""
    taken: list[str] = []
    for cells in csv.reader(_remembered(lines, taken), **_dialect(separator)):
        yield "".join(taken), cells
        taken.clear()


def _remembered(lines: Iterable[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line


def has_table_header(source: Source, settings: ReadSettings) -> bool:
    """Excel's "Unicode Text" is a table in a .txt file."""
    rows = [cells for _, _, cells in _first_rows(source, settings)]
    found = find_header(rows, settings)
    return found is not None and len(filled(rows[found])) > 1 and is_export_header(filled(rows[found]), settings)


def _first_rows(source: Source, settings: ReadSettings) -> list[tuple[int, str, list[str]]]:
    """Split by each possible separator, in order: the line that each ends on, its separator, and its cells."""
    with open_text(source, settings.encoding, newline="") as stream:
        head = [line[:10_000] for line in islice(bounded_lines(stream, source), ROWS_SEARCHED)]
    separators = _SEPARATORS
    if head and (declared := re.fullmatch(r'"?sep=(.)"?\s*', head[0], re.IGNORECASE)):
        separators, head = declared[1], ["\n", *head[1:]]
    splits = []
    for separator in separators:
        reader = csv.reader(head, **_dialect(separator))
        with suppress(csv.Error):
            for cells in reader:
                splits.append((reader.line_num, separator, cells))
    return sorted(splits, key=lambda split: split[0])


def _dialect(separator: str) -> dict:
    return {"delimiter": separator, "skipinitialspace": True}


def _numbered_rows(
    lines: Iterable[str], separator: str, skipped: int, name: str
) -> Iterator[tuple[str, list[str]] | BadRecord]:
    taken: list[str] = []
    reader = csv.reader(_remembered(lines, taken), **_dialect(separator))
    while True:
        line = skipped + reader.line_num + 1
        taken.clear()
        try:
            cells = next(reader)
            if len(taken) > 1 or taken[0].count('"') % 2:
                # A quote left open swallows the rows after it. Only the strict parser notices.
                padding = rf'(?<=") +(?={re.escape(separator)}|[\r\n]|$)'
                list(csv.reader([re.sub(padding, "", part) for part in taken], strict=True, **_dialect(separator)))
        except StopIteration:
            return
        except csv.Error as error:
            cause = (
                'a quoted cell starts here and does not end properly. Close it, and double each quote inside it ("").'
            )
            if len(taken) > 1:
                raise UserError(f"{name}:{line}: {cause}") from error
            yield BadRecord(f"{name}:{line}", cause)
        else:
            yield f"{name}:{line}", cells
