"""Arrange the characters of a PDF page in lines. A PDF stores only where each character is drawn, in any order."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pypdfium2.raw as pdfium

from corpus.cleaning.markup import to_superscript
from corpus.cleaning.mojibake import REPLACEMENT_CHARACTER
from corpus.readers.formats.pdf.layout import Line, is_chinese
from corpus.readers.formats.symbol_font import replace_private_symbols

# Browsers and macOS write many common characters as the radical of the same shape: U+2F08 for 人. NFKC undoes that,
# and splits ligatures. It has no mapping for the supplementary radicals.
_LOOK_ALIKE = re.compile("[\u2f00-\u2fd5\uf900-\ufb06]")
_SUPPLEMENTARY_RADICALS = str.maketrans(
    "⺠⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻨⻩⻬⻮⻰⻳", "民西见角贝车长门青韦页风飞食马骨鬼鱼鸟麦黄齐齿龙龟"
)
# With this many long runs that start near the middle, a page has two columns of prose.
_MIN_COLUMN_LINES = 5


@dataclass
class _Run:
    """Characters that were drawn one after the other, side by side."""

    characters: list[str]
    left: float
    right: float
    y: float
    font_size: float
    # The direction of writing in degrees. Positions are measured along it.
    angle: int

    def is_level_with(self, other: "_Run") -> bool:
        return self.angle == other.angle and abs(self.y - other.y) < 0.55 * max(self.font_size, other.font_size)

    def is_continued_by(self, other: "_Run") -> bool:
        has_same_style = abs(self.y - other.y) < 0.1 * self.font_size and self.angle == other.angle
        # A form's value is drawn later, over the blank that follows its label.
        starts_or_ends_blank = (self.characters[-1] in "_＿") != (other.characters[0] in "_＿")
        is_adjacent = self.left <= other.left < self.right + 0.15 * self.font_size
        return has_same_style and is_adjacent and not starts_or_ends_blank


def page_lines(text_page: Any, page_width: float) -> list[Line]:
    """Return the lines of a pypdfium2 text page in reading order. Slanted text, such as a watermark, comes last."""
    runs = _join_into_runs(_characters(text_page))
    lengths_by_angle = Counter[int]()
    for run in runs:
        lengths_by_angle[run.angle] += len(run.characters)
    rank_by_angle = {angle: rank for rank, (angle, _) in enumerate(lengths_by_angle.most_common())}
    if not _has_two_columns(runs, page_width):
        runs.sort(key=lambda run: -run.y)
    runs.sort(key=lambda run: rank_by_angle[run.angle])
    return [line for line in map(_join_row, _group_rows(runs)) if line.text]


def _characters(text_page: Any) -> Iterator[_Run]:
    """Yield each character that the page draws, as a run of one."""
    handle = text_page.raw
    x, y = ctypes.c_double(), ctypes.c_double()
    matrix, box = pdfium.FS_MATRIX(), pdfium.FS_RECTF()
    for index in range(text_page.count_chars()):
        # PDFium adds spaces and line breaks of its own, and puts spaces between Chinese characters.
        if pdfium.FPDFText_IsGenerated(handle, index):
            continue
        pdfium.FPDFText_GetCharOrigin(handle, index, x, y)
        pdfium.FPDFText_GetMatrix(handle, index, matrix)
        pdfium.FPDFText_GetLooseCharBox(handle, index, box)
        font_size = abs(pdfium.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d)
        angle = math.atan2(matrix.b, matrix.a)
        cos, sin = math.cos(angle), math.sin(angle)
        left = x.value * cos + y.value * sin
        right = max(box.left * cos, box.right * cos) + max(box.bottom * sin, box.top * sin)
        height = y.value * cos - x.value * sin
        yield _Run([_character(handle, index)], left, right, height, font_size, round(math.degrees(angle)))


def _character(handle: Any, index: int) -> str:
    code = pdfium.FPDFText_GetUnicode(handle, index)
    if pdfium.FPDFText_HasUnicodeMapError(handle, index) or not 0 < code <= 0x10FFFF:
        return REPLACEMENT_CHARACTER
    # PDFium marks a hyphen at the end of a line with the code 2.
    return "-" if code == 2 else chr(code)


def _join_into_runs(characters: Iterator[_Run]) -> list[_Run]:
    runs: list[_Run] = []
    follows_space = False
    for character in characters:
        if character.characters[0].isspace():
            follows_space = True
            continue
        if runs and not follows_space and runs[-1].is_continued_by(character):
            runs[-1].characters += character.characters
            runs[-1].right = character.right
        else:
            if follows_space:
                character.characters.insert(0, " ")
            runs.append(character)
        follows_space = False
    return runs


def _group_rows(runs: list[_Run]) -> list[list[_Run]]:
    """Group the runs that follow each other at the same height."""
    rows: list[list[_Run]] = []
    for run in runs:
        if rows and rows[-1][-1].is_level_with(run):
            rows[-1].append(run)
        else:
            rows.append([run])
    return rows


def _has_two_columns(runs: list[_Run], page_width: float) -> bool:
    """Return whether the page draws a column of long lines in its right half, one line after the other."""
    in_right_half = [row for row in _group_rows(runs) if row[0].left > 0.45 * page_width]
    return sum(row[-1].right - row[0].left > 0.3 * page_width for row in in_right_half) >= _MIN_COLUMN_LINES


def _join_row(runs: list[_Run]) -> Line:
    """Join the runs of one row from left to right, with a space at each gap."""
    runs = sorted(runs, key=lambda run: run.left)
    parts = ["".join(runs[0].characters)]
    for before, run in pairwise(runs):
        text = "".join(run.characters)
        is_raised = run.y - before.y > 0.15 * before.font_size and run.font_size < 0.85 * before.font_size
        # Justified Chinese has gaps between its characters.
        is_beside_chinese = is_chinese(before.characters[-1]) or is_chinese(text[0])
        smallest_gap = (0.8 if is_beside_chinese else 0.15) * before.font_size
        if run.left - before.right >= smallest_gap and not text.startswith(" "):
            parts.append(" ")
        parts.append(to_superscript(text) if is_raised else text)
    main = max(runs, key=lambda run: len(run.characters))
    is_row = any(run.left - before.right > 1.5 * main.font_size for before, run in pairwise(runs))
    return Line(_repair("".join(parts)).strip(), runs[0].left, runs[-1].right, main.y, main.font_size, is_row)


def _repair(text: str) -> str:
    """Replace the characters that only look right on the page, and join the halves of those beyond U+FFFF."""
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    text = _LOOK_ALIKE.sub(lambda character: unicodedata.normalize("NFKC", character[0]), text)
    return replace_private_symbols(text.translate(_SUPPLEMENTARY_RADICALS))
