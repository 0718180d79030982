"""The base class of the models that are trained from scratch: their vocabulary, initialisation, saving and loading."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from runkit.errors import UserError
from runkit.files import read_json, write_json
from tagging.models.embeddings import VocabularyEmbedding
from tagging.models.token_classifier import TokenClassifier, load_weights, save_weights
from tagging.models.vectors import Vectors, read_vectors
from tagging.settings import FinetuneSettings
from tagging.tags import TagSet

_WEIGHTS_FILE = "weights.safetensors"
_VOCABULARY_FILE = "vocabulary.json"

# The settings that are saved with the model, as its `options`.
_SAVED_SETTINGS = {
    "char_embedding_size",
    "char_hidden_size",
    "crf",
    "dropout",
    "embedding_size",
    "hidden_size",
    "kernel_size",
    "max_length",
}
# The smallest fraction of the training tokens that pretrained vectors must cover.
_MIN_VECTOR_COVERAGE = 0.3


class ScratchTokenClassifier(TokenClassifier):
    """A token classifier with its own vocabulary and embedding table, `lookup`.

    `entries` is the vocabulary: characters or words. `characters` is a second vocabulary, for a model that also reads
    the spelling of its words.
    """

    def __init__(
        self, tags: TagSet, options: dict[str, Any], entries: Sequence[str], characters: Sequence[str]
    ) -> None:
        super().__init__(tags, options)
        self.lookup = VocabularyEmbedding(entries, options["embedding_size"])
        self._vocabulary = {"entries": entries, "characters": characters}

    @staticmethod
    def tokenize(text: str) -> Iterable[str]:
        """Split a text into this model's tokens: characters or words."""
        raise NotImplementedError

    @staticmethod
    def normalise(token: str) -> str:
        """Return the vocabulary entry for a token."""
        return token

    @classmethod
    def create(cls, tags: TagSet, texts: Sequence[str], settings: FinetuneSettings) -> Self:
        """Build an untrained model. Its vocabulary comes from the training `texts` and any pretrained vectors."""
        counts = Counter(cls.normalise(token) for text in texts for token in cls.tokenize(text))
        characters = {character for text in texts for character in text}
        options = settings.model_dump(include=_SAVED_SETTINGS)

        vectors: Vectors = {}
        if settings.vectors:
            vectors = cls._read_usable_vectors(settings.vectors, settings, characters)
            _check_coverage(settings.vectors, vectors, counts)
            any_vector = next(iter(vectors.values()))
            options["embedding_size"] = len(any_vector)

        model = cls(tags, options, entries=sorted({*counts, *vectors}), characters=sorted(characters))
        model.lookup.set_word_dropout(counts)
        model.lookup.copy_pretrained(vectors)
        return model

    @classmethod
    def _read_usable_vectors(cls, path: Path, settings: FinetuneSettings, characters: set[str]) -> Vectors:
        """Return the vectors of single tokens, by entry. Of tokens that share an entry, the most frequent is used."""

        def is_usable(token: str) -> bool:
            if list(cls.tokenize(token)) != [token]:
                return False
            # A word with characters that the notes never use would only make the table larger.
            return len(token) == 1 or characters.issuperset(token)

        vectors: Vectors = {}
        for token, vector in read_vectors(path, settings, is_usable):
            vectors.setdefault(cls.normalise(token), vector)
        return vectors

    @classmethod
    def load(cls, folder: Path, tags: TagSet, options: dict[str, Any]) -> Self:
        vocabulary = read_json(folder / _VOCABULARY_FILE)
        model = cls(tags, options, **vocabulary)
        load_weights(model, folder / _WEIGHTS_FILE)
        return model

    def save(self, folder: Path) -> None:
        save_weights(self, folder / _WEIGHTS_FILE)
        write_json(folder / _VOCABULARY_FILE, self._vocabulary)


def _check_coverage(path: Path, vectors: Vectors, counts: Counter[str]) -> None:
    coverage = sum(counts[entry] for entry in vectors) / max(counts.total(), 1)
    if coverage < _MIN_VECTOR_COVERAGE:
        raise UserError(
            f"{path} has vectors for only {coverage:.0%} of the training text. Use vectors in the language of the "
            "notes: character vectors for cnn and bilstm, and word vectors for word-bilstm."
        )
