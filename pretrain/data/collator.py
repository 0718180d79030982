"""Mask pieces and pack them into micro-batches."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pretrain.data.masking import MaskedExample, WholeWordMasker
from pretrain.data.replay import CombinedStore
from pretrain.data.sampler import SLACK_ROWS
from pretrain.data.schedule import NUM_SPECIAL_TOKENS
from pretrain.data.split import Pieces
from pretrain.modeling.batch import PackedBatch, to_device
from tokenization.aligner import Aligner
from tokenization.shards import TokenStore

# The label of a position that does not count in the loss.
IGNORE_INDEX = -100
# The number of masked tokens is random, so shapes leave room for this multiple of the expected number.
_MASK_HEADROOM = 1.1
# GPU matrix kernels are fastest on multiples of this size.
_PAD_TO_MULTIPLE_OF = 64


@dataclass(frozen=True)
class MicroBatch:
    """The input of one forward pass."""

    packed: PackedBatch
    labels: Tensor  # (outputs,)
    num_masked: int
    # Any documents after these are filler, with nothing to predict.
    num_examples: int

    def to(self, device: torch.device) -> Self:
        return replace(self, packed=self.packed.to(device), labels=to_device(self.labels, device))

    def example_sizes(self) -> list[tuple[int, int]]:
        """Return the numbers of tokens and of masked tokens of each example, leaving out the filler."""
        sizes = zip(self.packed.documents.lengths, self.packed.output_segments.lengths, strict=True)
        return list(sizes)[: self.num_examples]


class _Filler(NamedTuple):
    """A dummy document that changes a batch's shape and adds nothing to its loss."""

    length: int
    num_outputs: int


class MlmCollator:
    """Build masked, packed micro-batches from the pieces of a `TokenStore`.

    `tokenizer` is the store's. If the model numbers its tokens differently, `model_ids` has its id for each of them.
    """

    def __init__(
        self,
        store: TokenStore | CombinedStore,
        tokenizer: Any,
        mask_rate: float,
        model_ids: NDArray[np.int64] | None = None,
    ) -> None:
        self._store = store
        self._model_ids = model_ids
        self._mask_rate = mask_rate
        self._masker = WholeWordMasker(tokenizer, mask_rate)
        self._aligner = Aligner(tokenizer)

    def collate(self, pieces: Pieces, seed: int, epoch: int, pad_to: int | None = None) -> MicroBatch:
        """Mask and pack `pieces`.

        With `pad_to`, a micro-batch's token budget, filler gives all batches the same shape, for `torch.compile`.
        """
        examples = []
        for piece in pieces.tolist():
            ids, word_starts = self._store.piece(piece)
            example = self._masker.mask(ids, word_starts, seed, epoch, piece)
            examples.append(self._with_model_ids(example))

        if pad_to:
            fillers = self._fill_to_fixed_shape(examples, pad_to)
        elif not examples:
            # A process with no pieces must still run the model, to take part in the gradient exchange.
            fillers = [_Filler(NUM_SPECIAL_TOKENS, 1)]
        else:
            fillers = []
        return self._pack(examples, fillers)

    def empty_batch(self, pad_to: int | None = None) -> MicroBatch:
        """Return a batch with nothing to predict."""
        return self.collate(np.zeros(0, np.int64), seed=0, epoch=0, pad_to=pad_to)

    def worst_case_batch(self, num_rows: int) -> MicroBatch:
        """Return a dummy batch that needs as much memory as any real batch of `num_rows` rows."""
        length = self._store.max_length
        row = _Filler(length, math.ceil(_MASK_HEADROOM * self._mask_rate * length))
        return self._pack([], [row] * num_rows)

    def _with_model_ids(self, example: MaskedExample) -> MaskedExample:
        if self._model_ids is None:
            return example
        return replace(example, input_ids=self._model_ids[example.input_ids], labels=self._model_ids[example.labels])

    def _fill_to_fixed_shape(self, examples: list[MaskedExample], budget: int) -> list[_Filler]:
        """Return the fillers that bring the numbers of tokens and of output positions to their fixed values."""
        max_length = self._store.max_length
        num_tokens = sum(len(example.input_ids) + NUM_SPECIAL_TOKENS for example in examples)
        num_masked = sum(len(example.labels) for example in examples)

        fixed_tokens = _round_up(budget + SLACK_ROWS * max_length + 1, _PAD_TO_MULTIPLE_OF)
        num_fillers = math.ceil((fixed_tokens - num_tokens) / max_length)
        usual_outputs = _round_up(math.ceil(_MASK_HEADROOM * self._mask_rate * fixed_tokens), _PAD_TO_MULTIPLE_OF)
        # A rare batch has more masks than usual. It gets a multiple of the usual size, which compiles once more.
        fixed_outputs = _round_up(num_masked + num_fillers, usual_outputs)

        lengths = _split_evenly(fixed_tokens - num_tokens, num_fillers)
        outputs = _split_evenly(fixed_outputs - num_masked, num_fillers)
        return list(map(_Filler, lengths, outputs))

    def _pack(self, examples: list[MaskedExample], fillers: list[_Filler]) -> MicroBatch:
        documents, output_positions, labels = [], [], []
        for example in examples:
            documents.append(self._aligner.frame(example.input_ids))
            output_positions.append(example.masked_positions + 1)  # After [CLS].
            labels.append(example.labels)
        for filler in fillers:
            documents.append(np.full(filler.length, self._masker.mask_token_id))
            output_positions.append(np.zeros(filler.num_outputs, np.int64))
            labels.append(np.full(filler.num_outputs, IGNORE_INDEX))
        return MicroBatch(
            packed=PackedBatch.from_documents(documents, output_positions),
            labels=torch.from_numpy(np.concatenate(labels)),
            num_masked=sum(len(example.labels) for example in examples),
            num_examples=len(examples),
        )


def _round_up(value: int, multiple: int) -> int:
    return math.ceil(value / multiple) * multiple


def _split_evenly(total: int, num_parts: int) -> list[int]:
    return [(total + index) // num_parts for index in range(num_parts)]
