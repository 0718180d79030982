"""Decide from a record's field names what happens to each of its values. Tables, JSON and XML all use this."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count
from typing import Any

from corpus.document import BadRecord
from corpus.readers.field_names import (
    PATIENT_ID_ROLES,
    USUAL_NAMES,
    canonical_name,
    is_code_field,
    is_date_field,
    metadata_role,
)
from corpus.readers.fields import FieldRoles, find_fields, metadata_text
from corpus.readers.hl7_syntax import is_hl7
from redaction.detection.clues import holds_no_phi
from redaction.detection.person_names import could_be_name
from redaction.identity import field_type
from redaction.release.column_titles import ColumnTitles
from redaction.release.editing import Editor, Kind, Text
from redaction.release.field_types import (
    Values,
    is_identity_field,
    join_full_name,
    labelled_by_neighbour,
    whole_field_type,
)
from redaction.release.hl7 import rewrite_hl7
from redaction.settings import RedactSettings
from runkit.errors import UserError

# A shorter id, such as a patient's second visit, does not tell two patients apart.
_MIN_LINKING_ID_LENGTH = 5
_STAFF_ID_FIELD = re.compile(".*(?:工号|npi|licen[cs]e.*)")
_KEY_FIELD = re.compile(".*(?:id|编号|編號|流水号|单号|key|ref|filename|file)")
# An English name, a row number or a DICOM tag.
_PLAIN_NAME = re.compile(r"[A-Za-z]+(?:_[a-z]+)*_?\d{0,3}|\d{0,3}|00[0-4][\dA-F]{5}")
_MAX_CODE_LENGTH = 40


class RecordEditor:
    """Hands the texts and fields of one file or request to `editor`, each in the way that its name calls for.

    `file` describes the file. Its scopes hold all that is found in the file, for the texts that belong to no record.
    """

    def __init__(self, editor: Editor, settings: RedactSettings, file: Text) -> None:
        self.editor = editor
        self.settings = settings
        self.file = file
        # What a title or a form says about its patient. It applies to every record of the file.
        form_scope = f"form of {file.scopes[0]}"
        self.form = Text("", "", file.source, scopes=(form_scope,), adds_to=file.scopes, is_big5=file.is_big5)
        # The canonical names of the fields that have occurred, as far as a flag names them.
        self.named_fields_seen = set[str]()
        self._named_fields = set(
            map(canonical_name, (*settings.named_fields(), *settings.also_field, *settings.keep_field))
        )
        self._also_fields = set(map(canonical_name, settings.also_field))
        self._kept_fields = set(map(canonical_name, settings.keep_field))
        self._id_fields = {canonical_name(name) for role in PATIENT_ID_ROLES if (name := settings.field_of(role))}
        self.column_titles = ColumnTitles(editor)
        self._record_numbers = count()
        self._field_roles = lru_cache(maxsize=256)(self._find_roles)
        self.rewrite_name = lru_cache(maxsize=4096)(self._rewrite_name)

    def text_fields(self, values: Values) -> tuple[str, ...]:
        """Return the names of the record's fields that hold notes."""
        return self._field_roles(tuple(values)).text

    def is_id_field(self, name: str) -> bool:
        """Return whether the field holds a patient id or a visit id."""
        return metadata_role(name) in PATIENT_ID_ROLES or canonical_name(name) in self._id_fields

    def is_also_field(self, name: str) -> bool:
        return self.saw_field(name) in self._also_fields

    def is_kept_field(self, name: str) -> bool:
        return self.saw_field(name) in self._kept_fields

    def saw_field(self, name: str) -> str:
        """Take note that the input has this field, and return its canonical name."""
        canonical = canonical_name(name)
        if canonical in self._named_fields:
            self.named_fields_seen.add(canonical)
        return canonical

    def record(self, values: Values, location: str, outer: Text | None = None, holder: str = "") -> Text:
        """Describe a record: its patient, its scopes and its first note. It shares the scopes of `outer`."""
        roles = self._field_roles(tuple(values))
        text_field = roles.text[:1] if roles.text and not isinstance(values[roles.text[0]], dict | list) else ()
        document = FieldRoles(text_field, roles.metadata).document(values, location)
        if isinstance(document, BadRecord):
            raise UserError(str(document))

        scopes = [*outer.scopes] if outer else []
        if document.patient_id:
            scopes.append(f"id {document.patient_id}")
        elif not outer:
            scopes.append(f"record {next(self._record_numbers)} of {self.file.scopes[0]}")
        scopes += (f"id {identifier}" for identifier in self._linking_ids(values))
        note_text = document.text or (outer.note_text if outer else None)
        if values and not note_text:
            note_text = " ".join(map(str, values.values()))
        identity = {
            name: value
            for name, value in values.items()
            if self.is_id_field(name) or is_identity_field(name, values, holder)
        }
        return Text(
            id="",
            text="",
            source=location,
            metadata=document.metadata,
            record=identity,
            scopes=tuple(dict.fromkeys(scopes)),
            adds_to=self.file.scopes[:1],
            reads_from=(*self.form.scopes, *self.file.scopes[1:]),
            note_text=note_text,
            is_big5=self.file.is_big5,
        )

    def rewrite_text(self, text: str, record: Text | None = None, kind: Kind = Kind.NOTE, label: str = "") -> str:
        """De-identify a text of `record`, or else of the whole file."""
        record = record or self.file
        if not text.strip():
            return text
        if is_hl7(text):
            return rewrite_hl7(text, self.editor, record)
        item = as_own_note(record, text) if kind is Kind.NOTE else record.with_text(text, kind, label)
        return self.editor.deidentify(item).text

    def _rewrite_name(self, name: str) -> str:
        """De-identify the name of a field, which is data too in an export that is keyed by its patients."""
        is_usual = _PLAIN_NAME.fullmatch(name) or metadata_role(name) or canonical_name(name) in USUAL_NAMES["text"]
        return self.rewrite_text(name, kind=Kind.SYNTAX if is_usual else Kind.KEY)

    def changed_fields(self, values: Values, record: Text, edit_note: Callable[[str], None] | None = None) -> Values:
        """De-identify a flat record, and return the new values of the fields that change.

        If `edit_note` is given, it is called with the name of each text field, to edit that note.
        """
        text_fields = self.text_fields(values)
        types = self.field_types(values, record)
        new_values = {}
        for name, value in values.items():
            if name not in text_fields or name in types:
                new_values[name] = self.rewrite_field(name, value, record, types.get(name))
            elif edit_note:
                edit_note(name)
            else:
                new_values[name] = self.rewrite_note(name, value, record)
        # The identity test keeps NaN, which is not equal to itself, from counting as a change.
        return {name: new for name, new in new_values.items() if new is not values[name] and new != values[name]}

    def rewrite_note(self, name: str, value: Any, record: Text) -> Any:
        """Return the new value of a text field. One that needs no change keeps its type."""
        if value is None or value != value:
            return value
        if self.is_kept_field(name):
            return self.rewrite_field(name, value, record)
        new_text = self.rewrite_text(str(value), record)
        self.count_field(name, "unchanged" if new_text == str(value) else "rewritten")
        return value if new_text == str(value) else new_text

    def field_types(self, values: Values, record: Text, holder: str = "") -> dict[str, str]:
        """Return the PHI type of each field that is hidden whole. `holder` is the name of the object around them."""
        text_fields = self.text_fields(values)
        types = {}
        for name, value in values.items():
            if name not in text_fields and (phi_type := whole_field_type(name, value, values, holder)):
                types[name] = phi_type
        if full_name := join_full_name({name: values[name] for name in types if types[name] == "PERSON"}):
            self.editor.learn(record.with_text(full_name), "PERSON")
        return self.learn_labelled_fields(values, record) | types

    def learn_labelled_fields(self, values: Values, record: Text) -> dict[str, str]:
        """Take note of the values whose label is in another field, as in a form control. Return their PHI types."""
        types: dict[str, str] = {}
        for name, phi_type in labelled_by_neighbour(values):
            types.setdefault(name, phi_type)
            owner = record if record.patient_id else self.form
            self.editor.learn(owner.with_text(metadata_text(values[name])), phi_type)
        return types

    def rewrite_field(self, name: str, value: Any, record: Text, phi_type: str | None = None) -> Any:
        """Return the new value of a field that is not a note. With `phi_type`, it is hidden whole."""
        is_kept, is_also = self.is_kept_field(name), self.is_also_field(name)
        text = "" if isinstance(value, bool) or value in ([], {}) else metadata_text(value)
        if not text:
            return value
        if self.is_id_field(name):
            phi_type = "ID"
        elif phi_type and holds_no_phi(text, phi_type) and not is_also:
            self.count_field(name, "unchanged")
            return value
        if phi_type and phi_type not in ("DATE", "AGE", "PROFESSION"):
            # A column called "patient" may hold a name.
            is_name = phi_type == "ID" and could_be_name(text) and not any(map(str.isdigit, text))
            self.editor.learn(record.with_text(text), "PERSON" if is_name else phi_type)

        if is_kept:
            self.editor.keep(text)
            self.count_field(name, "kept")
            return value
        if phi_type or is_also:
            new_text = self._hide(text, record, phi_type or ("DATE" if is_date_field(name) else "ID"))
            self.count_field(name, "unchanged" if new_text == text else "hidden")
        else:
            text = value if isinstance(value, str) else text
            kind = self._kind_of(name, text)
            # An English name such as "reference" or "plan" would pass for the label of an ID.
            label = name if kind is Kind.VALUE and not name.isascii() else ""
            new_text = self.rewrite_text(text, record, kind, label)
            self.count_field(name, "unchanged" if new_text == text else "rewritten")
        return value if new_text == text else new_text

    def count_field(self, name: str, outcome: str) -> None:
        self.editor.count_field(self.rewrite_name(name), outcome)

    def _hide(self, text: str, record: Text, phi_type: str) -> str:
        if phi_type == "ID":
            # It may be a key that other tables join on, so equal values must stay equal.
            return self.editor.pseudonym(text)
        return self.editor.replace_value(record.with_text(text), phi_type)

    def _kind_of(self, name: str, text: str) -> Kind:
        role = metadata_role(name)
        is_code = is_code_field(name) and text.isascii() and len(text) <= _MAX_CODE_LENGTH
        is_named_term = name in (self.settings.department_field, self.settings.section_field)
        if role in ("department", "section") or is_named_term or is_code:
            return Kind.CODE
        return Kind.KEY if role == "id" or _KEY_FIELD.fullmatch(canonical_name(name)) else Kind.VALUE

    def _linking_ids(self, values: Values) -> Iterator[str]:
        """Yield the record's other ids, through which a table of patients or visits may refer to it."""
        for name, value in values.items():
            is_id = self.is_id_field(name) or field_type(name) == "ID"
            if is_id and not _STAFF_ID_FIELD.fullmatch(canonical_name(name)):
                identifier = metadata_text(value)
                if len(identifier) >= _MIN_LINKING_ID_LENGTH or canonical_name(name) == "personid":
                    yield identifier

    def _find_roles(self, names: tuple[str, ...]) -> FieldRoles:
        named = {self.saw_field(name) for name in names} & set(map(canonical_name, self.settings.text_field))
        usual = [name for name in names if canonical_name(name) in USUAL_NAMES["text"]]
        settings = self.settings
        if not named and len(usual) > 1 and "text" not in map(canonical_name, usual):
            # Reading must choose one of them, and redaction need not.
            settings = settings.model_copy(update={"text_field": usual})
        return find_fields(names, settings, self.file.source)


def as_own_note(record: Text, text: str) -> Text:
    """Return a note of `record`. Without a patient id, its own text decides its surrogates and its date offset."""
    note = record.with_text(text)
    note.note_text = None
    return note
