"""A hospital's lists of names, as people save them: an entry on each line, or a table with a column of names."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from corpus.readers import naming_damage
from corpus.readers.encoding import is_undecoded, open_text
from corpus.readers.formats.rows import ROWS_SEARCHED, filled
from corpus.readers.source import Source
from redaction.identity import identity_type
from runkit.errors import UserError
from runkit.files import require_file

_HEADING = re.compile(r".*名称|名单|名字|地名|医院|机构|单位|hospitals?|places?|names|staff", re.IGNORECASE)


def read_list(path: Path, kind: str) -> list[str]:
    rows = [row for row in _rows(Source(require_file(path))) if filled(row) and not row[0].startswith("#")]
    if any(is_undecoded(cell) for row in rows for cell in row):
        raise UserError(f"{path}: some bytes do not fit the file's encoding. Save it as UTF-8.")
    for number, row in enumerate(rows[:ROWS_SEARCHED]):
        if columns := [at for at, cell in enumerate(row) if identity_type(cell) == kind or _HEADING.fullmatch(cell)]:
            # What stands above a header of several cells is a title. In a plain list it is entries.
            above = [] if len(filled(row)) > 1 else [each[:1] for each in rows[:number]]
            rows = [*above, *([each[at] for at in columns if at < len(each)] for each in rows[number + 1 :])]
            break
    else:
        rows = [[cell for cell in row if not cell.isdigit()][:1] for row in rows]
    if not (entries := [" ".join(cell.split()) for row in rows for cell in filled(row)]):
        raise UserError(f"{path} holds no entries. Write one on each line.")
    return entries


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
