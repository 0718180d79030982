"""Run a tagger on a test set and score its predictions."""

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


def evaluate_tagger(tagger: Path, test: Path, out: Path, settings: AnnotationSettings) -> dict[str, Any]:
    """Write predictions.jsonl and scores.json to `out`, and return the scores.

    If `out` already holds the results for this tagger and this test set, they are reused.
    """
    notes = read_annotated(test, settings)
    inputs = {
        "tagger": content_fingerprint(tagger, open_finished(tagger, FINETUNE)),
        "test set": notes_fingerprint(notes),
    }
    # Scores depend only on their inputs, so outdated ones are replaced without asking.
    with open_stage(out, EVALUATE, Settings(), inputs, overwrite=True) as stage:
        if not stage.complete:
            predictions = Tagger.load(tagger).tag_many([note.text for note in notes])
            with atomic_text(stage.draft / "predictions.jsonl") as stream:
                for note, spans in zip(notes, predictions, strict=True):
                    stream.write(annotated_line(replace(note, spans=tuple(spans))))
            write_json(stage.draft / "scores.json", score_predictions(notes, predictions, ScoreSettings()))
            stage.publish()
    return read_json(out / "scores.json")
