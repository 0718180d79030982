"""JSON shapes in which no single string shows the PHI: tables as parallel lists, dates as numbers, text as bytes."""

import datetime as dt
from contextlib import suppress
from typing import Any

from corpus.folding import HAS_HAN
from corpus.readers.field_names import canonical_name
from redaction.release.editing import Kind, Text
from redaction.release.grids import learn_from_grid
from redaction.release.markup import Piece
from redaction.release.pages import edit_pieces
from redaction.release.records import RecordEditor

JsonObject = dict[str, Any]

_COLUMN_NAME_KEYS = ("name", "label", "title", "field", "column")
_TEXT_RUN_KEYS = ("words", "word", "text", "transcription", "DetectedText", "Text")
_DATE_PART_KEYS = (("year", "年"), ("month", "monthvalue", "月"), ("day", "dayofmonth", "日"))
_MIN_BYTES = 6


def learn_from_columns(value: JsonObject, record: Text, records: RecordEditor) -> None:
    """Read a table that is written as a list of column names, beside one row or a list of rows."""
    lists = [item for item in value.values() if isinstance(item, list) and item]
    headers = [list(map(_column_name, item)) for item in lists if isinstance(item[0], str | dict)]
    for item in lists:
        rows = [row for row in item if isinstance(row, list)] or [item]
        for header in headers:
            if len(header) == len(rows[0]) and any(header) and not isinstance(item[0], dict):
                learn_from_grid([header, *rows], record, records.editor)


def learn_from_sequence(items: list[Any], record: Text, records: RecordEditor) -> None:
    """Read a list of objects as a row of cells, as OCR gives a form: [{"words": "住院号："}, {"words": "4711"}]."""
    objects = [item for item in items if isinstance(item, dict)]
    for key in _TEXT_RUN_KEYS:
        if cells := [item[key] for item in objects if isinstance(item.get(key), str)]:
            learn_from_grid([cells], record, records.editor)


def learn_from_nested_label(value: JsonObject, record: Text, records: RecordEditor) -> None:
    """Read a form control whose label is one level down: {"props": {"label": "姓名"}, "value": "王芳"}."""
    answers = {key: item for key, item in value.items() if key.lower() in ("value", "answer")}
    for inner in value.values() if answers else ():
        if isinstance(inner, dict):
            labels = {key: inner[key] for key in _COLUMN_NAME_KEYS if key in inner}
            records.learn_labelled_fields(labels | answers, record)


def _column_name(column: Any) -> str:
    if isinstance(column, dict):
        return next((str(column[key]) for key in _COLUMN_NAME_KEYS if key in column), "")
    return str(column)


def rewrite_date_list(items: list[Any], record: Text, records: RecordEditor) -> list[Any] | None:
    """Rewrite a date that is written as [2023, 11, 27], perhaps with a time. Return None for any other list."""
    new_parts = _replace_date(items[:3], record, records) if 3 <= len(items) <= 7 else None
    return [*new_parts, *items[3:]] if new_parts else None


def rewrite_date_fields(value: JsonObject, record: Text, records: RecordEditor) -> JsonObject:
    """Return the new values of the fields "year", "month" and "day", if the object has all three."""
    keys = [next((key for key in value if canonical_name(key) in names), "") for names in _DATE_PART_KEYS]
    new_parts = _replace_date([value[key] for key in keys], record, records) if all(keys) else None
    return dict(zip(keys, new_parts, strict=True)) if new_parts else {}


def _replace_date(parts: list[Any], record: Text, records: RecordEditor) -> list[Any] | None:
    """Return the new year, month and day, which are null for a masked date. Return None if `parts` are no date."""
    try:
        date = dt.date(*(int(str(part)) for part in parts))
    except (ValueError, OverflowError):
        return None
    if not 1900 <= date.year < 2100:
        return None
    new_text = records.editor.replace_value(record.with_text(date.isoformat()), "DATE")
    with suppress(ValueError):
        new_date = dt.date.fromisoformat(new_text)
        return [type(old)(new) for old, new in zip(parts, (new_date.year, new_date.month, new_date.day), strict=True)]
    return [None] * 3


def rewrite_byte_list(items: list[Any], record: Text, records: RecordEditor, is_buffer: bool) -> list[Any] | None:
    """Rewrite text that is written as a list of bytes. Return None for a list of other numbers.

    With `is_buffer`, the list is known to be bytes, and is withheld unless it is text.
    """
    if len(items) < _MIN_BYTES or not all(type(item) is int and -128 <= item < 256 for item in items):
        return None
    with suppress(UnicodeError):
        text = bytes(item % 256 for item in items).decode()
        # Many readings, such as heart rates, happen to be ASCII.
        if is_buffer or HAS_HAN.search(text):
            new_text = records.rewrite_text(text, record, Kind.VALUE)
            return items if new_text == text else list(new_text.encode())
    if is_buffer:
        records.editor.withhold("undecodable values")
        return []
    return None


def join_rich_text(items: list[Any], record: Text, records: RecordEditor) -> dict[int, JsonObject]:
    """Edit the runs of a rich-text editor, such as [{"insert": "王"}, ...], as one note.

    Return the new text of each run, by the `id()` of its object.
    """
    runs = [item for item in items if isinstance(item, dict) and isinstance(item.get("insert"), str)]
    pieces = [Piece(0, 0, run["insert"]) for run in runs]
    edit_pieces(pieces, record, records.editor)
    return {
        id(run): {"insert": piece.new_text}
        for run, piece in zip(runs, pieces, strict=True)
        if piece.new_text is not None
    }
