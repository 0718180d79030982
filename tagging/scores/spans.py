"""The span scorer that all commands use.

It answers two separate questions. Strict precision, recall and F1 measure whether PHI is labelled exactly right.
Character recall measures whether PHI would be hidden, whatever the predicted types and boundaries.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from corpus.annotations.labels import LabelMap
from corpus.document import Document, Span
from tagging.tags import TagSet, find_words, visible_positions

# The predicted spans of each note.
Predictions = Sequence[Sequence[Span]]
# The gold spans and the predicted spans of one note.
GoldAndPredicted = tuple[Sequence[Span], Sequence[Span]]

_RATES = ("precision", "recall", "f1", "f_beta")


def score_spans(notes: Iterable[GoldAndPredicted]) -> dict[str, Any]:
    """Return the strict and character-level scores, overall and for each type.

    A predicted span is correct when its start, end and type all match a gold span. A score whose denominator is 0 is 0.
    """
    total = Counter[str]()
    counts_by_type = defaultdict[str, Counter[str]](Counter)
    for gold_spans, predicted_spans in notes:
        gold, predicted = set(gold_spans), set(predicted_spans)
        hidden = covered_offsets(predicted)
        total.update(count_matches(gold, predicted, hidden), notes=1, hidden=len(hidden))
        for span_type in {span.type for span in gold | predicted}:
            gold_of_type = {span for span in gold if span.type == span_type}
            predicted_of_type = {span for span in predicted if span.type == span_type}
            counts_by_type[span_type].update(count_matches(gold_of_type, predicted_of_type, hidden))
    return _scores_from_counts(total) | {
        "char_precision": safe_divide(total["covered"], total["hidden"]),
        "notes": total["notes"],
        "by_type": {span_type: _scores_from_counts(counts) for span_type, counts in sorted(counts_by_type.items())},
    }


def score_tagger(tag_many: Callable[[list[str]], Predictions], notes: Sequence[Document]) -> dict[str, Any]:
    """Tag the notes with `tag_many`, and score the result with `score_spans`."""
    predictions = tag_many([note.text for note in notes])
    return score_spans(zip((note.spans for note in notes), predictions, strict=True))


def score_notes(notes: Sequence[Document], predictions: Predictions, beta: float, coarse: LabelMap) -> dict[str, Any]:
    """Return the scores of `score_spans` and the secondary scores of a full report.

    Those are F-beta, macro averages over the types, scores that ignore the types, scores after mapping the types
    with `coarse`, token accuracy, and the share of the notes with PHI in which all of it is hidden.
    """
    pairs = [(note.spans, predicted) for note, predicted in zip(notes, predictions, strict=True)]
    strict_scores = _score_with_f_beta(pairs, beta)
    untyped_pairs = [(_without_types(gold), _without_types(predicted)) for gold, predicted in pairs]
    untyped_scores = _score_with_f_beta(untyped_pairs, beta)
    coarse_pairs = [(coarse.apply(gold), coarse.apply(predicted)) for gold, predicted in pairs]
    coarse_scores = _score_with_f_beta(coarse_pairs, beta)

    type_scores = strict_scores["by_type"].values()
    leaks = [_leaks_phi(note, predicted) for note, predicted in zip(notes, predictions, strict=True) if note.spans]
    return strict_scores | {
        "beta": beta,
        "macro": {rate: safe_divide(sum(scores[rate] for scores in type_scores), len(type_scores)) for rate in _RATES},
        "type_blind": {rate: untyped_scores[rate] for rate in _RATES},
        "coarse": {key: coarse_scores[key] for key in (*_RATES, "by_type")},
        "token_accuracy": _token_accuracy(notes, predictions),
        "leak_free_notes": safe_divide(leaks.count(False), len(leaks)),
    }


def covered_offsets(spans: Iterable[Span]) -> set[int]:
    """Return the offsets of all the characters inside the spans."""
    return {position for span in spans for position in range(span.start, span.end)}


def count_matches(gold: set[Span], predicted: set[Span], hidden: set[int]) -> dict[str, int]:
    """Count one note's spans (`gold`, `predicted`, `correct`) and PHI characters (`phi`, `covered`).

    `hidden` holds the offsets inside any predicted span. A PHI character is covered if it is among them.
    """
    phi = covered_offsets(gold)
    return {
        "gold": len(gold),
        "predicted": len(predicted),
        "correct": len(gold & predicted),
        "phi": len(phi),
        "covered": len(phi & hidden),
    }


def safe_divide(part: float, whole: float) -> float:
    """Return `part / whole`, or 0 if `whole` is 0."""
    return part / whole if whole else 0.0


def _scores_from_counts(counts: Counter[str]) -> dict[str, Any]:
    return {
        "precision": safe_divide(counts["correct"], counts["predicted"]),
        "recall": safe_divide(counts["correct"], counts["gold"]),
        "f1": safe_divide(2 * counts["correct"], counts["gold"] + counts["predicted"]),
        "char_recall": safe_divide(counts["covered"], counts["phi"]),
        "gold": counts["gold"],
        "predicted": counts["predicted"],
        "correct": counts["correct"],
    }


def _score_with_f_beta(notes: Iterable[GoldAndPredicted], beta: float) -> dict[str, Any]:
    overall = score_spans(notes)
    for scores in (overall, *overall["by_type"].values()):
        scores["f_beta"] = safe_divide(
            (1 + beta**2) * scores["correct"], beta**2 * scores["gold"] + scores["predicted"]
        )
    return overall


def _without_types(spans: Sequence[Span]) -> list[Span]:
    return [span._replace(type="") for span in spans]


def _leaks_phi(note: Document, predicted: Sequence[Span]) -> bool:
    """Return whether any visible PHI character lies outside the predicted spans. A space is not a leak."""
    exposed = covered_offsets(note.spans) - covered_offsets(predicted)
    exposed_text = "".join(note.text[position] for position in exposed)
    return len(visible_positions(exposed_text)) > 0


def _token_accuracy(notes: Sequence[Document], predictions: Predictions) -> float:
    """Return the share of words and Chinese characters whose predicted tag is the gold tag."""
    gold_types = {span.type for note in notes for span in note.spans}
    predicted_types = {span.type for spans in predictions for span in spans}
    tags = TagSet(tuple(gold_types | predicted_types))
    num_correct = num_words = 0
    for note, predicted in zip(notes, predictions, strict=True):
        words = find_words(note.text)
        num_correct += int(np.sum(tags.encode(note.spans, words) == tags.encode(predicted, words)))
        num_words += len(words.starts)
    return safe_divide(num_correct, num_words)
