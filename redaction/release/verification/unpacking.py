"""Unpack a file by its first bytes, whatever it is called, and stream all the text in it."""

import codecs
import gzip
import io
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import pyarrow.parquet as pq

_CHUNK_CHARACTERS = 1 << 18
_MAX_LINE_CHARACTERS = 1 << 24
_PICTURE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*", b"\x01\0\0\0", b"\xd7\xcd\xc6\x9a")
_CHINESE_ENCODINGS = ("gb18030", "cp950")


class Chunk(NamedTuple):
    """Some of a file's text. Without text, it stands for a picture."""

    # The archive members that lead to it, each as its number and its name.
    members: tuple[tuple[int, str], ...]
    place: str
    text: str | None
    is_name: bool = False


def is_picture(content: bytes) -> bool:
    is_bitmap = content.startswith(b"BM") and content[6:10] == b"\0\0\0\0"
    return is_bitmap or content.startswith(_PICTURE_SIGNATURES) or content[8:12] == b"WEBP"


def unpack(stream: IO[bytes], encoding: str | None, members: tuple[tuple[int, str], ...] = ()) -> Iterator[Chunk]:
    """Yield the text of a seekable stream. `encoding` is tried besides the usual ones."""
    head = stream.read(4096)
    stream.seek(0)
    if head.startswith(b"\x1f\x8b"):
        with gzip.GzipFile(fileobj=stream) as unpacked:
            yield from _unpack_packed(unpacked, encoding, members)
    elif head.startswith(b"PK\x03\x04"):
        yield from _unpack_zip(stream, encoding, members)
    elif head.startswith(b"PAR1"):
        yield from _unpack_parquet(stream, members)
    elif is_picture(head):
        yield Chunk(members, "", None)
    else:
        yield from _unpack_text(stream, head, encoding, members)


def _unpack_packed(stream: Any, encoding: str | None, members: tuple[tuple[int, str], ...]) -> Iterator[Chunk]:
    """Unpack a compressed stream. A format that is read from its end is first copied to a nameless file."""
    needs_seeking = stream.peek(4)[:4] in (b"PK\x03\x04", b"PAR1")
    if not needs_seeking:
        yield from unpack(stream, encoding, members)
        return
    with tempfile.SpooledTemporaryFile(1 << 24) as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield from unpack(copy, encoding, members)


def _unpack_zip(stream: IO[bytes], encoding: str | None, members: tuple[tuple[int, str], ...]) -> Iterator[Chunk]:
    with zipfile.ZipFile(stream) as archive:
        yield Chunk(members, "the archive's comment", archive.comment.decode(errors="replace"))
        for number, entry in enumerate(archive.infolist(), 1):
            yield Chunk(members, f"the name of member {number}", entry.filename, is_name=True)
            with archive.open(entry) as member:
                yield from _unpack_packed(member, encoding, (*members, (number, entry.filename)))


def _unpack_parquet(stream: IO[bytes], members: tuple[tuple[int, str], ...]) -> Iterator[Chunk]:
    file = pq.ParquetFile(stream)
    schema = file.schema_arrow
    descriptions = [schema.metadata, *(column.metadata for column in schema), schema.names, str(schema.types)]
    yield Chunk(members, "the schema", "\0".join(_strings(descriptions)))
    for batch in file.iter_batches(batch_size=512, use_threads=False):
        for number, column in enumerate(batch.columns, 1):
            if not str(column.type).startswith(("timestamp", "time", "date", "duration")):
                yield Chunk(members, f"column {number}", "\0".join(_strings(column.to_pylist())))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _strings(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, bytes):
        yield from {value.decode(encoding, "ignore") for encoding in ("utf-8", "gb18030")}
    elif value is not None:
        yield str(value).removesuffix(".0")


def _unpack_text(
    stream: IO[bytes], head: bytes, encoding: str | None, members: tuple[tuple[int, str], ...]
) -> Iterator[Chunk]:
    if wide_encoding := _wide_encoding(head):
        yield from _read_chunks(stream, wide_encoding, members)
        return
    encodings = {encoding} if encoding else set()
    if _decodes(stream, "utf-8"):
        encodings.add("utf-8")
    else:
        # Much Big5 is valid GB18030 too, so the text is read in each encoding that fits.
        fitting = {name for name in _CHINESE_ENCODINGS if _decodes(stream, name)}
        is_western = not re.search(rb"[\x80-\xff]{3}", head)
        encodings |= (fitting or {"utf-8", *_CHINESE_ENCODINGS}) | ({"cp1252"} if is_western else set())
    for name in sorted(encodings):
        stream.seek(0)
        yield from _read_chunks(stream, name, members)


def _decodes(stream: IO[bytes], encoding: str) -> bool:
    stream.seek(0)
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        while block := stream.read(1 << 16):
            decoder.decode(block)
    except UnicodeDecodeError:
        return False
    return True


def _wide_encoding(head: bytes) -> str | None:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even_zeros, odd_zeros = head[::2].count(0), head[1::2].count(0)
    if abs(even_zeros - odd_zeros) > max(len(head) // 50, 1):
        return "utf-16-le" if odd_zeros > even_zeros else "utf-16-be"
    return None


def _read_chunks(stream: IO[bytes], encoding: str, members: tuple[tuple[int, str], ...]) -> Iterator[Chunk]:
    reader = io.TextIOWrapper(stream, encoding, "replace")
    try:
        line = 1
        # A chunk ends with a whole line, so that no identifier and no escape is cut in two.
        while text := reader.read(_CHUNK_CHARACTERS) + reader.readline(_MAX_LINE_CHARACTERS):
            last_line = line + text.count("\n", 0, -1)
            yield Chunk(members, f"lines {line} to {last_line}" if last_line > line else f"line {line}", text)
            line = last_line + 1
    finally:
        reader.detach()
