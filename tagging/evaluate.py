"""Predict on a test set and score it, once for each tagger and test set."""

from pathlib import Path
from typing import Any

from corpus.annotations import read_annotated
from corpus.annotations.inputs import notes_fingerprint
from corpus.settings import AnnotationSettings
from runkit.files import read_json, write_json
from runkit.manifest import StageKind, content_fingerprint, open_finished
from runkit.settings import Settings
from runkit.stage import open_stage
from tagging.finetune import FINETUNE
from tagging.predict import predict
from tagging.scores.files import score
from tagging.settings import PredictSettings, ScoreSettings

EVALUATE = StageKind("score", format_version=1, outputs=("predictions.jsonl", "scores.json"))


def evaluate_tagger(tagger: Path, test: Path, out: Path, reading: AnnotationSettings) -> dict[str, Any]:
    settings = ScoreSettings(**reading.model_dump(include=set(AnnotationSettings.model_fields)))
    inputs = {
        "tagger": content_fingerprint(tagger, open_finished(tagger, FINETUNE)),
        "test set": notes_fingerprint(read_annotated(test, settings)),
    }
    # Scores follow from their inputs alone, so stale ones are replaced without asking.
    with open_stage(out, EVALUATE, Settings(), inputs, overwrite=True) as stage:
        if not stage.complete:
            predictions = predict(
                tagger, [test], stage.draft / "predictions.jsonl", PredictSettings(encoding=settings.encoding)
            )
            write_json(stage.draft / "scores.json", score(test, predictions, settings))
            stage.publish()
    return read_json(out / "scores.json")
