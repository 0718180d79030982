"""Read a file that is embedded in a record of FHIR, CDA or HL7 v2: a PDF, RTF, HTML or plain text."""

import codecs
import re
from collections.abc import Iterable, Mapping
from typing import Any

from corpus.document import NEEDS_OCR, BadRecord
from corpus.readers.encoding import decode, is_undecoded
from corpus.readers.formats.html_page import page_text
from corpus.readers.formats.pdf import pdf_records
from corpus.readers.formats.rtf import rtf_record
from corpus.readers.records import Record, Records

_PICTURE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*")
_HTML_START = re.compile(r"\s*<(?:!doctype html|html)", re.IGNORECASE)


def attachment_records(files: Iterable[bytes], metadata: Mapping[str, Any], location: str) -> Records:
    """Yield one note with the text of all `files`, and a bad record for each that cannot be read whole."""
    texts = []
    for content in files:
        for record in _read_file(content, location):
            if isinstance(record, BadRecord):
                yield record
            else:
                texts.append(record.values["text"])
    if texts:
        yield Record(location, {**metadata, "text": "\n".join(texts)})


def _read_file(content: bytes, location: str) -> Iterable[Record | BadRecord]:
    """Read a file by its first bytes, because the declared type is often missing or wrong."""
    if content.startswith(b"%PDF-"):
        return pdf_records(content, location)
    if content.removeprefix(codecs.BOM_UTF8).startswith(b"{\\rtf"):
        return [rtf_record(content, location)]
    if content.startswith(_PICTURE_SIGNATURES):
        return [BadRecord(location, "the attachment is a picture, which needs OCR.", NEEDS_OCR)]
    text = decode(content, encoding=None)
    if is_undecoded(text) or "\0" in text:
        return [BadRecord(location, "the attachment is not text, HTML, RTF or a PDF. Export it as one of these.")]
    return [Record(location, {"text": page_text(text) if _HTML_START.match(text) else text})]
