"""Error analysis: pair gold spans with predicted spans, and break the errors down by kind, type and novelty."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from corpus.document import Document, Span
from tagging.scores.spans import Predictions, score_spans

# Stands for the type of a missing span in a confusion matrix.
NO_SPAN = "(none)"
# The columns of `SpanPair.csv_row`.
PAIR_HEADINGS = (
    "note",
    "source",
    "start",
    "end",
    "kind",
    "labelled_type",
    "labelled_text",
    "predicted_type",
    "predicted_text",
    "context",
)

_CONTEXT_CHARACTERS = 30


class SpanPair(NamedTuple):
    """A gold span and the predicted span that overlaps it most. One of the two may be missing."""

    note: Document
    gold: Span | None
    predicted: Span | None

    @property
    def kind(self) -> str:
        """One of "correct", "wrong type", "wrong edges", "missed" and "spurious"."""
        if self.gold is None:
            return "spurious"
        if self.predicted is None:
            return "missed"
        if (self.gold.start, self.gold.end) != (self.predicted.start, self.predicted.end):
            return "wrong edges"
        return "correct" if self.gold.type == self.predicted.type else "wrong type"

    @property
    def extent(self) -> Span:
        """The smallest span that covers both spans."""
        spans = self._spans()
        return Span(min(span.start for span in spans), max(span.end for span in spans), spans[0].type)

    def context_segments(self) -> list[tuple[str, str]]:
        """Return the pair and the text around it as (text, role) segments. The roles are the reports' CSS classes."""
        text, extent = self.note.text, self.extent
        boundaries = {max(extent.start - _CONTEXT_CHARACTERS, 0), min(extent.end + _CONTEXT_CHARACTERS, len(text))}
        for span in self._spans():
            boundaries |= {span.start, span.end}
        return [(text[start:end], self._role_at(start)) for start, end in pairwise(sorted(boundaries))]

    def csv_row(self) -> list[Any]:
        """Return the values for `PAIR_HEADINGS`. They quote the note."""
        row: list[Any] = [self.note.id, self.note.source, self.extent.start, self.extent.end, self.kind]
        for span in (self.gold, self.predicted):
            row += [span.type, self.note.text[span.start : span.end]] if span else ["", ""]
        context = "".join(text for text, _ in self.context_segments())
        return [*row, context]

    def _spans(self) -> list[Span]:
        return [span for span in (self.gold, self.predicted) if span]

    def _role_at(self, position: int) -> str:
        is_gold = self.gold and self.gold.start <= position < self.gold.end
        is_predicted = self.predicted and self.predicted.start <= position < self.predicted.end
        if is_gold:
            return "found" if is_predicted else "missed"
        return "extra" if is_predicted else "plain"


def pair_spans(notes: Sequence[Document], predictions: Predictions) -> Iterator[SpanPair]:
    """Yield a pair for every gold span, and for every predicted span that is left over, in text order."""
    for note, predicted in zip(notes, predictions, strict=True):
        predicted_set = set(predicted)
        pairs = []
        for gold in note.spans:
            match = gold if gold in predicted_set else _most_overlapping(gold, predicted)
            pairs.append(SpanPair(note, gold, match))
        matched = {pair.predicted for pair in pairs}
        pairs += [SpanPair(note, None, span) for span in predicted if span not in matched]
        yield from sorted(pairs, key=lambda pair: pair.extent)


def find_errors(notes: Sequence[Document], predictions: Predictions) -> list[SpanPair]:
    """Return the pairs in which the prediction differs from the gold label."""
    return [pair for pair in pair_spans(notes, predictions) if pair.kind != "correct"]


def confusion_matrix(pairs: Iterable[SpanPair]) -> dict[str, dict[str, int]]:
    """Count the pairs by gold type, then by predicted type. Their boundaries do not have to match."""
    counts = defaultdict[str, Counter[str]](Counter)
    for pair in pairs:
        gold_type = pair.gold.type if pair.gold else NO_SPAN
        predicted_type = pair.predicted.type if pair.predicted else NO_SPAN
        counts[gold_type][predicted_type] += 1
    return {gold_type: dict(row) for gold_type, row in counts.items()}


def collect_mentions(notes: Sequence[Document]) -> set[str]:
    """Return the text of every gold span."""
    return {note.text[span.start : span.end] for note in notes for span in note.spans}


def score_seen_and_unseen(
    notes: Sequence[Document], predictions: Predictions, train_mentions: set[str]
) -> dict[str, dict[str, Any]]:
    """Score the spans whose text is in `train_mentions` ("seen") separately from the rest ("unseen")."""

    def select(note: Document, spans: Sequence[Span], is_seen: bool) -> list[Span]:
        return [span for span in spans if (note.text[span.start : span.end] in train_mentions) == is_seen]

    def score_group(is_seen: bool) -> dict[str, Any]:
        return score_spans(
            (select(note, note.spans, is_seen), select(note, predicted, is_seen))
            for note, predicted in zip(notes, predictions, strict=True)
        )

    return {"seen": score_group(is_seen=True), "unseen": score_group(is_seen=False)}


def _most_overlapping(gold: Span, candidates: Sequence[Span]) -> Span | None:
    def overlap(span: Span) -> int:
        return min(span.end, gold.end) - max(span.start, gold.start)

    return max((span for span in candidates if overlap(span) > 0), key=overlap, default=None)
