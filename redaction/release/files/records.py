"""Rewrite the fields of one record, whatever file it came from."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, TextIO

from corpus.document import BadRecord, Document
from corpus.folding import fold
from corpus.readers.encoding import exact_encoding, open_text
from corpus.readers.fields import Fields, as_label, canonical, find_fields, metadata_role
from corpus.readers.source import Source
from redaction.identity import identity_type
from redaction.release.editing import Editor
from redaction.settings import RedactSettings
from runkit.errors import UserError

IDS = ("patient_id", "visit_id")

_ENDINGS = {"DATE": ("日期", "时间", "date", "time"), "AGE": ("年龄", "age"), "PROFESSION": ("职业", "occupation")}


def row_values(names: Sequence[str], cells: Sequence[Any]) -> dict[str, Any]:
    """In the columns' order. One whose name is missing or repeats goes by its number."""
    keys = [name if name and name not in names[:index] else f"{name}#{index + 1}" for index, name in enumerate(names)]
    keys += [f"#{index + 1}" for index in range(len(keys), len(cells))]
    return dict.fromkeys(keys, "") | dict(zip(keys, cells, strict=False))


@dataclass
class Walk:
    """One pass over one file."""

    source: Source
    settings: RedactSettings
    editor: Editor
    _fields: dict[tuple[str, ...], Fields] = field(default_factory=dict)

    @contextmanager
    def texts(self, out: IO[bytes]) -> Iterator[tuple[TextIO, TextIO]]:
        """The file, and a writer with its encoding, byte-order mark and line ends."""
        encoding, is_marked = exact_encoding(self.source, self.settings.encoding)
        # Big5 may lack a character of a surrogate. One ? takes its place, so no offset moves.
        writer = io.TextIOWrapper(out, encoding, errors="replace", newline="")
        try:
            writer.write("\ufeff" * is_marked)
            with open_text(self.source, self.settings.encoding, newline="") as reader:
                yield reader, writer
        finally:
            writer.detach()

    def fields(self, values: dict[str, Any], place: str) -> Fields:
        if (keys := tuple(values)) not in self._fields:
            self._fields[keys] = find_fields(keys, self.settings, place)
        return self._fields[keys]

    def text(self, text: str, place: str | None = None) -> str:
        """Text outside any record, such as a title row."""
        return self.editor.note(Document("", text, place or str(self.source))).text if text.strip() else text

    def is_id(self, name: str) -> bool:
        named = (canonical(each) for role in IDS if (each := self.settings.field_of(role)))
        return metadata_role(name) in IDS or canonical(name) in named

    def is_also_hidden(self, name: str) -> bool:
        return canonical(name) in map(canonical, self.settings.also_field)

    def record(self, values: dict[str, Any], place: str) -> dict[str, Any]:
        """The new values of the fields that change."""
        fields = self.fields(values, place)
        base = self.document(values, place)
        changes = {name: self.other(name, value, base) for name, value in values.items() if name not in fields.text}
        for name in fields.text:
            if (note := self.document(values, place, name)).text:
                changes[name] = self.editor.note(note).text
        return {name: value for name, value in changes.items() if value is not values[name] and value != values[name]}

    def document(self, values: dict[str, Any], place: str, name: str | None = None) -> Document:
        """With the text of one field, or none."""
        note = Fields((name,) if name else (), self.fields(values, place).others).document(values, place)
        if isinstance(note, BadRecord):
            raise UserError(str(note))
        return note

    def other(self, name: str, value: Any, base: Document) -> Any:
        """The value of a field that is not a note."""
        if value in ([], {}) or not (label := as_label(value)):
            return value
        if self.is_id(name):
            return self.editor.pseudonym(label)
        if self.is_also_hidden(name):
            return self.hidden(name, label, base)
        self.editor.leave(name, value, base.patient_id)
        return value

    def hidden(self, name: str, value: str, base: Document) -> str:
        endings = (kind for kind, own in _ENDINGS.items() if canonical(fold(name)).endswith(own))
        kind = identity_type(name) or next(endings, None)
        if kind in (None, "ID"):
            # It may be a key that other tables join on.
            return self.editor.pseudonym(value)
        return self.editor.value(Document(name, value, base.source, base.metadata), kind)
