"""Read HTML. A page is one note, unless it is a table of notes under a header."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser
from itertools import groupby, islice
from typing import NamedTuple

from corpus.cleaning.markup import BLOCK_TAGS, to_superscript
from corpus.readers.encoding import open_text
from corpus.readers.formats.rows import ROWS_SEARCHED, find_export_header, read_rows
from corpus.readers.formats.table_layout import Cell, lay_out, parse_span
from corpus.readers.records import Record, Records, oversized_record
from corpus.readers.source import MAX_RECORD_CHARS, Source
from corpus.settings import ReadSettings

_HIDDEN_TAGS = ("script", "style", "title", "template", "noscript", "xml", "del", "strike")
# A < that opens no tag, as in HR<100, or in "a<b，c>d".
_LESS_THAN_SIGN = re.compile(r"<(?![!?]|/?[A-Za-z][A-Za-z0-9:-]*+(?:\s[^<>]*+|/)?>)")
# Word writes <![if ...]> and <![endif]>, on which the parser of some Python releases raises.
_CONDITIONAL_MARKER = re.compile(r"<!\[(?!CDATA\[)[^<>]*>")


class _Row(NamedTuple):
    line: int
    # The number of its table, or of the table's head or body. No cell spans two of these.
    group: int
    # The content of each cell is its text, in parts.
    cells: list[Cell[list[str]]]


def read_html(source: Source, settings: ReadSettings) -> Records:
    with open_text(source, settings.encoding) as stream:
        markup = stream.read(MAX_RECORD_CHARS + 1)
    if len(markup) > MAX_RECORD_CHARS:
        yield oversized_record(str(source))
        return

    page = _PageParser(markup)
    first_rows = list(islice(_laid_out_rows(page.rows), ROWS_SEARCHED))
    header_index = find_export_header(first_rows, settings)
    if header_index is not None and header_index + 1 < len(page.rows):
        locations = (f"{source}:{row.line}" for row in page.rows)
        data_rows = islice(zip(locations, _laid_out_rows(page.rows), strict=True), header_index + 1, None)
        yield from read_rows(first_rows[header_index], data_rows, settings, str(source))
    else:
        yield Record(str(source), {"text": _join_lines(page.text_parts)})


def page_text(markup: str) -> str:
    """Return the visible text of an HTML page, with a line for each block."""
    return _join_lines(_PageParser(markup).text_parts)


def _laid_out_rows(rows: list[_Row]) -> Iterator[list[str]]:
    """Yield each row's texts by column. A merged cell, such as a patient's id, is in every row that it covers."""
    for _, group in groupby(rows, key=lambda row: row.group):
        text_cells = (
            [Cell(_join_lines(cell.content), cell.colspan, cell.rowspan) for cell in row.cells] for row in group
        )
        for texts in lay_out(text_cells):
            yield [text or "" for text in texts]


def _join_lines(parts: list[str]) -> str:
    """Join text parts, strip each line and drop the empty lines."""
    lines = (line.strip() for line in "".join(parts).split("\n"))
    return "\n".join(line for line in lines if line)


class _PageParser(HTMLParser):
    """Collects the visible text of a page, both as a whole and by table cell."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.text_parts: list[str] = []
        self.rows: list[_Row] = []
        self._num_row_groups = 0
        self._open_hidden_tag: str | None = None
        self._in_superscript = False
        self._in_cell = False
        markup = _CONDITIONAL_MARKER.sub("", markup)
        self.feed(_LESS_THAN_SIGN.sub("&lt;", markup))
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _HIDDEN_TAGS:
            self._open_hidden_tag = self._open_hidden_tag or tag
        elif tag == "tr":
            line, _ = self.getpos()
            self.rows.append(_Row(line, self._num_row_groups, []))
        elif tag in ("td", "th") and self.rows:
            attributes = dict(attrs)
            self.rows[-1].cells.append(
                Cell([], parse_span(attributes.get("colspan")), parse_span(attributes.get("rowspan")))
            )
        elif tag in ("table", "thead", "tbody", "tfoot"):
            self._num_row_groups += 1
        elif tag == "input" and dict(attrs).get("type", "text") == "text":
            self._add_text(dict(attrs).get("value") or "")
        self._handle_boundary(tag, is_start=True)

    def handle_endtag(self, tag: str) -> None:
        if tag == self._open_hidden_tag:
            self._open_hidden_tag = None
        self._handle_boundary(tag, is_start=False)

    def handle_data(self, data: str) -> None:
        if not self._open_hidden_tag:
            self._add_text(to_superscript(data) if self._in_superscript else data)

    def _handle_boundary(self, tag: str, is_start: bool) -> None:
        if tag == "sup":
            self._in_superscript = is_start
        elif tag == "tr":
            self._in_cell = False
            self._add_text("\n")
        elif tag in ("td", "th"):
            self._in_cell = is_start and bool(self.rows and self.rows[-1].cells)
            if is_start:
                self._add_text(" ")
        elif tag in BLOCK_TAGS:
            self._add_text("\n")

    def _add_text(self, text: str) -> None:
        self.text_parts.append(text)
        if self._in_cell:
            self.rows[-1].cells[-1].content.append(text)
