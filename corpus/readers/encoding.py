"""Decode text, in the encoding that the user names or else in the one that chardet detects.

Bytes that do not fit the encoding become the lone surrogate `UNDECODED_MARK`. A reader can then name the record that
holds them, and go on with the others.
"""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import TextIO

import chardet

from corpus.readers.source import MAX_LINE_CHARS, Source
from runkit.errors import UserError

UNDECODED_MARK = "\udcff"
BOM = "\ufeff"

_DETECTED_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5")
# Western text never has such a run. Given the choice, chardet takes much short or damaged Chinese for Windows-1252.
_NON_ASCII_RUN = re.compile(rb"[\x80-\xff]{3}")
# Files that are called GB2312, GBK or Big5 nearly always use more characters than those standards have.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950"}
_SAMPLE_BYTES = 1 << 16
# Below this, the bytes merely happen to be valid, as Russian in a DOS code page can be in GB18030.
_MIN_CONFIDENCE = 1e-4
# A zero byte counts too, because it is the only sign of English text in UTF-16.
_NON_ASCII_BYTE = re.compile(rb"[^\x01-\x7f]")
# How zip (also .docx and .xlsx), gzip, old Office, PDF and Parquet files begin.
_BINARY_SIGNATURES = (b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"%PDF-", b"PAR1")
_ERROR_HANDLER = "bingli-mark"


def open_text(source: Source, encoding: str | None, newline: str | None = None) -> TextIO:
    """Open a file as text, past its byte-order mark. The encoding is detected if `encoding` is None."""
    encoding = _file_encoding(source, encoding)
    stream = io.TextIOWrapper(source.open(), encoding, errors=_ERROR_HANDLER, newline=newline)
    if stream.read(1) != BOM:
        stream.seek(0)
    return stream


def decode(content: bytes, encoding: str | None) -> str:
    """Decode text that is not a file of its own, such as an attachment or a request body."""
    encoding = encoding or detect_column_encoding([content])
    return content.decode(_superset(encoding), _ERROR_HANDLER).removeprefix(BOM)


def detect_column_encoding(cells: Iterable[bytes]) -> str:
    """Detect the one encoding of a column of bytes. A single short cell is too little to tell it from."""
    # If the cells are not text, reading them as UTF-8 marks them as undecoded.
    return _detect_encoding(filter(_NON_ASCII_BYTE.search, cells)) or "utf-8"


def encoding_for_rewrite(source: Source, encoding: str | None) -> tuple[str, bool]:
    """Return a codec that writes the file's encoding and adds no byte-order mark, and whether the file has one."""
    codec = _file_encoding(source, encoding).removesuffix("-sig")
    with source.open() as stream:
        first_bytes = stream.read(4)
    if codec in ("utf-16", "utf-32"):
        is_big_endian = first_bytes.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
        codec += "-be" if is_big_endian else "-le"
    has_bom = first_bytes.decode(codec, "ignore").startswith(BOM)
    return codec, has_bom


def is_undecoded(text: str) -> bool:
    """Return whether `text` holds `UNDECODED_MARK` or another lone surrogate."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def bounded_lines(stream: TextIO, source: Source) -> Iterator[str]:
    """Yield the lines of `stream`. A file without line ends is refused before it fills the memory."""
    lines = iter(partial(stream.readline, MAX_LINE_CHARS), "")
    for number, line in enumerate(lines, 1):
        if len(line) == MAX_LINE_CHARS:
            raise UserError(
                f"{source}:{number}: the line has over {MAX_LINE_CHARS:,} characters. Split it into records."
            )
        yield line


def _file_encoding(source: Source, encoding: str | None) -> str:
    if encoding:
        return _superset(encoding)
    with source.open() as stream:
        if stream.read(8).startswith(_BINARY_SIGNATURES):
            raise UserError(f"{source} is not text, whatever its name says. Correct its extension, or export it again.")
        stream.seek(0)
        detected = _detect_encoding(iter(partial(stream.read, _SAMPLE_BYTES), b""))
    if detected is None:
        raise UserError(f"{source} is not clearly UTF-8, UTF-16, GB18030 or Big5. Name its encoding with --encoding.")
    return _superset(detected)


def _detect_encoding(chunks: Iterable[bytes]) -> str | None:
    """Return chardet's answer for the bytes in `chunks`, or None if they fit none of the detected encodings."""
    sample = _take_sample(chunks)
    candidates = _DETECTED_ENCODINGS if _NON_ASCII_RUN.search(sample) else (*_DETECTED_ENCODINGS, "cp1252")
    result = chardet.detect(
        sample,
        max_bytes=_SAMPLE_BYTES,
        include_encodings=candidates,
        # Nothing matches UTF-8 with one bad byte. Read as UTF-8, only the records with bad bytes are refused.
        no_match_encoding="utf-8",
    )
    return result["encoding"] if result["confidence"] >= _MIN_CONFIDENCE else None


def _take_sample(chunks: Iterable[bytes]) -> bytes:
    """Return the bytes from just before the first non-ASCII byte on. An ASCII beginning says nothing about the rest."""
    sample = bytearray()
    for chunk in chunks:
        if sample:
            sample += chunk
        elif match := _NON_ASCII_BYTE.search(chunk):
            # An even offset keeps UTF-16 aligned. Two bytes earlier, stray bytes cannot pass for a byte-order mark.
            start = max(match.start() - match.start() % 2 - 2, 0)
            sample += chunk[start:]
        if len(sample) > _SAMPLE_BYTES:
            break
    return bytes(sample)


def _superset(encoding: str) -> str:
    codec = codecs.lookup(encoding).name
    return _SUPERSETS.get(codec, codec)


def _mark_undecoded(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return UNDECODED_MARK, error.end


codecs.register_error(_ERROR_HANDLER, _mark_undecoded)


def common_share(text: str) -> float:
    """Return the share of the non-ASCII characters that are common in Chinese text. It is low for mojibake."""
    characters = re.findall(r"[^\x00-\x7f]", text)
    if not characters:
        return 1.0
    common = _common_characters()
    return sum(character in common for character in characters) / len(characters)


@cache
def _common_characters() -> frozenset[str]:
    """Return the symbols and the first-level (frequent) characters of GB2312 and Big5."""
    byte_ranges = [
        ("gb2312", [0xA1, 0xA2, 0xA3, *range(0xB0, 0xD8)], range(0xA1, 0xFF)),
        ("big5", [0xA1, 0xA2, *range(0xA4, 0xC6)], [*range(0x40, 0x7F), *range(0xA1, 0xFF)]),
    ]
    return frozenset(
        bytes([lead, trail]).decode(encoding, "ignore")
        for encoding, lead_bytes, trail_bytes in byte_ranges
        for lead in lead_bytes
        for trail in trail_bytes
    )
