"""The pretraining loop: resume, step, log, evaluate, save, and stop on a signal."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pretrain.data.collator import MicroBatch, MlmCollator
from pretrain.data.sampler import MicroBatchSampler
from pretrain.data.schedule import Pieces, Schedule, Step
from pretrain.distributed.engine import Engine, seed_dropout
from pretrain.distributed.state import DistributedState
from pretrain.modeling.batch import to_device
from pretrain.settings import PretrainSettings
from pretrain.training.checkpoints import Checkpoint, Checkpoints
from pretrain.training.flops import count_flops, measure_peak_flops
from pretrain.training.metrics import MetricsLog, StepResult, step_metrics
from runkit.errors import Interrupted, UserError
from runkit.parallel import in_chunks, map_in_background
from runkit.progress import Progress, say
from runkit.signals import stop_requests
from tokenization.shards import TokenStore

# Training epochs count from 1, so the held-out masks are never trained on. They are the same in every run.
_HELDOUT_SEED = 0
_HELDOUT_EPOCH = 0


@dataclass(frozen=True)
class Trainer:
    """Train a masked language model. Every process of a job has a `Trainer` and makes the same calls on it."""

    settings: PretrainSettings
    config: Any
    store: TokenStore
    distributed: DistributedState
    engine: Engine
    schedule: Schedule
    sampler: MicroBatchSampler
    collator: MlmCollator
    micro_batch_size: int
    # The token budget that training batches are filled to, if the model is compiled for one shape.
    pad_to: int | None

    def train(
        self,
        log_dir: Path,
        checkpoints: Checkpoints,
        resume_from: Checkpoint | None,
        on_train_end: Callable[[dict[str, Any]], None],
    ) -> None:
        """Train to the last step, then call `on_train_end` with the held-out metrics from before and after."""
        total_steps = self.schedule.total_steps
        if resume_from:
            self.engine.restore(resume_from.tensors("weights"), resume_from.tensors("optimizer"))
            say(f"pretrain: continuing after step {resume_from.step} of {total_steps}")
            steps_done, before = resume_from.step, resume_from.notes["before"]
        else:
            steps_done, before = 0, self._evaluate_and_report("before")

        # `on_train_end` runs inside this block, so a signal after the last step lets the export finish.
        with (
            stop_requests() as stop_request,
            closing(MetricsLog(log_dir, steps_done)) if self.distributed.is_main_process else nullcontext() as log,
        ):
            if log:
                log.add_scalars("heldout", 0, before)
            save_checkpoint = partial(self._save_checkpoint, checkpoints, log, before)
            self._run_steps(steps_done, log, save_checkpoint, stop_request)
            after = self._evaluate_and_report("after")
            if log:
                log.add_scalars("heldout", total_steps, after)
            self.store.check_unchanged()
            on_train_end({"before": before, "after": after})
        if stop_request.is_set() and self.distributed.world_size == 1:
            raise Interrupted("Pretraining finished before the stop. Run the same command to run any later stage.")

    def _run_steps(
        self,
        steps_done: int,
        log: MetricsLog | None,
        save_checkpoint: Callable[[int], None],
        stop_request: threading.Event,
    ) -> None:
        total_steps = self.schedule.total_steps
        peak_flops = self._measure_peak_flops()
        with Progress("pretrain", total_steps, steps_done) as progress:
            last_step_time = last_save_time = time.monotonic()
            for step, micro_batches in map_in_background(self.load_step, range(steps_done + 1, total_steps + 1)):
                loss, grad_norm = self.train_step(step, micro_batches)

                save_is_due = self._save_is_due(step.number, time.monotonic() - last_save_time)
                result = self._synchronize(loss, grad_norm, micro_batches, save_is_due, stop_request.is_set())
                self._check_finite(step.number, result)

                now = time.monotonic()
                metrics = step_metrics(self.schedule, step, result, now - last_step_time, peak_flops)
                last_step_time = now
                speed = f"{metrics['tokens_per_second']:,.0f} tokens/s"
                progress.advance(detail=f"step {step.number}/{total_steps}, loss {result.loss:.3f}, {speed}")
                if log:
                    log.write(metrics | {"seconds_left": round(progress.seconds_left)})

                if result.should_save or result.should_stop:
                    save_checkpoint(step.number)
                    last_step_time = last_save_time = time.monotonic()
                if result.should_stop:
                    raise Interrupted(
                        f"Saved at step {step.number} of {total_steps}. Run the same command to continue."
                    )

    def load_step(self, number: int) -> tuple[Step, list[MicroBatch]]:
        """Return step `number` and this process's masked micro-batches for it."""
        step = self.schedule.step(number)
        return step, self._collate(step.pieces, self.settings.seed, step.epoch, self.pad_to)

    def train_step(self, step: Step, micro_batches: Sequence[MicroBatch]) -> tuple[Tensor, Tensor]:
        """Accumulate gradients and update the weights. Under DDP, this never waits for the GPU.

        Returns this process's part of the step's mean loss, and the gradient norm.
        """
        device = self.engine.device
        # The loss is a mean over the whole global batch, so that the way it is split does not change the gradient.
        local_num_masked = torch.tensor(float(sum(batch.num_masked for batch in micro_batches)))
        num_masked = self.distributed.all_reduce(to_device(local_num_masked, device))

        summed_loss = torch.zeros((), device=device)
        for index, batch in enumerate(micro_batches):
            seed_dropout(self.settings.seed, step.number, self.distributed.rank, index)
            is_last = index == len(micro_batches) - 1
            summed_loss += self.engine.accumulate(batch.to(device), 1 / num_masked, is_last)
        grad_norm = self.engine.step(self.schedule.learning_rate(step.number))
        return summed_loss / num_masked, grad_norm

    @torch.no_grad()
    def evaluate(self) -> dict[str, float]:
        """Return the held-out loss and accuracy. Each piece counts once, on any number of processes."""
        chunk_tokens = self.sampler.micro_batch_tokens * self.distributed.world_size
        pieces, lengths = self.schedule.heldout_pieces, self.schedule.piece_lengths
        chunks = [np.array(chunk) for chunk in in_chunks(pieces, lambda piece: lengths[piece], chunk_tokens)]
        collate = partial(self._collate, seed=_HELDOUT_SEED, epoch=_HELDOUT_EPOCH)

        totals = torch.zeros(3, dtype=torch.float64, device=self.engine.device)
        self.engine.module.eval()
        with Progress("held-out loss", len(chunks)) as progress:
            for micro_batches in map_in_background(collate, chunks):
                for batch in micro_batches:
                    loss, num_correct = self.engine.forward(batch.to(self.engine.device))
                    totals[0] += loss
                    totals[1] += num_correct
                    totals[2] += batch.num_masked
                progress.advance()
        self.engine.module.train()

        loss, num_correct, num_masked = self.distributed.all_reduce(totals).tolist()
        return {"loss": loss / num_masked, "accuracy": num_correct / num_masked, "masked_tokens": int(num_masked)}

    def _collate(self, pieces: Pieces, seed: int, epoch: int, pad_to: int | None = None) -> list[MicroBatch]:
        parts = self.sampler.split(pieces, self.store.lengths)
        return [self.collator.collate(part, seed, epoch, pad_to) for part in parts]

    def _synchronize(
        self, loss: Tensor, grad_norm: Tensor, micro_batches: Sequence[MicroBatch], save: bool, stop: bool
    ) -> StepResult:
        """Sum a step's results over all processes. This is the step's only wait for the GPU.

        The flags travel with the loss, so if any process wants to save or stop, all do so after the same step.
        """
        from_host = torch.tensor([count_flops(self.config, micro_batches), save, stop], dtype=torch.float32)
        values = torch.cat([loss[None], to_device(from_host, self.engine.device)])
        mean_loss, flops, save_votes, stop_votes = self.distributed.all_reduce(values).tolist()
        return StepResult(mean_loss, float(grad_norm), flops, should_save=save_votes > 0, should_stop=stop_votes > 0)

    def _save_is_due(self, step_number: int, seconds_since_save: float) -> bool:
        if self.settings.save_every and step_number % self.settings.save_every == 0:
            return True
        minutes = self.settings.save_minutes
        if step_number == self.schedule.total_steps:
            # A failed export should not lose more than a minute of training.
            minutes = min(minutes, 1)
        return seconds_since_save >= 60 * minutes

    def _save_checkpoint(
        self, checkpoints: Checkpoints, log: MetricsLog | None, heldout_before: dict[str, float], step_number: int
    ) -> None:
        self.store.check_unchanged()
        # Under ZeRO these are collective calls, so every process makes them.
        weights = self.engine.weights()
        optimizer_state = self.engine.optimizer_state()
        if log:
            log.flush()
        if self.distributed.is_main_process:
            metadata = {
                "before": heldout_before,
                "processes": self.distributed.world_size,
                "micro_rows": self.micro_batch_size,
            }
            checkpoints.save(step_number, metadata, weights=weights, optimizer=optimizer_state)
        self.distributed.barrier()

    def _measure_peak_flops(self) -> float:
        local_flops = measure_peak_flops(self.engine.device, self.engine.precision, seconds=0.1)
        return sum(self.distributed.all_gather_object(local_flops))

    def _check_finite(self, step_number: int, result: StepResult) -> None:
        # Under fp16 a gradient overflow is routine: the step is skipped and the loss scale is lowered.
        gradient_is_ok = math.isfinite(result.grad_norm) or self.engine.precision == "fp16"
        if not (math.isfinite(result.loss) and gradient_is_ok):
            raise UserError(
                f"Non-finite loss or gradient at step {step_number}: training has diverged. Earlier checkpoints are "
                "intact. Start again with a lower --learning-rate, or with --precision fp32."
            )

    def _evaluate_and_report(self, when: str) -> dict[str, float]:
        metrics = self.evaluate()
        if not math.isfinite(metrics["loss"]):
            raise UserError(f"Non-finite held-out loss {when} training. Check the model's weights and --learning-rate.")
        say(f"pretrain: held-out loss {when} {metrics['loss']:.3f}, accuracy {metrics['accuracy']:.1%}")
        return metrics
