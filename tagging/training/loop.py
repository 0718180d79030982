"""The fine-tuning loop, which ends with the weights of the best dev epoch or the mean of the last ones."""

import math
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

from corpus.document import Document
from pretrain.data.schedule import linear_schedule
from pretrain.distributed.ddp import DdpEngine
from pretrain.distributed.engine import Tensors, make_optimizer, parameter_groups, seed_dropout
from pretrain.training.checkpoints import Checkpoints
from runkit.errors import UserError
from runkit.parallel import in_chunks
from runkit.progress import Progress, say
from tagging.models.token_classifier import Example, TokenClassifier
from tagging.scores.spans import score_tagger
from tagging.settings import FinetuneSettings
from tagging.tagger import Tagger
from tagging.training.examples import Examples, TrainingNotes
from tokenization.hub import ModelFolder

_OPTIMIZERS: dict[str, Any] = {
    "adamw": make_optimizer,
    "adam": partial(torch.optim.Adam, fused=True),
    "sgd": torch.optim.SGD,
    "adadelta": torch.optim.Adadelta,
}


class Finetuning:
    def __init__(
        self,
        settings: FinetuneSettings,
        network: TokenClassifier,
        base: ModelFolder | None,
        notes: TrainingNotes,
        dev: Sequence[Document],
    ) -> None:
        """`settings` are resolved ones."""
        self._settings, self._network, self._dev = settings, network, dev
        self._epochs, self._rate = settings.epochs or 1, settings.learning_rate or 0.0
        self.engine = DdpEngine(network, self._parameter_groups(), settings, _OPTIMIZERS[settings.optimizer])
        network.precision = self.engine.precision
        self._examples = Examples(settings, network, base, notes)

    def run(self, scratch: Path, shares: Sequence[float]) -> Iterator[dict[str, Any]]:
        """For each share of the epochs to average (0 for the best epoch): set the weights, and report."""
        spans = [max(round(share * self._epochs), 1) if share else 0 for share in shares]
        history, kept = self._train(Checkpoints(scratch / "saved", 1), set(spans))
        for span in spans:
            self.engine.restore(kept[span], {})
            if span:
                yield {"averaged_epochs": span, "dev": self._score(), "epochs": history}
            else:
                yield {"best_epoch": _best_of(history)["epoch"], "dev": _best_of(history)["dev"], "epochs": history}

    def _train(self, checkpoints: Checkpoints, spans: set[int]) -> tuple[list[dict[str, Any]], dict[int, Tensors]]:
        history: list[dict[str, Any]] = []
        kept: dict[int, Tensors] = {span: {} for span in spans}
        if (checkpoint := checkpoints.newest()) and spans <= set(checkpoint.notes["spans"]):
            self.engine.restore(checkpoint.tensors("weights"), checkpoint.tensors("optimizer"))
            history, kept = checkpoint.notes["history"], {span: checkpoint.tensors(f"kept-{span}") for span in spans}
            say(f"finetune: continuing after epoch {len(history)}")
        elif checkpoint:
            checkpoints.clear()
        last_save, steps = time.monotonic(), self._examples.steps
        with Progress("finetune", steps * self._epochs, steps * len(history)) as progress:
            for epoch in range(len(history) + 1, self._epochs + 1):
                loss = self._train_epoch(epoch, progress)
                history.append({"epoch": epoch, "loss": loss, "dev": self._score()})
                say(f"finetune: epoch {epoch}, loss {loss:.4f}, dev F1 {100 * history[-1]['dev']['f1']:.1f}")
                for span in spans:
                    # How many epochs the mean holds, with this one. A new best is a mean of one.
                    count = epoch - (self._epochs - span) if span else int(_best_of(history)["epoch"] == epoch)
                    _add_to_mean(kept[span], self.engine.weights(), count)
                if epoch < self._epochs and time.monotonic() - last_save >= 60 * self._settings.save_minutes:
                    tensors = {f"kept-{span}": weights for span, weights in kept.items()}
                    tensors |= {"weights": self.engine.weights(), "optimizer": self.engine.optimizer_state()}
                    checkpoints.save(epoch, {"history": history, "spans": sorted(spans)}, **tensors)
                    last_save = time.monotonic()
        return history, kept

    def _train_epoch(self, epoch: int, progress: Progress) -> float:
        settings, steps = self._settings, self._examples.steps
        batches = self._examples.batches(epoch)
        mean_units = sum(map(_units, batches)) / len(batches)
        self._network.train()
        total = torch.zeros((), device=self.engine.device)
        for number, batch in enumerate(batches, (epoch - 1) * steps + 1):
            # Where like lengths go together, a batch of short windows must not count for more.
            weight = 1 / (mean_units if self._network.pads else _units(batch))
            seed_dropout(settings.seed, number)
            for chunk in in_chunks(batch, lambda example: len(example[0].ids), self._network.chunk_tokens):
                total += weight * self.engine.accumulate(chunk, weight, is_last=True)
            self.engine.step(linear_schedule(number, steps * self._epochs, settings.warmup_share) * self._rate)
            progress.advance(detail=f"epoch {epoch}/{self._epochs}")
        if not math.isfinite(loss := float(total) / steps):
            raise UserError(
                f"The loss is not finite in epoch {epoch}, so training has diverged. Lower --learning-rate."
            )
        return loss

    def _score(self) -> dict[str, Any]:
        return score_tagger(Tagger(self._network).tag_many, self._dev)

    def _parameter_groups(self) -> list[dict[str, Any]]:
        heads, decay = self._network.head_parameters(), self._settings.weight_decay or 0.0
        body = [each for each in self._network.parameters() if not any(each is head for head in heads)]
        speed = self._settings.head_learning_rate / self._rate
        return parameter_groups(body, decay) + parameter_groups(heads, decay, speed)


def _units(batch: Sequence[Example]) -> int:
    return sum(len(tags) for _, tags in batch)


def _add_to_mean(mean: Tensors, weights: Tensors, count: int) -> None:
    for name, weight in weights.items() if count > 0 else ():
        mean[name] = weight.clone() if count == 1 else mean[name].lerp(weight, 1 / count)


def _best_of(history: list[dict[str, Any]]) -> dict[str, Any]:
    # Of equals, the later has had more training.
    return max(reversed(history), key=lambda entry: entry["dev"]["f1"])
