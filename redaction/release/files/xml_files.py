"""XML exports and HL7 CDA. Every text in them counts as a note, and fields that name a person are hidden whole."""

import base64
import re
from dataclasses import replace
from typing import IO

from corpus.cleaning.markup import BLOCK_TAGS
from corpus.document import Document
from corpus.readers.encoding import decode
from corpus.readers.fields import canonical, metadata_role, wanted_names
from corpus.readers.formats.xml_records import GENERIC_TAGS, LABELLING_ATTRIBUTES
from redaction.identity import identity_type
from redaction.release.files.cda import PLACES, cda_attribute
from redaction.release.files.records import Walk
from redaction.release.markup import Element, Markup, Piece, edit_pieces, set_text
from runkit.errors import UserError

_INLINE = BLOCK_TAGS | {"b", "i", "u", "em", "strong", "span", "font", "sup", "sub", "content"}
# A drug has a <name> too, and a history a <family>.
_OF_ANYTHING = ("name", "family", "given")
_PERSON = re.compile(r"(?i).*(?:patient|person|author|doctor|physician|guardian|contact|患者|病人|医师|医生).*|name")
_FEW_CHILDREN = 50


def rewrite_xml(walk: Walk, out: IO[bytes]) -> None:
    with walk.texts(out) as (reader, writer):
        written, outside = reader.read(), Document("", "", str(walk.source))
        if re.search(r"""xmlns=["']http://hl7\.org/fhir""", written):
            raise UserError(f"{walk.source} is FHIR as XML, which cannot be de-identified. Export it as JSON.")
        markup = Markup(written, is_html=False)
        _rewrite(walk, markup.root, markup.root, outside, is_cda=False)
        for comment in markup.comments:
            edit_pieces([comment], outside, walk.editor)
        writer.write(str(markup))


def _rewrite(walk: Walk, element: Element, parent: Element, around: Document, is_cda: bool) -> None:
    is_cda, note = is_cda or element.name == "ClinicalDocument", _with_patient(walk, element, around)
    is_flat = (is_cda and element.name == "text") or all(each.name.lower() in _INLINE for each in element.elements)
    is_flat |= any(isinstance(each, Piece) and bool(each.text.strip()) for each in element.children)
    for each in element.below() if is_flat else [element]:
        for key, piece in each.attributes.items():
            piece.new = cda_attribute(walk.editor, each, key, note) if is_cda else _attribute(walk, each, key, note)
    if not is_flat:
        for each in element.elements:
            _rewrite(walk, each, element, note, is_cda)
    elif text := element.text:
        name, form = _field_name(element), element.attributes.get("representation")
        if is_cda and form and form.text == "B64":
            body = walk.editor.note(replace(note, text=decode(base64.b64decode(text), None))).text
            set_text(element, base64.b64encode(body.encode()).decode())
        elif is_cda and (name in PLACES or (name == "name" and "Organization" in parent.name)):
            set_text(element, walk.editor.value(replace(note, text=text), "LOCATION" if name in PLACES else "HOSPITAL"))
        elif (new := _whole_field(walk, name, text, parent, note)) is not None:
            set_text(element, new)
        else:
            edit_pieces([*_label(walk, name), *element.pieces()], note, walk.editor)


def _whole_field(walk: Walk, name: str, text: str, holder: Element, note: Document) -> str | None:
    """None for a field that is free text."""
    if walk.is_id(name) or walk.is_also_hidden(name) or metadata_role(name):
        return walk.other(name, text, note)
    return walk.hidden(name, text, note) if _identifies(walk, name, holder) else None


def _identifies(walk: Walk, name: str, holder: Element) -> bool:
    if name.lower() not in _OF_ANYTHING:
        return walk.is_id(name) or identity_type(name) is not None
    fields = (*holder.attributes, *(each.name for each in holder.elements[:_FEW_CHILDREN]))
    return bool(_PERSON.fullmatch(holder.name)) or (name.lower() == "name" and any(map(walk.is_id, fields)))


def _attribute(walk: Walk, element: Element, key: str, note: Document) -> str:
    piece, label = element.attributes[key], _field_name(element)
    if not piece.text.strip() or (label != element.name and key.lower() in LABELLING_ATTRIBUTES):
        return piece.text
    name = label if key.lower() == "value" else key
    if (new := _whole_field(walk, name, piece.text, element, note)) is not None:
        return new
    if key not in ("schemaLocation", "version", "style"):
        edit_pieces([*_label(walk, name), piece], note, walk.editor)
    return piece.text if piece.new is None else piece.new


def _label(walk: Walk, name: str) -> list[Piece]:
    """A field's name is the context that a label would give in a note."""
    return (
        [] if name in _OF_ANYTHING or canonical(name) in wanted_names(walk.settings) else [Piece(-1, -1, f"{name}：")]
    )


def _field_name(element: Element) -> str:
    labels = (piece.text for key, piece in element.attributes.items() if key.lower() in LABELLING_ATTRIBUTES)
    return next(labels, element.name) if element.name.lower() in GENERIC_TAGS else element.name


def _with_patient(walk: Walk, element: Element, around: Document) -> Document:
    """What its attributes, its children and theirs say, unless they speak of several patients."""
    children = element.elements
    if element.name == "ClinicalDocument":
        target = [each for child in children if child.name == "recordTarget" for each in child.below()]
        ids = [("patient_id", each.attributes["extension"].text) for each in target if "extension" in each.attributes]
        pairs = [*ids[:1], *[("name", each.text) for each in target if each.name == "name"][:1]]
    else:
        holders = [element, *(children if len(children) < _FEW_CHILDREN else ())]
        pairs = [pair for holder in holders for pair in _details(walk, holder)]
    values = dict(pairs)
    if not values or any(walk.is_id(name) and value != values[name] for name, value in pairs):
        return around
    known = walk.document(around.record | values, around.source)
    return known if around.patient_id in (None, known.patient_id) else walk.document(values, around.source)


def _details(walk: Walk, holder: Element) -> list[tuple[str, str]]:
    pairs = [(key, piece.text) for key, piece in holder.attributes.items() if _field_name(holder) == holder.name]
    for each in holder.elements:
        if not each.elements:
            pairs.append(
                (_field_name(each), each.attributes["value"].text if "value" in each.attributes else each.text)
            )
    return [(name, value) for name, value in pairs if value and _identifies(walk, name, holder)]
