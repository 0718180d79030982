"""Documents laid end to end, and the positions whose outputs are wanted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


@dataclass(frozen=True)
class Segments:
    """Where each document lies along a packed axis."""

    lengths: tuple[int, ...]
    bounds: Tensor  # (documents + 1,) int32, on the device

    @classmethod
    def of(cls, lengths: Sequence[int]) -> Self:
        return cls(tuple(lengths), torch.from_numpy(np.cumsum([0, *lengths]).astype(np.int32)))

    def slices(self) -> list[slice]:
        return [slice(start, end) for start, end in pairwise(np.cumsum([0, *self.lengths]).tolist())]

    def to(self, device: torch.device) -> Self:
        return replace(self, bounds=move(self.bounds, device))


@dataclass(frozen=True)
class PackedBatch:
    ids: Tensor  # (tokens,)
    positions: Tensor  # (tokens,) restarting at 0 with each document
    documents: Segments
    output_positions: Tensor  # (wanted,) ascending indices into `ids`
    wanted_by_document: Segments

    @classmethod
    def of(cls, documents: Sequence[NDArray[np.integer]], output_positions: Sequence[NDArray[np.integer]]) -> Self:
        """`documents` include their special tokens; `output_positions` counts from the start of each."""
        lengths = [len(document) for document in documents]
        starts = np.cumsum([0, *lengths[:-1]])
        counts = [len(places) for places in output_positions]
        return cls(
            ids=torch.from_numpy(np.concatenate(documents).astype(np.int64)),
            positions=torch.from_numpy(np.arange(sum(lengths)) - np.repeat(starts, lengths)),
            documents=Segments.of(lengths),
            output_positions=torch.from_numpy(
                np.concatenate(output_positions).astype(np.int64) + np.repeat(starts, counts)
            ),
            wanted_by_document=Segments.of(counts),
        )

    def to(self, device: torch.device) -> Self:
        return type(self)(
            move(self.ids, device),
            move(self.positions, device),
            self.documents.to(device),
            move(self.output_positions, device),
            self.wanted_by_document.to(device),
        )


def move(tensor: Tensor, device: torch.device) -> Tensor:
    # A copy from pageable memory would make the host wait for the GPU.
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)
