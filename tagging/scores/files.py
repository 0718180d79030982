"""The `score` command: score a file of predictions against a file of gold labels."""

from pathlib import Path
from typing import Any

from corpus.annotations import read_annotated
from corpus.annotations.files import find_labelled
from corpus.annotations.labels import LabelMap
from corpus.annotations.tags import SpanWithoutBegin
from corpus.document import Document
from corpus.hf_datasets import accepts_datasets
from corpus.settings import OFFSET_FIELDS
from runkit.errors import UserError
from runkit.files import AnyPath
from runkit.progress import warn
from tagging.scores.intervals import BootstrapScores, compare_systems, comparison_verdict
from tagging.scores.spans import Predictions, score_notes
from tagging.settings import ScoreSettings

# These settings describe the gold file only.
_GOLD_ONLY_FIELDS = ("encoding", "label_key", *OFFSET_FIELDS)


@accepts_datasets
def score(
    gold: AnyPath, predicted: AnyPath, settings: ScoreSettings | None = None, *, against: AnyPath | None = None
) -> dict[str, Any]:
    """Score predicted PHI spans against gold labels.

    Args:
        gold: The labelled notes.
        predicted: The same notes with predicted spans, as `predict` writes them.
        settings: How to read the labels, and the options of the F-beta and coarse scores.
        against: Another system's predictions. If given, the two systems' F1 scores are compared.

    Returns:
        What `bingli score --json` prints: `precision`, `recall`, `f1`, `char_recall`, `by_type`, 95% `intervals`
        and more. Rates lie between 0 and 1. With `against`, `comparison` holds the significance tests.

    Raises:
        UserError: If a file cannot be read, or the files do not hold the same notes.

    Example:
        >>> scores = bingli.score("labels/test.jsonl", "predicted.jsonl")
        >>> print(scores["f1"], scores["intervals"]["f1"])
    """
    settings = settings or ScoreSettings()
    notes = read_annotated(gold, settings)
    baseline = _read_predictions(against, gold, notes, settings) if against else None
    predictions = _read_predictions(predicted, gold, notes, settings)
    return score_predictions(notes, predictions, settings, baseline)


def score_predictions(
    notes: list[Document], predictions: Predictions, settings: ScoreSettings, baseline: Predictions | None = None
) -> dict[str, Any]:
    """Return all scores with their confidence intervals, and a comparison with `baseline` if it is given."""
    bootstrap = BootstrapScores.from_predictions(notes, [predictions])
    scores = score_notes(notes, predictions, settings.beta, LabelMap.load(settings.coarse))
    scores["patients"] = bootstrap.num_patients
    scores["intervals"] = bootstrap.intervals()
    if baseline:
        comparison = compare_systems(BootstrapScores.from_predictions(notes, [baseline]), bootstrap)
        comparison["verdict"] = comparison_verdict(comparison["difference"], comparison["p_bootstrap"])
        scores["comparison"] = comparison
    return scores


def _read_predictions(path: AnyPath, gold_path: AnyPath, gold: list[Document], settings: ScoreSettings) -> Predictions:
    """Read predicted spans in the order of the gold notes.

    Notes are matched by id if both files have the same unique ids, and by position otherwise.
    """
    defaults = {name: value for name, value in settings.defaults().items() if name in _GOLD_ONLY_FIELDS}
    predicted = read_annotated(path, settings.model_copy(update=defaults))
    predicted_by_id = {note.id: note for note in predicted}
    gold_ids = {note.id for note in gold}

    if len(predicted) != len(gold):
        missing = next((note.source for note in gold if note.id not in predicted_by_id), None)
        detail = f" The note at {missing} has no prediction." if missing else ""
        raise UserError(
            f"{path} has {len(predicted)} notes, but the gold file has {len(gold)}.{detail} "
            "Run `bingli predict` on the gold file."
        )
    if len(gold_ids) == len(gold) and predicted_by_id.keys() == gold_ids:
        predicted = [predicted_by_id[note.id] for note in gold]

    for gold_note, predicted_note in zip(gold, predicted, strict=True):
        if gold_note.text != predicted_note.text:
            raise UserError(
                f"The text at {predicted_note.source} differs from the text at {gold_note.source}, so their offsets "
                "cannot be compared. Run `bingli predict` on the gold file."
            )
    if not any(isinstance(span, SpanWithoutBegin) for note in predicted for span in note.spans):
        return [note.spans for note in predicted]
    gold_files, _ = find_labelled(Path(gold_path), settings.encoding)
    is_gold_iob2 = any(file.has_tags(settings) for file in gold_files) and _spans_start_with_begin(gold)
    if is_gold_iob2 or _spans_start_with_begin(predicted):
        return _drop_spans_without_begin(path, predicted, gold)
    warn(f"{path} is read as IOB1 or IO, because most of its spans start with an I tag")
    return [note.spans for note in predicted]


def _spans_start_with_begin(notes: list[Document]) -> bool:
    """Return whether at least half of the spans start with a B tag, so that the others are errors and not a scheme."""
    spans = [span for note in notes for span in note.spans]
    return 2 * sum(isinstance(span, SpanWithoutBegin) for span in spans) <= len(spans)


def _drop_spans_without_begin(path: AnyPath, predicted: list[Document], gold: list[Document]) -> Predictions:
    """Score as strict IOB2 does: a span that starts with an I tag is no span, unless the gold tags have that error."""
    predictions = []
    num_dropped = 0
    for note, gold_note in zip(predicted, gold, strict=True):
        gold_errors = {span for span in gold_note.spans if isinstance(span, SpanWithoutBegin)}
        kept = [span for span in note.spans if not isinstance(span, SpanWithoutBegin) or span in gold_errors]
        num_dropped += len(note.spans) - len(kept)
        predictions.append(kept)
    if num_dropped:
        warn(
            f"{path} has {num_dropped:,} span(s) that start with an I tag and not a B tag. They are invalid in IOB2, "
            "and count as not predicted. If the file is in IOB1, run `bingli convert` on it first."
        )
    return predictions
