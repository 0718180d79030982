"""The ablation of Ye (2025): each detector alone, each fusion, and the system with one part taken out."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from corpus.annotations.inputs import notes_fingerprint
from corpus.document import Document
from redaction.deidentifier import Deidentifier, read_description
from redaction.detection.detectors.gazetteer import Gazetteer
from redaction.detection.ensemble import DetectorEnsemble
from redaction.detection.findings import Findings, hidden_spans
from redaction.detection.fusion.calibration import OFF
from redaction.detection.fusion.resolver import SpanResolver
from redaction.detection.fusion.voting import Fusion
from redaction.settings import FitSettings
from redaction.training.data import TrainingData, leading
from redaction.training.fusing import fusion_notes, learn_fusion
from redaction.training.inputs import labelled_notes, language_of
from runkit.errors import UserError
from runkit.files import AnyPath, files_under, fingerprint, write_json
from runkit.manifest import StageKind
from runkit.page import write_tables
from runkit.progress import say
from runkit.settings import Settings
from runkit.stage import open_stage
from runkit.tables import Table
from tagging.scores.intervals import Runs
from tagging.scores.spans import Predictions, characters_of, score_spans, share

ABLATION = StageKind("ablation", format_version=1, outputs=("results.json", "report.html"))
_COST_CHARACTERS = 8_000


@dataclass(frozen=True)
class Variant:
    name: str
    resolver: SpanResolver
    # For each of its voters: whose findings it gets.
    voters: dict[str, str]

    def spans(self, notes: Sequence[Document], findings: Sequence[Findings]) -> Predictions:
        return list(map(hidden_spans, self.resolver.decide(notes, _votes(self.voters, findings))))


def _votes(voters: dict[str, str], findings: Sequence[Findings]) -> list[Findings]:
    return [{name: each[source] for name, source in voters.items()} for each in findings]


def run_ablation(folder: AnyPath, tests: Sequence[AnyPath], dev: AnyPath | None, out: Path, overwrite: bool) -> Path:
    """`dev` trains the fusion again where a detector is taken out."""
    folder, reading = Path(folder), FitSettings()
    read_description(folder)
    sets = {Path(path).stem: labelled_notes(path, reading) for path in tests}
    if not sets or len(sets) < len(tests):
        raise UserError("Give a --test or a --cross set for the de-identifier, each with a name of its own.")
    tuning = labelled_notes(dev, reading)
    inputs = {name: notes_fingerprint(notes) for name, notes in (sets | {"dev notes": tuning}).items()}
    with open_stage(
        out, ABLATION, Settings(), inputs | {"de-identifier": fingerprint(files_under(folder))}, overwrite
    ) as stage:
        if stage.complete:
            return out
        system, everything = Deidentifier.load(folder), [note for notes in sets.values() for note in notes]
        notes = fusion_notes(TrainingData(reading, language_of(everything)), tuning)
        rows: dict[str, dict[str, Any]] = {}
        variants = list(
            make_variants(system.resolver, list(system.ensemble.detectors), notes, all_findings(system.ensemble, notes))
        )
        for name, notes in sets.items():
            say(f"benchmark: {name}")
            findings = all_findings(system.ensemble, notes)
            for variant in variants:
                rows.setdefault(variant.name, {})[name] = _scores(notes, variant.spans(notes, findings))
        costs = {name: _cost(folder, name, everything) for name in (*system.ensemble.detectors, "all")}
        write_json(stage.draft / "results.json", {"format_version": 1, "rows": rows, "costs": costs})
        verdict = (
            "Covered is the share of PHI characters hidden. Leakage is the share of mentions of which any is left."
        )
        write_tables(stage.draft / "report.html", "De-identifier ablation", verdict, list(_tables(rows, costs)), [])
        stage.publish()
    return out


def all_findings(ensemble: DetectorEnsemble, notes: Sequence[Document]) -> list[Findings]:
    """Also those of the seq2seq model without its examples, and of the BiLSTM without its gazetteer."""
    findings = ensemble.find(notes)
    detectors: dict[str, Any] = ensemble.detectors
    bare = {"bare seq2seq": detectors["seq2seq"].without_examples()} if "seq2seq" in detectors else {}
    if "bilstm" in detectors:
        bare["bare bilstm"] = detectors["bilstm"].reading(Gazetteer({}))
    if bare:
        findings = [ours | theirs for ours, theirs in zip(findings, DetectorEnsemble(bare).find(notes), strict=True)]
    return findings


def make_variants(
    resolver: SpanResolver, names: list[str], notes: Sequence[Document], findings: Sequence[Findings]
) -> Iterator[Variant]:
    everyone, plain = {name: name for name in names}, replace(resolver, threshold=OFF)

    def learned(name: str, voters: dict[str, str]) -> Variant:
        return Variant(name, replace(plain, fusion=learn_fusion(notes, _votes(voters, findings))), voters)

    yield Variant("The de-identifier", resolver, everyone)
    for name in names:
        yield Variant(f"{name} alone", SpanResolver(Fusion("union", [name]), False, False), {name: name})
    for method in sorted({"majority", "union"} - {resolver.fusion.method}):
        yield Variant(f"Fused by {method}", replace(plain, fusion=Fusion(method, names)), everyone)
    if resolver.fusion.method != "svm":
        yield learned("Fused by svm", everyone)
    for name in names if len(names) > 1 else ():
        others = {each: each for each in names if each != name}
        yield learned(
            f"Without {name}", others | ({"bilstm": "bare bilstm"} if name == "gazetteer" and "bilstm" in names else {})
        )
    if "seq2seq" in names:
        yield learned("Without retrieved examples", everyone | {"seq2seq": "bare seq2seq"})
    yield Variant("Without consistency", replace(plain, keeps_consistent=False), everyone)
    yield Variant("Without boundary rules", replace(plain, settles_boundaries=False), everyone)


def _scores(notes: Sequence[Document], predicted: Predictions) -> dict[str, Any]:
    scores, runs = score_spans(zip((note.spans for note in notes), predicted, strict=True)), Runs.of(notes, [predicted])
    leaks = [
        any(at not in hidden and not note.text[at].isspace() for at in range(span.start, span.end))
        for note, hidden in zip(notes, map(characters_of, predicted), strict=True)
        for span in note.spans
    ]
    return scores | {
        "leakage": share(sum(leaks), len(leaks)),
        "intervals": {name: runs.interval(name) for name in runs.values},
    }


def _cost(folder: Path, name: str, notes: Sequence[Document]) -> dict[str, float]:
    """In a process of its own, so that the peak is its own."""
    texts = [note.text for note in leading(notes, _COST_CHARACTERS) or notes[:1]]
    command = [sys.executable, "-P", "-m", "redaction.analysis.cost", str(folder), name]
    return json.loads(
        subprocess.run(command, input=json.dumps(texts), stdout=subprocess.PIPE, text=True, check=True).stdout
    )


def _tables(rows: dict[str, dict[str, Any]], costs: dict[str, dict[str, float]]) -> Iterator[Table]:
    measures = {
        "Precision": "precision",
        "Recall": "recall",
        "F1": "f1",
        "Covered": "char_recall",
        "Leakage": "leakage",
    }
    for test in next(iter(rows.values())):
        cells = [[name, *(f"{100 * row[test][key]:.1f}" for key in measures.values())] for name, row in rows.items()]
        yield Table(
            test, test, "Percentages. results.json has intervals.", [("", each) for each in ("", *measures)], cells
        )
    cells = [[name, *(f"{each:,.0f}" for each in cost.values())] for name, cost in costs.items()]
    columns = [("", each) for each in ("Detector", "Characters a second", "Peak memory, MB", "Peak GPU memory, MB")]
    yield Table("costs", "Cost", "Each in a fresh process, on the first test notes.", columns, cells)
