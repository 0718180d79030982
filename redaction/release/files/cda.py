"""What HL7 CDA keeps in attributes: ids, times, ages and phone numbers."""

import re
from dataclasses import replace

from corpus.document import Document
from redaction.release.editing import Editor
from redaction.release.markup import Element

PLACES = ("streetAddressLine", "streetName", "houseNumber", "township", "state", "city", "county")

_TIMES = re.compile(r"(?i).*time|low|high|center")
_STAMP = re.compile(r"((?:19|20)\d{6})(\d{2,6}(?:\.\d+)?)?([+-]\d{4})?")
_SCHEME = re.compile(r"(?:tel|fax|mailto):")


def cda_attribute(editor: Editor, element: Element, key: str, note: Document) -> str:
    value, unit = element.attributes[key].text, element.attributes.get("unit")

    def whole(kind: str, text: str = value) -> str:
        return editor.value(replace(note, text=text), kind)

    if element.name in ("id", "setId") and (key == "extension" or (key == "root" and "-" in value)):
        return editor.pseudonym(value)
    if key not in ("value", "displayName", "assigningAuthorityName"):
        return value
    if key == "value" and element.name == "telecom":
        size = scheme.end() if (scheme := _SCHEME.match(value)) else 0
        return value[:size] + whole("CONTACT", value[size:])
    if key == "value" and element.name == "reference":
        return value if value.startswith("#") else editor.pseudonym(value)
    if key == "value" and (element.name == "age" or (unit and unit.text in ("岁", "歲", "a"))):
        return whole("AGE")
    if unit:
        return value
    if stamp := _STAMP.fullmatch(value):
        return date + value[8:] if (date := whole("DATE", stamp[1])).isdigit() else date
    return whole("DATE") if _TIMES.fullmatch(element.name) else editor.note(replace(note, text=value)).text
