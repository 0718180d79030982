"""Predict on a test set and score it, once for each tagger and test set."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from corpus.annotations import read_annotated
from corpus.annotations.inputs import notes_fingerprint
from corpus.annotations.json_shapes import annotated_line
from corpus.settings import AnnotationSettings
from runkit.files import atomic_text, read_json, write_json
from runkit.manifest import StageKind, content_fingerprint, open_finished
from runkit.settings import Settings
from runkit.stage import open_stage
from tagging.finetune import FINETUNE
from tagging.scores.files import score_predictions
from tagging.settings import ScoreSettings
from tagging.tagger import Tagger

EVALUATE = StageKind("score", format_version=1, outputs=("predictions.jsonl", "scores.json"))


def evaluate_tagger(tagger: Path, test: Path, out: Path, reading: AnnotationSettings) -> dict[str, Any]:
    notes = read_annotated(test, reading)
    inputs = {
        "tagger": content_fingerprint(tagger, open_finished(tagger, FINETUNE)),
        "test set": notes_fingerprint(notes),
    }
    # Scores follow from their inputs alone, so stale ones are replaced without asking.
    with open_stage(out, EVALUATE, Settings(), inputs, overwrite=True) as stage:
        if not stage.complete:
            found = Tagger.load(tagger).tag_many([note.text for note in notes])
            with atomic_text(stage.draft / "predictions.jsonl") as stream:
                for note, spans in zip(notes, found, strict=True):
                    stream.write(annotated_line(replace(note, spans=tuple(spans))))
            write_json(stage.draft / "scores.json", score_predictions(notes, found, ScoreSettings()))
            stage.publish()
    return read_json(out / "scores.json")
