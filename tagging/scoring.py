"""The one span scorer. Labelling PHI (strict F1) is scored apart from hiding it (character recall)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from corpus.annotations import read_annotated
from corpus.document import Document, Span
from runkit.errors import UserError
from runkit.files import AnyPath


def score(gold: AnyPath, predicted: AnyPath) -> dict[str, Any]:
    """Score one annotated JSON Lines file against another with the same notes."""
    pairs = _pair_up(read_annotated(Path(gold)), read_annotated(Path(predicted)), Path(predicted))
    return score_spans((truth.spans, guess.spans) for truth, guess in pairs)


def score_spans(notes: Iterable[tuple[Sequence[Span], Sequence[Span]]]) -> dict[str, Any]:
    """A span is correct when its start, end and type all match. A share of nothing is 0."""
    total = Counter[str]()
    by_type: dict[str, Counter[str]] = {}
    for gold_spans, predicted_spans in notes:
        gold, predicted = set(gold_spans), set(predicted_spans)
        phi, hidden = _characters(gold), _characters(predicted)
        total.update(notes=1, hidden=len(hidden))
        total.update(_count(gold, predicted, phi, hidden))
        for kind in {span.type for span in gold | predicted}:
            gold_of_type, predicted_of_type = (
                {span for span in each if span.type == kind} for each in (gold, predicted)
            )
            counts = _count(gold_of_type, predicted_of_type, _characters(gold_of_type), hidden)
            by_type.setdefault(kind, Counter()).update(counts)
    return _figures(total) | {
        "char_precision": _share(total["covered"], total["hidden"]),
        "notes": total["notes"],
        "by_type": {kind: _figures(counts) for kind, counts in sorted(by_type.items())},
    }


def _characters(spans: Iterable[Span]) -> set[int]:
    return {position for span in spans for position in range(span.start, span.end)}


def _count(gold: set[Span], predicted: set[Span], phi: set[int], hidden: set[int]) -> dict[str, int]:
    return {
        "gold": len(gold),
        "predicted": len(predicted),
        "correct": len(gold & predicted),
        "phi": len(phi),
        "covered": len(phi & hidden),
    }


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 0.0


def _figures(counts: Counter[str]) -> dict[str, Any]:
    return {
        "precision": _share(counts["correct"], counts["predicted"]),
        "recall": _share(counts["correct"], counts["gold"]),
        "f1": _share(2 * counts["correct"], counts["gold"] + counts["predicted"]),
        "char_recall": _share(counts["covered"], counts["phi"]),
        **{name: counts[name] for name in ("gold", "predicted", "correct")},
    }


def _pair_up(gold: list[Document], predicted: list[Document], path: Path) -> list[tuple[Document, Document]]:
    """By id or, where the ids cannot tell, by order."""
    by_id = {document.id: document for document in predicted}
    if len(by_id) == len(predicted) == len(gold) and by_id.keys() == {document.id for document in gold}:
        predicted = [by_id[document.id] for document in gold]
    elif len(gold) != len(predicted):
        missing = next((document.source for document in gold if document.id not in by_id), None)
        which = f" The note at {missing} has no prediction." if missing else ""
        raise UserError(
            f"{path} has {len(predicted)} notes and the gold file {len(gold)}.{which} Predict on the gold file itself."
        )
    pairs = list(zip(gold, predicted, strict=True))
    for truth, guess in pairs:
        if truth.text != guess.text:
            raise UserError(
                f"The text at {guess.source} differs from that at {truth.source}, so their offsets cannot be "
                "compared. Predict on the gold file itself."
            )
    return pairs
