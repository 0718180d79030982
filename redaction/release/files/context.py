"""What every format's rewriter works with: the file, the settings, and the rules for the fields of a record."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, TextIO

from corpus.document import BadRecord, Document
from corpus.readers.encoding import BOM, encoding_for_rewrite, open_text
from corpus.readers.field_names import PATIENT_ID_ROLES, canonical_name, metadata_role, phi_type_by_ending
from corpus.readers.fields import FieldRoles, find_fields, metadata_text
from corpus.readers.source import Source
from redaction.identity import identity_type
from redaction.release.editing import Editor
from redaction.settings import RedactSettings
from runkit.errors import UserError


def row_values(names: Sequence[str], cells: Sequence[Any]) -> dict[str, Any]:
    """Map each column to its cell, in order. A column whose name is missing or repeated gets its number: "name#3"."""
    keys = []
    for index, name in enumerate(names):
        is_usable = name and name not in names[:index]
        keys.append(name if is_usable else f"{name}#{index + 1}")
    keys += [f"#{index + 1}" for index in range(len(names), len(cells))]
    return dict.fromkeys(keys, "") | dict(zip(keys, cells, strict=False))


@dataclass
class RewriteContext:
    """One pass over one file. It hands each text and field to the editor in the way that its name calls for."""

    source: Source
    settings: RedactSettings
    editor: Editor
    _roles_by_names: dict[tuple[str, ...], FieldRoles] = field(default_factory=dict)

    @contextmanager
    def text_streams(self, out: IO[bytes]) -> Iterator[tuple[TextIO, TextIO]]:
        """Yield a reader of the file, and a writer to `out` with the same encoding, byte-order mark and line ends."""
        encoding, has_bom = encoding_for_rewrite(self.source, self.settings.encoding)
        # Big5 may lack a character of a surrogate. One ? takes its place, so no offset moves.
        writer = io.TextIOWrapper(out, encoding, errors="replace", newline="")
        try:
            writer.write(BOM if has_bom else "")
            with open_text(self.source, self.settings.encoding, newline="") as reader:
                yield reader, writer
        finally:
            writer.detach()

    def text_fields(self, values: dict[str, Any], location: str) -> tuple[str, ...]:
        """Return the names of the record's fields that hold notes."""
        return self._field_roles(values, location).text

    def is_id_field(self, name: str) -> bool:
        """Return whether the field holds a patient id or a visit id."""
        named_by_user = filter(None, map(self.settings.field_of, PATIENT_ID_ROLES))
        return metadata_role(name) in PATIENT_ID_ROLES or canonical_name(name) in map(canonical_name, named_by_user)

    def is_also_field(self, name: str) -> bool:
        """Return whether --also-field names the field."""
        return canonical_name(name) in map(canonical_name, self.settings.also_field)

    def document(self, values: dict[str, Any], location: str, text_field: str | None = None) -> Document:
        """Build a document with the record's metadata, and with the text of `text_field` or else no text."""
        roles = FieldRoles((text_field,) if text_field else (), self._field_roles(values, location).metadata)
        document = roles.document(values, location)
        if isinstance(document, BadRecord):
            raise UserError(str(document))
        return document

    def rewrite_text(self, text: str, location: str | None = None) -> str:
        """De-identify text that belongs to no record, such as a title row."""
        if not text.strip():
            return text
        return self.editor.deidentify_note(Document("", text, location or str(self.source))).text

    def changed_fields(self, values: dict[str, Any], location: str) -> dict[str, Any]:
        """De-identify a record, and return the new values of the fields that change."""
        text_fields = self.text_fields(values, location)
        record = self.document(values, location)
        new_values = {
            name: self.rewrite_field(name, value, record) for name, value in values.items() if name not in text_fields
        }
        for name in text_fields:
            note = self.document(values, location, name)
            if note.text:
                new_values[name] = self.editor.deidentify_note(note).text
        # The identity test keeps NaN, which is not equal to itself, from counting as a change.
        return {name: new for name, new in new_values.items() if new is not values[name] and new != values[name]}

    def changed_cells(self, names: Sequence[str], cells: Sequence[Any], location: str) -> dict[int, str]:
        """De-identify a table row, and return the new values of the cells that change, by column index."""
        values = row_values(names, cells)
        keys = list(values)
        return {keys.index(key): new for key, new in self.changed_fields(values, location).items()}

    def rewrite_field(self, name: str, value: Any, record: Document) -> Any:
        """Return the new value of a field that is not a note. Only ids and --also-field fields change."""
        if value in ([], {}):
            return value
        text = metadata_text(value)
        if not text:
            return value
        if self.is_id_field(name):
            return self.editor.pseudonym(text)
        if self.is_also_field(name):
            return self.hide_field(name, text, record)
        self.editor.report_unchanged(name, value, record.patient_id)
        return value

    def hide_field(self, name: str, value: str, record: Document) -> str:
        """Replace a field's whole value, as the type of PHI that its name suggests."""
        phi_type = identity_type(name) or phi_type_by_ending(name)
        if phi_type is None or phi_type == "ID":
            # It may be a key that other tables join on, so equal values must stay equal.
            return self.editor.pseudonym(value)
        return self.editor.replace_value(Document(name, value, record.source, record.metadata), phi_type)

    def _field_roles(self, values: dict[str, Any], location: str) -> FieldRoles:
        names = tuple(values)
        if names not in self._roles_by_names:
            self._roles_by_names[names] = find_fields(names, self.settings, location)
        return self._roles_by_names[names]
