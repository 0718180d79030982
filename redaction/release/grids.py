"""Find the PHI in a grid of cells by the label to the left of it or above it, as in a form or a table in a note."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from corpus.folding import HAS_HAN
from corpus.readers.field_names import is_date_field, metadata_role
from corpus.readers.fields import metadata_text
from corpus.readers.formats.rows import non_empty_cells
from redaction.detection.clues import fits_type, starts_with_given_name
from redaction.identity import field_type
from redaction.release.editing import Editor, Text

Row = Sequence[Any]

_MAX_LABEL_LENGTH = 40


def is_known_field(cell: str) -> bool:
    """Return whether a cell is the name of a field that bingli knows."""
    return len(cell) <= _MAX_LABEL_LENGTH and bool(field_type(cell) or metadata_role(cell) or is_date_field(cell))


def is_header(row: Row) -> bool:
    """Return whether a row names the columns below it, and is not a row of labels with their values."""
    cells = non_empty_cells(row)
    if not any(map(is_known_field, cells)) or any(len(cell) > _MAX_LABEL_LENGTH for cell in cells):
        return False
    if any(re.search(r"\d{3}|[，。]|[:：].", cell) for cell in cells):
        return False
    # "Blood Type" has the shape of a name too.
    values = (value for _, value, _ in _labelled_on_left(row))
    return not any(HAS_HAN.search(value) or starts_with_given_name(value) for value in values)


def is_form(rows: Sequence[Row]) -> bool:
    """Return whether the labels run down the first column."""
    first_cells = {cells[0] for cells in map(non_empty_cells, rows) if len(cells) > 1}
    return sum(map(is_known_field, first_cells)) > 1


def labelled_cells(rows: Sequence[Row]) -> Iterator[tuple[str, str, str]]:
    """Yield the label, the text and the PHI type of each cell that holds PHI."""
    header: Row = []
    labels_run_down = is_form(rows)
    for row in rows:
        is_pair = labels_run_down and len(non_empty_cells(row)) == 2
        if is_header(row) and not is_pair:
            header = row
            continue
        yield from _labelled_on_left(row)
        for label, cell in zip(header, row, strict=False):
            yield from _if_phi(metadata_text(label), metadata_text(cell))


def learn_from_grid(rows: Sequence[Row], record: Text, editor: Editor) -> None:
    for _, text, phi_type in labelled_cells(rows):
        editor.learn(record.with_text(text), phi_type)


def _labelled_on_left(row: Row) -> Iterator[tuple[str, str, str]]:
    for label, text in pairwise(filter(None, map(metadata_text, row))):
        yield from _if_phi(label, text)


def _if_phi(label: str, text: str) -> Iterator[tuple[str, str, str]]:
    if (phi_type := field_type(label)) and fits_type(text, phi_type, label):
        yield label, text, phi_type
