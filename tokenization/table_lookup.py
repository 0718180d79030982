"""A fast path for BERT's tokenizer: the same tokens, several times faster on Chinese text.

BERT always makes a Chinese character or a punctuation mark a token by itself, so a table indexed by code point gives
its id. Only the runs of other characters between them, such as "CT" or "37", go through the real tokenizer, and those
results are cached. The table is filled by asking the tokenizer how it treats each character, so none of the
tokenizer's rules is repeated here.
"""

import sys
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from corpus.characters import code_points

# The table holds a token id for a character that is a token by itself, and otherwise one of these.
_UNSEEN = -1  # Not looked up yet.
_SPACE = -2  # Separates tokens, and has no token.
_IN_RUN = -3  # Is tokenized together with the characters next to it.

_BYTES_PER_TOKEN = 12  # An id, a start and an end, as int32.
_MAX_CACHED_RUNS = 1 << 17

# Token ids, start offsets and end offsets, each of shape (tokens,).
TokenArrays = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]


class LookupTokenizer:
    """Gives the same ids and offsets as `backend`, a BERT tokenizer, mostly by table lookup."""

    def __init__(self, backend: Tokenizer) -> None:
        self._backend = backend
        self._table = np.full(sys.maxunicode + 1, _UNSEEN, dtype=np.int32)
        self._encode_run_cached = lru_cache(maxsize=_MAX_CACHED_RUNS)(self._encode_run)

    def encode_batch(self, texts: Sequence[str]) -> list[TokenArrays]:
        """Return the ids, starts and ends of every text's tokens."""
        # Encode the batch as one string. The space after each text keeps a run from crossing into the next.
        ids, starts, ends = self._encode("".join(text + " " for text in texts))
        text_offsets = np.cumsum([0, *(len(text) + 1 for text in texts)]).tolist()  # (texts + 1,)
        first_tokens = np.searchsorted(starts, text_offsets).tolist()  # (texts + 1,)
        return [
            (ids[first:stop], starts[first:stop] - offset, ends[first:stop] - offset)
            for first, stop, offset in zip(first_tokens, first_tokens[1:], text_offsets, strict=False)
        ]

    def _encode(self, text: str) -> TokenArrays:
        """Encode a text that ends with a space."""
        table_values = self._look_up(code_points(text))  # (characters,)
        single_starts = np.flatnonzero(table_values >= 0)  # Characters that are tokens by themselves.
        run_ids, run_starts, run_ends = self._encode_runs(text, table_values == _IN_RUN)

        ids = np.concatenate((table_values[single_starts], run_ids))
        starts = np.concatenate((single_starts, run_starts))
        ends = np.concatenate((single_starts + 1, run_ends))
        order = np.argsort(starts, kind="stable")
        return ids[order], starts[order].astype(np.int32), ends[order].astype(np.int32)

    def _look_up(self, points: NDArray[np.uint32]) -> NDArray[np.int32]:
        """Return the table's value for every code point, after filling in those not seen before."""
        table_values = self._table[points]
        is_unseen = table_values == _UNSEEN
        if not is_unseen.any():
            return table_values
        for point in np.unique(points[is_unseen]).tolist():
            self._table[point] = self._classify(chr(point))
        return self._table[points]

    def _classify(self, character: str) -> int:
        """Return the table's value for a character, by tokenizing it between two letters."""
        encoding = self._backend.encode(f"a{character}a", add_special_tokens=False)
        if encoding.word_ids == [0, 1] and encoding.offsets == [(0, 1), (2, 3)]:
            return _SPACE
        if encoding.word_ids == [0, 1, 2] and encoding.offsets == [(0, 1), (1, 2), (2, 3)]:
            return encoding.ids[1]
        return _IN_RUN

    def _encode_runs(self, text: str, is_in_run: NDArray[np.bool_]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the ids, starts and ends of the tokens of all runs, with offsets into `text`."""
        run_spans = np.flatnonzero(np.diff(is_in_run, prepend=False)).reshape(-1, 2)  # (runs, 2): start and end
        encoded_runs = [self._encode_run_cached(text[start:end]) for start, end in run_spans.tolist()]
        ids, starts, ends = np.frombuffer(b"".join(encoded_runs), np.int32).reshape(-1, 3).T
        tokens_per_run = np.fromiter(map(len, encoded_runs), np.int64, count=len(encoded_runs)) // _BYTES_PER_TOKEN
        run_offsets = np.repeat(run_spans[:, 0], tokens_per_run)  # (tokens,)
        return ids, starts + run_offsets, ends + run_offsets

    def _encode_run(self, run: str) -> bytes:
        """Return one (id, start, end) row per token, as bytes, which are faster to join than small arrays."""
        encoding = self._backend.encode(run, add_special_tokens=False)
        rows = [(token_id, start, end) for token_id, (start, end) in zip(encoding.ids, encoding.offsets, strict=True)]
        return np.array(rows, dtype=np.int32).tobytes()
