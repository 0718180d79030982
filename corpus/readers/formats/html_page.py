"""HTML: a page is one note, unless it is a table of notes under a header."""

import re
from html.parser import HTMLParser

from corpus.cleaning.markup import BLOCK_TAGS, raised
from corpus.readers.encoding import open_text
from corpus.readers.formats.rows import ROWS_SEARCHED, filled, find_header, is_export_header, read_rows
from corpus.readers.records import Record, Records, too_long
from corpus.readers.source import LONGEST_RECORD, Source
from corpus.settings import ReadSettings

_UNSEEN = ("script", "style", "title", "template", "noscript", "xml", "del", "strike")
# A < that opens no tag, as in HR<100, or in "a<b，c>d".
_STRAY = re.compile(r"<(?![!?]|/?[A-Za-z][A-Za-z0-9:-]*+(?:\s[^<>]*+|/)?>)")


def read_html(source: Source, settings: ReadSettings) -> Records:
    with open_text(source, settings.encoding) as stream:
        markup = stream.read(LONGEST_RECORD + 1)
    if len(markup) > LONGEST_RECORD:
        yield too_long(str(source))
        return
    page = _Page(markup)
    rows = [(f"{source}:{line}", [_lines(cell) for cell in cells]) for line, cells in page.rows]
    index = find_header([cells for _, cells in rows[:ROWS_SEARCHED]], settings)
    if index is not None and rows[index + 1 :] and is_export_header(filled(rows[index][1]), settings):
        yield from read_rows(rows[index][1], rows[index + 1 :], settings, str(source))
    else:
        yield Record(str(source), {"text": _lines(page.parts)})


def page_text(markup: str) -> str:
    return _lines(_Page(markup).parts)


def _lines(parts: list[str]) -> str:
    return "\n".join(filter(None, map(str.strip, "".join(parts).split("\n"))))


class _Page(HTMLParser):
    def __init__(self, markup: str) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.rows: list[tuple[int, list[list[str]]]] = []
        self._unseen: str | None = None
        self._is_raised = self._in_cell = False
        # Some Python releases raise on Word's <![if ...]> sections.
        self.feed(_STRAY.sub("&lt;", re.sub(r"<!\[(?!CDATA\[)[^<>]*>", "", markup)))
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _UNSEEN:
            self._unseen = self._unseen or tag
        elif tag == "tr":
            self.rows.append((self.getpos()[0], []))
        elif tag in ("td", "th") and self.rows:
            self.rows[-1][1].append([])
        elif tag == "input" and dict(attrs).get("type", "text") == "text":
            self._add(dict(attrs).get("value") or "")
        self._cross(tag, is_inside=True)

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unseen:
            self._unseen = None
        self._cross(tag, is_inside=False)

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self._add(raised(data) if self._is_raised else data)

    def _cross(self, tag: str, is_inside: bool) -> None:
        if tag == "sup":
            self._is_raised = is_inside
        elif tag in ("td", "th", "tr"):
            self._in_cell = is_inside and tag != "tr" and bool(self.rows)
            self._add("\n" if tag == "tr" else " " * is_inside)
        elif tag in BLOCK_TAGS:
            self._add("\n")

    def _add(self, text: str) -> None:
        self.parts.append(text)
        if self._in_cell:
            self.rows[-1][1][-1].append(text)
