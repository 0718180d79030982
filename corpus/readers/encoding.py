"""Open a text file in whatever encoding it was saved in."""

import codecs
import re
from functools import cache
from pathlib import Path
from typing import TextIO

from runkit.errors import UserError

_SAMPLE_BYTES = 1 << 16
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (b"\x84\x31\x95\x33", "gb18030"),
)
_BINARY = (b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"%PDF-", b"PAR1")
_UNDECODED = re.compile("[\ud800-\udfff]")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
_WESTERN = re.compile("[À-ÖØ-öø-ÿ°µ±²³·«»¿¡ªº£€®©™½¼¾×‘’“”–—…•\xa0]")


def open_text(path: Path, encoding: str | None, newline: str | None = None) -> TextIO:
    """Bytes that do not decode come through as lone surrogates, so that a reader can name their line."""
    stream = path.open(encoding=encoding or detect_encoding(path), errors="bingli-mark", newline=newline)
    if stream.read(1) != "\ufeff":
        stream.seek(0)
    return stream


def is_undecoded(text: str) -> bool:
    return _UNDECODED.search(text) is not None


def detect_encoding(path: Path) -> str:
    with path.open("rb") as stream:
        sample = stream.read(_SAMPLE_BYTES)
        for mark, name in _MARKS:
            if sample.startswith(mark):
                return name
        if sample.startswith(_BINARY):
            raise UserError(f"{path} is a binary file, whatever its name says. Export it as text, CSV or JSON Lines.")
        if wide := _unmarked_utf16(sample):
            return wide
        # A long ASCII beginning says nothing about the rest.
        while sample and sample.isascii():
            sample = stream.read(_SAMPLE_BYTES)
        sample += stream.read(_SAMPLE_BYTES)

    as_utf8 = _decode(sample, "utf-8")
    if as_utf8.count("\udcff") <= 0.1 * len(_NON_ASCII.findall(as_utf8)):
        return "utf-8"
    if _looks_western(_decode(sample, "cp1252")):
        return "cp1252"
    # Big5 and GB18030 each decode most of the other's bytes, but into characters that nobody uses.
    shares = {name: _common_share(_decode(sample, name)) for name in ("gb18030", "cp950")}
    best = max(shares, key=shares.__getitem__)
    if shares[best] < 0.7:
        raise UserError(f"{path} is not in UTF-8, UTF-16, GB18030 or Big5. Name its encoding with --encoding.")
    return best


def _decode(sample: bytes, encoding: str) -> str:
    return codecs.getincrementaldecoder(encoding)("bingli-mark").decode(sample, final=len(sample) < _SAMPLE_BYTES)


def _unmarked_utf16(sample: bytes) -> str | None:
    if b"\0" not in sample:
        return None
    for name in ("utf-16-le", "utf-16-be"):
        text = _decode(sample, name)
        if "\0" not in text and _common_share(text) > 0.9 and sample.count(0) > 0.005 * len(sample):
            return name
    return None


def _looks_western(text: str) -> bool:
    """Accents and symbols stand alone among ASCII letters; Chinese bytes come in runs."""
    runs = re.findall(r"[^\x00-\x7f]+", text)
    return sum(len(run) == 1 and bool(_WESTERN.match(run)) for run in runs) > 0.8 * len(runs)


def _common_share(text: str) -> float:
    characters = _NON_ASCII.findall(text)
    return sum(map(_common_characters().__contains__, characters)) / len(characters) if characters else 1.0


@cache
def _common_characters() -> frozenset[str]:
    """The symbols and first-level characters of GB2312 and Big5."""
    tables = [
        ("gb2312", [0xA1, 0xA2, 0xA3, *range(0xB0, 0xD8)], range(0xA1, 0xFF)),
        ("big5", [0xA1, 0xA2, *range(0xA4, 0xC6)], [*range(0x40, 0x7F), *range(0xA1, 0xFF)]),
    ]
    return frozenset(
        bytes([lead, trail]).decode(name, "ignore")
        for name, leads, trails in tables
        for lead in leads
        for trail in trails
    )


def _mark_undecoded(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return "\udcff", error.end


codecs.register_error("bingli-mark", _mark_undecoded)
