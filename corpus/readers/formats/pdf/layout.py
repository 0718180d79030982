"""Undo a PDF's page layout: take out the repeated headers and footers, and join the lines that were wrapped."""

import re
from collections import Counter
from itertools import takewhile
from typing import NamedTuple

# Only this many lines at the top and at the bottom of a page can be a header or a footer.
_MAX_EDGE_LINES = 6
# The share of a page's height that counts as its top margin, and as its bottom margin.
_MARGIN_SHARE = 0.12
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
    edge_keys = [_edge_keys(page) for page in pages]
    num_pages_by_key = Counter(key for keys in edge_keys for key in keys)
    num_text_pages = sum(bool(page.lines) for page in pages)
    running_lines: dict[str, str] = {}

    def is_running(line: Line, number: int) -> bool:
        page = pages[number]
        key = _key(line, page)
        if _NUMBER_MARK in key and not any(map(str.isalnum, key)):
            return True
        is_on_every_page = num_pages_by_key[key] == num_text_pages > 1
        if not _is_in_margin(line, page):
            is_repeated = is_on_every_page and (_NUMBER_MARK in key or not _is_sentence(line)) and num_text_pages > 2
        elif _is_sentence(line):
            is_repeated = is_on_every_page
        else:
            # A file may hold many patients, and a header may alternate between odd and even pages.
            neighbours = [*edge_keys[max(number - 2, 0) : number], *edge_keys[number + 1 : number + 3]]
            is_repeated = any(key in keys for keys in neighbours)
        if is_repeated:
            running_lines.setdefault(key, line.text)
        return is_repeated

    def body_of(number: int) -> Page:
        lines = pages[number].lines
        header = list(takewhile(lambda line: is_running(line, number), lines[:_MAX_EDGE_LINES]))
        lines = lines[len(header) :]
        footer = list(takewhile(lambda line: is_running(line, number), reversed(lines[-_MAX_EDGE_LINES:])))
        return pages[number]._replace(lines=lines[: len(lines) - len(footer)])

    bodies = [body_of(number) for number in range(len(pages))]
    if not any(page.lines for page in bodies):
        # The pages are copies of one short page.
        return pages, []
    return bodies, list(running_lines.values())


def _edge_keys(page: Page) -> set[str]:
    return {_key(line, page) for line in (*page.lines[:_MAX_EDGE_LINES], *page.lines[-_MAX_EDGE_LINES:])}


def _key(line: Line, page: Page) -> str:
    """Return a line without what differs between the pages of one header: its page number and its spaces."""
    text = _PAGE_NUMBER.sub(_NUMBER_MARK, line.text)
    if _is_in_margin(line, page):
        text = _BARE_PAGE_NUMBER.sub(_NUMBER_MARK, text)
    return text.replace(" ", "")


def _is_in_margin(line: Line, page: Page) -> bool:
    # On a rotated page, heights are measured from the opposite edge, and are negative.
    return not _MARGIN_SHARE < abs(line.y) / page.height < 1 - _MARGIN_SHARE


def _is_sentence(line: Line) -> bool:
    return line.text.endswith(_SENTENCE_END)


def join_wrapped_lines(pages: list[Page]) -> str:
    """Return the text of the pages, with a line for each paragraph. A name that a line break has cut is whole again."""
    parts: list[str] = []
    wrapped: Line | None = None
    for page in pages:
        left_edge = min((line.left for line in page.lines), default=0)
        right_edge = max((line.right for line in page.lines), default=0)
        for line in page.lines:
            parts += [_separator(wrapped, line), line.text]
            is_full = right_edge - line.right < 2 * line.font_size + _first_word_allowance(line)
            wrapped = line if is_full and right_edge - left_edge > 0.5 * page.width else None
    return "".join(parts).strip()


def _first_word_allowance(line: Line) -> float:
    """Return how much room a full line may leave. English breaks between words, and Chinese anywhere."""
    return 3 * line.font_size if line.text.isascii() else 0


def _separator(wrapped: Line | None, line: Line) -> str:
    """Return what to put before `line`. `wrapped` is the line above it, if that reaches the right edge."""
    if wrapped is None or _is_sentence(wrapped) or _PARAGRAPH_START.match(line.text):
        return "\n"
    is_indented = line.left - wrapped.left > 1.5 * line.font_size and not _PARAGRAPH_START.match(wrapped.text)
    # A row of a table or a form has gaps between its cells.
    is_row = not wrapped.text.isascii() and len(re.findall(r"[^\x00-\x7f] | [^\x00-\x7f]", wrapped.text)) > 2
    if is_indented or is_row or abs(line.font_size - wrapped.font_size) > 1:
        return "\n"
    last, first = wrapped.text[-1], line.text[0]
    cuts_number = last.isdigit() and first.isdigit() and not wrapped.text.isascii()
    return "" if is_chinese(last) or is_chinese(first) or cuts_number or last == "-" else " "
