"""The pretraining loop: resume, step, log, evaluate, save, and stop on a signal."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from pretrain.data.collator import MicroBatch, MlmCollator
from pretrain.data.replay import CombinedStore
from pretrain.data.sampler import MicroBatchSampler
from pretrain.data.schedule import Schedule, Step
from pretrain.distributed.engine import Engine, seed_dropout
from pretrain.distributed.state import DistributedState
from pretrain.modeling.batch import to_device
from pretrain.settings import PretrainSettings
from pretrain.training.checkpoints import Checkpoint, Checkpoints
from pretrain.training.flops import count_flops, measure_peak_flops
from pretrain.training.heldout import HeldoutSet, default_eval_interval, pool_metrics
from pretrain.training.metrics import MetricsLog, StepResult, step_metrics
from pretrain.training.outputs import RunOutputs
from runkit.errors import Interrupted, UserError
from runkit.parallel import map_in_background
from runkit.progress import Progress, say
from runkit.signals import stop_requests


@dataclass(frozen=True)
class Trainer:
    """Train a masked language model. Every process of a job has a `Trainer` and makes the same calls on it."""

    settings: PretrainSettings
    config: Any
    store: CombinedStore
    distributed: DistributedState
    engine: Engine
    schedule: Schedule
    sampler: MicroBatchSampler
    collator: MlmCollator
    heldout: HeldoutSet
    # The "general" and the "replay" text, if there is any.
    other_heldout: dict[str, list[HeldoutSet]]
    micro_batch_size: int
    # The token budget that training batches are filled to, if the model is compiled for one shape.
    pad_to: int | None
    attention_kernel: str

    def train(
        self, outputs: RunOutputs, resume_from: Checkpoint | None, on_train_end: Callable[[dict[str, Any]], None]
    ) -> None:
        """Train to the last step, then call `on_train_end` with the held-out metrics from before and after."""
        total_steps = self.schedule.total_steps
        if resume_from:
            self.engine.restore(resume_from.tensors("weights"), resume_from.tensors("optimizer"))
            say(f"pretrain: continuing after step {resume_from.step} of {total_steps}")
            steps_done, before = resume_from.step, resume_from.notes["before"]
        else:
            steps_done, before = 0, self._evaluate_and_report("before")
        outputs.checkpoints.pinned_step = self._extension_step
        outputs.tokens_seen = self.schedule.tokens_seen

        # `on_train_end` runs inside this block, so a signal after the last step lets the export finish.
        is_main = self.distributed.is_main_process
        with (
            stop_requests() as stop_request,
            closing(MetricsLog(outputs.folder, steps_done)) if is_main else nullcontext() as log,
        ):
            self._log_heldout(log, 0, before)
            save_checkpoint = partial(self._save_checkpoint, outputs.checkpoints, log, before)
            self._run_steps(steps_done, outputs, log, save_checkpoint, stop_request)
            after = self._evaluate_and_report("after")
            self._log_heldout(log, total_steps, after)
            self.store.check_unchanged()
            on_train_end({"before": before, "after": after})
        if stop_request.is_set() and self.distributed.world_size == 1:
            raise Interrupted("Pretraining finished before the stop. Run the same command to run any later stage.")

    def _run_steps(
        self,
        steps_done: int,
        outputs: RunOutputs,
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

                metrics = step_metrics(self.schedule, step, result, time.monotonic() - last_step_time, peak_flops)
                speed = f"{metrics['tokens_per_second']:,.0f} tokens/s"
                progress.advance(detail=f"step {step.number}/{total_steps}, loss {result.loss:.3f}, {speed}")
                if log:
                    log.write("train", metrics | {"seconds_left": round(progress.seconds_left)})

                # The checkpoint comes last, because a resumed run does not return to its step.
                if _is_multiple(step.number, self._eval_every) and step.number < total_steps:
                    self._log_heldout(log, step.number, self._evaluate_and_report(f"at step {step.number}:"))
                if _is_multiple(step.number, self.settings.snapshot_every):
                    self._save_snapshot(outputs, step.number)
                if result.should_save or result.should_stop:
                    save_checkpoint(step.number)
                    last_save_time = time.monotonic()
                if result.should_stop:
                    raise Interrupted(
                        f"Saved at step {step.number} of {total_steps}. Run the same command to continue."
                    )
                last_step_time = time.monotonic()

    def load_step(self, number: int) -> tuple[Step, list[MicroBatch]]:
        """Return step `number` and this process's masked micro-batches for it."""
        step = self.schedule.step(number)
        parts = self.sampler.split(step.pieces, self.store.lengths)
        return step, [self.collator.collate(part, self.settings.seed, step.epoch, self.pad_to) for part in parts]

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

    def evaluate(self) -> dict[str, float]:
        """Return the held-out loss and accuracy, and those on any general or replayed text."""
        self.engine.module.eval()
        metrics = self.heldout.evaluate(self.engine.forward, self.sampler, self.distributed)
        for name, heldout_sets in self.other_heldout.items():
            results = [
                heldout.evaluate(self.engine.forward, self.sampler, self.distributed) for heldout in heldout_sets
            ]
            metrics |= {f"{name}_{key}": value for key, value in pool_metrics(results).items()}
        self.engine.module.train()
        return metrics

    @cached_property
    def _eval_every(self) -> int:
        if self.settings.eval_every is not None:
            return self.settings.eval_every
        other_tokens = sum(heldout.num_tokens for sets in self.other_heldout.values() for heldout in sets)
        return default_eval_interval(self.schedule, self.heldout.num_tokens + other_tokens)

    @property
    def _extension_step(self) -> int | None:
        """The step from which a longer run could continue this one."""
        return self.schedule.rates.last_stable_step if self.settings.schedule == "wsd" else None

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
        if _is_multiple(step_number, self.settings.save_every) or step_number == self._extension_step:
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
                "warmup_steps": self.schedule.rates.warmup_steps,
            }
            checkpoints.save(step_number, metadata, weights=weights, optimizer=optimizer_state)
        self.distributed.barrier()

    def _save_snapshot(self, outputs: RunOutputs, step_number: int) -> None:
        weights = self.engine.weights()
        if self.distributed.is_main_process:
            outputs.save_snapshot(step_number, weights)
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
            raise UserError("Non-finite held-out loss. Check the model's weights and --learning-rate.")
        others = "".join(f"; {name} text {metrics[f'{name}_loss']:.3f}" for name in self.other_heldout)
        say(f"pretrain: held-out loss {when} {metrics['loss']:.3f}, accuracy {metrics['accuracy']:.1%}{others}")
        return metrics

    def _log_heldout(self, log: MetricsLog | None, step_number: int, metrics: dict[str, float]) -> None:
        if log:
            scores = {name: value for name, value in metrics.items() if name != "masked_tokens"}
            log.write("heldout", {"step": step_number, "tokens_seen": self.schedule.tokens_seen[step_number]} | scores)


def _is_multiple(step_number: int, interval: int | None) -> bool:
    return bool(interval and step_number % interval == 0)
