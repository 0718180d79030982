"""`metrics.jsonl` and its TensorBoard twin: one entry for each step, once."""

import json
import os
import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from runkit.files import atomic_text

METRICS = "metrics.jsonl"
EVENTS = "tensorboard/events.out.tfevents.*"


def read_metrics(folder: Path) -> list[dict[str, Any]]:
    """The whole lines. A kill may have cut the last one short."""
    rows = []
    if (folder / METRICS).exists():
        for line in (folder / METRICS).read_text(encoding="utf-8", errors="replace").splitlines():
            try:
                rows.append(json.loads(line))
            except ValueError:
                continue
    return rows


class MetricsLog:
    def __init__(self, folder: Path, steps_done: int) -> None:
        """Entries after `steps_done` are removed: those steps will be taken again."""
        kept = [row for row in read_metrics(folder) if row["step"] <= steps_done]
        with atomic_text(folder / METRICS) as stream:
            stream.writelines(json.dumps(row) + "\n" for row in kept)
        self._lines = (folder / METRICS).open("ab", buffering=0)
        for stale in list(folder.glob(EVENTS)):
            stale.unlink()
        path = folder / EVENTS.replace("*", f"{time.time():.0f}.bingli")
        path.parent.mkdir(exist_ok=True)
        self._events = RecordWriter(path.open("wb", buffering=0))
        self._events.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
        for row in kept:
            self.chart(row["step"], row)

    def write(self, row: dict[str, Any]) -> None:
        self._lines.write(json.dumps(row).encode() + b"\n")
        self.chart(row["step"], row)

    def chart(self, step: int, figures: dict[str, Any], group: str = "train") -> None:
        event = Event(wall_time=figures.get("time", time.time()), step=step)
        for name, value in figures.items():
            if value is not None and name not in ("step", "time"):
                event.summary.value.add(tag=f"{group}/{name}", simple_value=value)
        self._events.write(event.SerializeToString())

    def flush(self) -> None:
        os.fsync(self._lines.fileno())

    def close(self) -> None:
        self._lines.close()
        self._events.close()
