"""The fine-tuning loop, which ends with the weights of the best dev epoch."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from corpus.document import Document
from pretrain.encoder.batch import move
from pretrain.engines.base import Engine, seed_dropout
from pretrain.examples.schedule import linear_schedule
from pretrain.training.checkpoints import Checkpoints
from runkit.errors import UserError
from runkit.parallel import in_chunks
from runkit.progress import Progress, say
from tagging.scoring import score_spans
from tagging.settings import FinetuneSettings
from tagging.tagger import Tagger
from tagging.windows import Window, WindowBatch

Example = tuple[Window, NDArray[np.int64]]

_MICRO_TOKENS = 2048


@dataclass(frozen=True)
class Finetuning:
    settings: FinetuneSettings
    engine: Engine
    tagger: Tagger
    examples: Sequence[Example]
    dev: Sequence[Document]

    @property
    def _steps_per_epoch(self) -> int:
        return math.ceil(len(self.examples) / self.settings.batch_size)

    def run(self, checkpoints: Checkpoints) -> dict[str, Any]:
        history: list[dict[str, Any]] = []
        best: dict[str, torch.Tensor] = {}
        if checkpoint := checkpoints.newest():
            self.engine.restore(checkpoint.tensors("weights"), checkpoint.tensors("optimizer"))
            history, best = checkpoint.notes["history"], checkpoint.tensors("best")
            say(f"finetune: continuing after epoch {len(history)}")
        last_save = time.monotonic()
        steps = self._steps_per_epoch
        with Progress("finetune", steps * self.settings.epochs, steps * len(history)) as progress:
            for epoch in range(len(history) + 1, self.settings.epochs + 1):
                loss = self._train_epoch(epoch, progress)
                found = self.tagger.tag_many([document.text for document in self.dev])
                scores = score_spans(zip((document.spans for document in self.dev), found, strict=True))
                history.append({"epoch": epoch, "loss": loss, "dev": scores})
                say(f"finetune: epoch {epoch}, loss {loss:.4f}, dev F1 {100 * scores['f1']:.1f}")
                if _best_of(history)["epoch"] == epoch:
                    best = {name: weight.clone() for name, weight in self.engine.weights().items()}
                if epoch < self.settings.epochs and time.monotonic() - last_save >= 60 * self.settings.save_minutes:
                    weights, state = self.engine.weights(), self.engine.optimizer_state()
                    checkpoints.save(epoch, {"history": history}, weights=weights, optimizer=state, best=best)
                    last_save = time.monotonic()
        self.engine.restore(best, {})
        return {"best_epoch": _best_of(history)["epoch"], "dev": _best_of(history)["dev"], "epochs": history}

    def _train_epoch(self, epoch: int, progress: Progress) -> float:
        settings, device, steps = self.settings, self.engine.device, self._steps_per_epoch
        self.engine.module.train()
        order = np.random.default_rng([settings.seed, epoch]).permutation(len(self.examples))
        total = torch.zeros((), device=device)
        for number, indices in enumerate(np.array_split(order, steps), (epoch - 1) * steps + 1):
            examples = [self.examples[index] for index in indices]
            weight = 1 / sum(len(tags) for _, tags in examples)
            seed_dropout(settings.seed, number)
            for chunk in in_chunks(examples, lambda example: len(example[0].ids), _MICRO_TOKENS):
                batch = WindowBatch.of([window for window, _ in chunk]).to(device)
                tags = move(torch.from_numpy(np.concatenate([tags for _, tags in chunk])), device)
                total += weight * self.engine.accumulate((batch, tags), weight, is_last=True)
            share = linear_schedule(number, steps * settings.epochs, settings.warmup_share)
            self.engine.step(share * settings.learning_rate)
            progress.advance(detail=f"epoch {epoch}/{settings.epochs}")
        if not math.isfinite(loss := float(total) / steps):
            raise UserError(
                f"The loss is not finite in epoch {epoch}, so training has diverged. Lower --learning-rate."
            )
        return loss


def _best_of(history: list[dict[str, Any]]) -> dict[str, Any]:
    # Of equals, the later has had more training.
    return max(reversed(history), key=lambda entry: entry["dev"]["f1"])
