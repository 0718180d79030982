"""Read and write BRAT standoff files: the note in NAME.txt, and its spans in NAME.ann.

An entity is a line of the form `T1<tab>TYPE START END<tab>mention`. One in several fragments has
`START END;START END`.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from corpus.annotations.conventions import RawSpan
from corpus.annotations.offsets import SpanValidator
from corpus.document import Document, Span
from corpus.readers.encoding import BOM, decode, is_undecoded, open_text
from corpus.readers.fields import UNDECODED
from corpus.readers.source import Source
from runkit.errors import UserError

_ENTITY_LINE = re.compile(
    r"T\S*\s+(?P<type>\S+)\s+(?P<ranges>\d+ +\d+(?: *; *\d+ +\d+)*)(?:\s(?P<quote>.*))?", re.DOTALL
)
# Relations, events, attributes, normalisations, notes and equivalences.
_IGNORED_LINE = re.compile(r"(?:[REAMN#]\S*|\*)\s")
_BOM_BYTES = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
_TEXT_ON_ONE_LINE = re.compile(r"[^\r\n]+")


def read_brat(name: str, text_file: Source, ann_file: Source, validator: SpanValidator) -> Document:
    """Read one note from its `.txt` and `.ann` files."""
    with text_file.open() as stream:
        content = stream.read()
    text = decode(content, validator.settings.encoding)
    if is_undecoded(text):
        raise UserError(f"{text_file}: {UNDECODED}")

    entities = list(_read_entities(ann_file, validator.settings.encoding))
    raw_spans = [fragment for fragments in entities for fragment in fragments]
    text = _restore_bom(text, content.startswith(_BOM_BYTES), raw_spans, validator)
    spans = validator.validate(text, raw_spans)
    if any(len(fragments) > 1 for fragments in entities):
        spans = _join_fragments(text, entities, validator)
    return Document(name, text, str(text_file), spans=spans)


def _read_entities(ann_file: Source, encoding: str | None) -> Iterator[list[RawSpan]]:
    """Yield the fragments of each entity."""
    with open_text(ann_file, encoding) as stream:
        for number, line in enumerate(stream, 1):
            line = line.strip("\n" + BOM).lstrip()
            if line and not _IGNORED_LINE.match(line):
                yield _parse_entity(line, f"{ann_file}:{number}")


def _parse_entity(line: str, place: str) -> list[RawSpan]:
    match = _ENTITY_LINE.fullmatch(line)
    if not match:
        raise UserError(f"{place} is not a BRAT annotation. Write it as: T1<tab>TYPE START END<tab>mention.")
    quote = match["quote"] or None
    ranges = match["ranges"].split(";")

    fragments = []
    quote_offset = 0
    for offsets in ranges:
        start, end = map(int, offsets.split())
        fragment_quote = quote
        if quote is not None and len(ranges) > 1:
            # The quote holds the fragments' texts, joined by single spaces.
            fragment_quote = quote[quote_offset : quote_offset + end - start]
            quote_offset += end - start + 1
        fragments.append(RawSpan(place, start, end, match["type"], fragment_quote))
    return fragments


def _restore_bom(text: str, file_has_bom: bool, raw_spans: list[RawSpan], validator: SpanValidator) -> str:
    """Return `text` with a byte-order mark in front if the offsets count one.

    BRAT counts the mark, but an editor may have added or removed it since. The version that fits more spans wins.
    """
    if not raw_spans:
        return text

    def count_bad_spans(candidate: str) -> int:
        trial = validator.lenient()
        trial.validate(candidate, raw_spans)
        return len(trial.skipped)

    # The first candidate wins a tie. Without quotes, the file's own mark is the only evidence.
    has_quotes = any(raw.quote is not None for raw in raw_spans)
    candidates = [BOM + text, text] if file_has_bom and not has_quotes else [text, BOM + text]
    return min(candidates, key=count_bad_spans)


def _join_fragments(text: str, entities: list[list[RawSpan]], validator: SpanValidator) -> tuple[Span, ...]:
    """Return the spans, joining an entity's fragments if only whitespace lies between them.

    That is how BRAT stores a mention that continues on the next line.
    """
    spans: set[Span] = set()
    for raw_fragments in entities:
        fragments = validator.lenient().validate(text, raw_fragments)
        gaps = [text[left.end : right.start] for left, right in pairwise(fragments)]
        if gaps and not any(gap.strip() for gap in gaps):
            spans.add(fragments[0]._replace(end=fragments[-1].end))
        else:
            spans.update(fragments)
    return tuple(sorted(spans))


def brat_files(documents: Mapping[str, Document]) -> Iterator[tuple[str, str]]:
    """Yield the name and content of each file of a BRAT folder. `documents` is keyed by file stem."""
    types = sorted({span.type for document in documents.values() for span in document.spans})
    yield "annotation.conf", "\n".join(["[entities]", *types, "[relations]", "[events]", "[attributes]", ""])
    for stem, document in documents.items():
        lines = [_format_entity(number, span, document.text) for number, span in enumerate(document.spans, 1)]
        yield f"{stem}.txt", document.text
        yield f"{stem}.ann", "".join(lines)


def _format_entity(number: int, span: Span, text: str) -> str:
    """Format a span as an entity line, with one fragment for each line of the note that it covers."""
    fragments = list(_TEXT_ON_ONE_LINE.finditer(text, span.start, span.end))
    if fragments:
        ranges = ";".join(f"{fragment.start()} {fragment.end()}" for fragment in fragments)
    else:  # The span holds only line breaks.
        ranges = f"{span.start} {span.end}"
    quote = " ".join(fragment[0] for fragment in fragments)
    return f"T{number}\t{span.type} {ranges}\t{quote}\n"
