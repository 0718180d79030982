"""The `fit` stage: train the detectors and their fusion, and write them to one portable folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from corpus.annotations.inputs import named_files
from corpus.document import Document
from corpus.hf_datasets import accepts_datasets
from redaction.deidentifier import DESCRIPTION, write_deidentifier
from redaction.detection.detectors.plugin import PluginDetector
from redaction.detection.detectors.tagger import TaggerDetector
from redaction.detection.ensemble import DetectorEnsemble
from redaction.detection.findings import Decision, Findings, hidden_spans
from redaction.detection.fusion.calibration import Calibration, calibrate, patients_needed
from redaction.detection.fusion.resolver import SpanResolver
from redaction.detection.fusion.voting import Fusion
from redaction.detection.profile import PROFILE, Profile
from redaction.settings import BUILT_IN_DETECTORS, FitSettings
from redaction.training.data import TrainingData, count_characters
from redaction.training.detectors import DetectorTrainer, check_models, create_plugins
from redaction.training.fusing import fusion_notes, learn_fusion
from redaction.training.inputs import FitInputs, sample_notes
from redaction.training.self_training import confident_passages
from runkit.errors import UserError
from runkit.files import AnyPath, write_json
from runkit.manifest import Manifest, StageKind, describe_changes, read_manifest
from runkit.progress import say, warn
from runkit.stage import check_inputs_survive, open_stage, previous_manifests
from tagging.scores.spans import score_spans

FIT = StageKind("fit", format_version=1, outputs=(DESCRIPTION, PROFILE, "report.json", *BUILT_IN_DETECTORS))
# The first release had another default encoder for English, and read fewer file formats. Its runs lack this input.
_RELEASE_MARK = {"defaults of bingli": "2"}
_FIRST_RELEASE_ENGLISH_ENCODER = "dslim/bert-base-NER"
_MAX_SELF_TRAINING_TOKENS = 80_000


@accepts_datasets
def fit(
    out: AnyPath,
    train: AnyPath | None = None,
    dev: AnyPath | None = None,
    settings: FitSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Train a de-identifier on synthetic notes and, if there are any, on labelled notes.

    Calling it again continues an interrupted run, and does nothing if the run is complete.

    Args:
        out: The folder to write. `Deidentifier.load` opens it.
        train: Labelled notes to train the detectors on.
        dev: Labelled notes to train the fusion on. By default, a fifth of `train` is set aside for this.
        settings: The flags of `bingli fit`.
        overwrite: Replace a de-identifier in `out` that was made from other inputs or settings.

    Returns:
        The path of `out`.

    Raises:
        UserError: An input, a model or a plug-in cannot be used, or `out` holds a different result.

    Example:
        >>> folder = bingli.fit("deid", "labels/train.jsonl", "labels/dev.jsonl")
        >>> bingli.Deidentifier.load(folder).redact("电话13800000000")
        '电话[CONTACT]'
    """
    settings = settings or FitSettings()
    out = Path(out)
    check_settings(settings)
    extra_taggers = [TaggerDetector.load(folder) for folder in settings.tagger]
    plugins = create_plugins(settings)
    inputs, data, fingerprints = _read_inputs(train, dev, settings, plugins, previous_manifests(out, FIT))
    stage_kind = _stage_kind(out, [*plugins, *(f"tagger-{number}" for number, _ in enumerate(extra_taggers, 2))])
    check_inputs_survive(_input_paths(train, dev, settings), out, stage_kind)
    with open_stage(out, stage_kind, settings, fingerprints, overwrite) as stage:
        if stage.complete:
            return out
        trainer = DetectorTrainer(data, inputs.dev, stage.scratch)
        ensemble = trainer.train_ensemble(extra_taggers, plugins)
        held_out = fusion_notes(data, inputs.dev)
        resolver, findings = _train_resolver(ensemble, held_out, settings)

        if pseudo_labelled := _pseudo_label(ensemble, resolver, inputs.unlabelled, data):
            ensemble = DetectorEnsemble(ensemble.detectors | {"tagger": trainer.adapt_tagger(pseudo_labelled)})
            resolver, findings = _train_resolver(ensemble, held_out, settings)

        report: dict[str, Any] = {"language": inputs.language, "detectors": list(ensemble.detectors)}
        # The held-out notes start with the dev notes. Without dev notes, they are all synthetic.
        eval_notes = held_out[: len(inputs.dev)] if inputs.dev else held_out
        decisions = resolver.decide(eval_notes, findings[: len(eval_notes)])
        Profile.from_notes(inputs.train or held_out, eval_notes, decisions).save(stage.draft)
        if inputs.dev:
            report["dev"] = _score_dev(eval_notes, decisions)

        if settings.target_recall:
            calibration = _calibrate(ensemble, resolver, inputs.calibration, settings.target_recall)
            resolver = replace(resolver, threshold=calibration.threshold)
            report["calibration"] = calibration._asdict() | {"is_met": calibration.is_met}

        write_deidentifier(stage.draft, ensemble, resolver, data.fitted_languages)
        write_json(stage.draft / "report.json", report)
        stage.publish(language=inputs.language)
    return out


def check_settings(settings: FitSettings) -> None:
    """Raise `UserError` if two settings conflict, or if a file of rules or a list cannot be read."""
    if settings.unlabelled and "tagger" not in settings.detectors:
        raise UserError(
            "--unlabelled adapts the tagger, which is not among the detectors. Add --detectors tagger, or remove "
            "--unlabelled."
        )
    # Read the hospital's rules and lists once now, so that a mistake in them is reported before training.
    DetectorEnsemble.untrained().with_hospital_lists(settings)


def _read_inputs(
    train: AnyPath | None,
    dev: AnyPath | None,
    settings: FitSettings,
    plugins: dict[str, PluginDetector],
    earlier_runs: Sequence[Manifest],
) -> tuple[FitInputs, TrainingData, dict[str, str]]:
    """Read, check and fingerprint the inputs. A run that the first release began gets them as that release saw them."""

    def read(as_first_release: bool) -> tuple[FitInputs, TrainingData, dict[str, str]]:
        inputs = FitInputs.read(train, dev, settings, as_first_release)
        data = TrainingData(settings, inputs.language, inputs.train, inputs.carrier)
        if as_first_release and inputs.language == "en" and not settings.model:
            data = replace(data, settings=settings.model_copy(update={"model": _FIRST_RELEASE_ENGLISH_ENCODER}))
        fingerprints = check_models(data) | inputs.fingerprints(settings)
        fingerprints |= {f"{kind} plug-in": plugin.fingerprint() for kind, plugin in plugins.items()}
        return inputs, data, fingerprints | ({} if as_first_release else _RELEASE_MARK)

    if old_runs := [run for run in earlier_runs if not _RELEASE_MARK.keys() <= run["inputs"].keys()]:
        inputs, data, fingerprints = read(as_first_release=True)
        if not all(describe_changes(run, settings, fingerprints) for run in old_runs):
            return inputs, data, fingerprints
    return read(as_first_release=False)


def _stage_kind(out: Path, extra_detectors: list[str]) -> StageKind:
    """Return `FIT` with the folders of this run's extra detectors, and those of the run that it would replace."""
    earlier_run = read_manifest(out, FIT)
    earlier_outputs = {name.split("/")[0] for name in earlier_run["files"]} if earlier_run else ()
    return replace(FIT, outputs=(*FIT.outputs, *extra_detectors, *earlier_outputs))


def _input_paths(train: AnyPath | None, dev: AnyPath | None, settings: FitSettings) -> list[Path | None]:
    notes = named_files([train, dev, settings.calibration, *settings.unlabelled, *settings.carrier])
    # One file stands for each model, because `out` may be the model's own folder.
    models = [Path(model, "config.json") for model in (settings.model, settings.seq2seq_model) if model]
    return [settings.start, *settings.tagger, *models, *settings.list_files(), *notes]


def _train_resolver(
    ensemble: DetectorEnsemble, held_out: Sequence[Document], settings: FitSettings
) -> tuple[SpanResolver, list[Findings]]:
    """Return the resolver, and the detectors' findings in `held_out`, which the SVM is trained on."""
    say("fit: running the detectors on held-out notes")
    findings = ensemble.find(held_out)
    if settings.fusion == "svm":
        fusion = learn_fusion(held_out, findings)
    else:
        fusion = Fusion(settings.fusion, list(ensemble.detectors))
    resolver = SpanResolver(
        fusion,
        settles_boundaries="boundaries" not in settings.without,
        keeps_consistent="consistency" not in settings.without,
    )
    return resolver, findings


def _pseudo_label(
    ensemble: DetectorEnsemble, resolver: SpanResolver, unlabelled: Sequence[Document], data: TrainingData
) -> list[Document]:
    """Label a sample of the notes, and return the passages on which the detectors agree."""
    if not unlabelled:
        return []
    share = data.tokens_to_characters(_MAX_SELF_TRAINING_TOKENS) / max(count_characters(unlabelled), 1)
    notes = sample_notes(unlabelled, max(round(share * len(unlabelled)), 1))
    decisions = resolver.decide(notes, ensemble.find(notes))
    passages: list[Document] = []
    for note, note_decisions in zip(notes, decisions, strict=True):
        passages += confident_passages(note, note_decisions)
    if not any(passage.spans for passage in passages):
        warn("the detectors agree on no PHI in the unlabelled notes, so the tagger is not adapted to them")
        return []
    return passages


def _score_dev(notes: Sequence[Document], decisions: Sequence[Sequence[Decision]]) -> dict[str, Any]:
    gold = [note.spans for note in notes]
    predicted = [hidden_spans(note_decisions) for note_decisions in decisions]
    scores = score_spans(zip(gold, predicted, strict=True))
    say(f"fit: dev F1 {100 * scores['f1']:.1f}, {scores['char_recall']:.1%} of its PHI characters are hidden")
    return scores


def _calibrate(
    ensemble: DetectorEnsemble, resolver: SpanResolver, notes: Sequence[Document], target: float
) -> Calibration:
    """Choose the recall threshold, and tell the user what it can promise."""
    calibration = calibrate(notes, resolver.decide(notes, ensemble.find(notes)), target)
    bound = f"a mean recall of {calibration.bound:.1%} for a new patient like these {calibration.patients}"
    if calibration.is_met:
        say(f"fit: the calibration notes support {bound}")
    elif calibration.patients < patients_needed(target):
        warn(
            f"the calibration set is too small to promise {target}: that takes {patients_needed(target)} patients. "
            f"It supports {bound}."
        )
    else:
        warn(
            f"no threshold reaches a recall of {target}, because no detector finds some PHI. The notes support {bound}."
        )
    return calibration
