"""CSV and TSV, with any usual separator, title rows above the header, and empty rows."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from corpus.readers.encoding import bounded_lines, open_text
from corpus.readers.fields import no_text_field
from corpus.readers.formats.rows import ROWS_SEARCHED, filled, find_header, likeliest_header, read_rows
from corpus.readers.records import Records
from corpus.readers.source import LONGEST_LINE, Source
from corpus.settings import ReadSettings
from runkit.errors import UserError

_SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"


def read_table(source: Source, settings: ReadSettings) -> Records:
    csv.field_size_limit(LONGEST_LINE)
    with open_text(source, settings.encoding, newline="") as stream:
        head = [line[:10_000] for line in islice(bounded_lines(stream, source), ROWS_SEARCHED)]
    if not filled(head):
        return
    separator, header_line = _find_header(head, settings, source)
    with open_text(source, settings.encoding, newline="") as stream:
        rows = _numbered_rows(
            islice(bounded_lines(stream, source), header_line, None), separator, header_line, str(source)
        )
        yield from read_rows(next(rows)[1], rows, settings, str(source))


def _find_header(head: list[str], settings: ReadSettings, source: Source) -> tuple[str, int]:
    """The separator, and the index of the first line that names a text field when split by it."""
    separators = _SEPARATORS
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', head[0], re.IGNORECASE):
        separators, head = declared[1], ["", *head[1:]]
    places = [(index, separator) for index in range(len(head)) for separator in separators]
    splits = [next(csv.reader([head[index]], **_dialect(separator)), []) for index, separator in places]
    found = find_header(splits, settings)
    if found is None:
        raise no_text_field(likeliest_header(splits), settings, str(source))
    index, separator = places[found]
    # With one column there is nothing to separate, and a comma is text.
    return separator if any(each in head[index] for each in separators) else _NO_SEPARATOR, index


def _dialect(separator: str) -> dict:
    return {"delimiter": separator, "skipinitialspace": True}


def _numbered_rows(lines: Iterable[str], separator: str, skipped: int, name: str) -> Iterator[tuple[str, list[str]]]:
    taken: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    reader = csv.reader(remembered(), **_dialect(separator))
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
            raise UserError(
                f"{name}:{line}: a quoted cell starts here and does not end properly. "
                'Close it, and double each quote inside it ("").'
            ) from error
        yield f"{name}:{line}", cells
