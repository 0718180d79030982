"""Decide which fields of a record hold the text, the note's id and its metadata, and build the `Document`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from corpus.document import BadRecord, Document
from corpus.readers.encoding import is_undecoded
from corpus.readers.field_names import USUAL_NAMES, canonical_name, metadata_role
from corpus.readers.records import oversized_record
from corpus.readers.source import MAX_RECORD_CHARS
from corpus.settings import ReadSettings
from runkit.errors import UserError

UNDECODED = "some bytes do not fit the file's encoding. Fix the record, or name the encoding with --encoding."

_MISSING_VALUES = frozenset({"", "null", "none", "nan", "na", "n/a", "#n/a", "\\n", "-"})
_MAX_FIELD_NAME_CHARS = 40
_LOOKS_LIKE_DATA = re.compile(
    r"""
    [，。；！？,]            # sentence punctuation
    | \d{3} | ^\d+$          # a number
    | ^[男女MF]$             # a sex
    | \d[天岁歲年月日周]     # an age, a date or a duration
    | [\u4e00-\u9fff]{9}     # a long run of Chinese
    | (?:\S+[ ]){4}          # five or more words
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class FieldRoles:
    """Which fields of a record play which role. `find_fields` creates these."""

    # The fields that are joined to make the note's text.
    text: tuple[str, ...]
    # The field for each other role that the record has, such as {"patient_id": "住院号"}.
    metadata: Mapping[str, str]

    def document(self, record: dict[str, Any], source: str) -> Document | BadRecord:
        """Build the document for one record. `source` is its location, and its id if it has no other."""
        parts = []
        for name in self.text:
            value = record[name]
            if isinstance(value, list) and all(isinstance(line, str) for line in value):
                value = "\n".join(value)
            if isinstance(value, dict | list):
                return BadRecord(source, f"'{name}' holds a list or an object where text is expected.")
            # Data frames write a missing value as NaN, which is not equal to itself.
            is_missing = value is None or value == "" or value != value
            if not is_missing:
                parts.append(str(value))
        text = "\n".join(parts)
        if len(text) > MAX_RECORD_CHARS:
            return oversized_record(source)

        metadata = {role: value for role, name in self.metadata.items() if (value := metadata_text(record[name]))}
        if is_undecoded(text) or any(map(is_undecoded, metadata.values())):
            return BadRecord(source, UNDECODED)
        note_id = metadata.pop("id", source)
        return Document(note_id, text, source, metadata, record=record)


def find_fields(names: Iterable[str], settings: ReadSettings, location: str) -> FieldRoles:
    """Give each role to the field that `settings` names for it or, if that is absent, to one with a usual name."""
    names = list(names)
    text_fields = _find_matches(settings.text_field, names, location)
    if not text_fields:
        candidates = _find_matches(USUAL_NAMES["text"], names, location)
        if len(candidates) > 1 and canonical_name(candidates[0]) != "text":
            raise ambiguous_text_field_error(candidates, location)
        text_fields = candidates[:1]

    metadata_fields = {}
    for role, usual_names in USUAL_NAMES.items():
        if role == "text":
            continue
        named = settings.field_of(role)
        matches = _find_matches([named], names, location) if named else []
        matches = matches or _find_matches(usual_names, names, location)
        if matches:
            metadata_fields[role] = matches[0]
    return FieldRoles(tuple(text_fields), metadata_fields)


def _find_matches(wanted_names: Iterable[str], names: list[str], location: str) -> list[str]:
    """Return the names that match a wanted name, in the wanted order. An exact spelling decides between two matches."""
    matches = []
    for wanted in wanted_names:
        equivalent = [name for name in names if canonical_name(name) == canonical_name(wanted)]
        if len(equivalent) > 1 and equivalent.count(wanted) != 1:
            raise UserError(f"{location} has {len(equivalent)} fields called '{wanted}'. Rename all but one.")
        matches += [wanted] if wanted in equivalent else equivalent
    return matches


def text_field_names(settings: ReadSettings) -> set[str]:
    """Return every canonical name that a text field can have: those in `settings`, and the usual ones."""
    return {canonical_name(name) for name in (*settings.text_field, *USUAL_NAMES["text"])}


def is_inherited_field(name: str) -> bool:
    """Return whether notes take this field from the object around them: all metadata does, except the note's id."""
    return metadata_role(name) not in (None, "id")


def metadata_text(value: Any) -> str:
    """Return a metadata value as text: "7" for 7.0, and "" for any spelling of a missing value."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value).replace("\0", "").strip()
    return "" if text.casefold() in _MISSING_VALUES else text


def missing_text_field_error(names: Iterable[str], settings: ReadSettings, location: str) -> UserError:
    names = list(names)
    if any(map(is_undecoded, names)):
        return UserError(f"{location}: {UNDECODED}")
    wanted = "field with a usual name for text"
    if settings.text_field:
        wanted = f"field {_quote_all(settings.text_field, ' or ')}"
    return UserError(f"{location} has no {wanted}. {describe_fields(names)} Name the note's field with --text-field.")


def ambiguous_text_field_error(candidates: Iterable[str], location: str) -> UserError:
    return UserError(
        f"{location} has several fields that may hold the note: {_quote_all(candidates)}. Use --text-field."
    )


def describe_fields(names: Iterable[str]) -> str:
    """Return a sentence that lists the field names for a message, unless they look like data.

    In a file without a header the first row is a note, and a note must not reach a log.
    """
    names = [name for name in names if name]
    if any(len(name) > _MAX_FIELD_NAME_CHARS or _LOOKS_LIKE_DATA.search(name) for name in names):
        return "Its first row looks like data, not like a header: if the header is missing, add it."
    return f"Its fields are {_quote_all(names)}."


def _quote_all(names: Iterable[str], separator: str = ", ") -> str:
    return separator.join(f"'{name}'" for name in names)
