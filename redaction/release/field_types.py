"""Decide from a field's name, its value and its neighbours whether the whole value is PHI."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from corpus.folding import fold
from corpus.readers.field_names import canonical_name, is_date_field, is_person_field, mentions_person, metadata_role
from corpus.readers.fields import metadata_text
from redaction.anonymization.date_parsing import parse_date
from redaction.detection.clues import fits_type, is_label, labelled_type
from redaction.detection.person_names import could_be_name
from redaction.identity import field_type

Values = dict[str, Any]

# Seconds or milliseconds since 1970, a day as Excel counts them, .NET's /Date(...)/, and YYMMDD.
_NUMERIC_DATE = re.compile(
    r"[12]\d{9}(?:\d{3})?(?:\.\d+)?|[34]\d{4}(?:\.\d+)?|/Date\(.*\)/|\d\d(?:0[1-9]|1[0-2])[0-3]\d"
)
_MAY_BE_LABEL = re.compile(r"[A-Za-z][A-Za-z _.'-]{1,29}\d?:?|[^\W\d][^\d，。？！]{0,9}\d?[:：]?")
_LABEL_FIELD = re.compile(
    ".*(?:name|label|key|title|item|field|column|question|placeholder|backgroundtext|tooltip|项目|名称|字段|问题)"
)
_VALUE_FIELD = re.compile(".*(?:value|值|内容|结果|[改更正][前后]|答案|回答)|val|content|answer|old|new|before|after")
# These may stand between a label and its value, and are skipped.
_LAYOUT_FIELD = re.compile("(?:data|column|col|sql)type(?:name)?|align|width")
# These may hold the label, but never the value.
_NO_VALUE_FIELD = re.compile("type|placeholder|backgroundtext|tooltip")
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


def whole_field_type(name: str, value: Any, siblings: Values, holder: str = "") -> str | None:
    """Return the PHI type of a field that is hidden whole, or None for any other field.

    `siblings` are the fields of its record, and `holder` is the name of the object or element around them.
    """
    if is_identity_field(name, siblings, holder):
        return field_type(name)
    if is_date_field(name) and _is_date(metadata_text(value)):
        return "DATE"
    return labelled_type(name, value) if isinstance(value, str) and mentions_person(name) else None


def is_identity_field(name: str, siblings: Values, holder: str = "") -> bool:
    """Return whether the field's name says that it holds PHI. For "name", that depends on its surroundings."""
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
        has_patient_id = any(metadata_role(sibling) == "patient_id" for sibling in siblings)
        return not is_thing and (could_be_name(value) or has_patient_id)
    return not is_thing or could_be_name(value)


def labelled_by_neighbour(values: Values) -> Iterator[tuple[str, str]]:
    """Yield each field whose PHI type another field's value gives, as in a form: {"项目": "姓名", "内容": "王芳"}."""
    texts = [(name, metadata_text(value)) for name, value in values.items() if isinstance(value, str | int | float)]
    filled = [(name, text) for name, text in texts if text and not _LAYOUT_FIELD.fullmatch(canonical_name(name))]
    for (label_field, label), following in pairwise([*filled, ("", "")]):
        if _MAY_BE_LABEL.fullmatch(label) and (phi_type := field_type(label)):
            is_key = _LABEL_FIELD.fullmatch(canonical_name(label_field))
            value_fields = [
                (name, text) for name, text in filled if is_key and _VALUE_FIELD.fullmatch(canonical_name(name))
            ]
            for name, text in (following, *value_fields):
                # In a dialogue, "doctor" says who speaks.
                is_speaker = is_person_field(label) and text.isascii()
                may_be_value = not is_speaker and not _NO_VALUE_FIELD.fullmatch(canonical_name(name))
                if may_be_value and fits_type(text, phi_type, label):
                    yield name, phi_type


def join_full_name(name_fields: Values) -> str | None:
    """Join a given name and a surname that have a field each."""
    values = {canonical_name(name): metadata_text(value) for name, value in name_fields.items()}
    given_names = [value for name, value in values.items() if _GIVEN_NAME_FIELD.fullmatch(name)]
    surnames = [value for name, value in values.items() if _SURNAME_FIELD.fullmatch(name)]
    parts = [*given_names[:1], *surnames[:1]]
    if len(parts) < 2:
        return None
    return " ".join(parts) if "".join(parts).isascii() else "".join(reversed(parts))


def _is_date(text: str) -> bool:
    parsed = parse_date(fold(text), "zh_CN", is_day_first=False)
    has_date = parsed is not None and parsed.month is not None and (parsed.year is not None or "日" in text)
    return has_date or _NUMERIC_DATE.fullmatch(text) is not None
