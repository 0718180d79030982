"""Every way in which a person or a program could read a text: without its markup, and with each layer decoded."""

import base64
import binascii
import html
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress

_MAX_LAYERS = 4
# Marks the end of a value. No identifier runs over it.
_END = "\0"

_TAG = re.compile(r"</?[^\W\d][^<>]*>")
# Tags that a reader does not see, in HTML and in the runs of a Word or Excel file.
_INLINE_TAG = re.compile(
    r"(?i)<(\w+:|)rPr>.*?</\1rPr>|</?(?:\w+:)?(?:[biurt]|em|strong|span|font|ins|del|delText|instrText|proofErr|rPr"
    r"|bookmarkStart|bookmarkEnd)(?:\s[^<>]*)?/?>"
)
_BACKSLASH_ESCAPE = re.compile(r"\\u(-?\d{1,5}) ?\?|(?:\\u|%u|#U)([\da-fA-F]{4})|_x([\da-fA-F]{4})_|\\([\\/\"nrt])")
_ESCAPED_BYTES = re.compile(
    r"%[\da-fA-F]{2}(?:%[\da-fA-F]{2})+|=[\dA-F]{2}(?:=[\dA-F]{2})+|\\['x][\da-fA-F]{2}(?:\\['x][\da-fA-F]{2})*"
)
_RTF_CONTROL = re.compile(r"\\(?:par|line|cell|row|tab)\b|(\\(?!u-?\d)[a-z]+-?\d* ?|[{}])")
_BASE64 = re.compile(r"[A-Za-z\d+/][A-Za-z\d+/]{11,}+(?:(?<=[A-Za-z\d+/]{40})\s++[A-Za-z\d+/]++)*+", re.ASCII)
_READ_AS_LATIN1 = re.compile("[\xc2-\xf7][\x80-\xff\u0152-\u2122]{5,}")


def readings(text: str, layers_left: int = _MAX_LAYERS) -> Iterator[str]:
    """Yield `text` with its layers taken off. A layer is markup, escapes, base64, hexadecimal or mojibake."""
    text = text.replace("\t", _END)
    for _ in range(layers_left):
        plain = _unescape(_without_markup(text))
        if plain == text:
            break
        text = plain
    yield text
    if layers_left > 1 and (inner := _END.join(_encoded_texts(text))):
        yield from readings(inner, layers_left - 1)


def _without_markup(text: str) -> str:
    """Join the text that markup splits, and move the content of the tags to the end."""
    if "{\\rtf" in text and "{\\rtf1\\\\" not in text:
        text = _RTF_CONTROL.sub(lambda control: "" if control[1] else _END, text)
    if "<" not in text:
        return text
    tags = _END.join(tag[1:-1] for tag in set(_TAG.findall(text)))
    return _TAG.sub(_END, _INLINE_TAG.sub("", text)) + (_END + tags if tags else "")


def _unescape(text: str) -> str:
    text = _ESCAPED_BYTES.sub(_decode_escaped_bytes, text)
    if "\\" in text or "%u" in text or "#U" in text or "_x" in text:
        text = _BACKSLASH_ESCAPE.sub(_decode_backslash_escape, text)
    return html.unescape(text) if "&" in text else text


def _decode_backslash_escape(escape: re.Match[str]) -> str:
    decimal, hexadecimal, character = escape[1], escape[2] or escape[3], escape[4]
    if character:
        return {"n": "\n", "r": "\r", "t": _END}.get(character, character)
    return chr(int(decimal) % 0x10000 if decimal else int(hexadecimal, 16))


def _decode_escaped_bytes(run: re.Match[str]) -> str:
    content = bytes.fromhex(re.sub(r"[%=\\'x]", "", run[0]))
    return next(_decode_bytes(content), run[0])


def _encoded_texts(text: str) -> Iterator[str]:
    for run in set(_BASE64.findall(text)):
        letters = "".join(run.split())
        for decode in _BINARY_DECODERS:
            with suppress(ValueError, binascii.Error):
                yield from _decode_bytes(_decompress(decode(letters)))
    for run in set(_READ_AS_LATIN1.findall(text)):
        content = b"".join(
            character.encode("latin-1" if character <= "\xff" else "cp1252", "ignore") for character in run
        )
        yield from _decode_bytes(content)


_BINARY_DECODERS: tuple[Callable[[str], bytes], ...] = (
    lambda letters: bytes.fromhex(letters.removeprefix("0x")),
    lambda letters: base64.b64decode(letters + "=="),
)


def _decompress(content: bytes) -> bytes:
    if content.startswith((b"\x1f\x8b", b"x")):
        with suppress(zlib.error):
            return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(content, 1 << 24)
    return content


def _decode_bytes(content: bytes) -> Iterator[str]:
    """Yield the text in `content`. From bytes that are long and not text, yield what can be read between them."""
    for encoding in ("utf-8", "gb18030"):
        with suppress(UnicodeError):
            yield content.decode(encoding)
            return
    if len(content) >= 64:
        yield content.decode("utf-8", "replace")
