"""The ablation of Ye (2025): score each detector alone, each fusion, and the system with one part removed."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from corpus.annotations.inputs import notes_fingerprint
from corpus.document import Document
from redaction.analysis.variants import find_for_variants, make_variants
from redaction.deidentifier import Deidentifier, read_description
from redaction.settings import FitSettings
from redaction.training.data import TrainingData, take_first_characters
from redaction.training.fusing import fusion_notes
from redaction.training.inputs import detect_language, labelled_notes
from runkit.errors import UserError
from runkit.files import AnyPath, files_under, fingerprint, write_json
from runkit.manifest import StageKind
from runkit.page import write_tables
from runkit.progress import say
from runkit.settings import Settings
from runkit.stage import open_stage
from runkit.tables import Table
from tagging.scores.intervals import BootstrapScores
from tagging.scores.spans import Predictions, covered_offsets, safe_divide, score_spans

ABLATION = StageKind("ablation", format_version=1, outputs=("results.json", "report.html"))

# By variant, then by test set.
Scores = dict[str, dict[str, dict[str, Any]]]
# By detector, and "all" for the whole ensemble.
Costs = dict[str, dict[str, float]]

_COST_SAMPLE_CHARACTERS = 8_000
_SCORE_COLUMNS = {
    "Precision": "precision",
    "Recall": "recall",
    "F1": "f1",
    "Covered": "char_recall",
    "Leakage": "leakage",
}
_COST_HEADINGS = ("Detector", "Characters per second", "Peak memory, MB", "Peak GPU memory, MB")
_LEGEND = (
    "Covered is the share of PHI characters that are hidden. "
    "Leakage is the share of PHI mentions with at least one character left."
)


def run_ablation(folder: AnyPath, tests: Sequence[AnyPath], dev: AnyPath | None, out: Path, overwrite: bool) -> Path:
    """Score the variants of the de-identifier in `folder` on each test set, and write results.json and report.html.

    The `dev` notes train a new fusion for each variant that lacks a detector.
    """
    folder = Path(folder)
    read_description(folder)  # Fails early if this is not a de-identifier.
    fit_settings = FitSettings()
    test_sets = {Path(path).stem: labelled_notes(path, fit_settings) for path in tests}
    if not test_sets or len(test_sets) < len(tests):
        raise UserError("Pass at least one --test or --cross set for the de-identifier, each with a different name.")
    dev_notes = labelled_notes(dev, fit_settings)

    fingerprints = {name: notes_fingerprint(notes) for name, notes in test_sets.items()}
    fingerprints["dev notes"] = notes_fingerprint(dev_notes)
    fingerprints["de-identifier"] = fingerprint(files_under(folder))
    with open_stage(out, ABLATION, Settings(), fingerprints, overwrite) as stage:
        if stage.complete:
            return out
        deidentifier = Deidentifier.load(folder)
        test_notes = [note for notes in test_sets.values() for note in notes]
        tuning_notes = fusion_notes(TrainingData(fit_settings, detect_language(test_notes)), dev_notes)
        scores = _score_variants(deidentifier, tuning_notes, test_sets)
        costs = {name: _cost(folder, name, test_notes) for name in (*deidentifier.ensemble.detectors, "all")}

        write_json(stage.draft / "results.json", {"format_version": 1, "rows": scores, "costs": costs})
        tables = [*(_score_table(name, scores) for name in test_sets), _cost_table(costs)]
        write_tables(stage.draft / "report.html", "De-identifier ablation", _LEGEND, tables, [])
        stage.publish()
    return out


def _score_variants(
    deidentifier: Deidentifier, tuning_notes: Sequence[Document], test_sets: dict[str, list[Document]]
) -> Scores:
    variants = list(make_variants(deidentifier, tuning_notes))
    scores: Scores = {variant.name: {} for variant in variants}
    for test_name, notes in test_sets.items():
        say(f"benchmark: {test_name}")
        findings = find_for_variants(deidentifier.ensemble, notes)
        for variant in variants:
            scores[variant.name][test_name] = _score(notes, variant.predict(notes, findings))
    return scores


def _score(notes: Sequence[Document], predicted: Predictions) -> dict[str, Any]:
    span_scores = score_spans(zip((note.spans for note in notes), predicted, strict=True))
    runs = BootstrapScores.from_predictions(notes, [predicted])
    is_leaked = list(_find_leaks(notes, predicted))
    return span_scores | {
        "leakage": safe_divide(sum(is_leaked), len(is_leaked)),
        "intervals": {measure: runs.interval(measure) for measure in runs.values},
    }


def _find_leaks(notes: Sequence[Document], predicted: Predictions) -> Iterator[bool]:
    """Yield for each gold span whether any of its characters, other than white space, is left visible."""
    for note, predicted_spans in zip(notes, predicted, strict=True):
        hidden = covered_offsets(predicted_spans)
        for span in note.spans:
            visible = (note.text[offset] for offset in range(span.start, span.end) if offset not in hidden)
            yield any(not character.isspace() for character in visible)


def _cost(folder: Path, detector_name: str, notes: Sequence[Document]) -> dict[str, float]:
    """Measure the speed and peak memory of a detector, in a new process so that nothing else adds to the peak."""
    sample = take_first_characters(notes, _COST_SAMPLE_CHARACTERS) or notes[:1]
    texts = json.dumps([note.text for note in sample])
    command = [sys.executable, "-P", "-m", "redaction.analysis.cost", str(folder), detector_name]
    process = subprocess.run(command, input=texts, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(process.stdout)


def _score_table(test_name: str, scores: Scores) -> Table:
    rows = []
    for variant_name, scores_by_test in scores.items():
        percentages = [f"{100 * scores_by_test[test_name][key]:.1f}" for key in _SCORE_COLUMNS.values()]
        rows.append([variant_name, *percentages])
    columns = [("", heading) for heading in ("", *_SCORE_COLUMNS)]
    return Table(test_name, test_name, "Percentages. The confidence intervals are in results.json.", columns, rows)


def _cost_table(costs: Costs) -> Table:
    rows = [[name, *(f"{value:,.0f}" for value in cost.values())] for name, cost in costs.items()]
    columns = [("", heading) for heading in _COST_HEADINGS]
    return Table("costs", "Cost", "Each row is measured in a new process, on the first test notes.", columns, rows)
