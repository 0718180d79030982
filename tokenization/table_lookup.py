"""BERT's tokenizer, several times faster on Chinese, with the same result.

A Han character or a punctuation mark is always one token by itself, so a table gives it. Only the runs between
them go through the tokenizer, and most of those have been seen before. The table is filled by asking the tokenizer
how it treats each character, so no rule of its is written again here.
"""

import sys
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from corpus.characters import code_points

# What the table holds for a character that is not a token by itself.
_UNSEEN, _SPACE, _IN_RUN = -1, -2, -3
# An id, a start and an end.
_TOKEN_BYTES = 12

Arrays = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]


class TableLookup:
    def __init__(self, backend: Tokenizer) -> None:
        self._backend = backend
        self._table = np.full(sys.maxunicode + 1, _UNSEEN, dtype=np.int32)
        self._run_tokens = lru_cache(maxsize=1 << 17)(self._encode_run)

    def encode(self, texts: Sequence[str]) -> list[Arrays]:
        """The ids, starts and ends of each text's tokens."""
        joined = "".join(text + " " for text in texts)
        points = code_points(joined)
        kinds = self._table[points]
        if (kinds == _UNSEEN).any():
            for point in np.unique(points[kinds == _UNSEEN]).tolist():
                self._table[point] = self._probe(chr(point))
            kinds = self._table[points]
        edges = np.flatnonzero(np.diff(kinds == _IN_RUN, prepend=False))
        runs = [self._run_tokens(joined[start:end]) for start, end in edges.reshape(-1, 2).tolist()]
        in_runs = np.frombuffer(b"".join(runs), np.int32).reshape(-1, 3)
        shifts = np.repeat(edges[::2], np.fromiter(map(len, runs), np.int64, len(runs)) // _TOKEN_BYTES)
        alone = np.flatnonzero(kinds >= 0)
        starts = np.concatenate((alone, in_runs[:, 1] + shifts))
        order = np.argsort(starts, kind="stable")
        ids = np.concatenate((kinds[alone], in_runs[:, 0]))[order]
        starts, ends = (
            starts[order].astype(np.int32),
            np.concatenate((alone + 1, in_runs[:, 2] + shifts))[order].astype(np.int32),
        )
        firsts = np.cumsum([0, *(len(text) + 1 for text in texts)]).tolist()
        cuts = np.searchsorted(starts, firsts).tolist()
        return [
            (ids[a:b], starts[a:b] - first, ends[a:b] - first)
            for a, b, first in zip(cuts, cuts[1:], firsts, strict=False)
        ]

    def _probe(self, character: str) -> int:
        encoding = self._backend.encode(f"a{character}a", add_special_tokens=False)
        if encoding.word_ids == [0, 1] and encoding.offsets == [(0, 1), (2, 3)]:
            return _SPACE
        if encoding.word_ids == [0, 1, 2] and encoding.offsets == [(0, 1), (1, 2), (2, 3)]:
            return encoding.ids[1]
        return _IN_RUN

    def _encode_run(self, run: str) -> bytes:
        encoding = self._backend.encode(run, add_special_tokens=False)
        rows = [(token, *offsets) for token, offsets in zip(encoding.ids, encoding.offsets, strict=True)]
        return np.array(rows, dtype=np.int32).tobytes()
