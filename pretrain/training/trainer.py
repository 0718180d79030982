"""One optimiser step and one held-out pass, over all the processes of a job."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pretrain.data.collator import MicroBatch, MlmCollator
from pretrain.data.schedule import Schedule, Step
from pretrain.distributed.engine import Engine, seed_dropout
from pretrain.distributed.state import DistributedState
from pretrain.modeling.batch import move
from pretrain.settings import PretrainSettings
from runkit.parallel import in_chunks, map_in_background
from runkit.progress import Progress
from tokenization.shards import TokenStore

# Training epochs count from 1, so these masks are never trained on, and are the same in every run.
_HELDOUT_SEED = _HELDOUT_EPOCH = 0


@dataclass(frozen=True)
class Trainer:
    settings: PretrainSettings
    config: Any
    store: TokenStore
    distributed: DistributedState
    engine: Engine
    schedule: Schedule
    maker: MlmCollator
    micro_rows: int
    is_compiled: bool

    def prepare(self, number: int) -> tuple[Step, list[MicroBatch]]:
        step = self.schedule.step(number)
        return step, self.maker.make(step.pieces, self.settings.seed, step.epoch, fixed_shape=self.is_compiled)

    def take(self, step: Step, batches: Sequence[MicroBatch]) -> tuple[Tensor, Tensor]:
        """This process's part of the step's mean loss, and the gradient's norm. Under DDP, no wait for the device."""
        device = self.engine.device
        masked = self.distributed.all_reduce(move(torch.tensor(float(sum(batch.masked for batch in batches))), device))
        loss = torch.zeros((), device=device)
        for index, batch in enumerate(batches):
            seed_dropout(self.settings.seed, step.number, self.distributed.rank, index)
            loss += self.engine.accumulate(batch.to(device), 1 / masked, is_last=index == len(batches) - 1)
        return loss / masked, self.engine.step(self.schedule.learning_rate(step.number))

    @torch.no_grad()
    def evaluate(self) -> dict[str, float]:
        """Held-out loss and accuracy with fixed masks. Each piece counts once, however many processes there are."""
        tokens = self.maker.layout.micro_tokens * self.distributed.world_size
        rounds = [np.array(some) for some in in_chunks(self.schedule.heldout, self.schedule.sizes.__getitem__, tokens)]
        sums = torch.zeros(3, dtype=torch.float64, device=self.engine.device)
        self.engine.module.eval()
        with Progress("held-out loss", len(rounds)) as progress:
            for batches in map_in_background(lambda some: self.maker.make(some, _HELDOUT_SEED, _HELDOUT_EPOCH), rounds):
                for batch in batches:
                    loss, right = self.engine.forward(batch.to(self.engine.device))
                    sums[0] += loss
                    sums[1] += right
                    sums[2] += batch.masked
                progress.advance()
        self.engine.module.train()
        loss, right, masked = self.distributed.all_reduce(sums).tolist()
        return {"loss": loss / masked, "accuracy": right / masked, "masked_tokens": int(masked)}
