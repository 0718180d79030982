"""`survey`: from unlabelled notes alone, how far a hospital lies from home, and which notes to label first."""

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
from redaction.detection.profile import Profile, doubt_counts, is_doubtful, rate, unfamiliar_counts
from redaction.settings import SurveySettings
from redaction.training.inputs import drawn
from runkit.errors import UserError
from runkit.files import AnyPath, files_under, fingerprint, read_json, write_json
from runkit.manifest import StageKind
from runkit.page import write_tables
from runkit.progress import say, warn
from runkit.stage import open_stage
from runkit.tables import Table
from tagging.scores.intervals import ratio_interval

SURVEY = StageKind("survey", format_version=1, outputs=("report.json", "report.html", "to-label", "to-label.jsonl"))

# How many times home's rate the whole interval must lie above.
_SHIFTED, _FAR = 1.25, 2.5
_LEAST_RATE = 0.02
_VERDICTS = {
    "near": "These notes are about as familiar as those from home. That is no proof of equal recall: label a few.",
    "shifted": "These notes differ from those from home, so expect more misses. Label the picked notes and score them.",
    "far": "These notes lie far from home. Do not rely on its scores here: label the picked notes, and fit again.",
}
_MEASURES = {"unfamiliar": "Characters that are rare at home", "doubt": "Spans that the detectors are unsure of"}


def survey(
    deidentifier: AnyPath,
    inputs: Sequence[AnyPath],
    out: AnyPath,
    settings: SurveySettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    settings, folder, out = settings or SurveySettings(), Path(deidentifier), Path(out)
    profile = Profile.load(folder)
    notes = drawn(
        (replace(note, spans=()) for note in open_notes(inputs, settings) if note.text.strip()), settings.sample
    )
    if not notes:
        raise UserError("The input holds no text. Check --text-field.")
    fingerprints = {"notes": notes_fingerprint(notes), "de-identifier": fingerprint(files_under(folder))}
    with open_stage(out, SURVEY, settings, fingerprints, overwrite) as stage:
        if not stage.complete:
            decisions = Deidentifier.load(folder).decide(notes)
            picked = [
                replace(notes[at], spans=tuple(hidden_spans(decisions[at])))
                for at in pick(notes, decisions, settings.pick)
            ]
            name = "to-label" if settings.to == "brat" else "to-label.jsonl"
            write_annotated(picked, stage.draft / name, settings.to, ConvertSettings())
            report: dict[str, Any] = measure(profile, notes, decisions) | {"picked": len(picked)}
            write_json(stage.draft / "report.json", report)
            remark = f"{name} holds the notes most worth labelling, with the spans found so far. They hold PHI."
            write_tables(
                stage.draft / "report.html",
                "Distance from home",
                _VERDICTS[report["verdict"]],
                [_table(report)],
                [remark],
            )
            stage.publish()
    verdict = read_json(out / "report.json")["verdict"]
    (say if verdict == "near" else warn)(_VERDICTS[verdict])
    return out


def measure(profile: Profile, notes: Sequence[Document], decisions: Sequence[Sequence[Decision]]) -> dict[str, Any]:
    counts = {"unfamiliar": unfamiliar_counts(profile.characters, notes), "doubt": doubt_counts(decisions)}
    measures: dict[str, Any] = {
        name: {
            "home": getattr(profile, name),
            "here": rate(own),
            "interval": ratio_interval(own, patient_numbers(notes)),
        }
        for name, own in counts.items()
    }
    times = max(each["interval"][0] / max(each["home"], _LEAST_RATE) for each in measures.values())
    verdict = "far" if times > _FAR else "shifted" if times > _SHIFTED else "near"
    return {"format_version": 1, "notes": len(notes), "verdict": verdict} | measures


def pick(notes: Sequence[Document], decisions: Sequence[Sequence[Decision]], count: int) -> list[int]:
    """The most doubt for the least reading. A kind of doubt, or a patient, counts less each time that it is picked."""
    doubts = [
        {(each.type, note.text[max(each.start - 2, 0) : each.start]) for each in own if is_doubtful(each)}
        for note, own in zip(notes, decisions, strict=True)
    ]
    patients, seen, picked = patient_numbers(notes), Counter[object](), list[int]()
    effort = np.sqrt([len(note.text) + 100 for note in notes])
    for _ in range(min(count, len(notes))):
        worth = (
            np.array(
                [
                    (0.1 + sum(0.5 ** seen[each] for each in own)) * 0.7 ** seen[patient]
                    for own, patient in zip(doubts, patients, strict=True)
                ]
            )
            / effort
        )
        worth[picked] = -1
        picked.append(int(worth.argmax()))
        seen.update([*doubts[picked[-1]], patients[picked[-1]]])
    return picked


def _table(report: dict[str, Any]) -> Table:
    rows = [
        [label, f"{each['home']:.1%}", f"{each['here']:.1%}", "{:.1%} to {:.1%}".format(*each["interval"])]
        for name, label in _MEASURES.items()
        if (each := report[name])
    ]
    columns = [("", heading) for heading in ("", "At home", "Here", "95% interval")]
    note = (
        f"From {report['notes']:,} notes. Home is what `fit` tuned on. PHI that no detector notices shows in neither."
    )
    return Table("shift", "Measures", note, columns, rows)
