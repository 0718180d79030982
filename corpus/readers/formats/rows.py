"""Rows of cells under a header, whatever file they came from."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from corpus.document import BadRecord
from corpus.readers.fields import canonical, metadata_role, wanted_names
from corpus.readers.records import Record, Records
from corpus.settings import ReadSettings
from runkit.errors import UserError

ROWS_SEARCHED = 30
_PROSE = re.compile(r"[，。；！？]|.{40}")


def filled(cells: Iterable[Any]) -> list[str]:
    return [text for cell in cells if cell is not None and (text := str(cell).strip())]


def find_header(rows: Sequence[Iterable[Any]], settings: ReadSettings) -> int | None:
    """The index of the first row that names a text field."""
    wanted = wanted_names(settings)
    names = [[canonical(cell[:100]) for cell in filled(row)] for row in rows]
    headers = []
    for index, row in enumerate(names):
        # 病程记录 is a field's name, and also a value in a column of note types.
        if (
            wanted.intersection(row)
            and not any(name.isdigit() or "。" in name for name in row[1:])
            and not row[0].isdigit()
        ):
            headers.append(index)
        elif len(row) > 1 and any(map(metadata_role, row)):
            # The header, with no text field. The rows below it are data.
            break
    # A one-word title such as 病历 is a usual field name too, so a wider match wins.
    return next((index for index in headers if len(names[index]) > 1), headers[0] if headers else None)


def is_export_header(names: list[str], settings: ReadSettings) -> bool:
    """A table inside a note may have a column called 内容 too, but no column of ids beside it."""
    named = set(map(canonical, settings.text_field))
    return any(canonical(name) in named or metadata_role(name) in ("id", "patient_id") for name in names)


def likeliest_header(rows: Iterable[Iterable[Any]]) -> list[str]:
    candidates = list(filter(None, map(filled, rows)))
    return next((cells for cells in candidates if len(cells) > 1), candidates[0] if candidates else [])


def read_rows(
    names: Sequence[Any], rows: Iterable[tuple[str, Sequence[Any]] | BadRecord], settings: ReadSettings, place: str
) -> Records:
    header = ["" if name is None else str(name).strip() for name in names]
    while not header[-1]:
        header.pop()
    wanted, header_cells = wanted_names(settings), filled(header)
    text_columns = [index for index, name in enumerate(header) if canonical(name) in wanted]
    if repeated := [header[index] for index in text_columns if header.count(header[index]) > 1]:
        raise UserError(f"{place} has several columns called '{repeated[0]}'. Rename all but one.")
    label_columns = [index for index, name in enumerate(header) if metadata_role(name)]
    for row in rows:
        if isinstance(row, BadRecord):
            yield row
            continue
        source, cells = row
        texts = filled(cells)
        if not texts or texts in (header_cells, ["```"]):
            continue
        # A short row with prose where none belongs is the rest of a cell whose line break had no quotes.
        misplaced = (
            texts if len(cells) <= text_columns[0] else filled(cells[at] for at in label_columns if at < len(cells))
        )
        is_fragment = len(cells) < len(header) and any(map(_PROSE.search, misplaced))
        if is_fragment or filled(cells[len(header) :]):
            yield BadRecord(
                source, f"the row has {len(cells)} cells and the header {len(header)}. Put quotes around its text."
            )
        else:
            padded = [*cells, *[""] * (len(header) - len(cells))]
            yield Record(source, {name: cell for name, cell in zip(header, padded, strict=False) if name})
