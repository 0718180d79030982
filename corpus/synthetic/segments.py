"""Split a labelled note into mentions and the text between them, so that it can be edited without losing its labels."""

from typing import NamedTuple

from corpus.document import Document, Span, without_overlaps


class Segment(NamedTuple):
    """A mention with its type, or the text between two mentions."""

    text: str
    type: str | None = None


def split_segments(note: Document) -> list[Segment]:
    segments = []
    previous_end = 0
    for span in without_overlaps(note.spans):
        segments.append(Segment(note.text[previous_end : span.start]))
        segments.append(Segment(note.text[span.start : span.end], span.type))
        previous_end = span.end
    segments.append(Segment(note.text[previous_end:]))
    return [segment for segment in segments if segment.text]


def join_segments(segments: list[Segment]) -> tuple[str, tuple[Span, ...]]:
    text, spans = "", []
    for segment in segments:
        if segment.type:
            spans.append(Span(len(text), len(text) + len(segment.text), segment.type))
        text += segment.text
    return text, tuple(spans)
