"""CSV and TSV, with any usual separator, title rows above the header, and empty rows."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from corpus.document import BadRecord
from corpus.readers.encoding import open_text
from corpus.readers.fields import canonical, no_text_field, wanted_names
from corpus.readers.records import Record, Records
from corpus.settings import ReadSettings
from runkit.errors import UserError

_SEPARATORS = ",\t;|"
_ROWS_SEARCHED = 30
_LONGEST_CELL = 1 << 26


def read_table(path: Path, settings: ReadSettings) -> Records:
    csv.field_size_limit(_LONGEST_CELL)
    with open_text(path, settings.encoding, newline="") as stream:
        head = list(islice(stream, _ROWS_SEARCHED))
    separator, header_line = _find_header(head, settings, path)
    with open_text(path, settings.encoding, newline="") as stream:
        rows = _numbered_rows(islice(stream, header_line, None), separator, header_line, path)
        header = [name.strip() for name in next(rows)[1]]
        while not header[-1]:
            header.pop()
        wanted = wanted_names(settings)
        if repeated := [name for name in header if header.count(name) > 1 and canonical(name) in wanted]:
            raise UserError(f"{path} has several columns called '{repeated[0]}'. Rename all but one.")
        for line, cells in rows:
            source = f"{path}:{line}"
            if not any(cell.strip() for cell in cells) or [cell.strip() for cell in cells[: len(header)]] == header:
                continue
            if any(cell.strip() for cell in cells[len(header) :]):
                yield BadRecord(
                    source, f"the row has {len(cells)} cells and the header {len(header)}. Put quotes around its text."
                )
            else:
                cells += [""] * (len(header) - len(cells))
                yield Record(source, {name: cell for name, cell in zip(header, cells, strict=False) if name})


def _find_header(head: list[str], settings: ReadSettings, path: Path) -> tuple[str, int]:
    """The separator, and the index of the first line that names a text field when split by it."""
    separators = "\t" + _SEPARATORS if path.suffix.lower() == ".tsv" else _SEPARATORS
    if head and (declared := re.fullmatch(r'"?sep=(.)"?\s*', head[0], re.IGNORECASE)):
        separators, head = declared[1], ["", *head[1:]]
    splits = [
        (index, separator, [cell for cell in next(csv.reader([line], **_dialect(separator)), []) if cell.strip()])
        for index, line in enumerate(head)
        for separator in separators
    ]
    wanted = wanted_names(settings)
    headers = [split for split in splits if wanted & {canonical(cell) for cell in split[2]}]
    if headers:
        # A one-word title such as 病历 is a usual field name too, so a wider match wins.
        index, separator, _ = next((split for split in headers if len(split[2]) > 1), headers[0])
        return separator, index
    filled = [cells for _, _, cells in splits if cells]
    if not filled:
        raise UserError(f"{path} is empty. Export it again, or leave it out.")
    raise no_text_field(next((cells for cells in filled if len(cells) > 1), filled[0]), settings, str(path))


def _dialect(separator: str) -> dict:
    return {"delimiter": separator, "skipinitialspace": True}


def _numbered_rows(lines: Iterable[str], separator: str, skipped: int, path: Path) -> Iterator[tuple[int, list[str]]]:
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
                f"{path}:{line}: a quoted cell starts here and does not end properly. "
                'Close it, and double each quote inside it ("").'
            ) from error
        yield line, cells
