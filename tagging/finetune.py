"""The `finetune` stage: train a tagger, from an encoder checkpoint or from scratch."""

from collections.abc import Sequence
from pathlib import Path

from corpus.annotations import read_annotated
from corpus.annotations.inputs import notes_fingerprint
from corpus.annotations.splitting import warn_about_overlap
from corpus.document import Document, without_overlaps
from corpus.hf_datasets import accepts_datasets
from corpus.settings import AnnotationSettings
from runkit.errors import UserError
from runkit.files import AnyPath, write_json
from runkit.manifest import StageKind
from runkit.progress import warn
from runkit.stage import check_inputs_survive, open_stage
from tagging.models.vectors import find_vectors
from tagging.settings import FinetuneSettings
from tagging.training.plan import TrainingPlan
from tokenization.settings import DEFAULT_MODEL

# Everything that a tagger's folder can hold. Each kind of model writes only some of these.
TAGGER_FILES = (
    "tagger.json",
    "lineage.json",
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.txt",
    "encoder",
    "model.safetensors",
    "inner.safetensors",
    "recurrent.safetensors",
    "crf.safetensors",
    "weights.safetensors",
    "vocabulary.json",
    "mentions.json",
)
FINETUNE = StageKind("finetune", format_version=1, outputs=(*TAGGER_FILES, "report.json"))


@accepts_datasets
def finetune(
    train: AnyPath,
    dev: AnyPath,
    out: AnyPath,
    model: AnyPath = DEFAULT_MODEL,
    settings: FinetuneSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Train a tagger on labelled notes, and save the epoch with the best F1 on the dev notes.

    Calling it again with the same arguments resumes an interrupted run, and does nothing after a finished one.

    Args:
        train: The labelled training notes, in any supported format.
        dev: The labelled notes that are scored after each epoch.
        out: The folder for the tagger and its report.json.
        model: The hub name or folder of an encoder, or one of "cnn", "bilstm", "word-bilstm" and "dictionary".
        settings: The training settings. Their defaults depend on the model.
        overwrite: Replace a result in `out` that was made with other inputs or settings.

    Returns:
        The folder `out`, which `Tagger.load` opens.

    Raises:
        UserError: The notes or the model cannot be used, `out` holds another result, or training diverges.
        Interrupted: A signal stopped training, after a checkpoint was saved.

    Example:
        >>> settings = bingli.FinetuneSettings(epochs=3, crf=True)
        >>> folder = bingli.finetune("train.jsonl", "dev.jsonl", "tagger", "bert-base-chinese", settings)
        >>> tagger = bingli.Tagger.load(folder)
    """
    settings = settings or FinetuneSettings()
    out = Path(out)
    train_notes = read_labelled(train, settings)
    dev_notes = read_labelled(dev, settings)
    plan = TrainingPlan.from_settings(model, settings, warns=True)
    check_inputs_survive(pretrained_paths(plan), out, FINETUNE)

    inputs = label_fingerprints(train_notes, dev_notes) | plan.inputs()
    with open_stage(out, FINETUNE, settings, inputs, overwrite) as stage:
        if stage.complete:
            return out
        warn_about_labels(train_notes, dev_notes)
        tagger, report = plan.train(train_notes, dev_notes, stage.scratch)
        tagger.save(stage.draft)
        write_json(stage.draft / "report.json", report)
        resolved_settings = plan.settings.result_fields() | tagger.model.options
        stage.publish(**resolved_settings)
    return out


def pretrained_paths(plan: TrainingPlan) -> list[Path]:
    """Return the paths of the base model and the pretrained vectors, for `check_inputs_survive`."""
    if plan.base:
        return [plan.base.path, *plan.base.weights()]
    if not plan.settings.vectors:
        return []
    vectors = find_vectors(plan.settings.vectors)
    return [vectors if isinstance(vectors, Path) else vectors.path]


def label_fingerprints(train_notes: Sequence[Document], dev_notes: Sequence[Document]) -> dict[str, str]:
    """Return the fingerprints of the labelled notes, for a stage's manifest."""
    return {"training notes": notes_fingerprint(train_notes), "dev notes": notes_fingerprint(dev_notes)}


def read_labelled(path: AnyPath, settings: AnnotationSettings) -> list[Document]:
    """Read annotated notes, and raise `UserError` if none of them has a span."""
    notes = read_annotated(path, settings)
    if not any(note.spans for note in notes):
        raise UserError(f"{path} has no labelled span. Use a file whose 'entities' are filled in.")
    return notes


def warn_about_labels(train_notes: Sequence[Document], eval_notes: Sequence[Document], name: str = "dev") -> None:
    """Warn about data shared with the evaluation set `name`, types that only it has, and overlapping training spans."""
    warn_about_overlap(train_notes, eval_notes, name)

    train_types = _entity_types(train_notes)
    eval_types = _entity_types(eval_notes)
    if unseen_types := sorted(eval_types - train_types):
        message = f"the training notes have no {', '.join(unseen_types)}, so the tagger will never find one in {name}"
        if train_types.isdisjoint(eval_types):
            message += "; use --label-map to map both label schemes to the same types"
        warn(message)

    # This is about the training notes alone, so it is not repeated for each test set.
    if name == "dev":
        num_overlapping = sum(len(note.spans) - len(without_overlaps(note.spans)) for note in train_notes)
        if num_overlapping:
            warn(f"{num_overlapping} training span(s) overlap a longer one and are left out")


def _entity_types(notes: Sequence[Document]) -> set[str]:
    return {span.type for note in notes for span in note.spans}
