"""The `distill` stage: make a small, fast de-identifier that imitates a large one."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

from corpus.annotations.inputs import named_files, notes_fingerprint
from corpus.annotations.splitting import split_by_patient
from corpus.document import Document
from corpus.hf_datasets import accepts_datasets
from redaction.deidentifier import DESCRIPTION, Deidentifier, read_description, write_deidentifier
from redaction.detection.detectors.plugin import is_plugin
from redaction.detection.detectors.tagger import TaggerDetector
from redaction.detection.ensemble import DetectorEnsemble
from redaction.detection.findings import hidden_spans
from redaction.detection.fusion import calibration
from redaction.detection.fusion.resolver import SpanResolver
from redaction.detection.profile import PROFILE
from redaction.settings import RULE_DETECTORS, DistillSettings
from redaction.training.data import TrainingData, count_characters, take_first_characters
from redaction.training.fusing import fusion_notes, learn_fusion
from redaction.training.inputs import count_patients, read_sample
from redaction.training.student import StudentTrainer
from runkit.errors import UserError
from runkit.extras import import_extra
from runkit.files import AnyPath, files_under, fingerprint, write_json
from runkit.manifest import StageKind
from runkit.progress import say, warn
from runkit.stage import check_inputs_survive, open_stage
from tagging.scores.spans import score_spans

DISTILL = StageKind(
    "distill", format_version=1, outputs=(DESCRIPTION, PROFILE, "report.json", "tagger", *RULE_DETECTORS)
)

_MAX_UNLABELLED_NOTES = 2_000
# The teacher reads the user's notes once more to label them, so they are limited to this share of `--tokens`.
_MAX_UNLABELLED_SHARE = 0.15
_HELD_OUT_SHARE = 0.15
_MAX_HELD_OUT_TOKENS = 12_000


@accepts_datasets
def distill(
    deidentifier: AnyPath, out: AnyPath, settings: DistillSettings | None = None, *, overwrite: bool = False
) -> Path:
    """Train a small int8 de-identifier to imitate a large one. It works wherever the large one does.

    Calling it again continues an interrupted run, and does nothing if the run is complete.

    Args:
        deidentifier: The teacher, which is the output folder of `fit`.
        out: The folder to write. Its `report.json` has the student's agreement with the teacher, and its speed.
        settings: The flags of `bingli distill`, such as the unlabelled notes to learn from.
        overwrite: Replace a student in `out` that was made from other inputs or settings.

    Returns:
        The path of `out`.

    Raises:
        UserError: The teacher has no BERT-like tagger, the `onnx` extra is missing, a note cannot be read, or `out`
            holds a different result.

    Example:
        >>> folder = bingli.distill("deid", "fast", bingli.DistillSettings(unlabelled=["notes"]))
        >>> bingli.redact(["archive"], "released", folder)
    """
    settings = settings or DistillSettings()
    folder, out = Path(deidentifier), Path(out)
    for module in ("onnx", "onnxruntime"):
        import_extra(module, "onnx", "`bingli distill`")
    kinds = read_description(folder)["detectors"]
    if "tagger" not in kinds:
        raise UserError(f"{folder} has no tagger to distil. Run `bingli fit` with its default detectors.")
    stage_kind = replace(DISTILL, outputs=(*DISTILL.outputs, *(name for name in kinds if is_plugin(kinds[name]))))
    check_inputs_survive([folder, *named_files(settings.unlabelled)], out, stage_kind)
    if out.resolve().is_relative_to(folder.resolve()):
        raise UserError(f"{out} is inside the teacher's folder. Choose another --out.")

    teacher = Deidentifier.load(folder)
    tagger = teacher.ensemble.detectors["tagger"]
    assert isinstance(tagger, TaggerDetector)
    language = "zh" if "zh" in teacher.languages or not teacher.languages else "en"
    trainer = StudentTrainer(folder / "tagger", tagger.tagger, language, settings)
    unlabelled = read_sample(settings.unlabelled, _MAX_UNLABELLED_NOTES, settings)

    inputs = {"teacher": fingerprint(files_under(folder)), "unlabelled notes": notes_fingerprint(unlabelled)}
    with open_stage(out, stage_kind, settings, inputs, overwrite) as stage:
        if stage.complete:
            return out
        own_notes, held_out = _split_notes(unlabelled, trainer.data, settings)
        if own_notes:
            say("distill: labelling your notes with the teacher")
        pseudo_labelled, _ = _label(teacher, own_notes)
        say("distill: training the student")
        student_tagger = TaggerDetector(trainer.train(pseudo_labelled, stage.scratch))

        ensemble = _student_ensemble(teacher, student_tagger)
        write_deidentifier(stage.draft, ensemble, _student_resolver(teacher, ensemble, trainer.data), teacher.languages)
        if (folder / PROFILE).is_file():
            shutil.copyfile(folder / PROFILE, stage.draft / PROFILE)
        report = {"language": language, "detectors": list(ensemble.detectors)}
        comparison = _compare(teacher, Deidentifier.load(stage.draft), held_out, trainer.data, settings)
        write_json(stage.draft / "report.json", report | comparison)
        stage.publish(language=language)
    return out


def _split_notes(
    notes: list[Document], data: TrainingData, settings: DistillSettings
) -> tuple[list[Document], list[Document]]:
    """Return a sample of the notes to train on, and one of other patients to compare the two de-identifiers on."""
    notes = [note for note in notes if note.text.strip()]
    held_out: list[Document] = []
    if notes and count_patients(notes) > 1:
        notes, held_out = split_by_patient(notes, (1 - _HELD_OUT_SHARE, _HELD_OUT_SHARE), settings.seed)
    max_tokens = round(_MAX_UNLABELLED_SHARE * settings.tokens)
    return _sample(notes, max_tokens, data), _sample(held_out, _MAX_HELD_OUT_TOKENS, data)


def _sample(notes: list[Document], max_tokens: int, data: TrainingData) -> list[Document]:
    """Return random notes of up to `max_tokens` in all. A long note is cut, so that it cannot take them all."""
    max_characters = data.tokens_to_characters(max_tokens)
    shuffled = Random(0).sample(notes, len(notes))
    shortened = [replace(note, text=note.text[: max_characters // 10]) for note in shuffled]
    return take_first_characters(shortened, max_characters)


def _label(deidentifier: Deidentifier, notes: Sequence[Document]) -> tuple[list[Document], float]:
    """Return the notes with the spans that the de-identifier hides, and the seconds that it took."""
    start = time.perf_counter()
    by_note = deidentifier.decide(notes)
    seconds = time.perf_counter() - start
    labelled = [replace(note, spans=tuple(hidden_spans(found))) for note, found in zip(notes, by_note, strict=True)]
    return labelled, seconds


def _student_ensemble(teacher: Deidentifier, tagger: TaggerDetector) -> DetectorEnsemble:
    """Return the teacher's rules, lists and plug-ins, with `tagger` in place of all its models."""
    detectors = teacher.ensemble.detectors | {"tagger": tagger}
    kept = {
        name: detector
        for name, detector in detectors.items()
        if detector is tagger or detector.kind in RULE_DETECTORS or is_plugin(detector.kind)
    }
    if left_out := [name for name in detectors if name not in kept]:
        warn(f"the student has no {' or '.join(left_out)} detector, and finds only the types that `tagger` knows")
    return DetectorEnsemble(kept)


def _student_resolver(teacher: Deidentifier, ensemble: DetectorEnsemble, data: TrainingData) -> SpanResolver:
    """Return the teacher's resolver, whose fusion may have learned from labelled notes, if it fits the detectors."""
    resolver = teacher.resolver
    if resolver.threshold != calibration.OFF:
        warn(
            "the student keeps the teacher's recall threshold, but not its guarantee. To calibrate it, run "
            "`bingli fit --start STUDENT --target-recall`."
        )
    names = list(ensemble.detectors)
    if resolver.fusion.detectors == names:
        return resolver
    if resolver.fusion.method != "svm":
        return replace(resolver, fusion=replace(resolver.fusion, detectors=names))
    notes = fusion_notes(data, [])
    return replace(resolver, fusion=learn_fusion(notes, ensemble.find(notes)))


def _compare(
    teacher: Deidentifier,
    student: Deidentifier,
    held_out: list[Document],
    data: TrainingData,
    settings: DistillSettings,
) -> dict[str, Any]:
    """Score the student against the teacher's spans, and time both from text to spans."""
    num_characters = data.tokens_to_characters(min(_MAX_HELD_OUT_TOKENS, settings.tokens))
    notes = held_out or data.generate("distill agreement", num_characters)
    student.decide(notes[:1])  # The first call also starts its threads.
    teacher_notes, teacher_seconds = _label(teacher, notes)
    student_notes, student_seconds = _label(student, notes)
    pairs = zip(teacher_notes, student_notes, strict=True)
    scores = score_spans((expected.spans, found.spans) for expected, found in pairs)

    source = "unlabelled" if held_out else "synthetic"
    speed_up = teacher_seconds / student_seconds
    say(
        f"distill: on held-out {source} notes, the student hides {scores['char_recall']:.1%} of the characters that "
        f"the teacher hides, with a span F1 of {100 * scores['f1']:.1f}, and is {speed_up:.1f}x as fast"
    )
    num_characters = count_characters(notes)
    agreement = {name: scores[name] for name in ("precision", "recall", "f1", "char_recall")}
    teacher_spans = sum(len(note.spans) for note in teacher_notes)
    return {
        "agreement": {"notes": source, "characters": num_characters, "teacher_spans": teacher_spans} | agreement,
        "speed": {
            "teacher_characters_per_second": round(num_characters / teacher_seconds),
            "student_characters_per_second": round(num_characters / student_seconds),
            "speed_up": round(speed_up, 1),
        },
    }
