"""Worker processes, each on its own GPU or its share of the cores. One that dies fails its job alone."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import LifoQueue
from threading import Lock
from typing import Any, Self

import psutil
import torch

from runkit.parallel import usable_cores

# A base-size encoder in training, with the means of its weights.
_CPU_WORKER_BYTES = 6e9
_MOST_CPU_WORKERS = 8


@dataclass(frozen=True)
class Job:
    label: str
    # A function of `cells`, and its arguments.
    work: str
    arguments: dict[str, Any]
    log: Path


def worker_environments(requested: int | None, jobs: int) -> list[dict[str, str]]:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = torch.cuda.device_count()
    gpus = visible.split(",")[:count] if visible else list(map(str, range(count)))
    fitting = min(usable_cores(), int(psutil.virtual_memory().available // _CPU_WORKER_BYTES), _MOST_CPU_WORKERS)
    workers = max(min(requested or len(gpus) or fitting, jobs), 1)
    threads = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS") or str(max(usable_cores() // workers, 1))}
    return [threads | ({"CUDA_VISIBLE_DEVICES": gpus[each % len(gpus)]} if gpus else {}) for each in range(workers)]


class _Worker:
    def __init__(self, environment: dict[str, str]) -> None:
        self._environment, self._lock, self._is_closed = environment, Lock(), False
        self._process: subprocess.Popen[str] | None = None

    def do(self, job: Job) -> str | None:
        with self._lock:
            if self._is_closed:
                return "stopped"
            # -P keeps the working folder out of its imports. Ctrl-C reaches only this process, which then ends it.
            process = self._process = self._process or subprocess.Popen(
                [sys.executable, "-P", "-m", "tagging.benchmark.worker", str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ | self._environment,
                process_group=0,
            )
        assert process.stdin and process.stdout
        job.log.parent.mkdir(mode=0o700, exist_ok=True)
        answer = ""
        with suppress(OSError, ValueError):
            line = json.dumps({"work": job.work, "arguments": job.arguments, "log": str(job.log)})
            print(line, file=process.stdin, flush=True)
            answer = process.stdout.readline()
        if answer and json.loads(answer) is None:
            return None
        # After a failure its GPU may be left in any state.
        self.end()
        return json.loads(answer) if answer else "Its process was killed, perhaps for lack of memory. Lower --workers."

    def end(self, for_good: bool = False) -> None:
        with self._lock:
            self._is_closed |= for_good
            if process := self._process:
                process.kill()
                process.wait()
                self._process = None


class Pool:
    def __init__(self, environments: Sequence[dict[str, str]]) -> None:
        self._workers = [_Worker(environment) for environment in environments]
        self._threads = ThreadPoolExecutor(len(self._workers))
        self._idle: LifoQueue[_Worker] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.end(for_good=True)
        self._threads.shutdown(cancel_futures=True)

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, str | None]]:
        """Each job as it ends, with the reason if it failed."""
        futures = {self._threads.submit(self._do, job): job for job in jobs}
        for future in as_completed(futures):
            yield futures[future], future.result()

    def _do(self, job: Job) -> str | None:
        worker = self._idle.get()
        try:
            return worker.do(job)
        finally:
            self._idle.put(worker)
