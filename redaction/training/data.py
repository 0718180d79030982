"""What the detectors learn from: made-up notes, and labelled ones in ever new styles."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from corpus.document import Document
from corpus.synthetic.generator import generate_notes
from corpus.synthetic.restyling import restyle
from redaction.settings import FitSettings

# English has about three characters to a token, and Chinese one.
_CHARACTERS_A_TOKEN = {"zh": 1, "en": 3}
_UNTOUCHED_SHARE, _NEW_MENTIONS = 0.25, 0.6
_LABELLED_TOKENS, _FEWEST_PASSES, _MOST_PASSES = 135_000, 3, 8
GENERATED_ROUNDS = 4


def leading(notes: Sequence[Document], characters: int) -> list[Document]:
    """The first notes, as long as they hold fewer characters than that."""
    return [note for note in notes if (characters := characters - len(note.text)) > 0]


@dataclass(frozen=True)
class TrainingData:
    settings: FitSettings
    language: str
    labelled: Sequence[Document] = ()
    carrier: Sequence[str] = field(default=(), repr=False)

    @property
    def uses_generator(self) -> bool:
        return "generator" not in self.settings.without

    @property
    def passes(self) -> int:
        enough = round(self.in_characters(_LABELLED_TOKENS) / max(self._labelled_size, 1))
        return self.settings.epochs or min(max(enough, _FEWEST_PASSES), _MOST_PASSES)

    def in_characters(self, tokens: int) -> int:
        return tokens * _CHARACTERS_A_TOKEN[self.language]

    def generated(self, purpose: str, characters: int) -> list[Document]:
        """Each purpose gets notes of its own."""
        return list(generate_notes(self.language, characters, f"{self.settings.seed} {purpose}", self.carrier))

    def generated_round(self, number: int) -> list[Document]:
        return self.generated(f"round {number}", self.in_characters(self.settings.generated) // GENERATED_ROUNDS)

    def restyled(self, notes: Sequence[Document], purpose: str) -> list[Document]:
        if "restyling" in self.settings.without:
            return list(notes)
        seed = f"{self.settings.seed} {purpose}"
        random, others = Random(f"which {seed}"), restyle(notes, seed, _NEW_MENTIONS)
        return [own if random.random() < _UNTOUCHED_SHARE else other for own, other in zip(notes, others, strict=True)]

    def labelled_pass(self, number: int) -> list[Document]:
        """With made-up notes mixed in, so that what they taught is not forgotten."""
        size = min(self._labelled_size // 2, self.in_characters(self.settings.generated) // GENERATED_ROUNDS)
        made_up = self.generated(f"pass {number}", max(size, 2_000)) if self.uses_generator else []
        return self.restyled(self.labelled, f"pass {number}") + made_up

    def mixed(self, number: int) -> list[Document]:
        """For the detectors that learn from both kinds at once."""
        made_up = self.generated_round(number) if self.uses_generator else []
        return self.restyled(self.labelled, f"pass {number}") + made_up

    @property
    def _labelled_size(self) -> int:
        return sum(len(note.text) for note in self.labelled)
