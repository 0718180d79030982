"""Extract the text of a note that is a whole document in one field: RTF, XML or an HL7 v2 message."""

import re
from contextlib import suppress

from corpus.readers.formats.editor_xml import EDITOR_ROOT
from corpus.readers.formats.hl7 import read_message
from corpus.readers.formats.rtf import is_rtf, replace_rtf_documents
from corpus.readers.formats.xml_value import is_document_xml, xml_value_text
from corpus.readers.hl7_syntax import split_messages, starts_with_hl7
from corpus.readers.records import Record, Unreadable

_EDITOR_DOCUMENT = re.compile(f"<{EDITOR_ROOT}.*?(?:</{EDITOR_ROOT}>|\\Z)", re.DOTALL)


def extract_document_text(text: str) -> str:
    """Return the text of a document. An ordinary note, or a document that cannot be read, is returned as it is.

    A note that was joined from several fields may be RTF or an editor's XML only in parts.
    """
    if starts_with_hl7(text):
        records = (record for message in split_messages(text) for record in read_message(message, ""))
        return "\n".join(record.values["text"] for record in records if isinstance(record, Record))
    if "{\\rtf" in text:
        with suppress(Unreadable):
            text = replace_rtf_documents(text)
    text = xml_value_text(text)
    if f"<{EDITOR_ROOT}" in text:
        text = _EDITOR_DOCUMENT.sub(lambda document: xml_value_text(document[0]), text)
    return text


def is_unread_document(text: str) -> bool:
    """Return whether a cleaned note is still a document's markup, because that is damaged or cut short."""
    return is_rtf(text) or is_document_xml(text)
