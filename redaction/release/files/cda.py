"""Rewrite what is particular to HL7 CDA: ids, times, ages and phone numbers in attributes, and names in tags."""

import base64
import binascii
import re

from corpus.readers.encoding import decode, is_undecoded
from corpus.readers.field_names import is_date_field
from redaction.detection.clues import holds_no_phi
from redaction.identity import field_type
from redaction.release.editing import Editor, Kind, Text
from redaction.release.markup import Element, Markup
from redaction.release.pages import edit_page
from redaction.release.records import RecordEditor

_ADDRESS_TAGS = (
    *("addr", "streetAddressLine", "streetName", "houseNumber", "township", "state", "city", "county", "postalCode"),
    *("additionalLocator", "unitID", "postBox", "precinct", "careOf", "deliveryAddressLine"),
)
# The <name> inside these is a thing's.
_THING_TAG = re.compile(r"(?i).*(?:material|drug|product|device|substance|medicine|ingredient|criterion)")
_TIME_TAG = re.compile(r"(?i).*time|low|high|center")
# YYYYMMDD, and optionally the time of day and the time zone.
_TIMESTAMP = re.compile(r"(?P<date>(?:19|20)\d{6})(?:\d{2,6}(?:\.\d+)?)?(?:[+-]\d{4})?")
_URL_SCHEME = re.compile(r"(?:tel|fax|mailto):")
_YEAR_UNITS = ("岁", "歲", "a")
_TEXT_MEDIA_TYPES = ("", "text/plain", "text/html", "text/xml", "text/rtf", "application/xml", "application/rtf")
_BINARY_SIGNS = re.compile(r"\A%PDF-|[\x00-\x08]")


def rewrite_cda_attribute(editor: Editor, element: Element, key: str, parent: Element, record: Text) -> str | None:
    """Return the new value of the attribute `key`, or None if CDA has no rule for it."""
    value = element.attributes[key].text
    if not value or element.name in ("typeId", "templateId"):
        return None
    # A root identifies something only if it is a UUID. An OID just names the kind of number.
    if key == "extension" or (key == "root" and "-" in value):
        editor.learn(record.with_text(value), "ID")
        return editor.pseudonym(value)
    if key in ("displayName", "assigningAuthorityName"):
        return editor.deidentify(record.with_text(value)).text
    if key != "value":
        return None

    unit = element.attribute("unit")
    if element.name == "telecom" or _URL_SCHEME.match(value):
        scheme = match[0] if (match := _URL_SCHEME.match(value)) else ""
        return scheme + _hide(editor, value.removeprefix(scheme), "CONTACT", record)
    if element.name == "reference":
        return None if value.startswith("#") else editor.pseudonym(value)
    if element.name == "age" or unit in _YEAR_UNITS:
        return _hide(editor, value, "AGE", record)
    if unit:  # A measurement.
        return None
    if timestamp := _TIMESTAMP.fullmatch(value):
        new_date = _hide(editor, timestamp["date"], "DATE", record)
        # A shifted date keeps its time of day, and a mask does not.
        return new_date + value[timestamp.end("date") :] if new_date.isdigit() else new_date
    if _TIME_TAG.fullmatch(element.name) or element.attribute("type") == "TS":
        return _hide(editor, value, "DATE", record)
    if phi_type := _observed_type(element, parent, value):
        return _hide(editor, value, phi_type, record)
    return editor.deidentify(record.with_text(value)).text


def rewrite_cda_text(records: RecordEditor, element: Element, parent: Element, record: Text) -> str | None:
    """Return the new text of a base64 body, a name, an address or an identifying observation, or else None."""
    editor, data_type = records.editor, element.attribute("type")
    if element.attribute("representation") == "B64":
        return _rewrite_base64(records, element, record)
    if element.name in _ADDRESS_TAGS or data_type == "AD":
        return _hide(editor, element.text, "LOCATION", record)
    if element.name == "name" and "Organization" in parent.name:
        return _hide(editor, element.text, "HOSPITAL", record)
    if element.name == "name" and _is_thing(parent):
        return records.rewrite_text(element.text, record, Kind.VALUE)
    if element.name == "name" or data_type == "PN":
        return _hide(editor, _joined_name(element), "PERSON", record)
    if phi_type := _observed_type(element, parent, element.text):
        return _hide(editor, element.text, phi_type, record)
    return None


def _hide(editor: Editor, text: str, phi_type: str, record: Text) -> str:
    if holds_no_phi(text, phi_type) and phi_type != "AGE":
        return text
    if phi_type not in ("DATE", "AGE"):
        editor.learn(record.with_text(text), phi_type)
    return editor.replace_value(record.with_text(text), phi_type)


def _is_thing(holder: Element) -> bool:
    is_entity = holder.name == "playingEntity" and holder.attribute("classCode") not in ("", "PSN")
    return is_entity or _THING_TAG.fullmatch(holder.name) is not None


def _joined_name(name: Element) -> str:
    """Join the parts of a name, such as <family> and <given>, as a note would write them."""
    parts = [text for piece in name.pieces() if (text := piece.text.strip())]
    return (" " if "".join(parts).isascii() else "").join(parts)


def _observed_type(element: Element, observation: Element, value: str) -> str | None:
    """Return the PHI type of an observation's value. In WS/T 500, only the <code> beside it says what it is."""
    if element.name != "value":
        return None
    for code in (child for child in observation.elements if child.name == "code"):
        for label in (code.attribute("displayName"), code.text, code.attribute("code")):
            if phi_type := field_type(label):
                return phi_type
            if is_date_field(label) and re.match(r"(?:19|20)\d\d", value):
                return "DATE"
    return None


def _rewrite_base64(records: RecordEditor, element: Element, record: Text) -> str:
    """De-identify embedded text. Anything else, such as a signature or a PDF, is withheld."""
    media_type = element.attribute("mediaType").partition(";")[0]
    try:
        body = decode(base64.b64decode(element.text), encoding=None)
    except (binascii.Error, ValueError):
        body = "\0"
    if media_type not in _TEXT_MEDIA_TYPES or is_undecoded(body) or _BINARY_SIGNS.search(body):
        records.editor.withhold("undecodable values")
        return ""
    if media_type == "text/html":
        page = Markup(body, is_html=True)
        edit_page(page, record, records.editor)
        new_body = str(page)
    else:
        new_body = records.rewrite_text(body, record)
    return base64.b64encode(new_body.encode()).decode()


def cda_patient_fields(document: Element) -> list[tuple[str, str]]:
    """Return the first id and the first name of the patient of a `ClinicalDocument`, as (field name, value) pairs."""
    targets = [child for child in document.elements if child.name == "recordTarget"]
    elements = [element for target in targets for element in target.descendants()]
    extensions = [element.attributes["extension"] for element in elements if "extension" in element.attributes]
    ids = [("patient_id", extension.text) for extension in extensions]
    names = [("name", element.text) for element in elements if element.name == "name"]
    return ids[:1] + names[:1]
