"""One process's share of a step, as masked micro-batches."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from pretrain.data.masking import Masked, Masker
from pretrain.data.schedule import SPECIAL_TOKENS, Pieces
from pretrain.modeling.batch import PackedBatch, move
from tokenization.aligner import Aligner
from tokenization.shards import TokenStore

IGNORED = -100
SLACK_ROWS = 2
_MASK_HEADROOM = 1.1
_TILE = 64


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
    # Whole pieces do not divide evenly, so a micro-batch may exceed this by up to `SLACK_ROWS` rows.
    micro_tokens: int
    # Whether the model or its attention pads each document to the longest of its micro-batch.
    pads: bool = False

    @classmethod
    def even(cls, rank: int, processes: int, batch_tokens: int, most_tokens: int, pads: bool) -> Self:
        """Equal micro-batches, as few as hold a full step."""
        share = batch_tokens / processes
        return cls(rank, processes, most_tokens if pads else math.ceil(share / math.ceil(share / most_tokens)), pads)

    def deal(self, pieces: Pieces, lengths: np.ndarray) -> list[Pieces]:
        """Every process gets as many micro-batches, some perhaps empty: their collective calls must pair up."""
        # Dealt longest first, which evens out the work and puts like lengths together for models that pad.
        ordered = pieces[np.argsort(-lengths[pieces], kind="stable")]
        mine = ordered[self.rank :: self.processes]
        if self.pads:
            # The first process has the longest piece of every round, so cuts that suit it suit all.
            longest, cuts = lengths[ordered[:: self.processes]] + SPECIAL_TOKENS, [0]
            while cuts[-1] < len(longest):
                cuts.append(cuts[-1] + max(self.micro_tokens // int(longest[cuts[-1]]), 1))
            return np.split(mine, cuts[1:-1])
        count = math.ceil((lengths[pieces] + SPECIAL_TOKENS).sum() / self.processes / self.micro_tokens)
        filled = np.cumsum(lengths[mine] + SPECIAL_TOKENS)
        total = filled[-1] if len(mine) else 0
        return np.split(mine, np.searchsorted(filled, total * np.arange(1, count) / count, side="right"))


class MlmCollator:
    def __init__(self, store: TokenStore, tokenizer: Any, mask_rate: float, layout: Layout) -> None:
        self._store, self._mask_rate, self.layout = store, mask_rate, layout
        self._masker, self._aligner = Masker(tokenizer, mask_rate), Aligner(tokenizer)

    def make(self, pieces: Pieces, seed: int, epoch: int, fixed_shape: bool = False) -> list[MicroBatch]:
        shares = self.layout.deal(pieces, self._store.lengths)
        return [self.micro_batch(share, seed, epoch, fixed_shape) for share in shares]

    def micro_batch(self, pieces: Pieces, seed: int, epoch: int, fixed_shape: bool = False) -> MicroBatch:
        examples = [self._masker.mask(*self._store.piece(piece), seed, epoch, piece) for piece in pieces.tolist()]
        documents = [self._aligner.frame(example.ids) for example in examples]
        if fixed_shape:
            filler = self._filler(sum(map(len, documents)), sum(len(example.places) for example in examples))
        else:
            filler = [] if examples else [(SPECIAL_TOKENS, 1)]
        return self._pack(documents, examples, filler)

    def blank(self, fixed_shape: bool) -> MicroBatch:
        """A batch with nothing to predict."""
        return self.micro_batch(np.zeros(0, np.int64), 0, 0, fixed_shape)

    def full_rows(self, rows: int) -> MicroBatch:
        """A blank batch that needs as much memory as any real one of that many rows."""
        length = self._store.max_length
        return self._pack([], [], [(length, math.ceil(_MASK_HEADROOM * self._mask_rate * length))] * rows)

    def _filler(self, tokens: int, masked: int) -> list[tuple[int, int]]:
        """The lengths and wanted counts of the documents that bring a batch to the shape that was compiled."""
        length = self._store.max_length
        capacity = _round_up(self.layout.micro_tokens + SLACK_ROWS * length + 1, _TILE)
        count = math.ceil((capacity - tokens) / length)
        # Masks are random, so a rare batch needs more room, and a second shape.
        room = _round_up(math.ceil(_MASK_HEADROOM * self._mask_rate * capacity), _TILE)
        output_positions = _round_up(masked + count, room) - masked
        return list(zip(_even_parts(capacity - tokens, count), _even_parts(output_positions, count), strict=True))

    def _pack(self, documents: list[np.ndarray], examples: list[Masked], filler: list[tuple[int, int]]) -> MicroBatch:
        packed = PackedBatch.of(
            [*documents, *(np.full(length, self._masker.mask_id) for length, _ in filler)],
            [*(example.places + 1 for example in examples), *(np.zeros(count, np.int64) for _, count in filler)],
        )
        targets = [*(example.targets for example in examples), *(np.full(count, IGNORED) for _, count in filler)]
        masked = sum(len(example.targets) for example in examples)
        return MicroBatch(packed, torch.from_numpy(np.concatenate(targets)), masked, len(examples))


def _round_up(value: int, multiple: int) -> int:
    return math.ceil(value / multiple) * multiple


def _even_parts(total: int, count: int) -> list[int]:
    return [(total + index) // count for index in range(count)]
