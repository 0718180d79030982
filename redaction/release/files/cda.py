"""Rewrite what is particular to HL7 CDA: ids, times, ages and phone numbers in attributes, and addresses in tags."""

import base64
import re
from dataclasses import replace

from corpus.document import Document
from corpus.readers.encoding import decode
from redaction.release.editing import Editor
from redaction.release.markup import Element

_ADDRESS_TAGS = ("streetAddressLine", "streetName", "houseNumber", "township", "state", "city", "county")
_TIME_TAG = re.compile(r"(?i).*time|low|high|center")
# YYYYMMDD, and optionally the time of day and the time zone.
_TIMESTAMP = re.compile(r"(?P<date>(?:19|20)\d{6})(?:\d{2,6}(?:\.\d+)?)?(?:[+-]\d{4})?")
_URL_SCHEME = re.compile(r"(?:tel|fax|mailto):")
_YEAR_UNITS = ("岁", "歲", "a")


def rewrite_cda_attribute(editor: Editor, element: Element, key: str, record: Document) -> str:
    """Return the new value of the attribute `key`. `record` says whose document this is."""
    value = element.attributes[key].text
    unit = element.attributes.get("unit")

    def hide(text: str, phi_type: str) -> str:
        return editor.replace_value(replace(record, text=text), phi_type)

    # A root identifies something only if it is a UUID. An OID just names the kind of number.
    if element.name in ("id", "setId") and (key == "extension" or (key == "root" and "-" in value)):
        return editor.pseudonym(value)
    if key not in ("value", "displayName", "assigningAuthorityName"):
        return value

    if key == "value":
        if element.name == "telecom":
            scheme = match[0] if (match := _URL_SCHEME.match(value)) else ""
            return scheme + hide(value.removeprefix(scheme), "CONTACT")
        if element.name == "reference":
            is_internal_link = value.startswith("#")
            return value if is_internal_link else editor.pseudonym(value)
        if element.name == "age" or (unit and unit.text in _YEAR_UNITS):
            return hide(value, "AGE")
    if unit:  # A measurement.
        return value
    if timestamp := _TIMESTAMP.fullmatch(value):
        new_date = hide(timestamp["date"], "DATE")
        # A shifted date keeps its time of day, and a mask does not.
        return new_date + value[timestamp.end("date") :] if new_date.isdigit() else new_date
    if _TIME_TAG.fullmatch(element.name):
        return hide(value, "DATE")
    return editor.deidentify_note(replace(record, text=value)).text


def rewrite_cda_text(editor: Editor, element: Element, name: str, parent: Element, record: Document) -> str | None:
    """Return the new text of a base64 body, an address part or an organisation's name, or None for any other field."""
    representation = element.attributes.get("representation")
    if representation and representation.text == "B64":
        body = decode(base64.b64decode(element.text), encoding=None)
        new_body = editor.deidentify_note(replace(record, text=body)).text
        return base64.b64encode(new_body.encode()).decode()
    if name in _ADDRESS_TAGS:
        return editor.replace_value(replace(record, text=element.text), "LOCATION")
    if name == "name" and "Organization" in parent.name:
        return editor.replace_value(replace(record, text=element.text), "HOSPITAL")
    return None


def cda_patient_fields(document: Element) -> list[tuple[str, str]]:
    """Return the first id and the first name of the patient of a `ClinicalDocument`, as (field name, value) pairs."""
    targets = [child for child in document.elements if child.name == "recordTarget"]
    elements = [element for target in targets for element in target.descendants()]
    extensions = [element.attributes["extension"] for element in elements if "extension" in element.attributes]
    ids = [("patient_id", extension.text) for extension in extensions]
    names = [("name", element.text) for element in elements if element.name == "name"]
    return ids[:1] + names[:1]
