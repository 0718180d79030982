"""Cut a long document into pieces that fit the model, losing no token."""

import re

import numpy as np
from numpy.typing import NDArray

from tokenization.aligner import Tokens

# Not `corpus.sentences`: stored token shards were cut at these ends, and an unfinished stage must cut the rest alike.
_SENTENCE_END = re.compile(r"(?:[。！？!?\n]|\.(?=\s))[。！？!?”’」』）)]*")
_CLAUSE_END = re.compile(r"[；;，、]|,(?!\d)")


def piece_ends(text: str, tokens: Tokens, word_starts: NDArray[np.bool_], room: int) -> list[int]:
    """Token indices that end each piece: at the last sentence end that fits, else a clause's, else a word's."""
    if len(tokens) <= room:
        return [len(tokens)] if len(tokens) else []
    choices = []
    for pattern in (_SENTENCE_END, _CLAUSE_END):
        cuts = np.searchsorted(tokens.starts, [match.end() for match in pattern.finditer(text)])
        cuts = cuts[cuts < len(tokens)]
        choices.append(cuts[word_starts[cuts]])
    choices.append(np.flatnonzero(word_starts))
    ends, start = [], 0
    while len(tokens) - start > room:
        fitting = (cuts[: np.searchsorted(cuts, start + room, side="right")] for cuts in choices)
        start = next((int(cuts[-1]) for cuts in fitting if len(cuts) and cuts[-1] > start), start + room)
        ends.append(start)
    return [*ends, len(tokens)]
