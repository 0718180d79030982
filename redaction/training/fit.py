"""The `fit` stage: train the detectors and their fusion into one portable folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from corpus.document import Document
from redaction.deidentifier import DESCRIPTION, write_deidentifier
from redaction.detection.detectors.tagger import TaggerDetector
from redaction.detection.ensemble import DetectorEnsemble
from redaction.detection.findings import Findings, hidden_spans
from redaction.detection.fusion.calibration import Calibration, calibrate, patients_needed
from redaction.detection.fusion.resolver import SpanResolver
from redaction.detection.fusion.voting import Fusion
from redaction.detection.profile import PROFILE, Profile
from redaction.settings import FitSettings
from redaction.training.agreement import agreed_passages
from redaction.training.data import TrainingData
from redaction.training.detectors import Trainer, check_models, create_plugins
from redaction.training.fusing import fusion_notes, learn_fusion
from redaction.training.inputs import FitInputs, drawn
from runkit.errors import UserError
from runkit.files import AnyPath, read_json, write_json
from runkit.manifest import StageKind
from runkit.progress import say, warn
from runkit.stage import open_stage
from tagging.scores.spans import score_spans

FIT = StageKind(
    "fit",
    format_version=1,
    outputs=(DESCRIPTION, PROFILE, "report.json", "rules", "gazetteer", "tagger", "bilstm", "seq2seq"),
)
_MOST_UNLABELLED_TOKENS = 80_000


def fit(
    out: AnyPath,
    train: AnyPath | None = None,
    dev: AnyPath | None = None,
    settings: FitSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Train a de-identifier into `out`: on made-up notes and, if there are any, on the labelled notes `train`."""
    settings, out = settings or FitSettings(), Path(out)
    if settings.unlabelled and "tagger" not in settings.detectors:
        raise UserError("--unlabelled adapts the tagger, which is not among the detectors. Add it, or leave that out.")
    if any(each and each.resolve().is_relative_to(out.resolve()) for each in (settings.start, *settings.tagger)):
        raise UserError(f"What this run starts from lies in {out}, where it would be replaced. Name another --out.")
    DetectorEnsemble.untrained().extended(settings)
    given = [TaggerDetector.load(folder) for folder in settings.tagger]
    plugins = create_plugins(settings)
    inputs = FitInputs.read(train, dev, settings)
    if settings.start and settings.language == "auto" and (settings.start / "report.json").is_file():
        inputs = replace(inputs, language=read_json(settings.start / "report.json")["language"])
    material = TrainingData(settings, inputs.language, inputs.train, inputs.carrier)
    fingerprints = check_models(material) | inputs.fingerprints(settings)
    fingerprints |= {f"{kind} plug-in": plugin.fingerprint() for kind, plugin in plugins.items()}
    stage_kind = replace(FIT, outputs=(*FIT.outputs, *plugins))
    with open_stage(out, stage_kind, settings, fingerprints, overwrite) as stage:
        if stage.complete:
            return out
        trainer, notes = Trainer(material, inputs.dev, stage.scratch), fusion_notes(material, inputs.dev)
        ensemble = trainer.ensemble(given, plugins)
        resolver, findings = _fused(ensemble, notes, settings)
        if inputs.unlabelled and (agreed := _agreed(ensemble, resolver, inputs.unlabelled, material)):
            ensemble = DetectorEnsemble(ensemble.detectors | {"tagger": trainer.adapted(agreed)})
            resolver, findings = _fused(ensemble, notes, settings)
        report: dict[str, Any] = {"language": inputs.language, "detectors": list(ensemble.detectors)}
        home = min(len(inputs.dev), len(notes)) or len(notes)
        decisions = resolver.decide(notes[:home], findings[:home])
        Profile.of(inputs.train or notes, notes[:home], decisions).save(stage.draft)
        if inputs.dev:
            report["dev"] = score_spans(
                zip((note.spans for note in notes[:home]), map(hidden_spans, decisions), strict=True)
            )
            say(f"fit: dev F1 {100 * report['dev']['f1']:.1f}, {report['dev']['char_recall']:.1%} of its PHI covered")
        if settings.target_recall:
            decisions = resolver.decide(inputs.calibration, ensemble.find(inputs.calibration))
            calibration = calibrate(inputs.calibration, decisions, settings.target_recall)
            resolver = replace(resolver, threshold=calibration.threshold)
            report["calibration"] = calibration._asdict() | {"is_met": calibration.is_met}
            _announce(calibration)
        write_deidentifier(stage.draft, ensemble, resolver)
        write_json(stage.draft / "report.json", report)
        stage.publish(language=inputs.language)
    return out


def _fused(
    ensemble: DetectorEnsemble, notes: Sequence[Document], settings: FitSettings
) -> tuple[SpanResolver, list[Findings]]:
    say("fit: the detectors vote on notes that they have not seen")
    findings = ensemble.find(notes)
    fusion = (
        learn_fusion(notes, findings) if settings.fusion == "svm" else Fusion(settings.fusion, list(ensemble.detectors))
    )
    return SpanResolver(fusion, "boundaries" not in settings.without, "consistency" not in settings.without), findings


def _agreed(
    ensemble: DetectorEnsemble, resolver: SpanResolver, notes: Sequence[Document], material: TrainingData
) -> list[Document]:
    share = material.in_characters(_MOST_UNLABELLED_TOKENS) / max(sum(len(note.text) for note in notes), 1)
    notes = drawn(notes, max(round(share * len(notes)), 1))
    pairs = zip(notes, resolver.decide(notes, ensemble.find(notes)), strict=True)
    agreed = [passage for note, decisions in pairs for passage in agreed_passages(note, decisions)]
    if not any(passage.spans for passage in agreed):
        warn("the detectors agree on no PHI in the unlabelled notes, so the tagger is not adapted to them")
        return []
    return agreed


def _announce(found: Calibration) -> None:
    bound = f"a mean recall of {found.bound:.1%} for a new patient like these {found.patients}"
    if found.is_met:
        say(f"fit: the calibration notes support {bound}")
    elif found.patients < patients_needed(found.target):
        warn(
            f"the sample is too small to promise {found.target}: that takes {patients_needed(found.target)} patients. "
            f"It supports {bound}."
        )
    else:
        warn(f"no threshold reaches {found.target}, as some PHI gets no vote at all. The notes support {bound}.")
