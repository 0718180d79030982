"""Decode the escapes that an export left in a note: \\n from a database dump, and _x000D_ from Excel."""

import re

from corpus.readers.formats.rtf import is_rtf
from corpus.readers.formats.xlsx import unescape_controls
from corpus.readers.hl7_syntax import starts_with_hl7

_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t", "0": ""}
_ESCAPE = re.compile(r"""(?P<utf16>(?:\\u[\da-fA-F]{4})+)|\\(?P<character>[nrt\\"'/]|0(?![\d.]))""")
# Escapes that no clinician types. A backslash for a slash is common, as in bid\tid and and\nor.
_CERTAIN_ESCAPE = re.compile(
    r"""\\r\\n | \\n(?![a-z]) | (?<![A-Za-z\d:\\])\\n | \\[rt](?=[^\x00-\x7f]) | \\" | (?:\\u[\da-fA-F]{4}){2}
    | \{\\\\rtf""",
    re.VERBOSE,
)
_CERTAIN_LINE_BREAK = re.compile(r"(?:\\r)?(?<!\\)\\n(?![a-z])|\\r\\n")
# Exports that were escaped twice write a line break as \\n.
_DOUBLED_LINE_BREAK = re.compile(r"(?<!\\)(?:\\\\r)?\\\\n(?![a-z])")


def decode_escapes(text: str) -> str:
    """Decode backslash escapes, if the note has one that cannot be anything else, and Excel's escapes."""
    if "_x00" in text:
        text = unescape_controls(text)
    # RTF and HL7 have backslash escapes of their own.
    if "\\" not in text or is_rtf(text) or starts_with_hl7(text) or not _CERTAIN_ESCAPE.search(text):
        return text
    is_fully_escaped = "\\" not in _ESCAPE.sub("", text)
    if not is_fully_escaped:
        # The export escaped only line breaks and quotes, so the other backslashes are text.
        return _CERTAIN_LINE_BREAK.sub("\n", text).replace('\\"', '"')
    if not text.lstrip().startswith("{\\\\rtf"):
        text = _DOUBLED_LINE_BREAK.sub("\n", text)
    return _ESCAPE.sub(_decode, text)


def _decode(escape: re.Match[str]) -> str:
    if escape["utf16"]:
        return bytes.fromhex(escape["utf16"].replace("\\u", "")).decode("utf-16-be", "replace")
    return _CHARACTERS.get(escape["character"], escape["character"])
