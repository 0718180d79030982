"""Find the stretches of a text that are encoded as a whole: base64, hexadecimal and mojibake."""

import base64
import binascii
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from corpus.cleaning.mojibake import fix_mojibake
from corpus.readers.encoding import common_share

# Long lines may be wrapped, as in e-mail and in RTF pictures.
_ENCODED_RUN = re.compile(
    r"[A-Za-z\d+/][A-Za-z\d+/]{7,}+(?:(?:[_-]++|(?<=[A-Za-z\d+/]{40})\s++(?=[A-Za-z\d+/]))[A-Za-z\d+/]*+)*+={0,2}",
    re.ASCII,
)
_ORDINARY_WORDS = re.compile(r"(?:[A-Za-z][a-z]*+[/_-]?)?(?:[a-z]++[/_-]?)*+|[\d/+_-]{1,15}")
_HEXADECIMAL = re.compile(r"(?:0[xX])?((?:[\da-fA-F]{2}){6,})")
# Shorter runs that are not text are codes and hashes. SHA-512 has 64 bytes.
_MIN_BINARY_BYTES = 48
_MAX_HASH_BYTES = 64
# Two Chinese characters in UTF-8 that were read as Latin-1 or Windows-1252.
_GARBLED_CHINESE = re.compile(
    r"[\xe4-\xef][\x80-\xbf\u0152-\u2122\ufffd]{2}[\xe3-\xef][\x80-\xbf\u0152-\u2122\ufffd?]{2}"
)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ue000-\uf8ff]")
_PACKED_SIGNATURES = (b"\x1f\x8b\x08", b"x\x9c", b"x\xda", b"PK\x03\x04", b"%PDF-")
_PICTURE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"BM", b"RIFF")


class Payload(NamedTuple):
    """An encoded stretch of a text."""

    start: int
    end: int
    # None if it is binary, and so cannot be checked.
    text: str | None
    encode: Callable[[str], str] = str
    is_picture: bool = False


def find_payloads(text: str) -> list[Payload]:
    """Return the payloads of `text`, in order and without overlaps."""
    if garbled_lines := list(_find_mojibake(text)):
        # The repaired lines are searched again, so it is enough to search the others here.
        others = (run for run in _find_runs(text) if not any(_overlap(run, line) for line in garbled_lines))
        return sorted([*garbled_lines, *others], key=lambda payload: payload.start)
    return list(_find_runs(text))


def _overlap(first: Payload, second: Payload) -> bool:
    return first.start < second.end and second.start < first.end


def _find_mojibake(text: str) -> Iterator[Payload]:
    if fix_mojibake(text) == text and not _GARBLED_CHINESE.search(text):
        return
    for line in re.finditer(r"[^\r\n]+", text):
        repaired = fix_mojibake(line[0])
        if _GARBLED_CHINESE.search(line[0]) and ("\ufffd" in repaired or _GARBLED_CHINESE.search(repaired)):
            # Bytes have been lost. A reader could still make out a name that no detector can.
            yield Payload(*line.span(), None)
        elif repaired != line[0]:
            yield Payload(*line.span(), repaired)


def _find_runs(text: str) -> Iterator[Payload]:
    for run in _ENCODED_RUN.finditer(text):
        if _ORDINARY_WORDS.fullmatch(run[0]):
            continue
        letters = "".join(run[0].split())
        if hexadecimal := _HEXADECIMAL.fullmatch(letters):
            payload = _read_hexadecimal(run, hexadecimal[1])
        else:
            payload = _read_base64(run, letters)
        if payload:
            yield payload


def _read_hexadecimal(run: re.Match[str], digits: str) -> Payload | None:
    content = bytes.fromhex(digits)
    start = run.start() + (2 if run[0][1] in "xX" else 0)
    if decoded := _as_text(content):
        text, encoding = decoded
        return Payload(start, run.end(), text, lambda new_text: new_text.encode(encoding, "replace").hex())
    if len(content) > _MAX_HASH_BYTES or content.startswith(_PACKED_SIGNATURES):
        return Payload(start, run.end(), None, is_picture=content.startswith(_PICTURE_SIGNATURES))
    return None


def _read_base64(run: re.Match[str], letters: str) -> Payload | None:
    try:
        content = base64.b64decode(letters.rstrip("=") + "==", altchars=b"-_")
    except binascii.Error:
        content = b""
    if decoded := _as_text(content):
        text, encoding = decoded
        return Payload(
            *run.span(), text, lambda new_text: base64.b64encode(new_text.encode(encoding, "replace")).decode()
        )
    is_picture = content.startswith(_PICTURE_SIGNATURES[:3])
    is_long = len(letters) * 3 // 4 >= _MIN_BINARY_BYTES
    if is_picture or content.startswith(_PACKED_SIGNATURES) or (is_long and _looks_random(letters)):
        return Payload(*run.span(), None, is_picture=is_picture)
    return None


def _looks_random(letters: str) -> bool:
    """Tell base64 from a path, a gene sequence or a list such as ALT/AST/GGT, by how often the case changes."""
    case_changes = len(re.findall(r"[a-z][A-Z]|[a-zA-Z]\d[a-zA-Z]", letters))
    return case_changes > len(letters) / 12 or (len(letters) > 2_000 and case_changes > 0)


def _as_text(content: bytes) -> tuple[str, str] | None:
    """Return the text in `content` and its encoding, or None if it is not text."""
    if content.startswith(_PACKED_SIGNATURES):
        return None
    for encoding in ("utf-8", "gb18030", "cp950", "utf-16"):
        with suppress(UnicodeError):
            text = content.decode(encoding)
            # Most bytes are valid in the other encodings, so their text must also be plausible.
            is_plausible = encoding == "utf-8" or common_share(text) > 0.8
            if text and is_plausible and not _CONTROL_CHARACTER.search(text):
                has_bom = content.startswith((b"\xff\xfe", b"\xfe\xff"))
                return text, "utf-16-le" if encoding == "utf-16" and not has_bom else encoding
    return None
