"""Rewrite XML exports and HL7 CDA. Every text counts as a note, and a field that identifies someone is hidden whole.

Throughout, `record` is a `Document` without text that holds what is known about the current patient.
"""

import re
from typing import IO

from corpus.document import Document
from corpus.readers.field_names import FIELD_NAME_ATTRIBUTES, GENERIC_TAGS, canonical_name, metadata_role
from corpus.readers.fields import text_field_names
from corpus.readers.formats.xml_records import FORMATTING_TAGS
from redaction.identity import identity_type
from redaction.release.files.cda import cda_patient_fields, rewrite_cda_attribute, rewrite_cda_text
from redaction.release.files.context import RewriteContext
from redaction.release.markup import Element, Markup, Piece, edit_pieces, set_text
from runkit.errors import UserError

_FORMATTING_TAGS = FORMATTING_TAGS | {"content"}
_FHIR_NAMESPACE = re.compile(r"""xmlns=["']http://hl7\.org/fhir""")
_TECHNICAL_ATTRIBUTES = ("schemaLocation", "version", "style")
# These identify someone only inside an element for a person: a drug has a <name> too, and a history a <family>.
_AMBIGUOUS_NAMES = ("name", "family", "given")
_PERSON_TAG = re.compile(
    r"(?i).*(?:patient|person|author|doctor|physician|guardian|contact|患者|病人|医师|医生).*|name"
)
# An element with this many children is a list of records, and not one record.
_MAX_RECORD_CHILDREN = 50


def rewrite_xml(context: RewriteContext, out: IO[bytes]) -> None:
    with context.text_streams(out) as (reader, writer):
        content = reader.read()
        if _FHIR_NAMESPACE.search(content):
            raise UserError(f"{context.source} is FHIR as XML, which cannot be de-identified. Export it as JSON.")
        markup = Markup(content, is_html=False)
        no_patient = Document("", "", str(context.source))
        _rewrite_element(context, markup.root, markup.root, no_patient, in_cda=False)
        for comment in markup.comments:
            edit_pieces([comment], no_patient, context.editor)
        writer.write(str(markup))


def _rewrite_element(
    context: RewriteContext, element: Element, parent: Element, outer_record: Document, in_cda: bool
) -> None:
    in_cda = in_cda or element.name == "ClinicalDocument"
    record = _add_patient_fields(context, element, outer_record)
    if _is_single_value(element, in_cda):
        for descendant in element.descendants():
            _rewrite_attributes(context, descendant, record, in_cda)
        if element.text:
            _rewrite_text(context, element, parent, record, in_cda)
    else:
        _rewrite_attributes(context, element, record, in_cda)
        for child in element.elements:
            _rewrite_element(context, child, element, record, in_cda)


def _is_single_value(element: Element, in_cda: bool) -> bool:
    """Return whether the element is one piece of text, and not a group of fields."""
    is_cda_narrative = in_cda and element.name == "text"
    has_only_formatting = all(child.name.lower() in _FORMATTING_TAGS for child in element.elements)
    has_direct_text = any(isinstance(child, Piece) and child.text.strip() for child in element.children)
    return is_cda_narrative or has_only_formatting or has_direct_text


def _rewrite_text(context: RewriteContext, element: Element, parent: Element, record: Document, in_cda: bool) -> None:
    name = _field_name(element)
    new_text = rewrite_cda_text(context.editor, element, name, parent, record) if in_cda else None
    if new_text is None:
        new_text = _rewrite_whole_field(context, name, element.text, parent, record)
    if new_text is None:
        edit_pieces([*_name_as_label(context, name), *element.pieces()], record, context.editor)
    else:
        set_text(element, new_text)


def _rewrite_attributes(context: RewriteContext, element: Element, record: Document, in_cda: bool) -> None:
    for key, piece in element.attributes.items():
        if in_cda:
            piece.new_text = rewrite_cda_attribute(context.editor, element, key, record)
        else:
            _rewrite_attribute(context, element, key, record)


def _rewrite_attribute(context: RewriteContext, element: Element, key: str, record: Document) -> None:
    piece, element_name = element.attributes[key], _field_name(element)
    gives_the_field_name = element_name != element.name and key.lower() in FIELD_NAME_ATTRIBUTES
    if gives_the_field_name or not piece.text.strip():
        return
    # In <field name="姓名" value="…"/>, the value belongs to the element's field.
    name = element_name if key.lower() == "value" else key
    new_text = _rewrite_whole_field(context, name, piece.text, element, record)
    if new_text is not None:
        piece.new_text = new_text
    elif key not in _TECHNICAL_ATTRIBUTES:
        edit_pieces([*_name_as_label(context, name), piece], record, context.editor)


def _rewrite_whole_field(
    context: RewriteContext, name: str, text: str, holder: Element, record: Document
) -> str | None:
    """Return the new value of a metadata field or an identifying field. Return None for free text."""
    if context.is_id_field(name) or context.is_also_field(name) or metadata_role(name):
        return context.rewrite_field(name, text, record)
    if _is_identifying(context, name, holder):
        return context.hide_field(name, text, record)
    return None


def _is_identifying(context: RewriteContext, name: str, holder: Element) -> bool:
    """Return whether the field `name`, inside the element `holder`, identifies someone."""
    if name.lower() not in _AMBIGUOUS_NAMES:
        return context.is_id_field(name) or identity_type(name) is not None
    if _PERSON_TAG.fullmatch(holder.name):
        return True
    # A <name> beside a patient id is the patient's.
    sibling_names = [*holder.attributes, *(child.name for child in holder.elements[:_MAX_RECORD_CHILDREN])]
    return name.lower() == "name" and any(map(context.is_id_field, sibling_names))


def _name_as_label(context: RewriteContext, name: str) -> list[Piece]:
    """Return a "name：" piece that is not in the file. It gives detectors the context that a label gives in a note."""
    if name in _AMBIGUOUS_NAMES or canonical_name(name) in text_field_names(context.settings):
        return []
    return [Piece(-1, -1, f"{name}：")]


def _field_name(element: Element) -> str:
    """Return the element's tag or, for a generic tag such as <field name="姓名">, the name in its attribute."""
    if element.name.lower() in GENERIC_TAGS:
        for key, piece in element.attributes.items():
            if key.lower() in FIELD_NAME_ATTRIBUTES:
                return piece.text
    return element.name


def _add_patient_fields(context: RewriteContext, element: Element, outer_record: Document) -> Document:
    """Extend `outer_record` with the identifying fields of the element and of its children."""
    if element.name == "ClinicalDocument":
        fields = cda_patient_fields(element)
    else:
        children = element.elements
        holders = [element, *children] if len(children) < _MAX_RECORD_CHILDREN else [element]
        fields = [field for holder in holders for field in _identifying_fields(context, holder)]
    values = dict(fields)
    has_several_patients = any(context.is_id_field(name) and value != values[name] for name, value in fields)
    if not values or has_several_patients:
        return outer_record

    record = context.document(outer_record.record | values, outer_record.source)
    if outer_record.patient_id in (None, record.patient_id):
        return record
    # The outer fields are another patient's.
    return context.document(values, outer_record.source)


def _identifying_fields(context: RewriteContext, holder: Element) -> list[tuple[str, str]]:
    """Return the (name, value) pairs that identify someone, from the attributes and the childless children."""
    fields = []
    if _field_name(holder) == holder.name:
        fields += [(key, piece.text) for key, piece in holder.attributes.items()]
    for child in holder.elements:
        if not child.elements:
            value = child.attributes["value"].text if "value" in child.attributes else child.text
            fields.append((_field_name(child), value))
    return [(name, value) for name, value in fields if value and _is_identifying(context, name, holder)]
