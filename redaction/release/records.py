"""Decide from a record's field names what happens to each of its values. Tables, JSON and XML all use this."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count, pairwise
from typing import Any

from corpus.document import BadRecord
from corpus.folding import fold
from corpus.readers.field_names import (
    PATIENT_ID_ROLES,
    USUAL_NAMES,
    canonical_name,
    is_code_field,
    is_date_field,
    is_person_field,
    mentions_person,
    metadata_role,
)
from corpus.readers.fields import FieldRoles, find_fields, metadata_text
from redaction.anonymization.date_parsing import parse_date
from redaction.detection.clues import fits_type, holds_no_phi, is_label, labelled_type
from redaction.detection.person_names import could_be_name
from redaction.identity import field_type
from redaction.release.editing import Editor, Kind, Text
from redaction.release.hl7 import is_hl7, rewrite_hl7
from redaction.settings import RedactSettings
from runkit.errors import UserError

Values = dict[str, Any]

# A shorter id, such as a patient's second visit, does not tell two patients apart.
_MIN_LINKING_ID_LENGTH = 5
_STAFF_ID_FIELD = re.compile(".*(?:工号|npi|licen[cs]e.*)")
_KEY_FIELD = re.compile(".*(?:id|编号|編號|流水号|单号|key|ref|filename|file)")
# An English name, a row number or a DICOM tag.
_PLAIN_NAME = re.compile(r"[A-Za-z]+(?:_[a-z]+)*_?\d{0,3}|\d{0,3}|00[0-4][\dA-F]{5}")
# Seconds or milliseconds since 1970, a day as Excel counts them, .NET's /Date(...)/, and YYMMDD.
_NUMERIC_DATE = re.compile(
    r"[12]\d{9}(?:\d{3})?(?:\.\d+)?|[34]\d{4}(?:\.\d+)?|/Date\(.*\)/|\d\d(?:0[1-9]|1[0-2])[0-3]\d"
)
_MAY_BE_LABEL = re.compile(r"[A-Za-z][A-Za-z _.'-]{1,29}\d?:?|[^\W\d][^\d，。？！]{0,9}\d?[:：]?")
_LABEL_FIELD = re.compile(".*(?:name|label|key|title|item|field|column|question|项目|名称|字段|问题)")
_VALUE_FIELD = re.compile(".*(?:value|值|内容|结果)|val|content|answer|old|new|before|after")
_GIVEN_NAME_FIELD = re.compile(".*(?:first|given|fore|f)name|given|名")
_SURNAME_FIELD = re.compile(".*(?:last|family|sur|l)name|family|姓")
# A field called just "name" is a person's, unless it stands among those of a drug, a test or another thing.
_THING = re.compile(
    ".*(?:drug|med|medication|medicine|lab|test|item|diagnos[ie]s|disease|procedure|order|section|department|dept|ward"
    "|file|column|field|label|tag|entity|entitie|code|type|category|template|model|material|allerg(?:y|ie)|symptom"
    "|vital|result|exam|药品?|项目|诊断|检验|检查|科室|医嘱|手术)s?"
)
_THING_FIELDS = frozenset({"value", "unit", "units", "dose", "dosage", "code", "result", "route", "frequency", "start"})
_PERSON_FIELDS = frozenset({"sex", "gender", "age", "dob", "birthdate", "phone", "relation", "性别", "年龄"})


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
        note_text = document.text or (outer.note_text if outer else None) or " ".join(map(str, values.values())) or None
        place = (tuple(dict.fromkeys(scopes)), self.file.scopes[:1], (*self.form.scopes, *self.file.scopes[1:]))
        identity = {
            name: value
            for name, value in values.items()
            if self.is_id_field(name) or self.is_identity(name, values, holder)
        }
        return Text(
            "", "", location, document.metadata, (), identity, Kind.NOTE, "", *place, note_text, self.file.is_big5
        )

    def rewrite_text(self, text: str, record: Text | None = None, kind: Kind = Kind.NOTE, label: str = "") -> str:
        """De-identify a text of `record`, or else of the whole file."""
        record = record or self.file
        if not text.strip():
            return text
        if is_hl7(text):
            return rewrite_hl7(text, self.editor, record)
        return self.editor.deidentify(
            as_own_note(record, text) if kind is Kind.NOTE else record.with_text(text, kind, label)
        ).text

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
        new_text = self.rewrite_text(str(value), record)
        self.count_field(name, "unchanged" if new_text == str(value) else "rewritten")
        return value if new_text == str(value) else new_text

    def field_types(self, values: Values, record: Text, holder: str = "") -> dict[str, str]:
        """Return the PHI type of each field that is hidden whole. `holder` is the name of the object around them."""
        text_fields = self.text_fields(values)
        types = {}
        for name, value in values.items():
            if name not in text_fields and (phi_type := self.type_of(name, value, values, holder)):
                types[name] = phi_type
        if full_name := _full_name({name: values[name] for name in types if types[name] == "PERSON"}):
            self.editor.learn(record.with_text(full_name), "PERSON")
        for name, phi_type in _labelled_by_neighbour(values):
            types.setdefault(name, phi_type)
            if not record.patient_id:
                self.editor.learn(self.form.with_text(metadata_text(values[name])), phi_type)
        return types

    def type_of(self, name: str, value: Any, siblings: Values, holder: str = "") -> str | None:
        """Return the PHI type of a field that is hidden whole, or None for any other field."""
        if self.is_identity(name, siblings, holder):
            return field_type(name)
        if is_date_field(name) and _is_date(metadata_text(value)):
            return "DATE"
        return labelled_type(name, value) if isinstance(value, str) and mentions_person(name) else None

    def is_identity(self, name: str, siblings: Values, holder: str = "") -> bool:
        if canonical_name(name) != "name":
            return field_type(name) is not None
        value = str(siblings.get(name))
        sibling_names = set(map(canonical_name, siblings))
        if is_label(value):
            return False
        if sibling_names & _PERSON_FIELDS or field_type(holder) in ("PERSON", "ID"):
            return True
        is_thing = _THING.fullmatch(canonical_name(holder)) or sibling_names & _THING_FIELDS
        if holder:
            return not is_thing and (could_be_name(value) or any(map(self.is_id_field, siblings)))
        return not is_thing or could_be_name(value)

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
            self.editor.learn(
                record.with_text(text), "PERSON" if could_be_name(text) and phi_type == "ID" else phi_type
            )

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
        is_named_term = name in (self.settings.department_field, self.settings.section_field)
        if role in ("department", "section") or is_named_term or (is_code_field(name) and _is_code(text)):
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


def _labelled_by_neighbour(values: Values) -> Iterator[tuple[str, str]]:
    """Yield each field whose PHI type another field's value gives, as in a form: {"项目": "姓名", "内容": "王芳"}."""
    texts = [(name, metadata_text(value)) for name, value in values.items() if isinstance(value, str | int | float)]
    filled = [(name, text) for name, text in texts if text]
    for (label_field, label), following in pairwise([*filled, ("", "")]):
        if _MAY_BE_LABEL.fullmatch(label) and (phi_type := field_type(label)):
            is_key = _LABEL_FIELD.fullmatch(canonical_name(label_field))
            value_fields = [
                (name, text) for name, text in filled if is_key and _VALUE_FIELD.fullmatch(canonical_name(name))
            ]
            for name, text in (following, *value_fields):
                # In a dialogue, "doctor" says who speaks.
                is_speaker = is_person_field(label) and text.isascii()
                if fits_type(text, phi_type, label) and not is_speaker:
                    yield name, phi_type


def _full_name(name_fields: Values) -> str | None:
    """Join a given name and a surname that have a field each."""
    parts = []
    for pattern in (_GIVEN_NAME_FIELD, _SURNAME_FIELD):
        parts += [
            metadata_text(value) for name, value in name_fields.items() if pattern.fullmatch(canonical_name(name))
        ][:1]
    if len(parts) < 2:
        return None
    return " ".join(parts) if "".join(parts).isascii() else "".join(reversed(parts))


def _is_date(text: str) -> bool:
    parsed = parse_date(fold(text), "zh_CN", is_day_first=False)
    has_date = parsed is not None and parsed.month is not None and (parsed.year is not None or "日" in text)
    return has_date or _NUMERIC_DATE.fullmatch(text) is not None


def _is_code(text: str) -> bool:
    return text.isascii() and len(text) <= 40
