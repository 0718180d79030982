"""Each epoch's batches, as a pure function of the seed and the epoch."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from corpus.document import Document
from runkit.errors import UserError
from tagging.models.token_classifier import Example, TokenClassifier
from tagging.settings import FinetuneSettings
from tagging.training.substitution import substitute_mentions
from tokenization.hub import ModelFolder

_FEWEST_STEPS, _SMALLEST_BATCH, _LARGEST_BATCH = 100, 4, 32
_BATCHES_SORTED_TOGETHER = 8

# The same notes in every epoch, or a source of each epoch's own.
TrainingNotes = Sequence[Document] | Callable[[int], Sequence[Document]]


def notes_of(notes: TrainingNotes, epoch: int) -> Sequence[Document]:
    return notes(epoch) if callable(notes) else notes


class Examples:
    def __init__(
        self, settings: FinetuneSettings, network: TokenClassifier, base: ModelFolder | None, notes: TrainingNotes
    ) -> None:
        self._settings, self._network, self._notes = settings, network, notes
        self._plain = self._cut(notes_of(notes, 1))
        if not self._plain:
            raise UserError("No training note gives a token with this model. Check the file.")
        automatic = min(max(len(self._plain) // _FEWEST_STEPS, _SMALLEST_BATCH), _LARGEST_BATCH)
        self.steps = math.ceil(len(self._plain) / (settings.batch_size or automatic))
        self._smoother = None
        if settings.smoothing and base:
            from tagging.training.smoothing import Smoother

            self._smoother = Smoother(base, network, settings)

    def batches(self, epoch: int) -> list[list[Example]]:
        settings, examples = self._settings, self._plain
        random = np.random.default_rng([settings.seed, epoch])
        if callable(self._notes) and epoch > 1:
            examples = self._cut(self._notes(epoch))
        if settings.substitution:
            seed = int(np.random.SeedSequence([settings.seed, epoch]).generate_state(1)[0])
            examples = self._cut(substitute_mentions(notes_of(self._notes, epoch), settings.substitution, seed))
        parts = np.array_split(random.permutation(len(examples)), min(self.steps, len(examples)))
        if self._network.pads:
            parts = _by_length(parts, np.array([len(window.ids) for window, _ in examples]), random)
        if self._smoother:
            examples = self._smoother.smooth(examples, random.random(len(examples)) < settings.smoothing)
        return [[examples[index] for index in part] for part in parts]

    def _cut(self, notes: Sequence[Document]) -> list[Example]:
        examples: list[Example] = []
        for note, windows in zip(notes, self._network.cut([note.text for note in notes]), strict=True):
            tags = self._network.tags.encode_parts(note.spans, [window.units for window in windows])
            examples += zip(windows, tags, strict=True)
        return examples


def _by_length(parts: list[np.ndarray], lengths: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    regrouped = []
    for start in range(0, len(parts), _BATCHES_SORTED_TOGETHER):
        group = parts[start : start + _BATCHES_SORTED_TOGETHER]
        pool = np.concatenate(group)
        regrouped += np.array_split(pool[np.argsort(lengths[pool], kind="stable")], len(group))
    return [regrouped[index] for index in random.permutation(len(regrouped))]
