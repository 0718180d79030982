"""The detectors' training data: synthetic notes, and labelled notes that are restyled anew for each epoch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from corpus.document import Document
from corpus.languages import main_languages
from corpus.synthetic.generator import generate_notes
from corpus.synthetic.noise import add_noise
from corpus.synthetic.restyling import restyle
from redaction.settings import FitSettings

# `--generated` is divided among this many epochs, each with new notes.
SYNTHETIC_EPOCHS = 4

_CHARACTERS_PER_TOKEN = {"zh": 1, "en": 3}
_UNCHANGED_NOTE_SHARE = 0.25
_REPLACED_MENTION_SHARE = 0.6
_SYNTHETIC_PER_LABELLED = 0.75
_MIN_SYNTHETIC_CHARACTERS = 2_000
# Without `--epochs`, train on about this many labelled tokens in total, within these limits.
_TARGET_LABELLED_TOKENS = 80_000
_MIN_LABELLED_EPOCHS = 2
_MAX_LABELLED_EPOCHS = 8


def take_first_characters(notes: Sequence[Document], max_characters: int) -> list[Document]:
    """Return as many of the first notes as have fewer than `max_characters` characters in total."""
    taken = []
    total = 0
    for note in notes:
        total += len(note.text)
        if total >= max_characters:
            break
        taken.append(note)
    return taken


def count_characters(notes: Sequence[Document]) -> int:
    return sum(len(note.text) for note in notes)


@dataclass(frozen=True)
class TrainingData:
    """Makes the notes of each epoch. They depend only on the seed and the epoch, so a resumed run gets the same."""

    settings: FitSettings
    language: str
    labelled: Sequence[Document] = ()
    # Clinical sentences without PHI, which the generator mixes into its synthetic notes.
    carrier: Sequence[str] = field(default=(), repr=False)

    @property
    def uses_generator(self) -> bool:
        return "generator" not in self.settings.without

    @property
    def uses_restyling(self) -> bool:
        return "restyling" not in self.settings.without

    @property
    def fitted_languages(self) -> list[str]:
        """The languages that the detectors learn: that of the synthetic notes, and those of the labelled ones."""
        synthetic = [self.language] if self.uses_generator else []
        return sorted({*synthetic, *main_languages(note.text for note in self.labelled)})

    @property
    def num_labelled_epochs(self) -> int:
        if self.settings.epochs:
            return self.settings.epochs
        epochs = round(self.tokens_to_characters(_TARGET_LABELLED_TOKENS) / max(count_characters(self.labelled), 1))
        return min(max(epochs, _MIN_LABELLED_EPOCHS), _MAX_LABELLED_EPOCHS)

    def tokens_to_characters(self, num_tokens: int) -> int:
        return num_tokens * _CHARACTERS_PER_TOKEN[self.language]

    def generate(self, purpose: str, num_characters: int) -> list[Document]:
        """Generate synthetic notes. `purpose` is part of the seed, so each purpose gets different notes."""
        seed = f"{self.settings.seed} {purpose}"
        return list(add_noise(generate_notes(self.language, num_characters, seed, self.carrier), seed))

    def restyle(self, notes: Sequence[Document], purpose: str) -> list[Document]:
        """Augment most of the notes with another style and other mentions. `purpose` is part of the seed."""
        if not self.uses_restyling:
            return list(notes)
        seed = f"{self.settings.seed} {purpose}"
        random = Random(f"which {seed}")
        restyled_notes = add_noise(restyle(notes, seed, _REPLACED_MENTION_SHARE), seed)
        return [
            original if random.random() < _UNCHANGED_NOTE_SHARE else restyled
            for original, restyled in zip(notes, restyled_notes, strict=True)
        ]

    def synthetic_epoch(self, epoch: int) -> list[Document]:
        """Return one epoch of synthetic notes."""
        return self.generate(f"round {epoch}", self._characters_per_synthetic_epoch)

    def labelled_epoch(self, epoch: int) -> list[Document]:
        """Return the labelled notes, and a few synthetic ones so that the model does not forget what they taught."""
        size = min(
            round(_SYNTHETIC_PER_LABELLED * count_characters(self.labelled)), self._characters_per_synthetic_epoch
        )
        size = max(size, _MIN_SYNTHETIC_CHARACTERS)
        synthetic = self.generate(f"pass {epoch}", size) if self.uses_generator else []
        return self.restyle(self.labelled, f"pass {epoch}") + synthetic

    def mixed_epoch(self, epoch: int) -> list[Document]:
        """Return the labelled notes and a whole synthetic epoch, for the detectors that train on both at once."""
        synthetic = self.synthetic_epoch(epoch) if self.uses_generator else []
        return self.restyle(self.labelled, f"pass {epoch}") + synthetic

    @property
    def _characters_per_synthetic_epoch(self) -> int:
        return self.tokens_to_characters(self.settings.generated) // SYNTHETIC_EPOCHS
