"""Read vectors in the text format of Word2Vec or GloVe."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from corpus.readers.encoding import UNDECODED_MARK, bounded_lines, open_text
from corpus.readers.source import Source
from runkit.errors import UserError
from runkit.files import require_file


def find_vector_file(path: Path) -> Path:
    """Return a text file of vectors, or the one in the output folder of `word2vec` or `run`."""
    if path.suffix in (".kv", ".model", ".bin") and path.is_file():
        raise UserError(f"{path} is a pickle or a binary file, which bingli never opens. Use vectors.txt instead.")
    in_folder = (path / "vectors.txt", path / "word2vec" / "vectors.txt")
    return require_file(next((file for file in in_folder if file.exists()), path))


def read_vector_file(source: Source) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each token and its vector. The first vector sets the size of all of them."""
    size = 0
    with open_text(source, None) as stream:
        for line_number, line in enumerate(bounded_lines(stream, source), 1):
            token, *values = line.rstrip().replace("\t", " ").split(" ")
            is_word2vec_header = line_number == 1 and len(values) == 1 and token.isdigit()
            # The original word2vec tool cuts a long key at a fixed number of bytes, even inside a character.
            is_cut = UNDECODED_MARK in token
            if not values or is_word2vec_header or is_cut:
                continue
            size = size or len(values)
            vector = _parse_vector(values, size)
            if vector is None:
                raise UserError(
                    f"{source}:{line_number} is not a token followed by {size} numbers. Use a word2vec text file."
                )
            yield token, vector


def _parse_vector(values: list[str], size: int) -> np.ndarray | None:
    """Return None unless `values` are exactly `size` finite numbers."""
    try:
        vector = np.array(values, dtype=np.float32)
    except ValueError:
        return None
    return vector if len(vector) == size and np.isfinite(vector).all() else None
