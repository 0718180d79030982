"""Measure a model's MLM loss on held-out text. Every run and every model gets the same masks."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pretrain.data.collator import MicroBatch, MlmCollator
from pretrain.data.sampler import MicroBatchSampler
from pretrain.data.schedule import NUM_SPECIAL_TOKENS, Schedule
from pretrain.data.split import Pieces
from pretrain.distributed.state import DistributedState
from runkit.parallel import in_chunks, map_in_background
from runkit.progress import Progress
from tokenization.shards import TokenStore

# This does not follow --mask-rate, so that the losses of all runs can be compared.
_MASK_RATE = 0.15
# Training epochs count from 1, so these masks are never trained on.
_SEED = 0
_EPOCH = 0

# The time to evaluate a token, as a share of the time to train on one.
_RELATIVE_COST = 0.4
_MAX_SHARE_OF_TIME = 0.04
_MAX_INTERVALS = 50


class HeldoutSet:
    """Pieces to evaluate on. `tokenizer` and `model_ids` are as in `MlmCollator`."""

    def __init__(
        self, store: TokenStore, pieces: Pieces, tokenizer: Any, model_ids: NDArray[np.int64] | None = None
    ) -> None:
        self._pieces = pieces
        self._lengths = store.lengths
        self._collator = MlmCollator(store, tokenizer, _MASK_RATE, model_ids)
        self.num_tokens = int(store.lengths[pieces].sum())

    @torch.no_grad()
    def evaluate(
        self,
        forward: Callable[[MicroBatch], tuple[Tensor, Tensor]],
        sampler: MicroBatchSampler,
        distributed: DistributedState,
    ) -> dict[str, float]:
        """Return the loss and the accuracy. Each piece counts once, on any number of processes.

        `forward` calls an `MlmObjective` that is in eval mode.
        """
        lengths = self._lengths
        chunk_tokens = sampler.micro_batch_tokens * distributed.world_size
        chunks = list(in_chunks(self._pieces, lambda piece: int(lengths[piece]) + NUM_SPECIAL_TOKENS, chunk_tokens))

        def collate(chunk: list[np.int64]) -> list[MicroBatch]:
            return [self._collator.collate(part, _SEED, _EPOCH) for part in sampler.split(np.array(chunk), lengths)]

        totals = torch.zeros(3, dtype=torch.float64, device=distributed.device)
        with Progress("held-out loss", len(chunks)) as progress:
            for micro_batches in map_in_background(collate, chunks):
                for batch in micro_batches:
                    loss, num_correct = forward(batch.to(distributed.device))
                    totals[0] += loss
                    totals[1] += num_correct
                    totals[2] += batch.num_masked
                progress.advance()

        loss_sum, correct_sum, num_masked = distributed.all_reduce(totals).tolist()
        return {"loss": loss_sum / num_masked, "accuracy": correct_sum / num_masked, "masked_tokens": int(num_masked)}


def pool_metrics(results: Sequence[dict[str, float]]) -> dict[str, float]:
    """Return the loss and the accuracy over the masked tokens of several held-out sets."""
    weights = [result["masked_tokens"] for result in results]
    return {
        key: float(np.average([result[key] for result in results], weights=weights)) for key in ("loss", "accuracy")
    }


def default_eval_interval(schedule: Schedule, tokens_per_evaluation: int) -> int:
    """Return the fewest steps between evaluations that keep their cost under `_MAX_SHARE_OF_TIME`."""
    affordable = int(_MAX_SHARE_OF_TIME * schedule.total_tokens / (_RELATIVE_COST * tokens_per_evaluation))
    # The evaluation that ends the last interval is made in any case.
    num_intervals = min(affordable + 1, _MAX_INTERVALS)
    return math.ceil(schedule.total_steps / num_intervals)
