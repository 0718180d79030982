"""The `check-labels` command: find likely label errors by cross-validation.

Each note is tagged by a model that was not trained on its patient. Wherever the model disagrees with the labels,
one of the two is wrong. These places are the suspects, and they are ranked by the model's confidence.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from corpus.annotations.inputs import notes_fingerprint
from corpus.annotations.splitting import split_by_patient
from corpus.document import Document, Span
from runkit.errors import UserError
from runkit.files import AnyPath, read_json, write_json
from runkit.manifest import StageKind
from runkit.page import write_page
from runkit.progress import say
from runkit.stage import open_stage
from runkit.tables import write_csv
from tagging.analysis.errors import PAIR_HEADINGS, SpanPair, find_errors
from tagging.finetune import read_labelled
from tagging.models.crf import tag_probabilities
from tagging.models.token_classifier import TokenClassifier
from tagging.scores.spans import score_spans
from tagging.settings import LabelCheckSettings
from tagging.training.plan import TrainingPlan

LABEL_CHECK = StageKind("check-labels", format_version=1, outputs=("suspects.csv", "suspects.html", "report.json"))

_TEMPLATE = Path(__file__).parents[1] / "templates" / "suspects.html"
_MAX_SUSPECTS_SHOWN = 500
_DEV_SHARE = 0.1


class _NotePrediction(NamedTuple):
    spans: list[Span]
    # One for each disagreement with the labels, in the order of `find_errors`.
    confidences: list[float]


class _Suspect(NamedTuple):
    confidence: float
    pair: SpanPair


def check_labels(
    inputs: Sequence[AnyPath],
    out: AnyPath,
    model: AnyPath = "bilstm",
    settings: LabelCheckSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Cross-validate by patient, and write the likely label errors to `out/suspects.csv`, most likely first."""
    settings = settings or LabelCheckSettings()
    out = Path(out)
    notes = [note for path in inputs for note in read_labelled(path, settings)]
    plan = TrainingPlan.from_settings(model, settings, warns=True)
    if plan.family == "dictionary":
        raise UserError("A dictionary gives no confidence scores, so it cannot rank errors. Choose another --model.")
    folds = split_by_patient(notes, [1 / settings.folds] * settings.folds, settings.seed)

    stage_inputs = {"notes": notes_fingerprint(notes)} | plan.inputs()
    with open_stage(out, LABEL_CHECK, settings, stage_inputs, overwrite) as stage:
        if stage.complete:
            return out
        suspects: list[_Suspect] = []
        gold_and_predicted = []
        for index, fold in enumerate(folds):
            predictions = _predict_fold(plan, folds, index, stage.scratch)
            for note, prediction in zip(fold, predictions, strict=True):
                gold_and_predicted.append((note.spans, prediction.spans))
                errors = find_errors([note], [prediction.spans])
                suspects += map(_Suspect._make, zip(prediction.confidences, errors, strict=True))
        suspects.sort(key=lambda suspect: -suspect.confidence)
        _write_reports(stage.draft, suspects, score_spans(gold_and_predicted))
        stage.publish()
        say(f"check-labels: the model differs from the labels in {len(suspects):,} places")
    return out


def _predict_fold(plan: TrainingPlan, folds: list[list[Document]], index: int, scratch: Path) -> list[_NotePrediction]:
    """Tag one fold with a model trained on the other folds. The result is saved, for a run that is resumed."""
    fold_number = index + 1
    folder = scratch / str(fold_number)
    saved = folder / "found.json"
    if not saved.exists():
        say(f"check-labels: fold {fold_number} of {len(folds)}")
        folder.mkdir(exist_ok=True)
        other_notes = [note for fold in folds[:index] + folds[index + 1 :] for note in fold]
        train, dev = split_by_patient(other_notes, (1 - _DEV_SHARE, _DEV_SHARE), plan.settings.seed)
        tagger, _ = plan.train(train, dev, folder)
        assert isinstance(tagger.model, TokenClassifier)
        write_json(saved, {"notes": [_predict_note(tagger.model, note) for note in folds[index]]})
    return [
        _NotePrediction([Span(*span) for span in spans], confidences)
        for spans, confidences in read_json(saved)["notes"]
    ]


def _predict_note(model: TokenClassifier, note: Document) -> _NotePrediction:
    """Tag a note, and compute a confidence for each disagreement with its labels.

    The confidence is the mean margin in probability of the predicted tags over the labelled tags, where they differ.
    """
    (output,) = model.read([note.text])
    (predicted,) = model.decode([output])
    (probabilities,) = tag_probabilities(model.tags, model.crf, [output.logits])  # (units, tags)

    gold_of_known_types = [span for span in note.spans if span.type in model.tags.types]
    gold_tags = model.tags.encode(gold_of_known_types, output.units)  # (units,)
    predicted_tags = model.tags.encode(predicted, output.units)
    positions = np.arange(len(predicted_tags))
    margins = probabilities[positions, predicted_tags] - probabilities[positions, gold_tags]
    differs = predicted_tags != gold_tags

    confidences = []
    for pair in find_errors([note], [predicted]):
        inside = output.units.within(pair.extent)
        pair_margins = margins[inside][differs[inside]]
        mean_margin = float(pair_margins.mean()) if len(pair_margins) else 0.0
        confidences.append(round(max(mean_margin, 0), 4))
    return _NotePrediction(predicted, confidences)


def _write_reports(folder: Path, suspects: list[_Suspect], scores: dict[str, Any]) -> None:
    rows = ([suspect.confidence, *suspect.pair.csv_row()] for suspect in suspects)
    write_csv(folder / "suspects.csv", ("confidence", *PAIR_HEADINGS), rows)
    counts_by_kind = Counter(suspect.pair.kind for suspect in suspects)
    write_json(folder / "report.json", {"suspects": dict(counts_by_kind), "scores": scores})
    write_page(
        _TEMPLATE,
        folder / "suspects.html",
        title="Likely label errors",
        shown=suspects[:_MAX_SUSPECTS_SHOWN],
        total=len(suspects),
        f1=scores["f1"],
    )
