"""Open a text file in whatever encoding it was saved in."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import cache, partial
from typing import TextIO

from corpus.readers.source import LONGEST_LINE, Source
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
# Files that say GB2312 or Big5 nearly always use more than those have.
_SUPERSETS: dict[str | None, str] = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950"}
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
_WESTERN = re.compile("[À-ÖØ-öø-ÿ°µ±²³·«»¿¡ªº£€®©™½¼¾×‘’“”–—…•\xa0]")


def open_text(source: Source, encoding: str | None, newline: str | None = None) -> TextIO:
    """Bytes that do not decode come through as lone surrogates, so that a reader can name their line."""
    stream = io.TextIOWrapper(source.open(), _encoding_of(source, encoding), errors="bingli-mark", newline=newline)
    if stream.read(1) != "\ufeff":
        stream.seek(0)
    return stream


def exact_encoding(source: Source, encoding: str | None) -> tuple[str, bool]:
    """For writing the file again as it was: an encoding that adds no byte-order mark, and whether it has one."""
    name = codecs.lookup(_encoding_of(source, encoding)).name.removesuffix("-sig")
    with source.open() as stream:
        head = stream.read(4)
    if name in ("utf-16", "utf-32"):
        name += "-be" if head.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le"
    return name, head.decode(name, "ignore").startswith("\ufeff")


def _encoding_of(source: Source, encoding: str | None) -> str:
    return _SUPERSETS.get(encoding, encoding) or detect_encoding(source)


def bounded_lines(stream: TextIO, source: Source) -> Iterator[str]:
    """A file without line ends is refused before it fills the memory."""
    for number, line in enumerate(iter(partial(stream.readline, LONGEST_LINE), ""), 1):
        if len(line) == LONGEST_LINE:
            raise UserError(f"{source}:{number}: the line has over {LONGEST_LINE:,} characters. Split it into records.")
        yield line


def decode(content: bytes, encoding: str | None) -> str:
    """For text embedded in another format."""
    encoding = (
        _SUPERSETS.get(encoding and codecs.lookup(encoding).name, encoding) or _marked(content) or _guess(content)
    )
    return content.decode(encoding or "utf-8", "bingli-mark").removeprefix("\ufeff")


def is_undecoded(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def detect_encoding(source: Source) -> str:
    with source.open() as stream:
        sample = stream.read(_SAMPLE_BYTES)
        if marked := _marked(sample):
            return marked
        if sample.startswith(_BINARY):
            raise UserError(
                f"{source} is not text, whatever its name says. Give it its true extension, or export it again."
            )
        # A long ASCII beginning says nothing about the rest.
        while sample and sample.isascii():
            sample = stream.read(_SAMPLE_BYTES)
        sample += stream.read(_SAMPLE_BYTES)
    if guess := _guess(sample):
        return guess
    raise UserError(f"{source} is not clearly UTF-8, UTF-16, GB18030 or Big5. Name its encoding with --encoding.")


def _marked(sample: bytes) -> str | None:
    return next((name for mark, name in _MARKS if sample.startswith(mark)), None) or _unmarked_utf16(
        sample[:_SAMPLE_BYTES]
    )


def _guess(sample: bytes) -> str | None:
    as_utf8 = _decode(sample, "utf-8")
    if "\udcff" not in as_utf8:
        return "utf-8"
    if as_utf8.count("\udcff") <= 0.1 * len(_NON_ASCII.findall(as_utf8)):
        return "utf-8"
    if _looks_western(_decode(sample, "cp1252")):
        return "cp1252"
    # Big5 and GB18030 each decode most of the other's bytes, but into characters that nobody uses.
    shares = {name: common_share(_decode(sample, name)) for name in ("gb18030", "cp950")}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= 0.7 else None


def _decode(sample: bytes, encoding: str) -> str:
    return codecs.getincrementaldecoder(encoding)("bingli-mark").decode(sample, final=len(sample) < _SAMPLE_BYTES)


def _unmarked_utf16(sample: bytes) -> str | None:
    if b"\0" not in sample:
        return None
    for name in ("utf-16-le", "utf-16-be"):
        text = _decode(sample, name)
        if "\0" not in text and common_share(text) > 0.9 and sample.count(0) > 0.005 * len(sample):
            return name
    return None


def _looks_western(text: str) -> bool:
    """Accents and symbols stand alone among ASCII letters; Chinese bytes come in runs."""
    runs = re.findall(r"[^\x00-\x7f]+", text)
    return sum(len(run) == 1 and bool(_WESTERN.match(run)) for run in runs) > 0.8 * len(runs)


def common_share(text: str) -> float:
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
