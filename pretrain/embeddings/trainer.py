"""The embedder's training loop: resume, step, log, save, and stop on a signal."""

import math
import time
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path

import torch

from pretrain.data.learning_rate import linear_schedule
from pretrain.distributed.engine import Engine, seed_dropout
from pretrain.distributed.state import DistributedState
from pretrain.embeddings.objective import PairBatch
from pretrain.embeddings.pairs import PairSampler
from pretrain.embeddings.pooling import PooledEncoder
from pretrain.embeddings.settings import EmbedderSettings
from pretrain.training.checkpoints import Checkpoint, Checkpoints
from pretrain.training.metrics import MetricsLog
from runkit.errors import Interrupted, UserError
from runkit.parallel import map_in_background
from runkit.progress import Progress, say
from runkit.signals import stop_requests


@dataclass(frozen=True)
class EmbedderTrainer:
    """Trains `encoder` in place. Every process of a job has one, and makes the same calls on it."""

    settings: EmbedderSettings
    distributed: DistributedState
    engine: Engine
    encoder: PooledEncoder
    sampler: PairSampler
    checkpoints: Checkpoints

    def train(self, out: Path, resume_from: Checkpoint | None) -> int:
        """Train to the last step, log to `out`, and return the number of tokens seen."""
        total_steps, steps_done, tokens_seen = self.settings.max_steps, 0, 0
        self.engine.warm_up(self._load_step(1)[0].to(self.engine.device))
        if resume_from:
            self.engine.restore(resume_from.tensors("weights"), resume_from.tensors("optimizer"))
            steps_done, tokens_seen = resume_from.step, resume_from.notes["tokens_seen"]
            say(f"train-embedder: continuing after step {steps_done} of {total_steps}")

        with (
            stop_requests() as stop_request,
            closing(MetricsLog(out, steps_done)) if self.distributed.is_main_process else nullcontext() as log,
            Progress("train-embedder", total_steps, steps_done) as progress,
        ):
            last_save_time = time.monotonic()
            steps = range(steps_done + 1, total_steps + 1)
            for step, (batch, num_tokens) in zip(steps, map_in_background(self._load_step, steps), strict=True):
                metrics = self._train_step(step, batch)
                tokens_seen += num_tokens
                progress.advance(detail=f"step {step}/{total_steps}, loss {metrics['loss']:.3f}")
                if log:
                    log.write("train", {"step": step, "tokens": num_tokens} | metrics)

                should_save, should_stop = self._agree(self._save_is_due(step, last_save_time), stop_request.is_set())
                if should_save or should_stop:
                    self._save_checkpoint(step, tokens_seen, log)
                    last_save_time = time.monotonic()
                if should_stop:
                    raise Interrupted(f"Saved at step {step} of {total_steps}. Run the same command to continue.")
        return tokens_seen

    def _load_step(self, step: int) -> tuple[PairBatch, int]:
        """Return this process's batch, and the number of tokens in the whole step."""
        crops, is_negative = self.sampler.step(step)
        own_crops = crops[self.distributed.rank :: self.distributed.world_size]
        return PairBatch(self.encoder.pack(own_crops), torch.from_numpy(is_negative)), sum(map(len, crops))

    def _train_step(self, step: int, batch: PairBatch) -> dict[str, float]:
        settings = self.settings
        seed_dropout(settings.seed, step, self.distributed.rank)
        loss = float(self.engine.accumulate(batch.to(self.engine.device), 1.0, is_last=True))
        if not math.isfinite(loss):
            raise UserError(f"The loss is not finite at step {step}, so training has diverged. Lower --learning-rate.")
        learning_rate = settings.learning_rate * linear_schedule(step, settings.max_steps, settings.warmup_share)
        self.engine.step(learning_rate)
        return {"loss": loss, "lr": learning_rate, "time": round(time.time(), 3)}

    def _save_is_due(self, step: int, last_save_time: float) -> bool:
        is_nth_step = self.settings.save_every and step % self.settings.save_every == 0
        return bool(is_nth_step) or time.monotonic() - last_save_time >= 60 * self.settings.save_minutes

    def _agree(self, *wishes: bool) -> list[bool]:
        """Return, for each wish, whether any process has it."""
        votes = self.distributed.all_reduce(torch.tensor(wishes, dtype=torch.float32, device=self.engine.device))
        return (votes > 0).tolist()

    def _save_checkpoint(self, step: int, tokens_seen: int, log: MetricsLog | None) -> None:
        if log:
            log.flush()
            metadata = {"tokens_seen": tokens_seen, "precision": self.engine.precision}
            self.checkpoints.save(
                step, metadata, weights=self.engine.weights(), optimizer=self.engine.optimizer_state()
            )
        self.distributed.barrier()
