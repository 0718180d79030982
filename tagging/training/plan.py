"""Check a model and its settings, then train a tagger. Every command that trains a tagger goes through this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch

from corpus.annotations.inputs import notes_fingerprint
from corpus.document import Document
from corpus.languages import main_languages
from pretrain.distributed.precision import resolve_precision
from pretrain.lineage import FROM_SCRATCH, Lineage, TrainingRun, lineage_of_vectors
from pretrain.modeling.memory import keep_freed_memory
from pretrain.modeling.sparse_backward import use_sparse_backward
from runkit.errors import UserError, did_you_mean
from runkit.files import AnyPath
from runkit.progress import warn
from tagging.models.dictionary import DictionaryMatcher
from tagging.models.vectors import find_vectors, vectors_fingerprint
from tagging.scores.spans import score_tagger
from tagging.settings import SMALL_MODELS, FinetuneSettings, model_family
from tagging.tagger import Tagger, get_model_class
from tagging.tags import TagSet
from tagging.training.batches import TrainingNotes, notes_for_epoch
from tokenization.hub import ModelFolder, find_model, resolve_length


class TrainingResult(NamedTuple):
    """A trained tagger, with the report of its training."""

    tagger: Tagger
    report: dict[str, Any]  # the contents of report.json


@dataclass(frozen=True)
class TrainingPlan:
    """A model and its settings, checked and ready to train."""

    family: str  # "transformer" or one of `SMALL_MODELS`
    base: ModelFolder | None  # the checkpoint that a transformer starts from
    settings: FinetuneSettings  # with the family's defaults filled in
    more_types: tuple[str, ...] = ()  # entity types to tag besides those in the first epoch's notes
    sparse_backward: bool = False  # see `pretrain.modeling.sparse_backward`

    @classmethod
    def from_settings(cls, model: AnyPath, settings: FinetuneSettings, warns: bool = False) -> Self:
        """Make a plan, and raise `UserError` for anything that can be found wrong before training.

        With `warns`, also warn about settings that have no effect on this model.
        """
        family = model_family(model)
        if warns:
            _warn_about_unused_settings(settings, family)
        settings = settings.resolved(family).to_finetune_settings()
        # These two calls only check: each raises if its setting cannot be used.
        resolve_precision(settings.precision)
        if settings.vectors:
            find_vectors(settings.vectors)
        base_model = _find_encoder(model, settings) if family == "transformer" else None
        return cls(family, base_model, settings)

    def inputs(self) -> dict[str, str]:
        """Return the fingerprints of the base model and the pretrained vectors, for a stage's manifest."""
        if self.base:
            modified_ns = max(path.stat().st_mtime_ns for path in self.base.weights())
            return {"base model": _cached_fingerprint(self.base, modified_ns)}
        vectors = vectors_fingerprint(self.settings.vectors) if self.settings.vectors else "none"
        return {"base model": self.family, "vectors": vectors}

    def train(self, train_notes: TrainingNotes, dev_notes: Sequence[Document], scratch: Path) -> TrainingResult:
        """Train a tagger. Checkpoints go into `scratch`, and training resumes from one that is there."""
        return next(self.train_averages(train_notes, dev_notes, scratch, [self.settings.average_last]))

    def train_averages(
        self, train_notes: TrainingNotes, dev_notes: Sequence[Document], scratch: Path, average_shares: Sequence[float]
    ) -> Iterator[TrainingResult]:
        """Train once, then yield a result for each value of `average_last` in `average_shares`.

        The taggers share one model, so each is valid only until the next one is yielded.
        """
        first_notes = notes_for_epoch(train_notes, 1)
        tag_set = self._make_tag_set(first_notes)
        common_report = {"base_model": self.base.name if self.base else self.family}
        own_run = TrainingRun(stage="finetune", corpus_fingerprint=notes_fingerprint(first_notes))
        lineage = self._starting_lineage().followed_by(own_run)
        languages = main_languages(note.text for note in first_notes)

        if self.family == "dictionary":
            tagger = Tagger(DictionaryMatcher.from_notes(tag_set, first_notes), lineage, languages=languages)
            for _ in average_shares:
                yield TrainingResult(tagger, common_report | {"dev": score_tagger(tagger.tag_many, dev_notes)})
            return

        from tagging.training.loop import FinetuningTrainer

        torch.manual_seed(self.settings.seed)
        # A transformer starts from its checkpoint. The other models build a vocabulary from the training texts.
        starting_point = self.base or [note.text for note in first_notes]
        model = get_model_class(self.family).create(tag_set, starting_point, self.settings)
        if self.sparse_backward:
            use_sparse_backward(model)
        keep_freed_memory()
        trainer = FinetuningTrainer(self.settings, model, self.base, train_notes, dev_notes, scratch)
        for report in trainer.run(average_shares):
            yield TrainingResult(Tagger(model, lineage, languages=languages), common_report | report)

    def _starting_lineage(self) -> Lineage:
        """Return the lineage of the encoder or the vectors that training starts from."""
        source = self.base or (find_vectors(self.settings.vectors) if self.settings.vectors else None)
        if source is None:
            return Lineage(base_model=FROM_SCRATCH)
        if isinstance(source, Path):
            return lineage_of_vectors(source)
        # Imported here, because it loads transformers and the small models do not need that.
        from pretrain.ancestry import lineage_of

        return lineage_of(source)

    def _make_tag_set(self, notes: Sequence[Document]) -> TagSet:
        types = {span.type for note in notes for span in note.spans}
        types.update(self.more_types)
        if not types:
            raise UserError("The training notes have no labelled span. Label the notes of more patients.")
        return TagSet(tuple(sorted(types)))


def _warn_about_unused_settings(settings: FinetuneSettings, family: str) -> None:
    if unused := settings.ineffective_fields(family):
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in unused)
        model_name = "an encoder" if family == "transformer" else family
        warn(f"{flags}: no effect on {model_name}")


def _find_encoder(model: AnyPath, settings: FinetuneSettings) -> ModelFolder:
    """Find or download the encoder, and check that `settings` suit it."""
    from pretrain.modeling.loading import load_config

    is_bare_name = not Path(model).exists() and "/" not in str(model)
    if is_bare_name and (hint := did_you_mean(str(model), SMALL_MODELS)):
        raise UserError(f"The model '{model}' is not a folder or one of {', '.join(SMALL_MODELS)}.{hint}")
    base_model = find_model(model)
    load_config(base_model, settings)
    resolve_length(settings.max_length, base_model)
    return base_model


@lru_cache(maxsize=64)
def _cached_fingerprint(base_model: ModelFolder, _modified_ns: int) -> str:
    """Hash the model's files once. `_modified_ns` is part of the cache key, so changed weights are hashed again."""
    return base_model.fingerprint()
