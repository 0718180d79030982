"""The `neighbours` command: list the terms whose vectors are nearest to a term's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from corpus.readers.source import Source
from pretrain.embeddings.units import word_key
from pretrain.embeddings.vector_files import find_vector_file, read_vector_file
from runkit.errors import UserError
from runkit.files import AnyPath
from runkit.progress import say


def neighbours(vectors: AnyPath, terms: Sequence[str], top: int = 10) -> dict[str, list[tuple[str, float]]]:
    """List the nearest neighbours of terms. A term without a vector gets the mean of its parts' vectors.

    Args:
        vectors: The output folder of `train_word2vec`, or any file in the word2vec text format.
        terms: Words or characters.
        top: The number of neighbours for each term.

    Returns:
        For each term, its (neighbour, cosine) pairs, nearest first. The term and its parts are left out.

    Raises:
        UserError: The vectors cannot be read, or no part of a term has one.

    Example:
        >>> bingli.neighbours("vectors", ["高血压"], top=3)
    """
    if top < 1:
        raise UserError("--top must be at least 1.")
    path = find_vector_file(Path(vectors))
    vector_by_key = dict(read_vector_file(Source(path)))
    if not vector_by_key:
        raise UserError(f"{path} holds no vectors. Give a file in the word2vec text format.")
    keys = list(vector_by_key)
    row_of = {key: row for row, key in enumerate(keys)}
    matrix = normalize(np.stack(list(vector_by_key.values())))  # (keys, dimensions)

    result = {}
    for term in [terms] if isinstance(terms, str) else terms:
        parts = _split_into_known_parts(term, row_of)
        if not parts:
            raise UserError(f"No part of '{term}' has a vector in {path}. Check its spelling.")
        if len(parts) > 1 or parts[0] not in _spellings(term):
            say(f"neighbours: '{term}' has no vector, so it is composed from {' + '.join(parts)}")
        rows = [row_of[part] for part in parts]
        vector = np.average(matrix[rows], axis=0, weights=list(map(len, parts)))
        cosines = matrix @ normalize(vector[None])[0]
        nearest = [row for row in np.argsort(-cosines, kind="stable")[: top + len(rows)] if row not in rows]
        result[term] = [(keys[row], round(float(cosines[row]), 4)) for row in nearest[:top]]
    return result


def _split_into_known_parts(term: str, row_of: dict[str, int]) -> list[str]:
    """Split a term from the left into the longest parts that have vectors, skipping what has none."""
    parts = []
    start = 0
    while start < len(term):
        spellings = ((end, key) for end in range(len(term), start, -1) for key in _spellings(term[start:end]))
        start, part = next(((end, key) for end, key in spellings if key in row_of), (start + 1, None))
        if part:
            parts.append(part)
    return parts


def _spellings(text: str) -> tuple[str, ...]:
    key = word_key(text)
    return key, key.upper(), key.lower()
