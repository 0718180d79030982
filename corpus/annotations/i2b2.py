"""Read and write the XML of the i2b2 2014 shared task. MEDDOCAN uses the same layout.

<deIdi2b2>
  <TEXT>Dr. Ann Lee</TEXT>
  <TAGS><NAME id="P0" start="4" end="11" text="Ann Lee" TYPE="DOCTOR" /></TAGS>
</deIdi2b2>
"""

import re
from collections.abc import Iterator, Mapping
from xml.sax.saxutils import escape, quoteattr

from corpus.annotations.conventions import RawSpan
from corpus.annotations.labels import LabelMap
from corpus.annotations.offsets import SpanValidator, parse_raw_span
from corpus.document import METADATA, Document
from corpus.readers.encoding import open_text
from corpus.readers.formats.xml_events import BrokenXml, End, Start, xml_events
from corpus.readers.source import Source
from runkit.errors import UserError

# The shared task names its files by patient and record, as in 220-03.
_FILE_STEM = re.compile(r"(?P<patient>\d{3})-\d{2}")
_ILLEGAL_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SAMPLE_CHARACTERS = 1 << 20


def is_i2b2(source: Source, encoding: str | None) -> bool:
    """Return whether an XML file has both a TEXT and a TAGS element."""
    with open_text(source, encoding) as stream:
        sample = stream.read(_SAMPLE_CHARACTERS)
    return all(re.search(rf"<{element}[\s/>]", sample, re.IGNORECASE) for element in ("TEXT", "TAGS"))


def read_i2b2(name: str, source: Source, validator: SpanValidator) -> Document:
    """Read the one note of an i2b2 file. `name` is its id, unless the root element has one."""
    try:
        root_attributes, text, raw_spans = _parse(source, validator.settings.encoding)
    except BrokenXml as error:
        raise UserError(f"{source}:{error.line}: {error.cause}") from error

    metadata = {key: root_attributes[key] for key in METADATA if key in root_attributes}
    stem = name.rpartition("/")[2]
    if match := _FILE_STEM.fullmatch(stem):
        metadata.setdefault("patient_id", match["patient"])
    spans = validator.validate(text, raw_spans)
    return Document(root_attributes.get("id", name), text, str(source), metadata, spans, record=dict(metadata))


def _parse(source: Source, encoding: str | None) -> tuple[dict[str, str], str, list[RawSpan]]:
    """Return the root element's attributes, the note's text, and its spans."""
    open_elements: list[str] = []  # From the root down.
    root_attributes: dict[str, str] = {}
    text_parts, raw_spans = [], []
    num_text_elements = 0
    with open_text(source, encoding, newline="") as stream:
        for event in xml_events(stream):
            if isinstance(event, Start):
                tag = event.tag.upper()
                if not open_elements:
                    root_attributes = event.attributes
                elif open_elements[1:] == ["TAGS"]:
                    raw_spans.append(_parse_span(event, source))
                if tag == "TEXT":
                    num_text_elements += 1
                open_elements.append(tag)
            elif isinstance(event, End):
                open_elements.pop()
            elif open_elements[1:2] == ["TEXT"]:
                text_parts.append(event)

    if num_text_elements != 1 or not text_parts:
        raise UserError(
            f"{source} is not i2b2 XML, which has one TEXT element and then TAGS under its root. "
            "Remove it from the inputs."
        )
    return root_attributes, "".join(text_parts), raw_spans


def _parse_span(element: Start, source: Source) -> RawSpan:
    attributes = {key.lower(): value for key, value in element.attributes.items()}
    return parse_raw_span(
        place=f"{source}:{element.line}",
        start=attributes.get("start"),
        end=attributes.get("end"),
        span_type=attributes.get("type") or element.tag,
        quote=attributes.get("text"),
    )


def i2b2_files(documents: Mapping[str, Document]) -> Iterator[tuple[str, str]]:
    """Yield the name and content of one XML file for each note. `documents` is keyed by file stem."""
    categories = LabelMap.load("i2b2")
    for stem, document in documents.items():
        yield f"{stem}.xml", _format_document(document, categories)


def _format_document(document: Document, categories: LabelMap) -> str:
    # One space replaces each illegal character, so that no offset moves.
    text = _ILLEGAL_IN_XML.sub(" ", document.text)
    root_attributes = _format_attributes({"id": document.id} | document.metadata)
    lines = [
        '<?xml version="1.0" encoding="UTF-8" ?>',
        f"<deIdi2b2{root_attributes}>",
        f"<TEXT>{_format_text(text)}</TEXT>",
        "<TAGS>",
    ]
    for number, (start, end, span_type) in enumerate(document.spans):
        # The element is named for the coarse category, and TYPE holds the span's own type.
        category = categories.get(span_type) if categories.knows(span_type) else None
        attributes = {"id": f"P{number}", "start": start, "end": end, "text": text[start:end], "TYPE": span_type}
        lines.append(f"<{category or 'PHI'}{_format_attributes(attributes)} />")
    return "\n".join([*lines, "</TAGS>", "</deIdi2b2>", ""])


def _format_text(text: str) -> str:
    # CDATA cannot hold its own end mark, and a parser reads an unescaped CR as LF.
    if "\r" in text or "]]>" in text:
        return escape(text, {"\r": "&#13;"})
    return f"<![CDATA[{text}]]>"


def _format_attributes(attributes: Mapping[str, object]) -> str:
    legal_values = {key: _ILLEGAL_IN_XML.sub(" ", str(value)) for key, value in attributes.items()}
    return "".join(f" {key}={quoteattr(value)}" for key, value in legal_values.items())
