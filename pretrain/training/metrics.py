"""Compute each step's metrics, and write them to `metrics.jsonl`, `heldout.jsonl` and TensorBoard."""

import json
import math
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from pretrain.data.schedule import Schedule, Step
from runkit.files import atomic_text

METRICS_FILE = "metrics.jsonl"
HELDOUT_FILE = "heldout.jsonl"
EVENT_FILES = "tensorboard/events.out.tfevents.*"


@dataclass(frozen=True)
class StepResult:
    """The outcome of one optimizer step, the same on every process."""

    loss: float
    grad_norm: float
    flops: float
    should_save: bool
    should_stop: bool


def step_metrics(
    schedule: Schedule, step: Step, result: StepResult, seconds: float, peak_flops: float
) -> dict[str, Any]:
    """Return a step's row of `metrics.jsonl`."""
    num_tokens = schedule.count_tokens(step.pieces)
    return {
        "step": step.number,
        "epoch": step.epoch,
        "loss": result.loss,
        "lr": schedule.learning_rate(step.number),
        "tokens": num_tokens,
        "seconds": seconds,
        "examples": len(step.pieces),
        "tokens_per_second": round(num_tokens / seconds, 1),
        "utilisation": round(result.flops / seconds / peak_flops, 4),
        "grad_norm": result.grad_norm if math.isfinite(result.grad_norm) else None,
        "time": round(time.time(), 3),
    }


def read_metrics(folder: Path, name: str = METRICS_FILE) -> list[dict[str, Any]]:
    """Return the rows of a run's log, skipping a line that was cut off when the process was killed."""
    path = folder / name
    if not path.exists():
        return []
    rows = []
    for line in path.read_text(encoding="utf-8", errors="replace").splitlines():
        try:
            rows.append(json.loads(line))
        except ValueError:
            continue
    return rows


class MetricsLog:
    """Write the training and held-out logs and a TensorBoard event file, with at most one entry for each step."""

    def __init__(self, folder: Path, steps_done: int) -> None:
        """Open the logs. Entries after `steps_done` are removed, because a resumed run repeats those steps."""
        self._events = _replace_event_files(folder)
        self._files = {}
        self._last_steps = {}
        for group, name in (("train", METRICS_FILE), ("heldout", HELDOUT_FILE)):
            kept_rows = [row for row in read_metrics(folder, name) if row["step"] <= steps_done]
            with atomic_text(folder / name) as stream:
                stream.writelines(json.dumps(row) + "\n" for row in kept_rows)
            for row in kept_rows:
                self._add_scalars(group, row)
            self._files[group] = (folder / name).open("ab", buffering=0)
            self._last_steps[group] = kept_rows[-1]["step"] if kept_rows else -1

    def write(self, group: Literal["train", "heldout"], row: dict[str, Any]) -> None:
        """Log a row in its group's file and in TensorBoard, unless its step is already there."""
        if row["step"] > self._last_steps[group]:
            self._files[group].write(json.dumps(row).encode() + b"\n")
            self._add_scalars(group, row)
            self._last_steps[group] = row["step"]

    def flush(self) -> None:
        for file in self._files.values():
            os.fsync(file.fileno())

    def close(self) -> None:
        for file in self._files.values():
            file.close()
        self._events.close()

    def _add_scalars(self, group: str, row: dict[str, Any]) -> None:
        event = Event(wall_time=row.get("time", time.time()), step=row["step"])
        for name, value in row.items():
            if value is not None and name not in ("step", "time"):
                event.summary.value.add(tag=f"{group}/{name}", simple_value=value)
        self._events.write(event.SerializeToString())


def _replace_event_files(folder: Path) -> RecordWriter:
    """Delete earlier event files and start a new one. It is unbuffered, so a killed run loses no events."""
    for old_file in list(folder.glob(EVENT_FILES)):
        old_file.unlink()
    path = folder / EVENT_FILES.replace("*", f"{time.time():.0f}.bingli")
    path.parent.mkdir(exist_ok=True)
    writer = RecordWriter(path.open("wb", buffering=0))
    writer.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
    return writer
