"""`check-labels`: list the labels that a model disputes, when it never saw their patient."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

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
from tagging.analysis.errors import PAIR_HEADINGS, Pair, pair_up
from tagging.finetune import read_labelled
from tagging.models.crf import tag_probabilities
from tagging.models.token_classifier import TokenClassifier
from tagging.scores.spans import score_spans
from tagging.settings import LabelCheckSettings
from tagging.training.plan import TrainingPlan

LABEL_CHECK = StageKind("check-labels", format_version=1, outputs=("suspects.csv", "suspects.html", "report.json"))

_TEMPLATE = Path(__file__).parents[1] / "templates" / "suspects.html"
_MOST_SHOWN = 500
_DEV_SHARE = 0.1


def check_labels(
    inputs: Sequence[AnyPath],
    out: AnyPath,
    model: AnyPath = "bilstm",
    settings: LabelCheckSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Cross-validate by patient, and write the likely label errors to `out/suspects.csv`, likeliest first."""
    settings, out = settings or LabelCheckSettings(), Path(out)
    notes = [note for path in inputs for note in read_labelled(path, settings)]
    plan = TrainingPlan.from_settings(model, settings, warns=True)
    if plan.family == "dictionary":
        raise UserError("A dictionary has no confidence to rank by. Name another --model.")
    folds = split_by_patient(notes, [1 / settings.folds] * settings.folds, settings.seed)
    with open_stage(
        out, LABEL_CHECK, settings, {"notes": notes_fingerprint(notes)} | plan.inputs(), overwrite
    ) as stage:
        if stage.complete:
            return out
        suspects: list[tuple[float, Pair]] = []
        scored = []
        for number, fold in enumerate(folds, 1):
            saved = stage.scratch / str(number) / "found.json"
            if not saved.exists():
                say(f"check-labels: fold {number} of {len(folds)}")
                saved.parent.mkdir(exist_ok=True)
                rest = [note for other in folds if other is not fold for note in other]
                train, dev = split_by_patient(rest, (1 - _DEV_SHARE, _DEV_SHARE), settings.seed)
                network = plan.train(train, dev, saved.parent)[0].model
                assert isinstance(network, TokenClassifier)
                write_json(saved, {"notes": [_examine(network, note) for note in fold]})
            for note, (spans, confidences) in zip(fold, read_json(saved)["notes"], strict=True):
                predicted = [Span(*span) for span in spans]
                scored.append((note.spans, predicted))
                suspects += zip(confidences, _disputes(note, predicted), strict=True)
        suspects.sort(key=lambda suspect: -suspect[0])
        rows = ([confidence, *pair.row()] for confidence, pair in suspects)
        write_csv(stage.draft / "suspects.csv", ("confidence", *PAIR_HEADINGS), rows)
        report = {"suspects": dict(Counter(pair.kind for _, pair in suspects)), "scores": score_spans(scored)}
        write_json(stage.draft / "report.json", report)
        shown = {"shown": suspects[:_MOST_SHOWN], "total": len(suspects), "f1": score_spans(scored)["f1"]}
        write_page(_TEMPLATE, stage.draft / "suspects.html", title="Likely label errors", **shown)
        stage.publish()
        say(f"check-labels: {len(suspects):,} places differ from the labels")
    return out


def _disputes(note: Document, predicted: list[Span]) -> list[Pair]:
    return [pair for pair in pair_up([note], [predicted]) if pair.kind != "correct"]


def _examine(network: TokenClassifier, note: Document) -> tuple[list[Span], list[float]]:
    """The predicted spans and, for each dispute, how much likelier the network finds its own tags than the labels."""
    tags, (reading,) = network.tags, network.read([note.text])
    (predicted,), (chances,) = network.decode([reading]), tag_probabilities(tags, network.crf, [reading.logits])
    known = [span for span in note.spans if span.type in tags.types]
    ours, theirs = (tags.encode(spans, reading.units) for spans in (predicted, known))
    lead = chances[np.arange(len(ours)), ours] - chances[np.arange(len(ours)), theirs]
    places = (reading.units.within(pair.extent) for pair in _disputes(note, predicted))
    differing = (lead[place][ours[place] != theirs[place]] for place in places)
    return predicted, [round(max(float(leads.mean()), 0), 4) if len(leads) else 0.0 for leads in differing]
