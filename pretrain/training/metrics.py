"""`metrics.jsonl`: one line for each step, once."""

import json
import os
from pathlib import Path
from typing import Any

from runkit.files import atomic_text

METRICS = "metrics.jsonl"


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
        """Lines after `steps_done` are removed: those steps will be taken again."""
        kept = [row for row in read_metrics(folder) if row["step"] <= steps_done]
        with atomic_text(folder / METRICS) as stream:
            stream.writelines(json.dumps(row) + "\n" for row in kept)
        self._stream = (folder / METRICS).open("ab", buffering=0)

    def write(self, row: dict[str, Any]) -> None:
        self._stream.write(json.dumps(row).encode() + b"\n")

    def flush(self) -> None:
        os.fsync(self._stream.fileno())

    def close(self) -> None:
        self._stream.close()
