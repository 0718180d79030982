"""Predict on a test set and score it, once for each tagger and test set."""

from pathlib import Path
from typing import Any

from runkit.files import fingerprint, read_json, write_json
from runkit.manifest import StageKind, content_fingerprint, open_finished
from runkit.settings import Settings
from runkit.stage import open_stage
from tagging.finetune import FINETUNE
from tagging.predict import predict
from tagging.scoring import score

EVALUATE = StageKind("score", format_version=1, outputs=("predictions.jsonl", "scores.json"))


def evaluate_tagger(tagger: Path, test: Path, out: Path) -> dict[str, Any]:
    inputs = {"tagger": content_fingerprint(tagger, open_finished(tagger, FINETUNE)), "test set": fingerprint([test])}
    # Scores follow from their inputs alone, so stale ones are replaced without asking.
    with open_stage(out, EVALUATE, Settings(), inputs, overwrite=True) as stage:
        if not stage.complete:
            predictions = predict(tagger, [test], stage.draft / "predictions.jsonl")
            write_json(stage.draft / "scores.json", score(test, predictions))
            stage.publish()
    return read_json(out / "scores.json")
