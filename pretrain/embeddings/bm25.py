"""BM25, the baseline for retrieval. Its terms are Chinese characters, words of other scripts, and pairs of them."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from corpus.characters import HAN
from corpus.folding import fold

_K1 = 1.5
_B = 0.75
_UNIT = re.compile(rf"[{HAN}]|[^\W_{HAN}]+")


def bm25_scorer(candidates: Sequence[str]) -> Callable[[Sequence[str]], np.ndarray]:
    """Index `candidates`, and return a function from queries to their (queries, candidates) scores."""
    vectorizer = CountVectorizer(analyzer=_terms, dtype=np.float64)
    counts = vectorizer.fit_transform(candidates).tocoo()  # (candidates, terms)
    lengths = np.bincount(counts.row, counts.data, minlength=len(candidates))
    frequencies = np.bincount(counts.col)
    idf = np.log(1 + (len(candidates) - frequencies + 0.5) / (frequencies + 0.5))
    saturation = _K1 * (1 - _B + _B * lengths[counts.row] / lengths.mean())
    counts.data = idf[counts.col] * counts.data * (_K1 + 1) / (counts.data + saturation)
    weights = counts.T.tocsr()
    return lambda queries: (vectorizer.transform(queries) @ weights).toarray()


def _terms(text: str) -> list[str]:
    units = _UNIT.findall(fold(text).lower()) or [text]
    return units + [f"{first} {second}" for first, second in pairwise(units)]
