"""The training loop: resume, step, log, save, and stop when asked."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import torch

from pretrain.data.schedule import Step
from pretrain.modeling.batch import move
from pretrain.training.checkpoints import Checkpoint, Checkpoints
from pretrain.training.flops import matrix_product_rate, step_flops
from pretrain.training.metrics import MetricsLog
from pretrain.training.trainer import Trainer
from runkit.errors import Interrupted, UserError
from runkit.parallel import map_in_background
from runkit.progress import Progress, say
from runkit.signals import stop_requests


class Loop:
    def __init__(self, trainer: Trainer, out: Path, checkpoints: Checkpoints) -> None:
        self._trainer, self._out, self._checkpoints = trainer, out, checkpoints
        self._distributed, self._engine, self._settings = trainer.distributed, trainer.engine, trainer.settings
        self._total = trainer.schedule.total_steps
        rate = matrix_product_rate(self._engine.device, self._engine.precision, seconds=0.1)
        self._peak_flops = sum(self._distributed.all_gather_object(rate))

    def run(self, checkpoint: Checkpoint | None, finish: Callable[[dict[str, Any]], None]) -> None:
        """Train to the last step, then hand the held-out figures from before and after to `finish`."""
        if checkpoint:
            self._engine.restore(checkpoint.tensors("weights"), checkpoint.tensors("optimizer"))
            say(f"pretrain: continuing after step {checkpoint.step} of {self._total}")
        steps_done, before = (
            (checkpoint.step, checkpoint.notes["before"]) if checkpoint else (0, self._heldout("before"))
        )
        notes = {"before": before, "processes": self._distributed.world_size, "micro_rows": self._trainer.micro_rows}
        # A request to stop that comes after the last step is met by finishing.
        with (
            stop_requests() as stop,
            closing(MetricsLog(self._out, steps_done)) if self._distributed.is_main_process else nullcontext() as log,
        ):
            if log:
                log.chart(0, before, "heldout")
            self._train(steps_done, notes, log, stop)
            after = self._heldout("after")
            if log:
                log.chart(self._total, after, "heldout")
            self._trainer.store.check_unchanged()
            finish({"before": before, "after": after})
        if stop.is_set() and self._distributed.world_size == 1:
            raise Interrupted("Pretraining finished first. Run the same command to go on to any later stage.")

    def _train(self, steps_done: int, notes: dict[str, Any], log: MetricsLog | None, stop: threading.Event) -> None:
        trainer, settings = self._trainer, self._settings
        with Progress("pretrain", self._total, steps_done) as progress:
            last_step = last_save = time.monotonic()
            for step, batches in map_in_background(trainer.prepare, range(steps_done + 1, self._total + 1)):
                loss_part, norm = trainer.take(step, batches)
                # The last step is saved too if much would be lost with a failed export.
                minutes = min(settings.save_minutes, 1) if step.number == self._total else settings.save_minutes
                is_time = time.monotonic() - last_save >= 60 * minutes
                own = torch.tensor([step_flops(trainer.config, batches), stop.is_set(), is_time], dtype=torch.float32)
                # The one wait for the device, between steps. It also makes all processes stop and save together.
                figures = self._distributed.all_reduce(torch.cat([loss_part[None], move(own, self._engine.device)]))
                loss, flops, stops, saves = figures.tolist()
                self._check_finite(step.number, loss, float(norm))
                seconds, last_step = time.monotonic() - last_step, time.monotonic()
                row = self._row(step, loss, float(norm), flops, seconds)
                speed = f"{row['tokens_per_second']:,.0f} tokens/s"
                progress.advance(detail=f"step {step.number}/{self._total}, loss {loss:.3f}, {speed}")
                if log:
                    log.write(row | {"seconds_left": round(progress.seconds_left)})
                if stops or saves or (settings.save_every and step.number % settings.save_every == 0):
                    self._save(step.number, notes, log)
                    last_step = last_save = time.monotonic()
                if stops:
                    raise Interrupted(
                        f"Saved at step {step.number} of {self._total}. Run the same command to continue."
                    )

    def _save(self, step: int, notes: dict[str, Any], log: MetricsLog | None) -> None:
        self._trainer.store.check_unchanged()
        weights, state = self._engine.weights(), self._engine.optimizer_state()
        if log:
            log.flush()
            self._checkpoints.save(step, notes, weights=weights, optimizer=state)
        self._distributed.barrier()

    def _row(self, step: Step, loss: float, norm: float, flops: float, seconds: float) -> dict[str, Any]:
        tokens = int(self._trainer.schedule.sizes[step.pieces].sum())
        return {
            "step": step.number,
            "epoch": step.epoch,
            "loss": loss,
            "lr": self._trainer.schedule.learning_rate(step.number),
            "tokens": tokens,
            "seconds": seconds,
            "examples": len(step.pieces),
            "tokens_per_second": round(tokens / seconds, 1),
            "utilisation": round(flops / seconds / self._peak_flops, 4),
            "grad_norm": norm if math.isfinite(norm) else None,
            "time": round(time.time(), 3),
        }

    def _check_finite(self, number: int, loss: float, norm: float) -> None:
        # Under fp16 an overflowing gradient is routine: the step is skipped and the loss scale falls.
        if not math.isfinite(loss) or (not math.isfinite(norm) and self._engine.precision != "fp16"):
            raise UserError(
                f"Non-finite loss or gradient at step {number}: training has diverged. Earlier checkpoints are "
                "whole. Start again with a lower --learning-rate, or with --precision fp32."
            )

    def _heldout(self, when: str) -> dict[str, float]:
        figures = self._trainer.evaluate()
        if not math.isfinite(figures["loss"]):
            raise UserError(f"Non-finite held-out loss {when} training. Check the model's weights and --learning-rate.")
        say(f"pretrain: held-out loss {when} {figures['loss']:.3f}, accuracy {figures['accuracy']:.1%}")
        return figures
