"""Pseudo-labels for self-training: the passages of unlabelled notes on which the detectors agree."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from corpus.document import Document, Span
from redaction.detection.findings import SURE, Decision, hidden_spans

# Not `corpus.sentences`: an interrupted `fit` resumes from a checkpoint that was trained on passages cut here.
_SENTENCE_END = re.compile(r"[。；\n]|\. |\Z")
_CONFIDENT_VOTE = 0.9
_DOUBTFUL_TAGGER_VOTE = 0.1


def confident_passages(note: Document, decisions: Sequence[Decision]) -> Iterator[Document]:
    """Yield each run of sentences without a doubtful span, labelled with its hidden spans.

    A sentence with a doubtful span is left out, because either label for that span might teach an error.
    """
    hidden = hidden_spans(decisions)
    for start, end in _agreed_ranges(note.text, decisions):
        if note.text[start:end].strip():
            inside = [span for span in hidden if start <= span.start < end]
            spans = tuple(Span(span.start - start, span.end - start, span.type) for span in inside)
            yield replace(note, text=note.text[start:end], spans=spans)


def _agreed_ranges(text: str, decisions: Sequence[Decision]) -> Iterator[tuple[int, int]]:
    run_start = 0
    for start, end in _sentence_ranges(text, decisions):
        if any(_is_doubtful(decision) for decision in decisions if start <= decision.start < end):
            yield run_start, start
            run_start = end
    yield run_start, len(text)


def _sentence_ranges(text: str, decisions: Sequence[Decision]) -> Iterator[tuple[int, int]]:
    """Split `text` into sentences, but never inside a decision's span."""
    start = 0
    for match in _SENTENCE_END.finditer(text):
        end = match.end()
        if not any(decision.start < end < decision.end for decision in decisions):
            yield start, end
            start = end


def _is_doubtful(decision: Decision) -> bool:
    if decision.is_hidden:
        num_positive = sum(vote >= SURE for vote in decision.votes.values())
        return decision.max_vote < _CONFIDENT_VOTE and num_positive < 2
    return decision.max_vote >= SURE or decision.votes.get("tagger", 0) >= _DOUBTFUL_TAGGER_VOTE
