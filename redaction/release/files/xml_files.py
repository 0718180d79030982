"""Rewrite XML exports and HL7 CDA. Every text counts as a note, and a field that identifies someone is hidden whole.

Throughout, `record` is a `Text` without text that holds what is known about the current patient.
"""

import re
from dataclasses import replace
from typing import IO

from corpus.readers.field_names import FIELD_NAME_ATTRIBUTES, GENERIC_TAGS, is_code_field, metadata_role
from corpus.readers.fields import text_field_names
from corpus.readers.formats.xml_records import FORMATTING_TAGS
from redaction.detection.person_names import could_be_name
from redaction.identity import field_type
from redaction.release.editing import Text
from redaction.release.field_types import is_identity_field, whole_field_type
from redaction.release.files.cda import cda_patient_fields, rewrite_cda_attribute, rewrite_cda_text
from redaction.release.files.context import RewriteContext
from redaction.release.markup import Element, Markup, Piece, separator
from redaction.release.pages import (
    edit_pieces,
    edit_remaining,
    learn_from_siblings,
    learn_from_tables,
    mark_checked,
    set_text,
)
from runkit.errors import UserError

_FORMATTING_TAGS = FORMATTING_TAGS - {"section", "article", "title"} | {"content"}
_FHIR_NAMESPACE = re.compile(r"""xmlns=["']http://hl7\.org/fhir""")
_TECHNICAL_ATTRIBUTES = ("schemaLocation", "noNamespaceSchemaLocation", "version", "style")
# These identify someone only inside an element for a person: a drug has a <name> too, and a history a <family>.
_AMBIGUOUS_NAMES = ("name", "family", "given")
_PERSON_TAG = re.compile(
    r"(?i).*(?:patient|person|author|doctor|physician|guardian|contact|患者|病人|医师|医生).*|name"
)
# On any tag, these may give the field's name: <ctrl label="姓名">.
_LABEL_KEYS = (*FIELD_NAME_ATTRIBUTES, "label", "key", "caption", "displayname", "id", "code", "tag")
# An element with this many children is a list of records, and not one record.
_MAX_RECORD_CHILDREN = 50


def rewrite_xml(context: RewriteContext, out: IO[bytes]) -> None:
    with context.text_streams(out) as (reader, writer):
        content = reader.read()
        if _FHIR_NAMESPACE.search(content):
            raise UserError(f"{context.source} is FHIR as XML, which cannot be de-identified. Export it as JSON.")
        markup = Markup(content, is_html=False)
        learn_from_tables(markup.root, context.form, context.editor)
        learn_from_siblings(markup.root, context.form, context.editor)
        whole_file = replace(context.file, reads_from=context.form.scopes)
        _rewrite_element(context, markup.root, markup.root, whole_file, in_cda=False)
        edit_remaining(markup, context.file, context.editor)
        writer.write(str(markup))


def _rewrite_element(
    context: RewriteContext, element: Element, parent: Element, outer_record: Text, in_cda: bool
) -> None:
    in_cda = in_cda or element.name == "ClinicalDocument"
    record = _add_patient_fields(context, element, outer_record)
    if _is_single_value(element, in_cda):
        for descendant in element.descendants():
            _rewrite_attributes(context, descendant, parent, record, in_cda)
            _learn_inline_fields(context, descendant, record)
        if element.text:
            _rewrite_text(context, element, parent, record, in_cda)
    else:
        _rewrite_attributes(context, element, parent, record, in_cda)
        _learn_wrapped_values(context, element, record)
        children = element.elements
        are_separate = len(children) >= _MAX_RECORD_CHILDREN and not record.record
        for child in children:
            child_record = context.record({}, record.source) if are_separate else record
            _rewrite_element(context, child, element, child_record, in_cda)


def _is_single_value(element: Element, in_cda: bool) -> bool:
    """Return whether the element is one piece of text, and not a group of fields."""
    is_cda_narrative = in_cda and element.name == "text"
    has_only_formatting = all(child.name.lower() in _FORMATTING_TAGS for child in element.elements)
    is_cda_name = in_cda and element.name == "name"
    has_direct_text = any(isinstance(child, Piece) and child.text.strip() for child in element.children)
    return is_cda_narrative or is_cda_name or has_only_formatting or has_direct_text


def _rewrite_text(context: RewriteContext, element: Element, parent: Element, record: Text, in_cda: bool) -> None:
    name = _field_name(element)
    new_text = rewrite_cda_text(context, element, parent, record) if in_cda else None
    if new_text is None:
        new_text = _rewrite_whole_field(context, name, element.text, parent, record)
    if new_text is None:
        edit_pieces([*_name_as_label(context, name), *element.pieces()], record, context.editor)
    elif new_text == element.text:
        mark_checked(element)
    else:
        set_text(element, new_text)


def _rewrite_attributes(context: RewriteContext, element: Element, parent: Element, record: Text, in_cda: bool) -> None:
    context.column_titles.learn({piece.key: piece.text for piece in element.attributes.values()}, record)
    for key, piece in element.attributes.items():
        if in_cda:
            piece.new_text = rewrite_cda_attribute(context.editor, element, key, parent, record)
        else:
            _rewrite_attribute(context, element, key, record)


def _rewrite_attribute(context: RewriteContext, element: Element, key: str, record: Text) -> None:
    piece, element_name = element.attributes[key], _field_name(element)
    gives_the_field_name = element_name == piece.text and key.lower() in _LABEL_KEYS
    if gives_the_field_name or key in _TECHNICAL_ATTRIBUTES or not piece.text.strip():
        return
    # In <field name="姓名" value="…"/>, the value belongs to the element's field.
    name = element_name if key.lower() == "value" else key
    piece.new_text = _rewrite_whole_field(context, name, piece.text, element, record)
    if piece.new_text is None:
        edit_pieces([*_name_as_label(context, name), piece], record, context.editor)


def _rewrite_whole_field(context: RewriteContext, name: str, text: str, holder: Element, record: Text) -> str | None:
    """Return the new value of a metadata field, a code or an identifying field. Return None for free text."""
    if _is_identifying(context, name, text, holder):
        return context.rewrite_field(name, text, record, field_type(name))
    phi_type = None if name.lower() in _AMBIGUOUS_NAMES else whole_field_type(name, text, {})
    is_named = context.is_also_field(name) or context.is_kept_field(name)
    if phi_type or is_named or metadata_role(name) or (is_code_field(name) and text.isascii() and " " not in text):
        return context.rewrite_field(name, text, record, phi_type)
    return None


def _is_identifying(context: RewriteContext, name: str, text: str, holder: Element) -> bool:
    """Return whether the field `name`, inside the element `holder`, identifies someone."""
    if name.lower() not in _AMBIGUOUS_NAMES:
        return context.is_id_field(name) or field_type(name) is not None
    if _PERSON_TAG.fullmatch(holder.name) or field_type(holder.name) == "PERSON":
        return True
    if name.lower() != "name":
        return False
    sibling_names = [*holder.attributes, *(child.name for child in holder.elements[:_MAX_RECORD_CHILDREN])]
    # A <name> beside a patient id is the patient's.
    if any(map(context.is_id_field, sibling_names)):
        return True
    siblings = dict.fromkeys(sibling_names) | {name: text}
    return could_be_name(text) and is_identity_field(name, siblings, holder.name)


def _learn_inline_fields(context: RewriteContext, element: Element, record: Text) -> None:
    """Take note of the fields inside running text, as in 患者<姓名>王芳</姓名>因头痛入院."""
    for child in element.elements:
        context.editor.learn_if_phi(_field_name(child), record.with_text(child.text))


def _learn_wrapped_values(context: RewriteContext, element: Element, record: Text) -> None:
    """Take note of a field's value in a child of its own, as in <item name="住院号"><value>4711</value></item>."""
    children = element.elements[:_MAX_RECORD_CHILDREN]
    values = [child.text for child in children if child.name.lower().endswith("value")]
    for value in values:
        context.editor.learn_if_phi(_field_name(element), record.with_text(value))
    if values:
        # The field's name may also be in a sibling: <name>住院号</name>.
        context.learn_labelled_fields({child.name: child.text for child in children if not child.elements}, record)


def _name_as_label(context: RewriteContext, name: str) -> list[Piece]:
    """Return a "name：" piece that is not in the file. It gives detectors the context that a label gives in a note."""
    if name in _AMBIGUOUS_NAMES or context.saw_field(name) in text_field_names(context.settings):
        return []
    return [separator(f"{name}：")]


def _field_name(element: Element) -> str:
    """Return the element's tag or, for a generic tag such as <field name="姓名">, the name in its attribute."""
    labels = {key.lower(): piece.text for key, piece in element.attributes.items() if key.lower() in _LABEL_KEYS}
    if phi_label := next(filter(field_type, labels.values()), None):
        return phi_label
    if element.name.lower() in GENERIC_TAGS:
        return next((label for key, label in labels.items() if key in FIELD_NAME_ATTRIBUTES), element.name)
    return element.name


def _add_patient_fields(context: RewriteContext, element: Element, outer_record: Text) -> Text:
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

    is_in_record = outer_record.scopes != context.file.scopes
    record = context.record(outer_record.record | values, outer_record.source, outer_record if is_in_record else None)
    if outer_record.patient_id in (None, record.patient_id):
        return record
    # The outer fields are another patient's.
    return context.record(values, outer_record.source)


def _identifying_fields(context: RewriteContext, holder: Element) -> list[tuple[str, str]]:
    """Return the (name, value) pairs that identify someone, from the attributes and the childless children."""
    fields = []
    if _field_name(holder) == holder.name:
        fields += [(key, piece.text) for key, piece in holder.attributes.items()]
    for child in holder.elements:
        if not child.elements:
            value = child.attributes["value"].text if "value" in child.attributes else child.text
            fields.append((_field_name(child), value))
    return [(name, value) for name, value in fields if value and _is_identifying(context, name, value, holder)]
