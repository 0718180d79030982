"""One optimiser step and one held-out pass, over all the processes of a job."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pretrain.encoder.batch import move
from pretrain.training.batches import BatchMaker, MicroBatch
from pretrain.training.engine import Engine, seed_dropout
from pretrain.training.schedule import Pieces
from pretrain.training.team import Team
from runkit.parallel import in_chunks, map_in_background
from runkit.progress import Progress

# Training epochs count from 1, so these masks are never trained on, and are the same in every run.
_HELDOUT_SEED = _HELDOUT_EPOCH = 0


def train_step(
    engine: Engine, team: Team, batches: Sequence[MicroBatch], learning_rate: float, key: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    """This process's part of the step's mean loss, and the gradient's norm. Nothing here waits for the device."""
    masked = team.total(move(torch.tensor(float(sum(batch.masked for batch in batches))), engine.device))
    loss = torch.zeros((), device=engine.device)
    for index, batch in enumerate(batches):
        seed_dropout(*key, team.rank, index)
        loss += engine.accumulate(batch.to(engine.device), 1 / masked, is_last=index == len(batches) - 1)
    return loss / masked, engine.step(learning_rate)


@torch.no_grad()
def evaluate(engine: Engine, team: Team, maker: BatchMaker, pieces: Pieces, sizes: np.ndarray) -> dict[str, float]:
    """Loss and accuracy with fixed masks. Each piece counts once, however many processes there are."""
    rounds = list(in_chunks(pieces.tolist(), sizes.__getitem__, maker.layout.micro_tokens * team.size))
    sums = torch.zeros(3, dtype=torch.float64, device=engine.device)
    engine.module.eval()
    with Progress("held-out loss", len(rounds)) as progress:
        for batches in map_in_background(
            lambda some: maker.make(np.array(some), _HELDOUT_SEED, _HELDOUT_EPOCH), rounds
        ):
            for batch in batches:
                loss, right = engine.forward(batch.to(engine.device))
                sums[0] += loss
                sums[1] += right
                sums[2] += batch.masked
            progress.advance()
    engine.module.train()
    loss, right, masked = team.total(sums).tolist()
    return {"loss": loss / masked, "accuracy": right / masked, "masked_tokens": int(masked)}
