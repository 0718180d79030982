"""Report tables for HTML, CSV and Markdown. Cells are escaped, so text is never read as markup or as a formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby
from pathlib import Path

from runkit.files import atomic_text

_NUMBER = re.compile(r"[+-]?\d[\d,]*(?:\.\d+)?")
# Text that a spreadsheet would run as a formula, or convert to a number or a date.
_CONVERTED_BY_SPREADSHEETS = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]|\s*\d[\d\s.,:/eE%+\-年月日]*$")
_MARKDOWN_SYNTAX = re.compile(r"([\\`*_\[\]<>|&#~!])")


@dataclass(frozen=True)
class Table:
    """A table whose cells are already formatted as text. The `grid` macro of charts.html renders it as HTML."""

    # A short identifier, which the reader does not see.
    name: str
    title: str
    # The explanation that is shown under the title.
    note: str
    # (group, heading) for each column. Adjacent columns of one group share a heading row above their own.
    columns: list[tuple[str, str]]
    rows: list[list[str]] = field(default_factory=list)
    # The number of text columns at the left. The other columns hold numbers and are right-aligned.
    labels: int = 1

    @property
    def headings(self) -> list[str]:
        """One heading per column, with the column's group in front, for formats that have a single heading row."""
        return [" ".join(part for part in column if part) for column in self.columns]

    def groups(self) -> list[tuple[str, int]]:
        """Return (group, number of columns) for the upper heading row, or an empty list if no column has a group."""
        column_groups = [group for group, _ in self.columns]
        if not any(column_groups):
            return []
        return [(group, len(list(columns))) for group, columns in groupby(column_groups)]

    def write_csv(self, path: Path) -> None:
        """Write the table as CSV, with its numbers in a form that a spreadsheet reads as numbers."""
        rows = []
        for row in self.rows:
            text_cells, number_cells = row[: self.labels], row[self.labels :]
            rows.append([*text_cells, *map(_parse_number, number_cells)])
        write_csv(path, self.headings, rows)

    def markdown(self) -> str:
        """Return the title, the note and the table as a Markdown section."""
        num_number_columns = len(self.columns) - self.labels
        alignment_row = "|" + "---|" * self.labels + "---:|" * num_number_columns
        lines = [f"## {as_markdown(self.title)}", "", as_markdown(self.note), ""]
        lines += [_markdown_row(self.headings), alignment_row, *map(_markdown_row, self.rows)]
        return "\n".join(lines) + "\n"


def as_markdown(text: str) -> str:
    """Return `text` on one line, with Markdown's special characters escaped."""
    single_line = " ".join(text.split())
    return _MARKDOWN_SYNTAX.sub(r"\\\1", single_line)


def write_csv(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file that is safe to open in a spreadsheet: every string stays text."""
    with atomic_text(path) as stream:
        # Excel reads UTF-8 only after a byte-order mark.
        stream.write("\ufeff")
        writer = csv.writer(stream)
        writer.writerow(map(_escape_cell, headings))
        writer.writerows(map(_escape_cell, row) for row in rows)


def _markdown_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(map(as_markdown, cells)) + " |"


def _parse_number(cell: str) -> Decimal | str:
    return Decimal(cell.replace(",", "")) if _NUMBER.fullmatch(cell) else cell


def _escape_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would convert, which makes it keep the cell as text."""
    if isinstance(value, str) and _CONVERTED_BY_SPREADSHEETS.match(value):
        return f"'{value}"
    return value
