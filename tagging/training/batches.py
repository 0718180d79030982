"""Turn labelled notes into the batches of each epoch.

The batches depend only on the seed and the epoch, so a resumed run needs no saved random state.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from corpus.document import Document
from runkit.errors import UserError
from tagging.models.token_classifier import Example, TokenClassifier
from tagging.settings import FinetuneSettings
from tagging.training.substitution import substitute_mentions
from tokenization.hub import ModelFolder

# Without --batch-size, the size is chosen to give this many steps in an epoch, within the two limits.
_TARGET_STEPS_PER_EPOCH = 100
_MIN_BATCH_SIZE = 4
_MAX_BATCH_SIZE = 32

_BATCHES_SORTED_TOGETHER = 8

# Either the same notes for every epoch, or a function from the epoch (counted from 1) to its notes.
TrainingNotes = Sequence[Document] | Callable[[int], Sequence[Document]]


def notes_for_epoch(notes: TrainingNotes, epoch: int) -> Sequence[Document]:
    return notes(epoch) if callable(notes) else notes


class BatchLoader:
    """Splits notes into tagged windows, applies mention substitution and text smoothing, and shuffles the windows.

    The first epoch's notes set `steps_per_epoch`. An epoch with more or fewer windows gets larger or smaller batches.
    An epoch is one pass over the notes, or as many as `min_steps` needs.
    """

    def __init__(
        self, settings: FinetuneSettings, model: TokenClassifier, base_model: ModelFolder | None, notes: TrainingNotes
    ) -> None:
        self._settings = settings
        self._model = model
        self._notes = notes
        self._first_epoch_examples = self._make_examples(notes_for_epoch(notes, 1))
        num_examples = len(self._first_epoch_examples)
        if num_examples == 0:
            raise UserError("This model finds no tokens in the training notes. Check the training file.")
        batch_size = settings.batch_size or _default_batch_size(num_examples)
        self._steps_per_pass = math.ceil(num_examples / batch_size)
        min_steps_per_epoch = settings.min_steps / (settings.epochs or 1)
        self._passes_per_epoch = max(math.ceil(min_steps_per_epoch / self._steps_per_pass), 1)
        self.steps_per_epoch = self._passes_per_epoch * self._steps_per_pass

        self._smoother = None
        if settings.smoothing and base_model:
            from tagging.training.smoothing import TextSmoother

            self._smoother = TextSmoother(base_model, model, settings)

    def batches(self, epoch: int) -> list[list[Example]]:
        examples = self._examples_for_epoch(epoch)
        rng = np.random.default_rng([self._settings.seed, epoch])
        return [batch for _ in range(self._passes_per_epoch) for batch in self._shuffle_into_batches(examples, rng)]

    def _shuffle_into_batches(self, examples: list[Example], rng: np.random.Generator) -> list[list[Example]]:
        num_batches = min(self._steps_per_pass, len(examples))
        batch_indices = np.array_split(rng.permutation(len(examples)), num_batches)
        if self._model.uses_padding:
            lengths = np.array([len(example.window.ids) for example in examples])
            batch_indices = _group_by_length(batch_indices, lengths, rng)
        if self._smoother:
            is_smoothed = rng.random(len(examples)) < self._settings.smoothing
            examples = self._smoother.smooth(examples, is_smoothed)
        return [[examples[index] for index in indices] for indices in batch_indices]

    def _examples_for_epoch(self, epoch: int) -> list[Example]:
        settings = self._settings
        examples = self._first_epoch_examples
        if callable(self._notes) and epoch > 1:
            examples = self._make_examples(self._notes(epoch))
        if settings.substitution:
            seed = int(np.random.SeedSequence([settings.seed, epoch]).generate_state(1)[0])
            notes = substitute_mentions(notes_for_epoch(self._notes, epoch), settings.substitution, seed)
            examples = self._make_examples(notes)
        return examples

    def _make_examples(self, notes: Sequence[Document]) -> list[Example]:
        windows_by_note = self._model.make_windows([note.text for note in notes])
        examples = []
        for note, windows in zip(notes, windows_by_note, strict=True):
            tag_ids_by_window = self._model.tags.encode_windows(note.spans, [window.units for window in windows])
            for window, tag_ids in zip(windows, tag_ids_by_window, strict=True):
                examples.append(Example(window, tag_ids))
        return examples


def _default_batch_size(num_examples: int) -> int:
    size = num_examples // _TARGET_STEPS_PER_EPOCH
    return min(max(size, _MIN_BATCH_SIZE), _MAX_BATCH_SIZE)


def _group_by_length(batches: list[np.ndarray], lengths: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Regroup batches of example indices so that each holds similar lengths, and shuffle the batches.

    Only a few batches are sorted together, so that a batch's members still change from epoch to epoch.
    """
    regrouped = []
    for start in range(0, len(batches), _BATCHES_SORTED_TOGETHER):
        group = batches[start : start + _BATCHES_SORTED_TOGETHER]
        indices = np.concatenate(group)
        shortest_first = indices[np.argsort(lengths[indices], kind="stable")]
        regrouped += np.array_split(shortest_first, len(group))
    return [regrouped[index] for index in rng.permutation(len(regrouped))]
