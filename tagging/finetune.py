"""The `finetune` stage: train a tagger, from an encoder checkpoint or from scratch."""

from collections.abc import Sequence
from pathlib import Path

from corpus.annotations import read_annotated
from corpus.annotations.inputs import notes_fingerprint
from corpus.annotations.splitting import warn_about_overlap
from corpus.document import Document, without_overlaps
from corpus.settings import AnnotationSettings
from runkit.errors import UserError
from runkit.files import AnyPath, write_json
from runkit.manifest import StageKind
from runkit.progress import warn
from runkit.stage import open_stage
from tagging.settings import FinetuneSettings
from tagging.training.plan import TrainingPlan
from tokenization.settings import DEFAULT_MODEL

TAGGER_FILES = (
    *("tagger.json", "config.json", "tokenizer.json", "tokenizer_config.json", "vocab.txt", "encoder"),
    *(f"{name}.safetensors" for name in ("model", "inner", "recurrent", "crf", "weights")),
    *("vocabulary.json", "mentions.json"),
)
FINETUNE = StageKind("finetune", format_version=1, outputs=(*TAGGER_FILES, "report.json"))


def finetune(
    train: AnyPath,
    dev: AnyPath,
    out: AnyPath,
    model: AnyPath = DEFAULT_MODEL,
    settings: FinetuneSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Train a tagger on the labelled notes `train`, keep the epoch that scores best on `dev`, and save it in `out`."""
    settings, out = settings or FinetuneSettings(), Path(out)
    training_notes, dev_notes = read_labelled(train, settings), read_labelled(dev, settings)
    plan = TrainingPlan.from_settings(model, settings, warns=True)
    if plan.base and plan.base.path.resolve() == out.resolve():
        raise UserError(f"The base model lies in {out}, where this run would replace it. Name another --out.")
    with open_stage(
        out, FINETUNE, settings, label_inputs(training_notes, dev_notes) | plan.inputs(), overwrite
    ) as stage:
        if stage.complete:
            return out
        warn_about_labels(training_notes, dev_notes)
        tagger, report = plan.train(training_notes, dev_notes, stage.scratch)
        tagger.save(stage.draft)
        write_json(stage.draft / "report.json", report)
        stage.publish(**plan.settings.decisive() | tagger.model.options)
    return out


def label_inputs(train: Sequence[Document], dev: Sequence[Document]) -> dict[str, str]:
    return {"training notes": notes_fingerprint(train), "dev notes": notes_fingerprint(dev)}


def read_labelled(path: AnyPath, settings: AnnotationSettings) -> list[Document]:
    notes = read_annotated(path, settings)
    if not any(note.spans for note in notes):
        raise UserError(f"{path} has no labelled span. Name a file whose 'entities' are filled in.")
    return notes


def warn_about_labels(train: Sequence[Document], other: Sequence[Document], name: str = "dev") -> None:
    warn_about_overlap(train, other, name)
    known, needed = ({span.type for note in notes for span in note.spans} for notes in (train, other))
    if unseen := sorted(needed - known):
        remedy = "" if needed & known else "; --label-map brings two schemes together"
        warn(f"the training notes have no {', '.join(unseen)}, so the tagger will never find one in {name}{remedy}")
    if name == "dev" and (overlapping := sum(len(note.spans) - len(without_overlaps(note.spans)) for note in train)):
        warn(f"{overlapping} training span(s) overlap a longer one and are left out")
