"""Decode escapes and RTF, shorten padding, and map each character back to its source.

Only the PHI is replaced afterwards, so the rest of the value keeps its escapes.
"""

import codecs
import html
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple, Self
from urllib.parse import quote

# Decoded text, and the start and end of what it was decoded from.
_Unit = tuple[str, int, int]

# Text can be escaped several times over, as in &amp;#29579;.
_MAX_ROUNDS = 3
_MAY_START_ESCAPE = re.compile(
    r"[&\\%\ud800-\udfff]|=[89A-F][\dA-F]=|_x|\dE\+?1|\d,\d{3},|#U|\*\*|[ \t\u3000\xa0_＿]{2}"
)
_ESCAPE = re.compile(
    r"""
      (?P<reference> &\#\d{1,7};? | &\#[xX][\da-fA-F]{1,6};? | &[A-Za-z]{2,8}; )
    | (?P<utf16> (?:(?:\\u|%u|\#U)[\da-fA-F]{4} | _x[\da-fA-F]{4}_)++ )
    | (?P<bytes> (?:%[\da-fA-F]{2})++ | (?:\\x[\da-fA-F]{2})++ | (?:=[\dA-F]{2}(?:=\r?\n)?){2,}+ )
    | (?P<backslash> \\\.br\\ | \\["'/\\nrt] )
    | (?P<blank> [ \t\u3000\xa0＿]?(?:[ \t\u3000\xa0＿]|_(?!x[\da-fA-F]{4}_)){2,} )   # padding, or a line to write on
    | (?P<scientific> (?<![\d.])[1-9]\.\d{8,17}E\+?1[0-7] )       # a long number, as Excel shows it
    | (?P<bold> (?<![\d*])\*\*(?!\*) | \\H\\ | \\N\\ )             # in Markdown and in HL7
    | (?P<thousands> (?<![\d,.])1[3-9](?:,\d{3}){3}(?![\d]|,\d) )  # a mobile number, as Excel may show it
    | (?P<lone_surrogate> [\ud800-\udfff] )
    """,
    re.VERBOSE,
)
_CONTROL_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", ".br\\": "\n"}
_UTF16_UNIT = re.compile(r"(?:\\u|%u|#U|_x)([\da-fA-F]{4})(?:_(?!x)|_(?=_x))?")

_RTF_TOKEN = re.compile(
    r"""
      \\u(?P<code_unit>-?\d{1,5})[ ]?(?:(?:\\'[\da-fA-F]{2}){1,2}|\?)?
    | \\(?P<word>[a-zA-Z]+)-?\d*[ ]?
    | (?P<bytes> \\'[\da-fA-F]{2} (?:\\'[\da-fA-F]{2} | [ -\[\]-z|~\r\n])*+ )
    | \\(?P<literal>[\\{}])
    | \\[^'] | [{}]
    """,
    re.VERBOSE,
)
_RTF_BYTE = re.compile(r"\\'([\da-fA-F]{2})|[^\r\n]")
_RTF_CODE_PAGES = {"ansicpg950": "cp950", "fcharset136": "cp950", "ansicpg936": "gb18030", "fcharset134": "gb18030"}
_RTF_WORDS = {
    **dict.fromkeys(("par", "line", "row", "title", "subject", "header", "footer", "fldrslt", "pict"), "\n"),
    **dict.fromkeys(("tab", "cell"), " "),
    # The label tells the detectors what follows.
    **dict.fromkeys(("author", "operator", "atnauthor"), "\n姓名 patient name: "),
}
_RTF_MARKUP = re.compile(r"\\[\\{}]|(\\(?!u-?\d)[a-zA-Z]+-?\d* ?|[{}])")


class DecodedText(NamedTuple):
    """A text without its escapes. `starts` and `ends` give each character's place in `original`, if that differs."""

    original: str
    text: str
    starts: list[int] | None = None
    ends: list[int] | None = None
    is_rtf: bool = False

    @classmethod
    def from_text(cls, original: str) -> Self:
        decoded = cls(original, original, is_rtf=_is_rtf(original))
        for _ in range(_MAX_ROUNDS):
            if not _MAY_START_ESCAPE.search(decoded.text):
                break
            find_units = _rtf_units if _is_rtf(decoded.text) else _escape_units
            units = list(find_units(decoded.text))
            if not units:
                break
            decoded = decoded._substitute(units)
        return decoded

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        if self.starts is None or self.ends is None:
            return start, end
        return self.starts[start], self.ends[end - 1]

    def escape_like(self, replacement: str, start: int, end: int) -> str:
        """Write the replacement of a span of `text` in the way that the original span was written."""
        written = self.original[slice(*self.original_span(start, end))]
        if replacement == self.text[start:end]:
            return written
        if self.is_rtf:
            # Without the braces and control words inside the span, the rest would not be valid.
            markup = "".join(filter(None, _RTF_MARKUP.findall(written)))
            return _escape_non_ascii(replacement, _rtf_escape) + markup + (" " if markup[-1:].isalnum() else "")
        for prefix, escape in _ESCAPERS.items():
            if prefix in written and written.isascii():
                return _escape_non_ascii(replacement, escape)
        return replacement

    def _substitute(self, units: Iterable[_Unit]) -> Self:
        old_starts = self.starts or range(len(self.text))
        old_ends = self.ends or range(1, len(self.text) + 1)
        parts: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        position = 0
        for decoded, start, end in (*units, ("", len(self.text), len(self.text))):
            parts += [self.text[position:start], decoded]
            starts += old_starts[position:start]
            ends += old_ends[position:start]
            if decoded:
                starts += [old_starts[start]] * len(decoded)
                ends += [old_ends[end - 1]] * len(decoded)
            position = end
        return self._replace(text="".join(parts), starts=starts, ends=ends)


def _is_rtf(text: str) -> bool:
    return "{\\rtf" in text and "{\\rtf1\\\\" not in text


def _escape_units(text: str) -> Iterator[_Unit]:
    for match in _ESCAPE.finditer(text):
        if match["reference"]:
            if (character := html.unescape(match[0])) != match[0]:
                yield character, *match.span()
        elif match["utf16"]:
            code_units = _UTF16_UNIT.finditer(text, *match.span())
            yield from _decode_chunks([(bytes.fromhex(unit[1]), *unit.span()) for unit in code_units], ["utf-16-be"])
        elif match["bytes"]:
            if not _is_percentage(text, match):
                yield from _decode_chunks(_hex_chunks(text, *match.span()), ["utf-8", "gb18030"])
        elif match["blank"]:
            yield " ", *match.span()
        elif match["bold"]:
            yield "", *match.span()
        elif match["scientific"]:
            yield f"{Decimal(match[0]):f}", *match.span()
        elif match["thousands"]:
            yield match[0].replace(",", ""), *match.span()
        elif match["backslash"]:
            yield _CONTROL_ESCAPES.get(match[0][1:], match[0][1:]), *match.span()
        else:
            yield "\ufffd", *match.span()


def _is_percentage(text: str, match: re.Match[str]) -> bool:
    """Return whether a percent sign only stands between two numbers, as in 95%2023年."""
    follows_number = text[match.start() - 1 : match.start()].isdigit()
    return follows_number and len(match[0]) == 3 and match[0][1:].isdigit() and match[0] != "%40"


def _hex_chunks(text: str, start: int, end: int) -> list[tuple[bytes, int, int]]:
    """Split a run of escaped bytes into its bytes. Each takes the characters before it, and the last those after it."""
    chunks = []
    for digits in re.compile(r"[\da-fA-F]{2}").finditer(text, start, end):
        chunks.append((bytes.fromhex(digits[0]), start, digits.end()))
        start = digits.end()
    last_byte, last_start, _ = chunks[-1]
    return [*chunks[:-1], (last_byte, last_start, end)]


def _decode_chunks(chunks: list[tuple[bytes, int, int]], encodings: list[str], errors: str = "strict") -> list[_Unit]:
    """Decode bytes with known places, in the first encoding that fits. Return nothing if none does."""
    for encoding in encodings:
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        units, unit_start = [], chunks[0][1]
        with suppress(UnicodeError):
            for content, _, end in chunks:
                if characters := decoder.decode(content):
                    units.append((characters, unit_start, end))
                    unit_start = end
            return units
    # Half of a UTF-16 pair must not hide the text around it.
    return _decode_chunks(chunks, encodings, "replace") if encodings == ["utf-16-be"] else []


def _rtf_units(text: str) -> Iterator[_Unit]:
    declared = [encoding for marker, encoding in _RTF_CODE_PAGES.items() if marker in text]
    encodings = [*declared, "cp1252"] if declared or "ansicpg1252" in text else ["gb18030", "cp1252"]
    for token in _RTF_TOKEN.finditer(text):
        if token["code_unit"]:
            yield chr(int(token["code_unit"]) % 0x10000), *token.span()
        elif token["bytes"]:
            chunks = [
                (bytes.fromhex(byte[1]) if byte[1] else byte[0].encode(), *byte.span())
                for byte in _RTF_BYTE.finditer(text, *token.span())
            ]
            yield from _decode_chunks(chunks, encodings) or _decode_chunks(chunks, encodings, "replace")
        else:
            yield token["literal"] or _RTF_WORDS.get(token["word"], ""), *token.span()


def _escape_non_ascii(text: str, escape: Callable[[str], str]) -> str:
    return "".join(character if character.isascii() else escape(character) for character in text)


def _rtf_escape(character: str) -> str:
    return f"\\u{(ord(character) + 0x8000) % 0x10000 - 0x8000}?"


_ESCAPERS: dict[str, Callable[[str], str]] = {
    "&#": lambda character: f"&#{ord(character)};",
    "\\u": lambda character: f"\\u{ord(character):04x}",
    "%": quote,
}
