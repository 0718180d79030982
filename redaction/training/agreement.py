"""Self-training's labels: the stretches of unlabelled notes on which the detectors agree."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from corpus.document import Document, Span
from redaction.detection.findings import SURE, Decision

# Not `corpus.sentences`: an interrupted `fit` resumes from a checkpoint that was trained on passages cut here.
_SENTENCE_END = re.compile(r"[。；\n]|\. |\Z")
_CONFIDENT, _DOUBTFUL = 0.9, 0.1


def agreed_passages(note: Document, decisions: Sequence[Decision]) -> Iterator[Document]:
    """A sentence with a doubtful span is left out whole, as either label for it might teach an error."""
    start = previous = 0
    for end in (each.end() for each in _SENTENCE_END.finditer(note.text)):
        if any(each.start < end < each.end for each in decisions):
            continue
        is_doubtful = any(_is_doubtful(each) for each in decisions if previous <= each.start < end)
        stop = previous if is_doubtful else end
        if (is_doubtful or end == len(note.text)) and note.text[start:stop].strip():
            own = (each for each in decisions if each.is_hidden and start <= each.start < stop)
            spans = tuple(Span(each.start - start, each.end - start, each.type) for each in own)
            yield replace(note, text=note.text[start:stop], spans=spans)
        start, previous = end if is_doubtful or end == len(note.text) else start, end


def _is_doubtful(decision: Decision) -> bool:
    votes = decision.votes.values()
    if decision.is_hidden:
        return max(votes) < _CONFIDENT and sum(vote >= SURE for vote in votes) < 2
    return max(votes) >= SURE or decision.votes.get("tagger", 0) >= _DOUBTFUL
