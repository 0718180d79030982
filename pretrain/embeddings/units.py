"""Split notes into the units that get a Word2Vec vector: characters or words."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from corpus.store import Corpus
from pretrain.settings import Word2VecSettings
from tokenization.discovery import discover_words
from tokenization.segmenters import read_user_dictionary
from tokenization.settings import WordSettings
from tokenization.word_boundaries import WordSplitter

Splitter = Callable[[str], list[str]]


def split_characters(text: str) -> list[str]:
    # White space would break the text format of the vectors.
    return list("".join(text.split()))


def word_splitter(corpus: Corpus, terms: list[str], settings: Word2VecSettings) -> Splitter:
    """Return a function from a text to its words. `terms` and the corpus's new words are kept whole."""
    if settings.new_words:
        terms = terms + [candidate.word for candidate in discover_words(corpus, WordSettings(top=settings.new_words))]
    splitter = WordSplitter(terms, settings.segmenter, read_user_dictionary(settings))

    def split_words(text: str) -> list[str]:
        offsets = np.flatnonzero(splitter.boundaries(text)).tolist()
        words = (text[start:end] for start, end in pairwise(offsets))
        return [word_key(word) for word in words if any(map(str.isalnum, word))]

    return split_words


def word_key(word: str) -> str:
    """Return the spelling under which a word's vector is stored: "CA 125" becomes "CA_125"."""
    return "_".join(word.split())
