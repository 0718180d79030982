"""The training loop: resume, step, log, save, and stop when asked."""

import math
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from pretrain.encoder.batch import move
from pretrain.settings import PretrainSettings
from pretrain.training.batches import BatchMaker, MicroBatch
from pretrain.training.checkpoints import Checkpoints
from pretrain.training.engine import Engine
from pretrain.training.metrics import MetricsLog
from pretrain.training.schedule import Schedule, Step
from pretrain.training.steps import evaluate, train_step
from pretrain.training.team import Team
from runkit.errors import Interrupted, UserError
from runkit.parallel import map_in_background
from runkit.progress import Progress, say
from runkit.signals import stop_requests


@dataclass(frozen=True)
class Training:
    settings: PretrainSettings
    team: Team
    engine: Engine
    schedule: Schedule
    maker: BatchMaker

    def run(self, out: Path) -> dict[str, Any]:
        """Train to the last step. Returns the held-out figures from before and after."""
        checkpoints = Checkpoints(out / "checkpoints", self.settings.keep_checkpoints)
        checkpoint = self.team.from_leader(checkpoints.newest() if self.team.leads else None)
        if checkpoint:
            self.engine.restore(checkpoint.tensors("weights"), checkpoint.tensors("optimizer"))
            say(f"pretrain: continuing after step {checkpoint.step} of {self.schedule.total_steps}")
        notes = checkpoint.notes if checkpoint else {"before": self._heldout("before")}
        self._train(checkpoint.step if checkpoint else 0, out, checkpoints, notes)
        return {"before": notes["before"], "after": self._heldout("after")}

    def prepare(self, number: int) -> tuple[Step, list[MicroBatch]]:
        step = self.schedule.step(number)
        return step, self.maker.make(step.pieces, self.settings.seed, step.epoch)

    def take(self, step: Step, batches: list[MicroBatch]) -> tuple[torch.Tensor, torch.Tensor]:
        rate = self.schedule.learning_rate(step.number)
        return train_step(self.engine, self.team, batches, rate, (self.settings.seed, step.number))

    def _train(self, steps_done: int, out: Path, checkpoints: Checkpoints, notes: dict[str, Any]) -> None:
        total = self.schedule.total_steps
        self.engine.module.train()
        with ExitStack() as stack:
            log = stack.enter_context(closing(MetricsLog(out, steps_done))) if self.team.leads else None
            stop = stack.enter_context(stop_requests())
            progress = stack.enter_context(Progress("pretrain", total, steps_done))
            last_step = last_save = time.monotonic()
            for step, batches in map_in_background(self.prepare, range(steps_done + 1, total + 1)):
                loss_part, norm = self.take(step, batches)
                is_time = time.monotonic() - last_save >= 60 * self.settings.save_minutes
                # The one wait for the device in a step. It also makes all processes stop and save together.
                wishes = move(torch.tensor([stop.is_set(), is_time], dtype=torch.float32), self.engine.device)
                loss, stops, saves = self.team.total(torch.cat([loss_part[None], wishes])).tolist()
                self._check_finite(step.number, loss, float(norm))
                seconds, last_step = time.monotonic() - last_step, time.monotonic()
                row = self._row(step, loss, float(norm), seconds)
                progress.advance(detail=f"step {step.number}/{total}, loss {loss:.3f}")
                if log:
                    log.write(row | {"seconds_left": round(progress.seconds_left)})
                is_due = self.settings.save_every and step.number % self.settings.save_every == 0
                if stops or saves or is_due:
                    tensors = {"weights": self.engine.weights(), "optimizer": self.engine.optimizer_state()}
                    if log:
                        log.flush()
                        checkpoints.save(step.number, notes, **tensors)
                    del tensors
                    last_step = last_save = self.team.from_leader(0) + time.monotonic()
                if stops:
                    raise Interrupted(f"Saved at step {step.number} of {total}. Run the same command to continue.")

    def _row(self, step: Step, loss: float, norm: float, seconds: float) -> dict[str, Any]:
        tokens = int(self.schedule.sizes[step.pieces].sum())
        return {
            "step": step.number,
            "epoch": step.epoch,
            "loss": loss,
            "lr": self.schedule.learning_rate(step.number),
            "tokens": tokens,
            "seconds": seconds,
            "examples": len(step.pieces),
            "tokens_per_second": round(tokens / seconds, 1),
            "grad_norm": norm if math.isfinite(norm) else None,
        }

    def _check_finite(self, number: int, loss: float, norm: float) -> None:
        # Under fp16 an overflowing gradient is routine: the step is skipped and the loss scale falls.
        if not math.isfinite(loss) or (not math.isfinite(norm) and self.engine.precision != "fp16"):
            raise UserError(
                f"The loss or its gradient is not finite at step {number}, so training has diverged. Earlier "
                "checkpoints are whole. Start again with a lower --learning-rate, or with --precision fp32."
            )

    def _heldout(self, when: str) -> dict[str, float]:
        figures = evaluate(self.engine, self.team, self.maker, self.schedule.heldout, self.schedule.sizes)
        if not math.isfinite(figures["loss"]):
            raise UserError(f"The held-out loss {when} training is not finite. Check the model and --learning-rate.")
        say(f"pretrain: held-out loss {when} {figures['loss']:.3f}, accuracy {figures['accuracy']:.1%}")
        return figures
