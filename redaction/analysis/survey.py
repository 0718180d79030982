"""`survey`: estimate how much unlabelled notes differ from a de-identifier's training data, and pick some to label."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from corpus.annotations.convert import write_annotated
from corpus.annotations.inputs import notes_fingerprint, open_notes
from corpus.annotations.splitting import patient_numbers
from corpus.document import Document
from corpus.settings import ConvertSettings
from redaction.deidentifier import Deidentifier
from redaction.detection.findings import Decision, hidden_spans
from redaction.detection.profile import Profile, doubt_counts, is_doubtful, pooled_rate, unfamiliar_counts
from redaction.settings import SurveySettings
from redaction.training.inputs import sample_notes
from runkit.errors import UserError
from runkit.files import AnyPath, files_under, fingerprint, read_json, write_json
from runkit.manifest import StageKind
from runkit.page import write_tables
from runkit.progress import say, warn
from runkit.stage import check_inputs_survive, open_stage
from runkit.tables import Table
from tagging.scores.intervals import ratio_interval

SURVEY = StageKind("survey", format_version=1, outputs=("report.json", "report.html", "to-label", "to-label.jsonl"))

# A verdict applies if the whole interval of a rate lies above this multiple of the baseline rate.
_SHIFTED_RATIO = 1.25
_FAR_RATIO = 2.5
_MIN_BASELINE_RATE = 0.02
_VERDICTS = {
    "near": "These notes resemble the training notes. That does not prove equal recall, so label a few and score them.",
    "shifted": "These notes differ from the training notes, so expect more missed PHI. "
    "Label the picked notes and score them.",
    "far": "These notes differ greatly from the training notes. Do not rely on the de-identifier's earlier scores: "
    "label the picked notes, and run `bingli fit` again.",
}
_MEASURE_LABELS = {
    "unfamiliar": "Characters that are rare in the training notes",
    "doubt": "Spans that the detectors are unsure of",
}

# For `pick_notes`. A pattern or a patient is worth this fraction of its last value each time that it is picked.
_PATTERN_DECAY = 0.5
_PATIENT_DECAY = 0.7
# The value of a note without doubtful spans, and the fixed cost of reading any note, in characters.
_BASE_VALUE = 0.1
_BASE_LENGTH = 100


def survey(
    deidentifier: AnyPath,
    inputs: Sequence[AnyPath],
    out: AnyPath,
    settings: SurveySettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Write a report on a sample of `inputs` and the notes picked for labelling to `out`, and print the verdict."""
    settings = settings or SurveySettings()
    folder, out = Path(deidentifier), Path(out)
    profile = Profile.load(folder)
    all_notes = open_notes(inputs, settings)
    check_inputs_survive(all_notes.paths, out, SURVEY)
    unlabelled = (replace(note, spans=()) for note in all_notes if note.text.strip())
    notes = sample_notes(unlabelled, settings.sample)
    if not notes:
        raise UserError("The input holds no text. Check --text-field.")

    fingerprints = {"notes": notes_fingerprint(notes), "de-identifier": fingerprint(files_under(folder))}
    with open_stage(out, SURVEY, settings, fingerprints, overwrite) as stage:
        if not stage.complete:
            decisions = Deidentifier.load(folder).decide(notes)
            _write_survey(stage.draft, profile, notes, decisions, settings)
            stage.publish()

    verdict = read_json(out / "report.json")["verdict"]
    if verdict == "near":
        say(_VERDICTS[verdict])
    else:
        warn(_VERDICTS[verdict])
    return out


def _write_survey(
    folder: Path,
    profile: Profile,
    notes: Sequence[Document],
    decisions: Sequence[Sequence[Decision]],
    settings: SurveySettings,
) -> None:
    picked_indices = pick_notes(notes, decisions, settings.pick)
    picked = [replace(notes[index], spans=tuple(hidden_spans(decisions[index]))) for index in picked_indices]
    picked_name = "to-label" if settings.to == "brat" else "to-label.jsonl"
    write_annotated(picked, folder / picked_name, settings.to, ConvertSettings())

    report: dict[str, Any] = measure_shift(profile, notes, decisions) | {"picked": len(picked)}
    write_json(folder / "report.json", report)
    title = "Difference from the training notes"
    remark = f"{picked_name} holds the most useful notes to label, with the spans found so far. They contain PHI."
    write_tables(folder / "report.html", title, _VERDICTS[report["verdict"]], [_shift_table(report)], [remark])


def measure_shift(
    profile: Profile, notes: Sequence[Document], decisions: Sequence[Sequence[Decision]]
) -> dict[str, Any]:
    """Compare the rates of rare characters and of doubtful spans with the baseline that `fit` stored.

    In the result, "home" is the baseline rate and "here" is the rate in `notes`.
    """
    patients = patient_numbers(notes)

    def compare(baseline: float, counts: np.ndarray) -> dict[str, Any]:
        return {"home": baseline, "here": pooled_rate(counts), "interval": ratio_interval(counts, patients)}

    measures = {
        "unfamiliar": compare(profile.unfamiliar, unfamiliar_counts(profile.characters, notes)),
        "doubt": compare(profile.doubt, doubt_counts(decisions)),
    }
    ratio = max(measure["interval"][0] / max(measure["home"], _MIN_BASELINE_RATE) for measure in measures.values())
    if ratio > _FAR_RATIO:
        verdict = "far"
    elif ratio > _SHIFTED_RATIO:
        verdict = "shifted"
    else:
        verdict = "near"
    return {"format_version": 1, "notes": len(notes), "verdict": verdict, **measures}


def pick_notes(notes: Sequence[Document], decisions: Sequence[Sequence[Decision]], count: int) -> list[int]:
    """Return the indices of the `count` notes with the most varied doubtful spans for their length.

    Notes are picked greedily. A pattern of doubt or a patient counts for less each time that it has been picked.
    """
    patterns = [_doubt_patterns(note, note_decisions) for note, note_decisions in zip(notes, decisions, strict=True)]
    patients = patient_numbers(notes)
    reading_cost = np.sqrt([len(note.text) + _BASE_LENGTH for note in notes])  # (notes,)
    pattern_picks = Counter[tuple[str, str]]()
    patient_picks = Counter[int]()

    def value_of(index: int) -> float:
        novelty = sum(_PATTERN_DECAY ** pattern_picks[pattern] for pattern in patterns[index])
        return (_BASE_VALUE + novelty) * _PATIENT_DECAY ** patient_picks[patients[index]]

    picked: list[int] = []
    for _ in range(min(count, len(notes))):
        scores = np.array([value_of(index) for index in range(len(notes))]) / reading_cost
        scores[picked] = -1
        best = int(scores.argmax())
        picked.append(best)
        pattern_picks.update(patterns[best])
        patient_picks[patients[best]] += 1
    return picked


def _doubt_patterns(note: Document, decisions: Sequence[Decision]) -> set[tuple[str, str]]:
    """Describe each doubtful span by its type and the two characters before it."""
    return {
        (decision.type, note.text[max(decision.start - 2, 0) : decision.start])
        for decision in decisions
        if is_doubtful(decision)
    }


def _shift_table(report: dict[str, Any]) -> Table:
    rows = []
    for name, label in _MEASURE_LABELS.items():
        measure = report[name]
        low, high = measure["interval"]
        rows.append([label, f"{measure['home']:.1%}", f"{measure['here']:.1%}", f"{low:.1%} to {high:.1%}"])
    columns = [("", heading) for heading in ("", "Baseline", "These notes", "95% interval")]
    caption = (
        f"From {report['notes']:,} notes. The baseline is measured on the notes that `fit` tuned on. "
        "PHI that no detector notices affects neither measure."
    )
    return Table("shift", "Measures", caption, columns, rows)
