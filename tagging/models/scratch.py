"""What the networks that are trained from scratch share: how they begin, and how they are kept."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from safetensors.torch import save_file

from runkit.errors import UserError
from runkit.files import read_json, write_json
from tagging.models.embeddings import Lookup
from tagging.models.token_classifier import TokenClassifier, load_weights
from tagging.models.vectors import Vectors, read_vectors
from tagging.settings import FinetuneSettings
from tagging.tags import TagSet

WEIGHTS, VOCABULARY = "weights.safetensors", "vocabulary.json"

_OPTIONS = {
    *("max_length", "crf", "dropout", "embedding_size", "hidden_size", "kernel_size"),
    *("char_embedding_size", "char_hidden_size"),
}
_LEAST_COVERAGE = 0.3


class ScratchTokenClassifier(TokenClassifier):
    def __init__(
        self, tags: TagSet, options: dict[str, Any], entries: Sequence[str], characters: Sequence[str]
    ) -> None:
        super().__init__(tags, options)
        self.lookup = Lookup(entries, options["embedding_size"])
        self._vocabulary = {"entries": entries, "characters": characters}

    @staticmethod
    def entries_of(text: str) -> Iterable[str]:
        raise NotImplementedError

    @staticmethod
    def normalise(entry: str) -> str:
        return entry

    @classmethod
    def new(cls, tags: TagSet, texts: Sequence[str], settings: FinetuneSettings) -> Self:
        counts = Counter(cls.normalise(entry) for text in texts for entry in cls.entries_of(text))
        options, vectors = settings.model_dump(include=_OPTIONS), Vectors()
        characters = {each for text in texts for each in text}

        def is_entry(entry: str) -> bool:
            # A word in letters that the notes never use would only make the table larger.
            return list(cls.entries_of(entry)) == [entry] and (len(entry) == 1 or characters.issuperset(entry))

        if settings.vectors:
            for entry, vector in read_vectors(settings.vectors, settings, is_entry):
                vectors.setdefault(cls.normalise(entry), vector)
            if (share := sum(counts[entry] for entry in vectors) / max(counts.total(), 1)) < _LEAST_COVERAGE:
                raise UserError(
                    f"{settings.vectors} has vectors for {share:.0%} of the training text. cnn and bilstm need "
                    "character vectors, and word-bilstm word vectors, in the notes' language."
                )
            options["embedding_size"] = len(next(iter(vectors.values())))
        network = cls(tags, options, sorted({*counts, *vectors}), sorted(characters))
        network.lookup.start_from(counts, vectors)
        return network

    @classmethod
    def load(cls, folder: Path, tags: TagSet, options: dict[str, Any]) -> Self:
        network = cls(tags, options, **read_json(folder / VOCABULARY))
        load_weights(network, folder / WEIGHTS)
        return network

    def save(self, folder: Path) -> None:
        # cuDNN keeps an LSTM's weights in one block, which safetensors will not write in parts.
        save_file({name: value.cpu().clone() for name, value in self.state_dict().items()}, folder / WEIGHTS)
        write_json(folder / VOCABULARY, self._vocabulary)
