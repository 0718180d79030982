"""A hospital's lists of names, as people save them: an entry on each line, or a table with a column of names."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from corpus.cleaning.markup import strip_markup
from corpus.readers import naming_damage
from corpus.readers.encoding import is_undecoded, open_text
from corpus.readers.formats.rows import ROWS_SEARCHED, filled
from corpus.readers.source import Source
from redaction.identity import identity_type
from runkit.errors import UserError
from runkit.files import require_file
from runkit.progress import warn_once

_HEADING = re.compile(r".*名称|名单|名字|地名|医院|机构|单位|hospitals?|places?|names|staff", re.IGNORECASE)
_DECORATION = re.compile(r"\x1b\[[\d;]*m|\*\*|[\x00-\x1f\u200b-\u200d\ufeff]")


def read_list(path: Path, kind: str) -> list[str]:
    rows = [row for row in _rows(Source(require_file(path))) if filled(row) and not _is_comment(row)]
    if any(is_undecoded(cell) for row in rows for cell in row):
        raise UserError(f"{path}: some bytes do not fit the file's encoding. Save it as UTF-8.")
    for number, row in enumerate(rows[:ROWS_SEARCHED]):
        if columns := [at for at, cell in enumerate(row) if identity_type(cell) == kind or _HEADING.fullmatch(cell)]:
            # What stands above a header of several cells is a title. In a plain list it is entries.
            above = [] if len(filled(row)) > 1 else [each[:1] for each in rows[:number]]
            rows = [*above, *([each[at] for at in columns if at < len(each)] for each in rows[number + 1 :])]
            break
    else:
        if any(len([cell for cell in filled(row) if not cell[0].isdigit()]) > 1 for row in rows):
            warn_once(f"{path} has no column called 姓名, 名称 or name, so the first that holds text is taken")
        rows = [[cell for cell in row if not cell.isdigit()][:1] for row in rows]
    if not (
        entries := [_DECORATION.sub("", " ".join(strip_markup(cell).split())) for row in rows for cell in filled(row)]
    ):
        raise UserError(f"{path} holds no entries. Write one on each line.")
    return entries


def _is_comment(row: list[str]) -> bool:
    """Beside other cells, # begins a spreadsheet's error."""
    return row[0].startswith("#") and len(filled(row)) == 1


def _rows(source: Source) -> list[list[str]]:
    rows: Iterable[Iterable[object]]
    with naming_damage(source):
        if source.suffix == ".xlsx":
            import openpyxl

            with source.open() as stream:
                sheets = openpyxl.load_workbook(stream, data_only=True).worksheets
            rows = [row for sheet in sheets for row in sheet.iter_rows(values_only=True)]
        else:
            with open_text(source, None) as text:
                lines = [line for line in text.read().split("\n") if not re.fullmatch(r'"?sep=."?\s*', line)]
            separators = "\t,;" if source.suffix == ".csv" else "\t"
            rows = csv.reader(lines, delimiter=max(separators, key="".join(lines[:ROWS_SEARCHED]).count))
    return [["" if cell is None else str(cell).strip() for cell in row] for row in rows]
