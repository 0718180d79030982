"""XML exports and HL7 CDA. Every text in them counts as a note, and fields that name a person are hidden whole."""

import base64
import re
from dataclasses import replace
from typing import IO

from corpus.cleaning.markup import BLOCK_TAGS
from corpus.document import Document
from corpus.readers.encoding import decode
from corpus.readers.fields import canonical, metadata_role, wanted_names
from redaction.files.markup import Element, Markup, Piece, edit_pieces, set_text
from redaction.files.records import Walk
from redaction.identity import identity_type

_INLINE = BLOCK_TAGS | {"b", "i", "u", "em", "strong", "span", "font", "sup", "sub", "content"}
_LABELLING = ("name", "title", "名称", "标题")
# CDA keeps these in attributes.
_CDA_TIMES = re.compile(r"(?i).*time|low|high|center")
_CDA_IDS = ("id", "setId")
_CDA_PLACES = ("streetAddressLine", "streetName", "houseNumber", "township", "state")


def rewrite_xml(walk: Walk, out: IO[bytes]) -> None:
    with walk.texts(out) as (reader, writer):
        markup, outside = Markup(reader.read(), is_html=False), Document("", "", str(walk.source))
        _rewrite(walk, markup.root, outside, is_cda=False)
        for comment in markup.comments:
            edit_pieces([comment], outside, walk.editor)
        writer.write(str(markup))


def _rewrite(walk: Walk, element: Element, around: Document, is_cda: bool) -> None:
    is_cda, name = is_cda or element.name == "ClinicalDocument", _field_name(element)
    note = _with_patient(walk, element, around)
    for key, piece in element.attributes.items():
        piece.new = _in_cda(walk, element, key, note) if is_cda else _attribute(walk, key, piece, note)
    has_text = any(isinstance(each, Piece) and each.text.strip() for each in element.children)
    is_text = is_cda and element.name == "text"
    if not (has_text or is_text or all(each.name.lower() in _INLINE for each in element.elements)):
        for each in element.elements:
            _rewrite(walk, each, note, is_cda)
        return
    for each in list(element.below())[1:]:
        for key, piece in each.attributes.items():
            piece.new = _in_cda(walk, each, key, note) if is_cda else _attribute(walk, key, piece, note)
    if not (text := element.text):
        return
    if is_text and (form := element.attributes.get("representation")) and form.text == "B64":
        body = walk.editor.note(replace(note, text=decode(base64.b64decode(text), None))).text
        set_text(element, base64.b64encode(body.encode()).decode())
    elif is_cda and name in _CDA_PLACES:
        set_text(element, walk.hidden("address", text, note))
    elif walk.is_id(name) or walk.is_also_hidden(name) or metadata_role(name):
        set_text(element, walk.other(name, text, note))
    elif identity_type(name):
        set_text(element, walk.hidden(name, text, note))
    else:
        # The field's name is the context that a label would give in a note.
        label = [] if is_text or canonical(name) in wanted_names(walk.settings) else [Piece(-1, -1, f"{name}：")]
        edit_pieces([*label, *element.pieces()], note, walk.editor)


def _field_name(element: Element) -> str:
    is_generic = element.name.lower() in (
        "section",
        "field",
        "item",
        "element",
        "column",
        "章节",
        "段落",
        "字段",
        "项目",
    )
    labels = (piece.text for key, piece in element.attributes.items() if key.lower() in _LABELLING)
    return next(labels, element.name) if is_generic else element.name


def _with_patient(walk: Walk, element: Element, around: Document) -> Document:
    """What its attributes, its children and theirs say, unless they speak of several patients."""
    children = element.elements
    leaves = [*children, *(each for child in children if len(children) < 50 for each in child.elements)]
    pairs = [
        (key, piece.text)
        for key, piece in element.attributes.items()
        if key.lower() not in _LABELLING or element.name == _field_name(element)
    ]
    pairs += [(_field_name(each), each.text) for each in leaves if not each.elements]
    if element.name == "ClinicalDocument":
        target = [each for child in children if child.name == "recordTarget" for each in child.below()]
        pairs = [
            ("patient_id", each.attributes["extension"].text) for each in target if "extension" in each.attributes
        ][:1]
        pairs += [("name", each.text) for each in target if each.name == "name"][:1]
    values = {name: value for name, value in pairs if value and (walk.is_id(name) or identity_type(name))}
    if not values or any(walk.is_id(name) and value and value != values[name] for name, value in pairs):
        return around
    known = walk.document(around.record | values, around.source)
    return (
        known
        if known.patient_id == around.patient_id or not around.patient_id
        else walk.document(values, around.source)
    )


def _attribute(walk: Walk, key: str, piece: Piece, note: Document) -> str:
    if canonical(key) in wanted_names(walk.settings):
        return walk.editor.note(replace(note, text=piece.text)).text
    is_label = key.lower() in _LABELLING and (
        identity_type(piece.text) or metadata_role(piece.text) or piece.text.endswith(("史", "诉", "录", "断", "查"))
    )
    if identity_type(key) and not walk.is_id(key) and piece.text and key.lower() != "name":
        return walk.hidden(key, piece.text, note)
    return piece.text if is_label else walk.other(key, piece.text, note)


def _in_cda(walk: Walk, element: Element, key: str, note: Document) -> str:
    value = element.attributes[key].text
    if element.name in _CDA_IDS and (key == "extension" or (key == "root" and "-" in value)):
        return walk.editor.pseudonym(value)
    if key == "value" and (
        element.name == "telecom" or (_CDA_TIMES.fullmatch(element.name) and "unit" not in element.attributes)
    ):
        return walk.hidden("phone" if element.name == "telecom" else "date", value, note)
    if key == "value" and element.name == "age":
        return walk.editor.value(replace(note, text=value), "AGE")
    if key == "value" and re.fullmatch(r"(?:19|20)\d{6,12}", value):
        return walk.hidden("date", value, note)
    return (
        walk.editor.note(replace(note, text=value)).text if key in ("displayName", "assigningAuthorityName") else value
    )
