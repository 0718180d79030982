"""The `finetune` stage: train a tagger from an encoder checkpoint."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForTokenClassification

from corpus.annotations import read_annotated
from corpus.document import Document
from pretrain.encoder.memory import keep_freed_memory
from pretrain.engines.base import parameter_groups
from pretrain.engines.ddp import DdpEngine
from pretrain.models import adopt_vocabulary, checked_config, load_model
from pretrain.training.checkpoints import Checkpoints
from runkit.errors import UserError
from runkit.files import AnyPath, fingerprint, write_json
from runkit.manifest import StageKind
from runkit.progress import warn
from runkit.stage import open_stage
from tagging.network import TaggerNetwork
from tagging.settings import FinetuneSettings
from tagging.tagger import DESCRIPTION, INNER_HEAD, Tagger
from tagging.tags import TagSet, without_overlaps
from tagging.training import Example, Finetuning
from tokenization.hub import ModelFolder, find_model, resolve_length
from tokenization.settings import DEFAULT_MODEL
from tokenization.vocabulary import load_mended_tokenizer

_MODEL_FILES = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json", "vocab.txt")
FINETUNE = StageKind("finetune", format_version=1, outputs=(*_MODEL_FILES, DESCRIPTION, INNER_HEAD, "report.json"))


def finetune(
    train: AnyPath,
    dev: AnyPath,
    out: AnyPath,
    model: AnyPath = DEFAULT_MODEL,
    settings: FinetuneSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Train a tagger on the annotated file `train`, keep the epoch that scores best on `dev`, and save it in `out`."""
    settings, out = settings or FinetuneSettings(), Path(out)
    training_notes, dev_notes = read_labelled(Path(train)), read_labelled(Path(dev))
    base = find_model(model)
    if base.path.resolve() == out.resolve():
        raise UserError(f"The base model lies in {out}, where this run would replace it. Name another --out.")
    config, max_length = checked_config(base, settings), resolve_length(settings.max_length, base)
    inputs = {"training notes": fingerprint([Path(train)]), "dev notes": fingerprint([Path(dev)])}
    with open_stage(out, FINETUNE, settings, inputs | {"base model": base.fingerprint()}, overwrite) as stage:
        if stage.complete:
            return out
        tags = TagSet(tuple(sorted({span.type for note in training_notes for span in note.spans})))
        _warn_about_labels(training_notes, dev_notes, tags)
        tokenizer = load_mended_tokenizer(base.path)
        torch.manual_seed(settings.seed)
        network = _new_network(base, config, tokenizer, tags)
        keep_freed_memory()
        engine = DdpEngine(network, _parameter_groups(network, settings), settings)
        tagger = Tagger(network, tokenizer, tags, max_length, engine.precision)
        examples: list[Example] = []
        for note, windows in zip(training_notes, tagger.windows([note.text for note in training_notes]), strict=True):
            examples += zip(
                windows, tags.encode_parts(note.spans, [window.positions for window in windows]), strict=True
            )
        if not examples:
            raise UserError(f"No note in {train} gives a token with {base.name}. Check the file.")
        report = Finetuning(settings, engine, tagger, examples, dev_notes).run(Checkpoints(stage.scratch / "saved", 1))
        tagger.save(stage.draft)
        write_json(stage.draft / "report.json", {"base_model": base.name} | report)
        stage.publish(max_length=max_length, precision=engine.precision)
    return out


def read_labelled(path: Path) -> list[Document]:
    notes = read_annotated(path)
    if not any(note.spans for note in notes):
        raise UserError(f"{path} has no labelled span. Name a file whose 'entities' are filled in.")
    return notes


def warn_about_overlap(train: list[Document], other: list[Document], name: str) -> None:
    patients, texts = {note.patient_id for note in train} - {None}, {note.text for note in train}
    if shared := sum(note.patient_id in patients or note.text in texts for note in other):
        warn(f"{shared} of {len(other)} {name} notes share a patient id or their text with the training notes")


def _warn_about_labels(train: list[Document], dev: list[Document], tags: TagSet) -> None:
    warn_about_overlap(train, dev, "dev")
    if unseen := sorted({span.type for note in dev for span in note.spans} - set(tags.types)):
        warn(f"the training notes have no {', '.join(unseen)}, so the tagger will never find one")
    if overlapping := sum(len(note.spans) - len(without_overlaps(note.spans)) for note in train):
        warn(f"{overlapping} training span(s) overlap a longer one and are left out")


def _new_network(base: ModelFolder, config: Any, tokenizer: Any, tags: TagSet) -> TaggerNetwork:
    id2label = dict(enumerate(tags.names))
    has_same_tags = config.id2label == id2label
    config.id2label, config.label2id = id2label, {name: index for index, name in id2label.items()}
    model, fresh = load_model(AutoModelForTokenClassification, base, config, ignore_mismatched_sizes=True)
    if not isinstance(getattr(model, "classifier", None), torch.nn.Linear):
        raise UserError(f"{base.name} is a {config.model_type} model, which bingli cannot fine-tune. Name a BERT.")
    if not fresh and not has_same_tags:
        # Another tagger's classifier happens to have the right shape, but its rows mean other things.
        model.classifier.reset_parameters()
    adopt_vocabulary(model, base, tokenizer)
    return TaggerNetwork(model)


def _parameter_groups(network: TaggerNetwork, settings: FinetuneSettings) -> list[dict[str, Any]]:
    heads = [*network.model.classifier.parameters(), *network.inner.parameters()]
    encoder = [parameter for parameter in network.parameters() if not any(parameter is head for head in heads)]
    speed = settings.head_learning_rate / settings.learning_rate
    return parameter_groups(encoder, settings.weight_decay) + parameter_groups(heads, settings.weight_decay, speed)
