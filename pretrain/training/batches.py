"""One process's share of a step, as masked micro-batches."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from pretrain.encoder.batch import PackedBatch, move
from pretrain.training.masking import Masker
from pretrain.training.schedule import Pieces
from tokenization.aligner import Aligner
from tokenization.shards import TokenStore

IGNORED = -100


@dataclass(frozen=True)
class MicroBatch:
    packed: PackedBatch
    targets: Tensor  # (wanted,)
    masked: int
    # Any documents after these are filler, with nothing to predict.
    examples: int

    def to(self, device: torch.device) -> Self:
        return replace(self, packed=self.packed.to(device), targets=move(self.targets, device))

    def real_documents(self) -> list[tuple[int, int]]:
        """The tokens and the masked tokens of each."""
        sizes = zip(self.packed.documents.lengths, self.packed.wanted_by_document.lengths, strict=True)
        return list(sizes)[: self.examples]


@dataclass(frozen=True)
class Layout:
    """How a step's pieces are spread over processes and micro-batches."""

    rank: int
    processes: int
    micro_tokens: int

    def deal(self, pieces: Pieces, lengths: np.ndarray) -> list[Pieces]:
        """Every process gets as many micro-batches, some perhaps empty: their collective calls must pair up."""
        # Dealt longest first, which evens out the work and puts like lengths together for models that pad.
        mine = pieces[np.argsort(-lengths[pieces], kind="stable")][self.rank :: self.processes]
        count = math.ceil((lengths[pieces] + 2).sum() / self.processes / self.micro_tokens)
        filled = np.cumsum(lengths[mine] + 2)
        total = filled[-1] if len(mine) else 0
        return np.split(mine, np.searchsorted(filled, total * np.arange(1, count) / count, side="right"))


class BatchMaker:
    def __init__(self, store: TokenStore, tokenizer: Any, mask_rate: float, layout: Layout) -> None:
        self._store, self.layout = store, layout
        self._masker, self._aligner = Masker(tokenizer, mask_rate), Aligner(tokenizer)

    def make(self, pieces: Pieces, seed: int, epoch: int) -> list[MicroBatch]:
        return [self.micro_batch(share, seed, epoch) for share in self.layout.deal(pieces, self._store.lengths)]

    def micro_batch(self, pieces: Pieces, seed: int, epoch: int) -> MicroBatch:
        examples = [self._masker.mask(*self._store.piece(piece), seed, epoch, piece) for piece in pieces.tolist()]
        documents = [self._aligner.frame(example.ids) for example in examples]
        wanted = [example.places + 1 for example in examples]
        targets = [example.targets for example in examples]
        masked = sum(map(len, targets))
        if not examples:
            documents, wanted = [self._aligner.frame(np.zeros(0, np.int64))], [np.zeros(1, np.int64)]
            targets = [np.array([IGNORED])]
        packed = PackedBatch.of(documents, wanted)
        return MicroBatch(packed, torch.from_numpy(np.concatenate(targets)), masked, len(examples))
