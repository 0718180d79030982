"""Read HTML. A page is one note, unless it is a table of notes under a header."""

import re
from html.parser import HTMLParser

from corpus.cleaning.markup import BLOCK_TAGS, to_superscript
from corpus.readers.encoding import open_text
from corpus.readers.formats.rows import find_export_header, read_rows
from corpus.readers.records import Record, Records, oversized_record
from corpus.readers.source import MAX_RECORD_CHARS, Source
from corpus.settings import ReadSettings

_HIDDEN_TAGS = ("script", "style", "title", "template", "noscript", "xml", "del", "strike")
# A < that opens no tag, as in HR<100, or in "a<b，c>d".
_LESS_THAN_SIGN = re.compile(r"<(?![!?]|/?[A-Za-z][A-Za-z0-9:-]*+(?:\s[^<>]*+|/)?>)")
# Word writes <![if ...]> and <![endif]>, on which the parser of some Python releases raises.
_CONDITIONAL_MARKER = re.compile(r"<!\[(?!CDATA\[)[^<>]*>")


def read_html(source: Source, settings: ReadSettings) -> Records:
    with open_text(source, settings.encoding) as stream:
        markup = stream.read(MAX_RECORD_CHARS + 1)
    if len(markup) > MAX_RECORD_CHARS:
        yield oversized_record(str(source))
        return

    page = _PageParser(markup)
    locations = [f"{source}:{line}" for line, _ in page.rows]
    rows = [[_join_lines(cell) for cell in cells] for _, cells in page.rows]
    header_index = find_export_header(rows, settings)
    if header_index is not None and header_index + 1 < len(rows):
        data_rows = list(zip(locations, rows, strict=True))[header_index + 1 :]
        yield from read_rows(rows[header_index], data_rows, settings, str(source))
    else:
        yield Record(str(source), {"text": _join_lines(page.text_parts)})


def page_text(markup: str) -> str:
    """Return the visible text of an HTML page, with a line for each block."""
    return _join_lines(_PageParser(markup).text_parts)


def _join_lines(parts: list[str]) -> str:
    """Join text parts, strip each line and drop the empty lines."""
    lines = (line.strip() for line in "".join(parts).split("\n"))
    return "\n".join(line for line in lines if line)


class _PageParser(HTMLParser):
    """Collects the visible text of a page, both as a whole and by table cell."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.text_parts: list[str] = []
        # For each table row: its line number, and the text parts of each of its cells.
        self.rows: list[tuple[int, list[list[str]]]] = []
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
            self.rows.append((line, []))
        elif tag in ("td", "th") and self.rows:
            _, cells = self.rows[-1]
            cells.append([])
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
            self._in_cell = is_start and bool(self.rows)
            if is_start:
                self._add_text(" ")
        elif tag in BLOCK_TAGS:
            self._add_text("\n")

    def _add_text(self, text: str) -> None:
        self.text_parts.append(text)
        if self._in_cell:
            _, cells = self.rows[-1]
            cells[-1].append(text)
