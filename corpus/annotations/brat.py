"""BRAT standoff: NAME.txt beside NAME.ann."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from corpus.annotations.offsets import BOM, Claim, SpanChecker
from corpus.document import Document, Span
from corpus.readers.encoding import decode, is_undecoded, open_text
from corpus.readers.fields import UNDECODED
from corpus.readers.source import Source
from runkit.errors import UserError

_ENTITY = re.compile(r"T\S*\s+(\S+)\s+(\d+ +\d+(?: *; *\d+ +\d+)*)(?:\s(.*))?", re.DOTALL)
# Relations, events, attributes, normalisations, notes and equivalences.
_OTHER = re.compile(r"(?:[REAMN#]\S*|\*)\s")
_BOMS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
_LINE = re.compile(r"[^\r\n]+")


def read_brat(name: str, text_file: Source, ann_file: Source, checker: SpanChecker) -> Document:
    with text_file.open() as stream:
        content = stream.read()
    text = decode(content, checker.settings.encoding)
    if is_undecoded(text):
        raise UserError(f"{text_file}: {UNDECODED}")
    entities = list(_entities(ann_file, checker.settings.encoding))
    claims = [each for fragments in entities for each in fragments]
    # BRAT counts a byte-order mark, but an editor may have added or removed one since.
    options = [text, BOM + text] if claims else [text]
    if content.startswith(_BOMS) and all(each.quote is None for each in claims):
        options.reverse()
    text = min(options, key=lambda option: _misses(option, claims, checker))
    spans = set(checker.settle(text, claims))
    if any(len(fragments) > 1 for fragments in entities):
        spans = _rejoined(text, entities, checker)
    return Document(name, text, str(text_file), spans=tuple(sorted(spans)))


def _misses(text: str, claims: list[Claim], checker: SpanChecker) -> int:
    trial = checker.lenient()
    trial.settle(text, claims)
    return len(trial.skipped)


def _entities(source: Source, encoding: str | None) -> Iterator[list[Claim]]:
    with open_text(source, encoding) as stream:
        for number, line in enumerate(stream, 1):
            line, place = line.strip("\n" + BOM).lstrip(), f"{source}:{number}"
            if not line or _OTHER.match(line):
                continue
            if not (match := _ENTITY.fullmatch(line)):
                raise UserError(f"{place} is not a BRAT annotation. Write: T1<tab>TYPE START END<tab>mention.")
            fragments, quote, position = [], match[3] or None, 0
            ranges = [tuple(map(int, part.split())) for part in match[2].split(";")]
            for start, end in ranges:
                # The fragments' quotes are joined by single spaces.
                own = quote if len(ranges) == 1 or quote is None else quote[position : position + end - start]
                fragments.append(Claim(place, start, end, match[1], own))
                position += end - start + 1
            yield fragments


def _rejoined(text: str, entities: list[list[Claim]], checker: SpanChecker) -> set[Span]:
    """Fragments with only white space between them are one mention that runs over a line end."""
    spans = set()
    for fragments in entities:
        parts = list(checker.lenient().settle(text, fragments))
        if len(parts) > 1 and not any(text[left.end : right.start].strip() for left, right in pairwise(parts)):
            parts = [parts[0]._replace(end=parts[-1].end)]
        spans.update(parts)
    return spans


def brat_files(documents: Mapping[str, Document]) -> Iterator[tuple[str, str]]:
    """File names and contents, for documents by their file stems."""
    types = sorted({span.type for document in documents.values() for span in document.spans})
    yield "annotation.conf", "\n".join(["[entities]", *types, "[relations]", "[events]", "[attributes]", ""])
    for stem, document in documents.items():
        lines = []
        for number, span in enumerate(document.spans, 1):
            parts = list(_LINE.finditer(document.text, span.start, span.end))
            ranges = ";".join(f"{part.start()} {part.end()}" for part in parts) or f"{span.start} {span.end}"
            lines.append(f"T{number}\t{span.type} {ranges}\t{' '.join(part[0] for part in parts)}\n")
        yield f"{stem}.txt", document.text
        yield f"{stem}.ann", "".join(lines)
