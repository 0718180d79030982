"""Split a long document into pieces: consecutive runs of tokens that fit the model. No token is lost or repeated."""

import re

import numpy as np
from numpy.typing import NDArray

from tokenization.aligner import Tokens

# `corpus.sentences` is not used here. Stored token shards were split with these patterns, and a resumed run must
# split its remaining shards in the same way.
_SENTENCE_END = re.compile(r"(?:[。！？!?\n]|\.(?=\s))[。！？!?”’」』）)]*")
_CLAUSE_END = re.compile(r"[；;，、]|,(?!\d)")


def find_piece_ends(text: str, tokens: Tokens, word_starts: NDArray[np.bool_], max_tokens: int) -> list[int]:
    """Return the token index at which each piece ends, exclusive. A text with no tokens has no pieces.

    A piece ends at the last sentence end that fits in `max_tokens`. If there is none, it ends at the last clause end,
    then at the last word boundary, and as a last resort inside a word.
    """
    num_tokens = len(tokens)
    if num_tokens == 0:
        return []
    if num_tokens <= max_tokens:
        return [num_tokens]
    split_points_by_priority = [
        _split_points_after(_SENTENCE_END, text, tokens, word_starts),
        _split_points_after(_CLAUSE_END, text, tokens, word_starts),
        np.flatnonzero(word_starts),
    ]
    piece_ends = []
    start = 0
    while num_tokens - start > max_tokens:
        end = _choose_end(split_points_by_priority, start, latest_end=start + max_tokens)
        piece_ends.append(end)
        start = end
    return [*piece_ends, num_tokens]


def _split_points_after(
    pattern: re.Pattern[str], text: str, tokens: Tokens, word_starts: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """Return the index of the first token after every match of `pattern`, where that token starts a word."""
    match_ends = [match.end() for match in pattern.finditer(text)]
    next_tokens = np.searchsorted(tokens.starts, match_ends)
    next_tokens = next_tokens[next_tokens < len(tokens)]
    return next_tokens[word_starts[next_tokens]]


def _choose_end(split_points_by_priority: list[NDArray[np.intp]], start: int, latest_end: int) -> int:
    """Return the last split point in (start, latest_end] from the first array that has one, or else `latest_end`."""
    for split_points in split_points_by_priority:
        num_fitting = np.searchsorted(split_points, latest_end, side="right")
        if num_fitting and split_points[num_fitting - 1] > start:
            return int(split_points[num_fitting - 1])
    return latest_end
