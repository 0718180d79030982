"""Undo a PDF's page layout: take out the repeated headers and footers, and join the lines that were wrapped."""

import re
from collections import Counter
from typing import NamedTuple

# Only this many lines at the top and at the bottom of a page can be a header or a footer.
_MAX_EDGE_LINES = 6
# Distances from the top or the bottom, as shares of the page's height. A body rarely starts within the first.
_NARROW_MARGIN = 0.08
_WIDE_MARGIN = 0.12
_DEEPEST_HEADER = 0.2
_TIME_OF_PRINTING = re.compile(r"(?:打印|列印|导出|print)\D{0,9}[\d年月日 ./:：-]+", re.IGNORECASE)
_PAGE_NUMBER = re.compile(
    r"[第共] ?\d{1,4} ?(?:/ ?\d{1,4} ?)?[页頁]|[页頁][码碼次]? ?[:：] ?\d{1,4}(?: ?/ ?\d{1,4})?"
    r"|\bpage:? ?\d{1,4}(?: ?(?:of|/) ?\d{1,4})?",
    re.IGNORECASE,
)
# Outside a margin, such a line is more likely a measurement.
_BARE_PAGE_NUMBER = re.compile(r"(?:^| )[-—–] ?\d{1,4} ?[-—–]$|^\d{1,4}(?: ?/ ?\d{1,4})?$")
_CHINESE = re.compile("[\u3000-\u9fff\uff00-\uffef]")
_NUMBER_MARK = "\0"
_SENTENCE_END = tuple("。！？.!?")
# A label such as 主诉：, or the number of a list item.
_PARAGRAPH_START = re.compile(
    r"[^\W\d_]{2,8}[:：]|【|\d{1,2}[、.．)）](?!\d)|[(（]\d{1,2}[)）]|[一二三四五六七八九十]、"
)


class Line(NamedTuple):
    """A line of a page. Positions are in points, and `y` grows upwards."""

    text: str
    left: float
    right: float
    y: float
    font_size: float
    # Whether it has wide gaps, as a row of a table or a form has.
    is_row: bool


class Artwork(NamedTuple):
    """What a page has beside its text."""

    num_pictures: int
    # The share of the page's area that the pictures cover.
    picture_share: float
    num_shapes: int


class Page(NamedTuple):
    """The lines of a page, and its size in points."""

    lines: list[Line]
    width: float
    height: float
    artwork: Artwork


def is_chinese(character: str) -> bool:
    return _CHINESE.match(character) is not None


def split_running_lines(pages: list[Page]) -> tuple[list[Page], list[str]]:
    """Return the pages without their headers, footers and page numbers, and each header and footer once."""
    finder = _RunningLineFinder(pages)
    bodies = []
    for index, page in enumerate(pages):
        lines = page.lines[finder.count_running(page.lines, index) :]
        num_footer_lines = finder.count_running(lines[::-1], index)
        bodies.append(page._replace(lines=lines[: len(lines) - num_footer_lines]))
    if finder.found and not any(page.lines or page.artwork.num_pictures for page in bodies):
        # The pages are copies of one short page.
        return pages, []
    return bodies, list(finder.found.values())


class _RunningLineFinder:
    """Finds headers and footers. The further a line is from the page's edge, the more pages must repeat it."""

    def __init__(self, pages: list[Page]) -> None:
        self._pages = pages
        self._edge_keys = [
            {self._key(line, index) for line in (*page.lines[:_MAX_EDGE_LINES], *page.lines[-_MAX_EDGE_LINES:])}
            for index, page in enumerate(pages)
        ]
        self._num_pages_by_key = Counter(key for keys in self._edge_keys for key in keys)
        self._num_text_pages = sum(bool(page.lines) for page in pages)
        # The first text of each header and footer, by its key.
        self.found: dict[str, str] = {}

    def count_running(self, lines: list[Line], index: int) -> int:
        """Return how many of the first `lines` are running lines. They are those of a page, from one edge inwards."""
        for count, line in enumerate(lines[:_MAX_EDGE_LINES]):
            key = self._key(line, index)
            is_page_number = _NUMBER_MARK in key and not any(map(str.isalnum, key))
            is_own_number = is_page_number and re.findall(r"\d+", line.text)[:1] == [str(index + 1)]
            if not is_own_number and not self._is_repeated(line, key, index, follows_running_line=count > 0):
                return count
            if not is_page_number:
                self.found.setdefault(key, line.text)
        return min(len(lines), _MAX_EDGE_LINES)

    def _is_repeated(self, line: Line, key: str, index: int, follows_running_line: bool) -> bool:
        distance = _distance_from_edge(line, self._pages[index])
        if distance < _NARROW_MARGIN or _NUMBER_MARK in key:
            # A file may hold many patients, and a header may alternate between odd and even pages.
            neighbours = [*self._edge_keys[max(index - 2, 0) : index], *self._edge_keys[index + 1 : index + 3]]
            return any(key in keys for keys in neighbours)
        # The first page may have a letterhead in place of the header.
        if self._num_pages_by_key[key] < max(self._num_text_pages - 1, 2):
            return False
        if distance < _WIDE_MARGIN:
            return True
        continues_header = follows_running_line and distance < _DEEPEST_HEADER
        return not _is_sentence(line) and (continues_header or self._num_pages_by_key[key] == self._num_text_pages > 2)

    def _key(self, line: Line, index: int) -> str:
        """Return a line without what differs between the pages of one header: page numbers, print times and spaces."""
        distance = _distance_from_edge(line, self._pages[index])
        text = _PAGE_NUMBER.sub(_NUMBER_MARK, line.text)
        if distance < _WIDE_MARGIN:
            text = _TIME_OF_PRINTING.sub("", _BARE_PAGE_NUMBER.sub(_NUMBER_MARK, text))
        if distance < _NARROW_MARGIN:
            text = re.sub(rf"^{index + 1} | {index + 1}$", _NUMBER_MARK, text)
        return text.replace(" ", "")


def _distance_from_edge(line: Line, page: Page) -> float:
    """Return the distance to the top or the bottom of the page, whichever is nearer, as a share of its height."""
    # On a rotated page, heights are measured from the opposite edge, and are negative.
    share = abs(line.y) / page.height
    return min(share, 1 - share)


def is_in_margin(line: Line, page: Page) -> bool:
    return _distance_from_edge(line, page) < _NARROW_MARGIN


def _is_sentence(line: Line) -> bool:
    return line.text.endswith(_SENTENCE_END)


def join_wrapped_lines(pages: list[Page]) -> str:
    """Return the text of the pages, with a line for each paragraph. A name that a line break has cut is whole again."""
    parts: list[str] = []
    # The line above, and the room that it leaves before the right edge of its page's text.
    above: Line | None = None
    room = 0.0
    for page in pages:
        left_edge = min((line.left for line in page.lines), default=0)
        right_edge = max((line.right for line in page.lines), default=0)
        # If all its lines are short, the longest does not show where the right edge is.
        has_long_line = right_edge - left_edge > 0.5 * page.width
        for line in page.lines:
            parts.append(_separator(above, line) if above and room < _room_needed(line) else "\n")
            parts.append(line.text)
            above = line
            room = right_edge - line.right if has_long_line else page.width
    return "".join(parts).strip()


def _room_needed(line: Line) -> float:
    """Estimate the width of a line's first word. Chinese breaks anywhere, but keeps a stop with its character."""
    first_word = re.match("[!-~]{1,20}", line.text)
    num_letters = len(first_word[0]) if first_word else 0
    return (2 + 0.5 * num_letters) * line.font_size


def _separator(wrapped: Line, line: Line) -> str:
    """Return what to put between a full line and the next."""
    if _is_sentence(wrapped) or _PARAGRAPH_START.match(line.text):
        return "\n"
    is_indented = line.left - wrapped.left > 1.5 * line.font_size and not _PARAGRAPH_START.match(wrapped.text)
    if is_indented or wrapped.is_row or abs(line.font_size - wrapped.font_size) > 1:
        return "\n"
    last, first = wrapped.text[-1], line.text[0]
    cuts_number = last.isdigit() and first.isdigit() and not wrapped.text.isascii()
    return "" if is_chinese(last) or is_chinese(first) or cuts_number or last == "-" else " "
