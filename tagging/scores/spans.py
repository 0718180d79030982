"""The one span scorer. Labelling PHI (strict F1) is scored apart from hiding it (character recall)."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from corpus.annotations.labels import LabelMap
from corpus.document import Document, Span
from tagging.tags import TagSet, find_words, visible_positions

Predictions = Sequence[Sequence[Span]]


def score_spans(notes: Iterable[tuple[Sequence[Span], Sequence[Span]]]) -> dict[str, Any]:
    """A span is correct when its start, end and type all match. A share of nothing is 0."""
    total = Counter[str]()
    by_type: dict[str, Counter[str]] = {}
    for gold_spans, predicted_spans in notes:
        gold, predicted = set(gold_spans), set(predicted_spans)
        hidden = characters_of(predicted)
        total.update(count_matches(gold, predicted, hidden), notes=1, hidden=len(hidden))
        for kind in {span.type for span in gold | predicted}:
            gold_of_type, predicted_of_type = (
                {span for span in each if span.type == kind} for each in (gold, predicted)
            )
            by_type.setdefault(kind, Counter()).update(count_matches(gold_of_type, predicted_of_type, hidden))
    return _figures(total) | {
        "char_precision": share(total["covered"], total["hidden"]),
        "notes": total["notes"],
        "by_type": {kind: _figures(counts) for kind, counts in sorted(by_type.items())},
    }


def score_tagger(tag_many: Callable[[list[str]], Predictions], notes: Sequence[Document]) -> dict[str, Any]:
    return score_spans(zip((note.spans for note in notes), tag_many([note.text for note in notes]), strict=True))


def score_notes(notes: Sequence[Document], predicted: Predictions, beta: float, coarse: LabelMap) -> dict[str, Any]:
    """Every score."""
    pairs = list(zip((note.spans for note in notes), predicted, strict=True))

    def relabelled(change: Callable[[Sequence[Span]], Sequence[Span]]) -> dict[str, Any]:
        scores = score_spans((change(gold), change(guess)) for gold, guess in pairs)
        for row in (scores, *scores["by_type"].values()):
            row["f_beta"] = share((1 + beta**2) * row["correct"], beta**2 * row["gold"] + row["predicted"])
        return scores

    strict, rates = relabelled(tuple), ("precision", "recall", "f1", "f_beta")
    blind = relabelled(lambda spans: [span._replace(type="") for span in spans])
    mapped = relabelled(coarse.apply)
    types = strict["by_type"].values()
    leaks = [_leaks(note, guess) for note, guess in zip(notes, predicted, strict=True) if note.spans]
    return strict | {
        "beta": beta,
        "macro": {name: share(sum(row[name] for row in types), len(types)) for name in rates},
        "type_blind": {name: blind[name] for name in rates},
        "coarse": {name: mapped[name] for name in (*rates, "by_type")},
        "token_accuracy": _token_accuracy(notes, predicted),
        "leak_free_notes": share(leaks.count(False), len(leaks)),
    }


def characters_of(spans: Iterable[Span]) -> set[int]:
    return {position for span in spans for position in range(span.start, span.end)}


def count_matches(gold: set[Span], predicted: set[Span], hidden: set[int]) -> dict[str, int]:
    phi = characters_of(gold)
    return {
        "gold": len(gold),
        "predicted": len(predicted),
        "correct": len(gold & predicted),
        "phi": len(phi),
        "covered": len(phi & hidden),
    }


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _figures(counts: Counter[str]) -> dict[str, Any]:
    return {
        "precision": share(counts["correct"], counts["predicted"]),
        "recall": share(counts["correct"], counts["gold"]),
        "f1": share(2 * counts["correct"], counts["gold"] + counts["predicted"]),
        "char_recall": share(counts["covered"], counts["phi"]),
        **{name: counts[name] for name in ("gold", "predicted", "correct")},
    }


def _leaks(note: Document, predicted: Sequence[Span]) -> bool:
    exposed = characters_of(note.spans) - characters_of(predicted)
    return len(visible_positions("".join(note.text[position] for position in exposed))) > 0


def _token_accuracy(notes: Sequence[Document], predicted: Predictions) -> float:
    tags = TagSet(tuple({span.type for spans in (*predicted, *(note.spans for note in notes)) for span in spans}))
    right = total = 0
    for note, guess in zip(notes, predicted, strict=True):
        words = find_words(note.text)
        right += int(np.sum(tags.encode(note.spans, words) == tags.encode(guess, words)))
        total += len(words.starts)
    return share(right, total)
