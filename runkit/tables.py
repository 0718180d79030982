"""A table of text, for a page, a spreadsheet or Markdown. What is in a cell stays text in all three."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from runkit.files import atomic_text

_NUMBER = re.compile(r"[+-]?\d[\d,]*(?:\.\d+)?")
_NOT_LEFT_AS_TEXT = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]|\s*\d[\d\s.,:/eE%+\-年月日]*$")
_MARKUP = re.compile(r"([\\`*_\[\]<>|&#~!])")


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    note: str
    # (group, heading). Neighbours of one group share a heading above their own.
    columns: list[tuple[str, str]]
    rows: list[list[str]] = field(default_factory=list)
    # How many columns at the left hold words.
    labels: int = 1

    @property
    def headings(self) -> list[str]:
        return [" ".join(filter(None, column)) for column in self.columns]

    def groups(self) -> list[tuple[str, int]]:
        """Each with the number of columns under it."""
        groups: list[tuple[str, int]] = []
        for group, _ in self.columns:
            groups.append((group, groups.pop()[1] + 1 if groups and groups[-1][0] == group else 1))
        return groups if any(group for group, _ in groups) else []

    def write_csv(self, path: Path) -> None:
        def figure(cell: str) -> object:
            return Decimal(cell.replace(",", "")) if _NUMBER.fullmatch(cell) else cell

        write_csv(path, self.headings, ([*row[: self.labels], *map(figure, row[self.labels :])] for row in self.rows))

    def markdown(self) -> str:
        head, *body = ("| " + " | ".join(map(as_markdown, row)) + " |" for row in (self.headings, *self.rows))
        rule = "|" + "---|" * self.labels + "---:|" * (len(self.columns) - self.labels)
        return "\n".join([f"## {as_markdown(self.title)}", "", as_markdown(self.note), "", head, rule, *body, ""])


def as_markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\1", " ".join(text.split()))


def write_csv(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic_text(path) as stream:
        # Excel reads UTF-8 only after a byte-order mark.
        stream.write("\ufeff")
        writer = csv.writer(stream)
        writer.writerow(map(_as_cell, headings))
        writer.writerows(map(_as_cell, row) for row in rows)


def _as_cell(value: object) -> object:
    """A spreadsheet would run text that begins like a formula, and recast text that looks like a number or a date."""
    return f"'{value}" if isinstance(value, str) and _NOT_LEFT_AS_TEXT.match(value) else value
