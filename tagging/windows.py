"""A note of any length, as overlapping windows that each decide their own stretch of characters."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pretrain.encoder.batch import PackedBatch, move
from tagging.tags import visible_positions
from tokenization.aligner import Aligner, Tokens

_LONGEST_MARGIN = 64


@dataclass(frozen=True)
class Window:
    ids: NDArray[np.int64]  # the model's input
    wanted: NDArray[np.int64]  # the tokens that this window decides, as indices into `ids`
    # For each visible character of those tokens: its offset in the note, its token (as an index into `wanted`),
    # and how many of that token's characters come before and after it.
    positions: NDArray[np.int64]
    token: NDArray[np.int64]
    before: NDArray[np.int64]
    after: NDArray[np.int64]


@dataclass(frozen=True)
class WindowBatch:
    packed: PackedBatch
    token: Tensor  # (characters,) indices into the wanted tokens
    inner: Tensor  # (inner,) the characters that are not first in their token
    before: Tensor  # (inner,)
    after: Tensor  # (inner,)

    @classmethod
    def of(cls, windows: Sequence[Window]) -> Self:
        firsts = np.cumsum([0, *(len(window.wanted) for window in windows)])
        token = np.concatenate([window.token + first for window, first in zip(windows, firsts, strict=False)])
        before = np.concatenate([window.before for window in windows])
        after = np.concatenate([window.after for window in windows])
        inner = np.flatnonzero(before)
        packed = PackedBatch.of([window.ids for window in windows], [window.wanted for window in windows])
        return cls(packed, *map(torch.from_numpy, (token, inner, before[inner], after[inner])))

    def to(self, device: torch.device) -> Self:
        return type(self)(
            self.packed.to(device), *(move(getattr(self, each.name), device) for each in fields(self)[1:])
        )


def cut_windows(text: str, tokens: Tokens, aligner: Aligner, max_length: int) -> list[Window]:
    """Every character is decided once, in a window that gives it context on both sides."""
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

    room = max_length - 2
    margin = min(room // 4, _LONGEST_MARGIN)
    windows, decided = [], 0
    while decided < len(tokens):
        start = max(decided - margin, 0)
        end = min(start + room, len(tokens))
        upto = end if end == len(tokens) else end - margin
        own = slice(*np.searchsorted(owner, (decided, upto)))
        if own.start < own.stop:
            ids, wanted = aligner.frame(tokens.ids[start:end]), np.arange(decided, upto) - start + 1
            windows.append(Window(ids, wanted, positions[own], owner[own] - decided, before[own], after[own]))
        decided = upto
    return windows
