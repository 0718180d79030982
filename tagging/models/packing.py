"""Index arithmetic for packed sequences, which are concatenated along one axis without padding."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Lengths = Sequence[int] | NDArray[np.int64]


def start_offsets(lengths: Lengths) -> NDArray[np.int64]:
    """Return the index at which each sequence starts: lengths [2, 3, 1] give [0, 2, 5]."""
    return np.cumsum(lengths) - lengths


def positions_in_sequence(lengths: Lengths) -> NDArray[np.int64]:
    """Return each element's position in its sequence: lengths [2, 3, 1] give [0, 1, 0, 1, 2, 0]."""
    return np.arange(np.sum(lengths)) - np.repeat(start_offsets(lengths), lengths)


def unpack(packed: np.ndarray, lengths: Lengths) -> list[np.ndarray]:
    """Split the first axis into the sequences. There must be at least one."""
    return np.split(packed, np.cumsum(lengths)[:-1])
