"""The contrastive loss (InfoNCE), with the negatives of all processes."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from pretrain.distributed.state import DistributedState
from pretrain.embeddings.pooling import PooledEncoder
from pretrain.modeling.batch import PackedBatch, to_device


@dataclass(frozen=True)
class PairBatch:
    """One process's crops of a step: every `world_size`th, starting at its rank."""

    packed: PackedBatch
    is_negative: Tensor  # (crops, crops) for the crops of all processes

    def to(self, device: torch.device) -> Self:
        return replace(self, packed=self.packed.to(device), is_negative=to_device(self.is_negative, device))


class ContrastiveObjective(nn.Module):
    """Each crop must find the other crop of its pair among all the crops of the step."""

    def __init__(self, encoder: PooledEncoder, temperature: float, distributed: DistributedState) -> None:
        super().__init__()
        self.encoder = encoder
        self._temperature = temperature
        self._distributed = distributed

    def forward(self, batch: PairBatch) -> tuple[Tensor]:
        """Return the mean loss of the whole step.

        It has a gradient only through this process's crops, so the processes' gradients add up to the whole one.
        """
        own_vectors = normalize(self.encoder(batch.packed))  # (own crops, width)
        own_rows = slice(self._distributed.rank, None, self._distributed.world_size)
        vectors = own_vectors.new_zeros(len(batch.is_negative), own_vectors.shape[1])
        vectors[own_rows] = own_vectors.detach()
        self._distributed.all_reduce(vectors)
        vectors[own_rows] = own_vectors
        return (pair_losses(vectors, batch.is_negative, self._temperature).mean(),)


def pair_losses(vectors: Tensor, is_negative: Tensor, temperature: float) -> Tensor:
    """Return each crop's loss. `vectors` are unit vectors, and rows `2i` and `2i + 1` form a pair."""
    rows = torch.arange(len(vectors), device=vectors.device)
    partners = rows ^ 1
    is_candidate = is_negative | (rows == partners[:, None])
    with torch.autocast(vectors.device.type, enabled=False):
        logits = (vectors @ vectors.T / temperature).masked_fill(~is_candidate, -torch.inf)
        return cross_entropy(logits, partners, reduction="none")
