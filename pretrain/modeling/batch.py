"""The packed batch: documents concatenated along one axis, with no padding."""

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
    """The start and length of each document in a packed tensor."""

    # On the host, so that reading a shape never waits for the GPU.
    lengths: tuple[int, ...]
    # Cumulative lengths, starting at 0, as flash attention takes them.
    cu_seqlens: Tensor  # (documents + 1,) int32

    @classmethod
    def from_lengths(cls, lengths: Sequence[int]) -> Self:
        cu_seqlens = np.cumsum([0, *lengths]).astype(np.int32)
        return cls(tuple(lengths), torch.from_numpy(cu_seqlens))

    def slices(self) -> list[slice]:
        """Return the slice of the packed axis that each document occupies."""
        boundaries = np.cumsum([0, *self.lengths]).tolist()
        return [slice(start, end) for start, end in pairwise(boundaries)]

    def to(self, device: torch.device) -> Self:
        return replace(self, cu_seqlens=to_device(self.cu_seqlens, device))


@dataclass(frozen=True)
class PackedBatch:
    """Concatenated documents, and the positions at which the encoder's output is needed.

    In pretraining the output positions are the masked tokens. The last layer and the head run only there.
    """

    input_ids: Tensor  # (tokens,)
    position_ids: Tensor  # (tokens,) restarting at 0 with each document
    documents: Segments
    output_positions: Tensor  # (outputs,) ascending indices into `input_ids`
    # How many of the output positions belong to each document.
    output_segments: Segments

    @classmethod
    def from_documents(
        cls, documents: Sequence[NDArray[np.integer]], output_positions: Sequence[NDArray[np.integer]]
    ) -> Self:
        """Pack token ids that include their special tokens. `output_positions` count from each document's start."""
        lengths = [len(document) for document in documents]
        num_outputs = [len(positions) for positions in output_positions]
        starts = np.cumsum([0, *lengths[:-1]])

        input_ids = np.concatenate(documents).astype(np.int64)
        position_ids = np.arange(len(input_ids)) - np.repeat(starts, lengths)
        packed_positions = np.concatenate(output_positions).astype(np.int64) + np.repeat(starts, num_outputs)
        return cls(
            input_ids=torch.from_numpy(input_ids),
            position_ids=torch.from_numpy(position_ids),
            documents=Segments.from_lengths(lengths),
            output_positions=torch.from_numpy(packed_positions),
            output_segments=Segments.from_lengths(num_outputs),
        )

    def to(self, device: torch.device) -> Self:
        return type(self)(
            input_ids=to_device(self.input_ids, device),
            position_ids=to_device(self.position_ids, device),
            documents=self.documents.to(device),
            output_positions=to_device(self.output_positions, device),
            output_segments=self.output_segments.to(device),
        )


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy `tensor` to `device` without making the host wait."""
    if device.type == "cuda":
        # A copy from pageable memory is synchronous.
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
