"""Where predictions and labels part: by kind of error, by type, and by whether training had the mention."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from corpus.document import Document, Span
from tagging.scores.spans import Predictions, score_spans

NOTHING = "(none)"

_CONTEXT = 30


class Pair(NamedTuple):
    """A labelled span and the predicted one that overlaps it most. Either may be missing."""

    note: Document
    gold: Span | None
    predicted: Span | None

    @property
    def kind(self) -> str:
        if not self.gold or not self.predicted:
            return "missed" if self.gold else "spurious"
        if self.gold[:2] != self.predicted[:2]:
            return "wrong edges"
        return "correct" if self.gold.type == self.predicted.type else "wrong type"

    @property
    def extent(self) -> Span:
        spans = [span for span in (self.gold, self.predicted) if span]
        return Span(min(span.start for span in spans), max(span.end for span in spans), spans[0].type)

    def mention(self, span: Span | None) -> str:
        return self.note.text[span.start : span.end] if span else ""

    def in_context(self) -> list[tuple[str, str]]:
        """Stretches of the note, each with what it is: plain, missed, found or extra."""
        text, extent = self.note.text, self.extent
        edges = {edge for span in (self.gold, self.predicted) if span for edge in span[:2]}
        cuts = sorted(edges | {max(extent.start - _CONTEXT, 0), min(extent.end + _CONTEXT, len(text))})
        sliding_windows = []
        for start, end in pairwise(cuts):
            is_gold, is_found = (bool(span and span.start <= start < span.end) for span in (self.gold, self.predicted))
            sliding_windows.append((text[start:end], ("plain", "extra", "missed", "found")[2 * is_gold + is_found]))
        return sliding_windows

    def row(self) -> list[Any]:
        sides = [
            each for span in (self.gold, self.predicted) for each in (span.type if span else "", self.mention(span))
        ]
        context = "".join(text for text, _ in self.in_context())
        return [self.note.id, self.note.source, *self.extent[:2], self.kind, *sides, context]


PAIR_HEADINGS = (
    *("note", "source", "start", "end", "kind"),
    *("labelled_type", "labelled_text", "predicted_type", "predicted_text", "context"),
)


def pair_up(notes: Sequence[Document], predicted: Predictions) -> Iterator[Pair]:
    for note, guesses in zip(notes, predicted, strict=True):
        exact, used, pairs = set(guesses), set(), []
        for gold in note.spans:
            shared = {} if gold in exact else {g: min(g.end, gold.end) - max(g.start, gold.start) for g in guesses}
            closest = max((guess for guess in shared if shared[guess] > 0), key=shared.__getitem__, default=None)
            pairs.append(Pair(note, gold, gold if gold in exact else closest))
            used.add(pairs[-1].predicted)
        pairs += [Pair(note, None, guess) for guess in guesses if guess not in used]
        yield from sorted(pairs, key=lambda pair: pair.extent)


def confusion(pairs: Sequence[Pair]) -> dict[str, dict[str, int]]:
    """Counts by labelled type, then by predicted type. Edges need not match."""
    counts: dict[str, Counter[str]] = {}
    for pair in pairs:
        gold, predicted = (span.type if span else NOTHING for span in (pair.gold, pair.predicted))
        counts.setdefault(gold, Counter())[predicted] += 1
    return {kind: dict(row) for kind, row in counts.items()}


def mentions_of(notes: Sequence[Document]) -> set[str]:
    return {note.text[span.start : span.end] for note in notes for span in note.spans}


def seen_and_unseen(notes: Sequence[Document], predicted: Predictions, seen: set[str]) -> dict[str, dict[str, Any]]:
    """Strict scores apart for spans whose text is a training mention, and for the rest."""

    def only(note: Document, spans: Sequence[Span], is_seen: bool) -> list[Span]:
        return [span for span in spans if (note.text[span.start : span.end] in seen) == is_seen]

    return {
        name: score_spans(
            (only(note, note.spans, is_seen), only(note, guesses, is_seen))
            for note, guesses in zip(notes, predicted, strict=True)
        )
        for name, is_seen in (("seen", True), ("unseen", False))
    }
