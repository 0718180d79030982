"""An encoder's windows, which tie each visible character to its token."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagging.models.token_classifier import Window, sliding_windows
from tagging.tags import Units, visible_positions
from tokenization.aligner import Aligner, Tokens


@dataclass(frozen=True)
class TokenWindow(Window):
    # For each character: its token (as an index into `output_positions`), and how many of that token's characters come
    # before and after it.
    token: NDArray[np.int64]
    before: NDArray[np.int64]
    after: NDArray[np.int64]
    # Under text smoothing, each input is a blend of several tokens: their ids and shares, both (inputs, several).
    blend: tuple[NDArray[np.int64], NDArray[np.float32]] | None = None


def cut_windows(text: str, tokens: Tokens, aligner: Aligner, max_length: int) -> list[TokenWindow]:
    if not len(tokens):
        return []
    positions = visible_positions(text)
    owner = np.searchsorted(np.maximum.accumulate(tokens.ends), positions, side="right")
    # The tokenizer drops some visible characters, such as private-use ones in names. They go with the token before.
    is_dropped = np.append(tokens.starts, len(text))[owner] > positions
    owner = np.maximum(owner - is_dropped, 0)
    index = np.arange(len(owner))
    before = index - np.searchsorted(owner, owner)
    after = np.searchsorted(owner, owner, side="right") - 1 - index
    windows = []
    for seen, decided in sliding_windows(len(tokens), max_length - 2):
        own = slice(*np.searchsorted(owner, (decided.start, decided.stop)))
        if own.start < own.stop:
            ids, output_positions = (
                aligner.frame(tokens.ids[seen]),
                np.arange(decided.start, decided.stop) - seen.start + 1,
            )
            units = Units(positions[own], positions[own] + 1)
            windows.append(
                TokenWindow(ids, output_positions, units, owner[own] - decided.start, before[own], after[own])
            )
    return windows
