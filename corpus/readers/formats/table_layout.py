"""Place the cells of a table in its columns as a browser does. The corpus reader and redaction both use it."""

from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

Content = TypeVar("Content")

# The most that browsers allow for colspan.
MAX_SPAN = 1_000


class Cell(NamedTuple, Generic[Content]):
    """A cell, with the number of columns and rows that it covers."""

    content: Content
    colspan: int = 1
    rowspan: int = 1
    # The earliest column that it can be in, from 0. Excel's XML leaves out empty cells, and numbers the next one.
    min_column: int = 0


def parse_span(value: str | None) -> int:
    """Return the number in a colspan or rowspan attribute, or 1 if it has none."""
    digits = (value or "").strip()
    return min(max(int(digits[:9]), 1), MAX_SPAN) if digits.isdecimal() else 1


def lay_out(rows: Iterable[Iterable[Cell[Content]]]) -> Iterator[list[Content | None]]:
    """Yield each row's contents by column. A cell is in every row that it covers, but only in its first column."""
    # By column: a cell from above, and the number of rows that it still covers.
    spanning: dict[int, tuple[Content | None, int]] = {}
    for row in rows:
        column = 0
        for cell in row:
            column = max(column, cell.min_column)
            while column in spanning:
                column += 1
            # Without the limit, a few bytes of each cell could fill the memory with empty columns.
            for offset in range(cell.colspan if column < MAX_SPAN else 1):
                spanning[column + offset] = (None if offset else cell.content, cell.rowspan)
        yield [spanning.get(column, (None, 0))[0] for column in range(max(spanning, default=-1) + 1)]
        spanning = {column: (content, left - 1) for column, (content, left) in spanning.items() if left > 1}
