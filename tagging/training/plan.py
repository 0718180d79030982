"""A model and its settings, checked and ready to train. Every command that trains a tagger makes one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import torch

from corpus.document import Document
from pretrain.distributed.engine import resolve_precision
from pretrain.modeling.memory import keep_freed_memory
from runkit.errors import UserError, did_you_mean
from runkit.files import AnyPath
from runkit.progress import warn
from tagging.models.dictionary import Dictionary
from tagging.models.vectors import find_vectors, vectors_fingerprint
from tagging.scores.spans import score_tagger
from tagging.settings import SMALL_MODELS, FinetuneSettings, family_of
from tagging.tagger import Tagger, model_class
from tagging.tags import TagSet
from tagging.training.examples import TrainingNotes, notes_of
from tokenization.hub import ModelFolder, find_model, resolve_length

Trained = tuple[Tagger, dict[str, Any]]


@dataclass(frozen=True)
class TrainingPlan:
    family: str
    base: ModelFolder | None
    settings: FinetuneSettings
    # Types to tag besides those of the first epoch's notes.
    more_types: tuple[str, ...] = ()

    @classmethod
    def from_settings(cls, model: AnyPath, settings: FinetuneSettings, warns: bool = False) -> Self:
        family, base = family_of(model), None
        if warns and (idle := settings.without_effect(family)):
            flags = ", ".join(f"--{name.replace('_', '-')}" for name in idle)
            warn(f"{flags}: no effect on {'an encoder' if family == 'transformer' else family}")
        settings = FinetuneSettings(**settings.resolved(family).model_dump(include=set(FinetuneSettings.model_fields)))
        resolve_precision(settings.precision)
        if settings.vectors:
            find_vectors(settings.vectors)
        if family == "transformer":
            from pretrain.modeling.loading import checked_config

            if not Path(model).exists() and "/" not in str(model) and (hint := did_you_mean(str(model), SMALL_MODELS)):
                raise UserError(f"The model '{model}' is not a folder or one of {', '.join(SMALL_MODELS)}.{hint}")
            base = find_model(model)
            checked_config(base, settings)
            resolve_length(settings.max_length, base)
        return cls(family, base, settings)

    def inputs(self) -> dict[str, str]:
        vectors = vectors_fingerprint(self.settings.vectors) if self.settings.vectors else "none"
        if not self.base:
            return {"base model": self.family, "vectors": vectors}
        return {"base model": _fingerprint(self.base, max(path.stat().st_mtime_ns for path in self.base.weights()))}

    def train(self, notes: TrainingNotes, dev: Sequence[Document], scratch: Path) -> Trained:
        """`scratch` holds the points to continue from."""
        return next(self.train_averages(notes, dev, scratch, [self.settings.average_last]))

    def train_averages(
        self, notes: TrainingNotes, dev: Sequence[Document], scratch: Path, shares: Sequence[float]
    ) -> Iterator[Trained]:
        """One training, then the tagger for each `average_last` in `shares`. Each takes the place of the one before."""
        first = notes_of(notes, 1)
        tags = TagSet(tuple(sorted({span.type for note in first for span in note.spans}.union(self.more_types))))
        if not tags.types:
            raise UserError("The training notes have no labelled span. Label more patients.")
        report = {"base_model": self.base.name if self.base else self.family}
        if self.family == "dictionary":
            tagger = Tagger(Dictionary.learn(tags, first))
            yield from ((tagger, report | {"dev": score_tagger(tagger.tag_many, dev)}) for _ in shares)
            return
        from tagging.training.loop import Finetuning

        torch.manual_seed(self.settings.seed)
        network = model_class(self.family).new(tags, self.base or [note.text for note in first], self.settings)
        keep_freed_memory()
        for outcome in Finetuning(self.settings, network, self.base, notes, dev).run(scratch, shares):
            yield Tagger(network), report | outcome


@lru_cache(maxsize=64)
def _fingerprint(base: ModelFolder, _modified: int) -> str:
    return base.fingerprint()
