"""Read RTF. A file is one note: its body and text boxes, with tracked changes accepted.

striprtf extracts the text. The other functions first rewrite what it would misread.
"""

import re

from striprtf.striprtf import rtf_to_text

from corpus.cleaning.markup import to_superscript
from corpus.document import BadRecord
from corpus.readers.encoding import decode, detect_column_encoding
from corpus.readers.formats.symbol_font import from_symbol_font, replace_private_symbols
from corpus.readers.records import Record, Records, Unreadable
from corpus.readers.source import MAX_RECORD_CHARS, Source
from corpus.settings import ReadSettings

# Most of a large file is pictures.
MAX_RTF_BYTES = 100_000_000

# With doubled backslashes, the RTF is itself escaped.
_START = re.compile(r"\{\\rtf\d?(?![A-Za-z\d]|\\\\)")
_BRACE = re.compile(r"\\[\\{}]|([{}])")
_BINARY_DATA = re.compile(rb"\\bin(\d{1,10}) ?")
_PICTURE_DATA = re.compile(r"(?<![\\'\da-zA-Z])[\da-fA-F]{64}[\da-fA-F\s]*+(?=\})")
_ESCAPED_SYNTAX = re.compile(r"\\([\\{}])")
_BYTE = r"\\'[\da-fA-F]{2}"
_BYTES = re.compile(r"\\'([\da-fA-F]{2})")
_BREAK_AFTER_BYTE = re.compile(rf"({_BYTE})[\r\n]+")
# In GBK and Big5 a character's second byte may be ASCII, which writers leave as it is.
_DOUBLE_BYTE = re.compile(rf"(\\'[89a-fA-F][\da-fA-F])(?:{_BYTE}|([@-\[\]-z|~]))")
# An entry of the font table: its number, its charset, and the rest with its name.
_FONT = re.compile(r"\\f(\d+)(?:\s?\\(?!f\d)[a-z]+\d*){0,8}?\s?\\fcharset(\d{1,3})(?!\d)([^;]{0,200})")
_DEFAULT_FONT = re.compile(r"\\deff(\d+)")
# Text that a tracked change has deleted, or that is hidden, up to where its format ends.
_UNSEEN_RUN = re.compile(r"\\(deleted|v)(?![a-z\d])(?:(?!\\\1[0]|\\plain)[^{}])*+")
_STATE_WORD = re.compile(r"\\(?:f|uc)\d+ ?")
# The formatting that may stand between \super and its text.
_OTHER_WORDS = r"(?:\s*\\(?!nosupersub|up0|plain|par|tab|cell|u-?\d)[a-z]+-?\d*+){0,20}+ ?"
_SUPERSCRIPT_NUMBER = re.compile(rf"(\\(?:super|up[1-9]\d*+){_OTHER_WORDS})([\d+-]+)")
# A change of font: its number, further formatting, and the text up to the next control word.
_FONT_RUN = re.compile(rf"\\f(\d++)((?:\s*\\(?!f\d|plain|u-?\d)[a-z]+-?\d*+){{0,20}}+ ?)((?:{_BYTE}|[^\\{{}}])*+)")
# Without these words, striprtf reads a text box like the body. It also spends cubic time on the links in fields.
_GROUP_WORDS = re.compile(r"(?:\\\*)?\\(?:shp|shpinst|shptxt|field)(?![a-z]) ?")
_CELL_END = re.compile(r"\\(?:nest)?cell(?![a-z])")


def read_rtf(source: Source, settings: ReadSettings) -> Records:
    with source.open() as stream:
        content = stream.read(MAX_RTF_BYTES + 1)
    if len(content) > MAX_RTF_BYTES:
        yield BadRecord(str(source), f"the RTF is larger than {MAX_RTF_BYTES // 10**6} MB. Remove its pictures.")
    else:
        yield rtf_record(content, str(source), settings.encoding)


def rtf_record(content: bytes, location: str, encoding: str | None = None) -> Record | BadRecord:
    """Read the bytes of an RTF file. `encoding` applies where the file declares no code page."""
    markup = decode(_without_binary_data(content), encoding)
    if not is_rtf(markup):
        return BadRecord(location, "the file is not RTF, whatever its name says. Correct its extension.")
    if _find_document_end(markup, 0) is None:
        return BadRecord(location, "the RTF is cut short. Copy or export it again.")
    try:
        return Record(location, {"text": rtf_text(markup, encoding)})
    except Unreadable as error:
        return BadRecord(location, str(error))


def is_rtf(text: str) -> bool:
    return _START.match(text.lstrip("\ufeff \t\r\n")) is not None


def replace_rtf_documents(text: str) -> str:
    """Replace each RTF document in `text` by its text. One that is cut short is read as far as it goes."""
    parts, position = [], 0
    while start := _START.search(text, position):
        end = _find_document_end(text, start.start()) or len(text)
        parts += [text[position : start.start()], rtf_text(text[start.start() : end])]
        position = end
    return "".join([*parts, text[position:]])


def _find_document_end(text: str, start: int) -> int | None:
    """Return the offset after the brace that closes the first group from `start` on, or None if it stays open."""
    depth = 0
    for brace in _BRACE.finditer(text, start):
        if brace[1]:
            depth += 1 if brace[1] == "{" else -1
            if depth == 0:
                return brace.end()
    return None


def rtf_text(markup: str, encoding: str | None = None) -> str:
    """Return the text of an RTF document. Raise `Unreadable` if it is damaged or too long."""
    # Written as bytes, a backslash or a brace in the text cannot be mistaken for syntax below.
    markup = _ESCAPED_SYNTAX.sub(lambda escape: _as_byte(escape[1]), markup[markup.index("{") :])
    markup = _PICTURE_DATA.sub("", markup)
    if len(markup) > MAX_RECORD_CHARS:
        raise Unreadable(f"the RTF has more than {MAX_RECORD_CHARS:,} characters beside its pictures. Split it.")
    markup = _join_double_bytes(markup)
    markup = _UNSEEN_RUN.sub(lambda run: "".join(_STATE_WORD.findall(run[0])), markup)
    markup = _SUPERSCRIPT_NUMBER.sub(lambda match: match[1] + to_superscript(match[2]), markup)
    markup = _resolve_fonts(markup)
    markup = _GROUP_WORDS.sub("", _CELL_END.sub(r"\\tab", markup))

    if not encoding and "\\ansicpg" not in markup:
        encoding = detect_column_encoding([bytes.fromhex("".join(_BYTES.findall(markup)))])
    try:
        text = rtf_to_text(markup, encoding or "cp1252", errors="replace")
    except (LookupError, OverflowError, TypeError, ValueError):
        raise Unreadable("the RTF is damaged, or has an unknown code page. Save it again.") from None
    # A character such as 𠮷 is written as two UTF-16 units.
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return replace_private_symbols(text).strip()


def _without_binary_data(content: bytes) -> bytes:
    """Remove the raw bytes of pictures, which are in no encoding and may hold braces."""
    parts, position = [], 0
    while match := _BINARY_DATA.search(content, position):
        parts.append(content[position : match.start()])
        position = match.end() + int(match[1])
    return b"".join([*parts, content[position:]])


def _join_double_bytes(markup: str) -> str:
    """Write both bytes of each Chinese character as escapes, side by side. striprtf decodes only such runs."""
    markup = _BREAK_AFTER_BYTE.sub(r"\1", markup)
    return _DOUBLE_BYTE.sub(lambda pair: pair[1] + _as_byte(pair[2]) if pair[2] else pair[0], markup)


def _as_byte(character: str) -> str:
    return f"\\'{ord(character):02x}"


def _resolve_fonts(markup: str) -> str:
    """Give striprtf a plain table of the fonts' charsets, select the default font, and decode the Symbol font."""
    fonts = _FONT.findall(markup)
    symbol_fonts = {number for number, _, name in fonts if name.rstrip().endswith("Symbol")}

    def decode_symbols(run: re.Match[str]) -> str:
        number, words, text = run.groups()
        if number not in symbol_fonts:
            return run[0]
        text = _BYTES.sub(lambda byte: chr(int(byte[1], 16)), text)
        return f"\\f{number}{words}" + "".join(from_symbol_font(ord(character)) for character in text)

    if symbol_fonts:
        markup = _FONT_RUN.sub(decode_symbols, markup)
    default = _DEFAULT_FONT.search(markup)
    select_default = f"\\f{default[1]}" if default else ""
    markup = markup.replace("\\plain", select_default + "\\plain")
    # striprtf uses the first table that it finds.
    table = "".join(f"\\f{number}\\fcharset{charset} font;\n" for number, charset, _ in fonts)
    return "{{\\fonttbl" + table + "}" + select_default + markup[1:] + "}"
