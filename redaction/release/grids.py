"""Find the PHI in a grid of cells by the label to the left of it or above it, as in a form or a table in a note."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise, zip_longest
from typing import Any

from rich.cells import cell_len

from corpus.readers.fields import metadata_text
from corpus.readers.formats.rows import non_empty_cells
from redaction.detection.clues import is_label, labelled_type
from redaction.detection.person_names import could_be_name, is_clearly_a_name, is_likely_name, is_transliterated
from redaction.identity import field_type
from redaction.release.editing import Editor, Text

Row = Sequence[Any]

_MAX_LABEL_LENGTH = 40
_DATE = re.compile(r"(?:19|20)\d\d[-/.年]\d\d?(?:[-/.月]\d\d?日?)?(?: 00:00:00)?")
_ONLY_PUNCTUATION = re.compile(r"[\W_]*")
# What separates the cells of a table that is printed as text. A single space does so only between Chinese words.
_CELL_GAP = re.compile(r"\s*[\t|│,]\s*|\s{2,}|\u3000|(?<![A-Za-z\d]) | (?![A-Za-z\d])")
_PADDED_CELL = re.compile(r"\S+(?: \S+)*")
_LABEL_IN_TEXT = re.compile(r"(?:姓名|签名|医[生师]|护士|[者人]|号|电话|[地住]址|[Nn]ame|NAME|MRN|XM|xm)(?:[\t|│,]|\s)")
# How a database driver starts the lines of a result in its log.
_LOG_PREFIX = re.compile(r"^.*\b(?:Columns|Row): ")
_SQL_INSERT = re.compile(r"(?i)\([^()]*\)\s*values\s*(?:\([^()]*\)[\s,]*)+")
_MAX_TABLE_LINE_LENGTH = 200


def is_header(row: Row) -> bool:
    """Return whether a row names the columns below it, and is not a row of labels with their values."""
    cells = non_empty_cells(row)
    if not any(map(is_label, cells)) or any(len(cell) > _MAX_LABEL_LENGTH for cell in cells):
        return False
    # A sheet of lab trends has a column for each date.
    num_dates = sum(_DATE.fullmatch(cell) is not None for cell in cells)
    others = [cell for cell in cells if num_dates < 2 or not _DATE.fullmatch(cell)]
    if any(re.search(r"\d{3}|[，。]|[:：].", cell) for cell in others):
        return False
    if holds_a_name(cells):
        return False
    # 文件 (file) starts with a surname, and "Blood Type" has the shape of a name.
    for _, value, phi_type in _labelled_on_left(cells):
        is_name = is_likely_name(value) if value.isascii() else could_be_name(value)
        if is_name or (phi_type != "PERSON" and not value.isascii()):
            return False
    return True


def holds_a_name(row: Row) -> bool:
    """Return whether a row has a label for a person, and somewhere after it what is clearly a Chinese name."""
    cells = dropwhile(lambda cell: field_type(cell) != "PERSON", non_empty_cells(row))
    values = [cell for cell in cells if not cell.isascii() and not is_label(cell)]
    return any(is_clearly_a_name(value) or (len(value) > 2 and is_transliterated(value)) for value in values)


def is_form(rows: Sequence[Row]) -> bool:
    """Return whether the labels run down the first column."""
    filled_rows = [row for row in rows if len(non_empty_cells(row)) > 1]
    first = min((index for row in filled_rows for index, cell in enumerate(row) if metadata_text(cell)), default=0)
    labels = {metadata_text(row[first]) for row in filled_rows if _starts_with_pair(non_empty_cells(row))} - {""}
    return len(labels) > 1 and any(map(field_type, labels))


def _starts_with_pair(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and is_label(cells[0]) and not is_label(cells[1])


def join_header_rows(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """Name each column of a header of two rows. A heading in the upper row covers the empty cells to its right."""
    names, heading = [], ""
    for above, below in zip_longest(upper, lower, fillvalue=""):
        heading = above or heading
        is_part_of_date = below in ("年", "月", "日")
        names.append(heading + below if is_part_of_date else below or above)
    return names


def is_lower_header(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Return whether `lower` completes the header above it, whose cells span several columns or both rows."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    has_spans = any(below and above in ("", below) for above, below in pairs)
    return has_spans and is_header(lower)


def labelled_cells(rows: Sequence[Row]) -> Iterator[tuple[str, str, str]]:
    """Yield the label, the text and the PHI type of each cell that holds PHI."""
    header: list[str] = []
    upper_header: list[str] = []
    follows_header = False
    labels_run_down = is_form(rows)
    for row in rows:
        cells = list(map(metadata_text, row))
        filled = [cell for cell in cells if not _ONLY_PUNCTUATION.fullmatch(cell)]
        is_pair = labels_run_down and _starts_with_pair(filled)
        if follows_header and is_lower_header(header, cells):
            upper_header, header = header, join_header_rows(header, cells)
        else:
            follows_header = is_header(cells) and not (is_pair and len(filled) == 2)
            if follows_header:
                upper_header, header = [], cells
        if is_pair or not follows_header:
            yield from _labelled_on_left(filled)
        if labels_run_down and not any(map(is_label, filled[1:])):
            # With one patient in each column, the label is meant for the whole row.
            yield from (found for cell in filled[2:] for found in _if_phi(filled[0], cell))
        if not follows_header:
            yield from _labelled_above(header, cells)
            yield from _labelled_above(upper_header, cells)


def learn_from_grid(rows: Sequence[Row], record: Text, editor: Editor) -> None:
    for _, text, phi_type in labelled_cells(rows):
        editor.learn(record.with_text(text), phi_type)


def learn_from_lines(text: str, record: Text, editor: Editor) -> None:
    """Learn from the tables that are printed in a text, as SQL or with tabs, bars or spaces between cells."""
    for statement in _SQL_INSERT.finditer(text) if "values" in text.lower() else ():
        rows = [[cell.strip(" '\"`") for cell in row.split(",")] for row in re.findall(r"\(([^()]*)\)", statement[0])]
        learn_from_grid(rows, record, editor)
    if "\n" in text and _LABEL_IN_TEXT.search(text):
        short_lines = (line for line in text.splitlines() if len(line) <= _MAX_TABLE_LINE_LENGTH)
        lines = [_LOG_PREFIX.sub("", line) for line in short_lines]
        rows = [_CELL_GAP.split(line.strip(" |│")) for line in lines]
        learn_from_grid([row for row in rows if len(row) > 1], record, editor)
        learn_from_grid(list(_fixed_width_rows(lines)), record, editor)


def _fixed_width_rows(lines: Sequence[str]) -> Iterator[list[str]]:
    """Yield the headers of tables that are aligned with spaces, and the rows that have empty cells."""
    header_starts: list[int] = []
    for line in lines:
        cells = list(_PADDED_CELL.finditer(line)) if "  " in line else []
        starts = [cell_len(line[: cell.start()]) for cell in cells]
        if len(cells) > 1 and is_header(header := [cell[0] for cell in cells]):
            header_starts = starts
            yield header
        elif 1 < len(cells) < len(header_starts):
            row = [""] * len(header_starts)
            for start, cell in zip(starts, cells, strict=True):
                distances = [abs(header_start - start) for header_start in header_starts]
                row[distances.index(min(distances))] = cell[0]
            yield row


def learn_from_headings(headings: Sequence[str], row: Row, record: Text, editor: Editor) -> None:
    """Learn from a row whose header has merged cells, such as 姓名 (name) over 母亲 (mother) and 新生儿 (newborn)."""
    for _, text, phi_type in _labelled_above(headings, list(map(metadata_text, row))):
        editor.learn(record.with_text(text), phi_type)


def _labelled_above(header: Sequence[str], cells: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Yield the cells whose header marks them as PHI. A label covers the empty cells to its right, as if merged."""
    label = ""
    for name, cell in zip(header, cells, strict=False):
        label = name or label
        yield from _if_phi(label, cell)


def _labelled_on_left(cells: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    for label, text in pairwise(cells):
        yield from _if_phi(label, text)


def _if_phi(label: str, text: str) -> Iterator[tuple[str, str, str]]:
    if label and text and len(label) <= _MAX_LABEL_LENGTH and (phi_type := labelled_type(label, text)):
        yield label, text, phi_type
