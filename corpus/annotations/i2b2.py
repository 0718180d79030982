"""i2b2 2014 XML, and MEDDOCAN's, which has the same shape: TEXT, then TAGS."""

import re
from collections.abc import Iterator, Mapping
from xml.sax.saxutils import escape, quoteattr

from corpus.annotations.labels import LabelMap
from corpus.annotations.offsets import SpanChecker, claim
from corpus.document import METADATA, Document
from corpus.readers.encoding import open_text
from corpus.readers.formats.xml_events import BrokenXml, End, Start, xml_events
from corpus.readers.source import Source
from runkit.errors import UserError

# The shared task names its files by patient and record, as in 220-03.
_PATIENT_RECORD = re.compile(r"(\d{3})-\d{2}")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def is_i2b2(source: Source, encoding: str | None) -> bool:
    with open_text(source, encoding) as stream:
        content = stream.read(1 << 20)
    return all(re.search(pattern, content, re.IGNORECASE) for pattern in (r"<TEXT[\s/>]", r"<TAGS[\s/>]"))


def read_i2b2(name: str, source: Source, checker: SpanChecker) -> Document:
    path: list[str] = []
    root: dict[str, str] = {}
    parts, claims, texts = [], [], 0
    try:
        with open_text(source, checker.settings.encoding, newline="") as stream:
            for event in xml_events(stream):
                if isinstance(event, Start):
                    path.append(event.tag.upper())
                    texts += path[-1] == "TEXT"
                    root = event.attributes if len(path) == 1 else root
                    if path[1:-1] == ["TAGS"]:
                        keys = {key.lower(): value for key, value in event.attributes.items()}
                        kind, place = keys.get("type") or event.tag, f"{source}:{event.line}"
                        claims.append(claim(place, keys.get("start"), keys.get("end"), kind, keys.get("text")))
                elif isinstance(event, End):
                    path.pop()
                elif path[1:2] == ["TEXT"]:
                    parts.append(event)
    except BrokenXml as error:
        raise UserError(f"{source}:{error.line}: {error.cause}") from error
    if texts != 1 or not parts:
        raise UserError(f"{source} is not i2b2 XML, which has one TEXT and then TAGS under its root. Leave it out.")
    text, metadata = "".join(parts), {key: root[key] for key in METADATA if key in root}
    if match := _PATIENT_RECORD.fullmatch(name.rpartition("/")[2]):
        metadata.setdefault("patient_id", match[1])
    return Document(root.get("id", name), text, str(source), metadata, checker.settle(text, claims), dict(metadata))


def i2b2_files(documents: Mapping[str, Document]) -> Iterator[tuple[str, str]]:
    coarse = LabelMap.load("i2b2")
    for stem, document in documents.items():
        # A space in the place of each, so that no offset moves.
        text = _NOT_IN_XML.sub(" ", document.text)
        # A parser reads a bare CR as LF.
        body = escape(text, {"\r": "&#13;"}) if "\r" in text or "]]>" in text else f"<![CDATA[{text}]]>"
        root = _attributes({"id": document.id} | document.metadata)
        lines = ['<?xml version="1.0" encoding="UTF-8" ?>', f"<deIdi2b2{root}>", f"<TEXT>{body}</TEXT>", "<TAGS>"]
        for number, (start, end, kind) in enumerate(document.spans):
            values = {"id": f"P{number}", "start": start, "end": end, "text": text[start:end], "TYPE": kind}
            element = coarse.get(kind) if coarse.knows(kind) else None
            lines.append(f"<{element or 'PHI'}{_attributes(values)} />")
        yield f"{stem}.xml", "\n".join([*lines, "</TAGS>", "</deIdi2b2>", ""])


def _attributes(values: Mapping[str, object]) -> str:
    return "".join(f" {key}={quoteattr(_NOT_IN_XML.sub(' ', str(value)))}" for key, value in values.items())
