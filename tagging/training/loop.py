"""The fine-tuning loop.

Training ends with the weights of the best epoch on the dev set, or with the mean weights of the last epochs.
"""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from corpus.document import Document
from pretrain.data.learning_rate import linear_schedule
from pretrain.distributed.ddp import DdpEngine
from pretrain.distributed.engine import Tensors, make_optimizer, parameter_groups, seed_dropout
from pretrain.distributed.precision import precision_to_resume_in, resolve_precision
from pretrain.training.checkpoints import Checkpoints, step_folders
from runkit.errors import Interrupted, UserError
from runkit.parallel import in_chunks
from runkit.progress import Progress, say
from runkit.signals import stop_requests
from tagging.models.token_classifier import Example, TokenClassifier
from tagging.scores.spans import score_tagger
from tagging.settings import FinetuneSettings
from tagging.tagger import Tagger
from tagging.training.batches import BatchLoader, TrainingNotes
from tokenization.hub import ModelFolder

# In place of a number of last epochs to average: keep the best epoch.
_KEEP_BEST_EPOCH = 0

_OPTIMIZERS: dict[str, Any] = {
    "adamw": make_optimizer,
    "adam": partial(torch.optim.Adam, fused=True),
    "sgd": torch.optim.SGD,
    "adadelta": torch.optim.Adadelta,
}


@dataclass
class _TrainerState:
    """What a checkpoint holds besides the current weights and the optimiser state."""

    # The "epoch", "loss" and "dev" scores of each finished epoch.
    history: list[dict[str, Any]]
    # The running mean of the weights, by the number of last epochs to average (or `_KEEP_BEST_EPOCH`).
    kept_weights: dict[int, Tensors]
    # How far the unfinished epoch has come.
    steps_in_epoch: int = 0
    loss_in_epoch: float = 0.0

    def best_epoch(self) -> dict[str, Any]:
        """Return the history entry with the highest dev F1. The later of equal epochs wins: it has trained longer."""
        return max(reversed(self.history), key=lambda entry: entry["dev"]["f1"])


class FinetuningTrainer:
    """Trains a token classifier in place, and scores it on the dev notes after each epoch.

    `settings` must come from `FinetuneSettings.resolved`. `base_model` is the checkpoint that an encoder started from,
    and None for a model that is trained from scratch. Checkpoints go into `scratch`, and training resumes from one that
    is there.
    """

    def __init__(
        self,
        settings: FinetuneSettings,
        model: TokenClassifier,
        base_model: ModelFolder | None,
        train_notes: TrainingNotes,
        dev_notes: Sequence[Document],
        scratch: Path,
    ) -> None:
        self._checkpoints = Checkpoints(scratch / "saved", 1)
        self._latest_checkpoint = self._checkpoints.load_latest()
        requested: str = settings.precision
        if self._latest_checkpoint:
            # An older checkpoint has no precision, and is taken to have been made with the same flag.
            flag = None if requested == "auto" else requested
            requested = precision_to_resume_in(requested, self._latest_checkpoint.notes.get("precision", flag))
        precision = resolve_precision(requested, is_transformer=base_model is not None)
        settings = settings.model_copy(update={"precision": precision})

        self._settings = settings
        self._model = model
        self._dev_notes = dev_notes
        self._num_epochs = settings.epochs or 1
        self._peak_learning_rate = settings.learning_rate or 0.0
        self.engine = DdpEngine(model, self._parameter_groups(), settings, _OPTIMIZERS[settings.optimizer])
        model.precision = self.engine.precision
        self._loader = BatchLoader(settings, model, base_model, train_notes)
        self._steps_per_epoch = self._loader.steps_per_epoch
        self._total_steps = self._steps_per_epoch * self._num_epochs

    def run(self, average_shares: Sequence[float]) -> Iterator[dict[str, Any]]:
        """Train once. Then, for each of `average_shares`, load its weights into the model and yield a report.

        A share is a value of `average_last`: the fraction of the last epochs to average, or 0 for the best epoch.
        """
        last_ns = [self._epochs_to_average(share) for share in average_shares]
        state = self._resume_or_start(set(last_ns))
        with stop_requests() as stop_request:
            self._train_remaining_epochs(state, stop_request)
            self._stop_if_requested(state, stop_request)

        for last_n in last_ns:
            self.engine.restore(state.kept_weights[last_n], {})
            if last_n == _KEEP_BEST_EPOCH:
                best = state.best_epoch()
                yield {"best_epoch": best["epoch"], "dev": best["dev"], "epochs": state.history}
            else:
                yield {"averaged_epochs": last_n, "dev": self._evaluate(), "epochs": state.history}

    def _train_remaining_epochs(self, state: _TrainerState, stop_request: threading.Event) -> None:
        finished_epochs = len(state.history)
        last_save_time = time.monotonic()
        with Progress("finetune", self._total_steps, self._steps_done(state)) as progress:
            for epoch in range(finished_epochs + 1, self._num_epochs + 1):
                loss = self._train_epoch(state, progress, stop_request)
                dev_scores = self._evaluate()
                state.history.append({"epoch": epoch, "loss": loss, "dev": dev_scores})
                state.steps_in_epoch, state.loss_in_epoch = 0, 0.0
                say(f"finetune: epoch {epoch}, loss {loss:.4f}, dev F1 {100 * dev_scores['f1']:.1f}")
                self._update_kept_weights(state, epoch)

                is_save_due = time.monotonic() - last_save_time >= 60 * self._settings.save_minutes
                if is_save_due and epoch < self._num_epochs:
                    self._save_checkpoint(state)
                    last_save_time = time.monotonic()

    def _train_epoch(self, state: _TrainerState, progress: Progress, stop_request: threading.Event) -> float:
        """Train to the end of the unfinished epoch, and return its mean loss per tag. Epochs and steps count from 1."""
        epoch = len(state.history) + 1
        batches = self._loader.batches(epoch)
        mean_tags_per_batch = sum(map(_count_tags, batches)) / len(batches)

        self._model.train()
        loss_sum = torch.tensor(state.loss_in_epoch, device=self.engine.device)
        for step, batch in enumerate(batches[state.steps_in_epoch :], self._steps_done(state) + 1):
            # When batches are grouped by length, a tag in a batch of short windows must not weigh more than any other.
            num_tags = mean_tags_per_batch if self._model.uses_padding else _count_tags(batch)
            for loss in self._train_step(step, batch, loss_weight=1 / num_tags):
                loss_sum += loss
            progress.advance(detail=f"epoch {epoch}/{self._num_epochs}")
            state.steps_in_epoch += 1
            if stop_request.is_set():
                state.loss_in_epoch = float(loss_sum)
                self._stop_if_requested(state, stop_request)

        mean_loss = float(loss_sum) / self._steps_per_epoch
        if not math.isfinite(mean_loss):
            raise UserError(
                f"The loss is not finite in epoch {epoch}, so training has diverged. Lower --learning-rate."
            )
        return mean_loss

    def _train_step(self, step: int, batch: Sequence[Example], loss_weight: float) -> list[Tensor]:
        """Update the weights once, and return the weighted loss of each micro-batch."""
        seed_dropout(self._settings.seed, step)
        losses = []
        for micro_batch in in_chunks(batch, lambda example: len(example.window.ids), self._model.chunk_tokens):
            summed_loss = self.engine.accumulate(micro_batch, loss_weight, is_last=True)
            losses.append(loss_weight * summed_loss)
        schedule_factor = linear_schedule(step, self._total_steps, self._settings.warmup_share)
        self.engine.step(schedule_factor * self._peak_learning_rate)
        return losses

    def _evaluate(self) -> dict[str, Any]:
        return score_tagger(Tagger(self._model).tag_many, self._dev_notes)

    def _epochs_to_average(self, share: float) -> int:
        if share == 0:
            return _KEEP_BEST_EPOCH
        return max(round(share * self._num_epochs), 1)

    def _update_kept_weights(self, state: _TrainerState, epoch: int) -> None:
        """Add the weights after `epoch` to each running mean that includes this epoch."""
        for last_n, mean in state.kept_weights.items():
            if last_n == _KEEP_BEST_EPOCH:
                # A new best epoch replaces the earlier one, as a mean of one.
                num_averaged = 1 if state.best_epoch()["epoch"] == epoch else 0
            else:
                num_averaged = epoch - (self._num_epochs - last_n)
            if num_averaged > 0:
                _update_running_mean(mean, self.engine.weights(), num_averaged)

    def _steps_done(self, state: _TrainerState) -> int:
        return len(state.history) * self._steps_per_epoch + state.steps_in_epoch

    def _stop_if_requested(self, state: _TrainerState, stop_request: threading.Event) -> None:
        if stop_request.is_set():
            self._save_checkpoint(state)
            step = self._steps_done(state)
            raise Interrupted(f"Saved at step {step} of {self._total_steps}. Run the same command to continue.")

    def _save_checkpoint(self, state: _TrainerState) -> None:
        tensors = {f"kept-{last_n}": weights for last_n, weights in state.kept_weights.items()}
        tensors["weights"] = self.engine.weights()
        tensors["optimizer"] = self.engine.optimizer_state()
        metadata = {
            "history": state.history,
            # The numbers of epochs to average.
            "spans": sorted(state.kept_weights),
            "steps_in_epoch": state.steps_in_epoch,
            "loss_in_epoch": state.loss_in_epoch,
            "precision": self.engine.precision,
        }
        # The end of an epoch is saved before and after its evaluation, so evaluations count as steps here.
        number = self._steps_done(state) + len(state.history)
        if number not in step_folders(self._checkpoints.folder):
            self._checkpoints.save(number, metadata, **tensors)

    def _resume_or_start(self, last_ns: set[int]) -> _TrainerState:
        """Restore the newest checkpoint if it holds every running mean in `last_ns`. Otherwise start from epoch 1."""
        checkpoint = self._latest_checkpoint
        if not checkpoint or not last_ns <= set(checkpoint.notes["spans"]):
            self._checkpoints.clear()
            return _TrainerState(history=[], kept_weights={last_n: {} for last_n in last_ns})
        self.engine.restore(checkpoint.tensors("weights"), checkpoint.tensors("optimizer"))
        state = _TrainerState(
            history=checkpoint.notes["history"],
            kept_weights={last_n: checkpoint.tensors(f"kept-{last_n}") for last_n in last_ns},
            steps_in_epoch=checkpoint.notes.get("steps_in_epoch", 0),
            loss_in_epoch=checkpoint.notes.get("loss_in_epoch", 0.0),
        )
        if len(state.history) >= self._num_epochs:
            # An earlier release may have planned more epochs than this one, and so has not yet kept any weights.
            for mean in state.kept_weights.values():
                if not mean:
                    _update_running_mean(mean, self.engine.weights(), 1)
        more_steps = f" and {state.steps_in_epoch} more step(s)" if state.steps_in_epoch else ""
        say(f"finetune: continuing after epoch {len(state.history)}{more_steps}")
        return state

    def _parameter_groups(self) -> list[dict[str, Any]]:
        """Return the optimiser's groups, in which the heads on top of an encoder have their own learning rate."""
        head = self._model.head_parameters()
        head_ids = {id(parameter) for parameter in head}
        body = [parameter for parameter in self._model.parameters() if id(parameter) not in head_ids]
        weight_decay = self._settings.weight_decay or 0.0
        head_rate_factor = self._settings.head_learning_rate / self._peak_learning_rate
        return parameter_groups(body, weight_decay) + parameter_groups(head, weight_decay, head_rate_factor)


def _count_tags(batch: Sequence[Example]) -> int:
    return sum(len(example.tag_ids) for example in batch)


def _update_running_mean(mean: Tensors, weights: Tensors, num_averaged: int) -> None:
    """Add `weights` to `mean` in place. `num_averaged` includes them, so 1 starts a new mean."""
    for name, weight in weights.items():
        if num_averaged == 1:
            mean[name] = weight.clone()
        else:
            mean[name] = mean[name].lerp(weight, 1 / num_averaged)
