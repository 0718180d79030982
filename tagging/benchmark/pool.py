"""A pool of worker processes, each with its own GPU or its share of the CPU cores.

Unlike in `ProcessPoolExecutor`, a worker that dies fails only its own job. It is started again for the next one.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from queue import LifoQueue
from threading import Lock
from typing import Any, Self

import psutil
import torch

from runkit.job import environment_outside_job
from runkit.parallel import usable_cores
from runkit.workers import visible_gpus

# Enough to train a base-size encoder with weight averaging.
_BYTES_PER_CPU_WORKER = 6e9
_MAX_CPU_WORKERS = 8


@dataclass(frozen=True)
class Job:
    """One function call for a worker."""

    label: str  # for progress messages
    task: str  # the name of a function in `tasks.py`
    arguments: dict[str, Any]
    log: Path  # receives the worker's output


def worker_environments(requested: int | None, num_jobs: int) -> list[dict[str, str]]:
    """Return the environment variables of each worker to start.

    By default there is one worker for each GPU or, without GPUs, as many as the cores and the memory allow.
    """
    gpus = visible_gpus()
    num_workers = requested or len(gpus) or _max_cpu_workers()
    num_workers = max(min(num_workers, num_jobs), 1)
    num_threads = os.environ.get("OMP_NUM_THREADS") or str(max(usable_cores() // num_workers, 1))
    environments = []
    for index in range(num_workers):
        environment = {"OMP_NUM_THREADS": num_threads}
        if gpus:
            environment["CUDA_VISIBLE_DEVICES"] = gpus[index % len(gpus)]
        environments.append(environment)
    return environments


def own_device_environment() -> dict[str, str]:
    """Return the environment variables of a worker that uses this process's GPU, or as many threads as it does."""
    environment = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    if gpus := visible_gpus():
        environment["CUDA_VISIBLE_DEVICES"] = gpus[torch.cuda.current_device()]
    return environment


def _max_cpu_workers() -> int:
    fit_in_memory = int(psutil.virtual_memory().available // _BYTES_PER_CPU_WORKER)
    return min(usable_cores(), fit_in_memory, _MAX_CPU_WORKERS)


class _Worker:
    """The parent's handle on one process that runs `worker.py`. The process is started when a job needs it."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = environment
        self._process: subprocess.Popen[str] | None = None
        self._is_closed = False
        # `close` is called from the main thread while `run` waits in another.
        self._lock = Lock()

    def run(self, job: Job) -> str | None:
        """Run a job to its end. Return the reason if it failed, and None otherwise."""
        with self._lock:
            if self._is_closed:
                return "stopped"
            if self._process is None:
                self._process = self._start_process()
            process = self._process
        job.log.parent.mkdir(mode=0o700, exist_ok=True)
        if reply := _send_and_wait(process, job):
            failure = json.loads(reply)
        else:
            failure = "The worker process was killed, perhaps because it ran out of memory. Lower --workers."
        if failure is not None:
            # After a failure the GPU may be in any state, so the next job gets a new process.
            self._kill_process()
        return failure

    def close(self) -> None:
        """Kill the process, and refuse further jobs."""
        with self._lock:
            self._is_closed = True
        self._kill_process()

    def _start_process(self) -> subprocess.Popen[str]:
        return subprocess.Popen(
            # -P keeps the working folder out of the worker's import path.
            [sys.executable, "-P", "-m", "tagging.benchmark.worker", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment_outside_job() | self._environment,
            # In its own group, the worker does not get Ctrl-C. The parent gets it, and then kills the worker.
            process_group=0,
        )

    def _kill_process(self) -> None:
        with self._lock:
            if self._process:
                self._process.kill()
                self._process.wait()
                self._process = None


def _send_and_wait(process: subprocess.Popen[str], job: Job) -> str:
    """Send a job to a worker process and return its line of reply, or "" if the process died."""
    assert process.stdin and process.stdout
    try:
        request = json.dumps({"task": job.task, "arguments": job.arguments, "log": str(job.log)})
        print(request, file=process.stdin, flush=True)
        return process.stdout.readline()
    except (OSError, ValueError):
        return ""


class WorkerPool:
    """Runs jobs on one worker for each environment. Leaving the `with` block kills the workers."""

    def __init__(self, environments: Sequence[dict[str, str]]) -> None:
        self._workers = [_Worker(environment) for environment in environments]
        # Each thread only waits for a worker's reply.
        self._threads = ThreadPoolExecutor(len(self._workers))
        self._idle_workers: LifoQueue[_Worker] = LifoQueue()
        for worker in self._workers:
            self._idle_workers.put(worker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.close()
        self._threads.shutdown(cancel_futures=True)

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, str | None]]:
        """Yield each job as it finishes, with the reason if it failed."""
        jobs_by_future = {self._threads.submit(self.run_one, job): job for job in jobs}
        for future in as_completed(jobs_by_future):
            yield jobs_by_future[future], future.result()

    def run_one(self, job: Job) -> str | None:
        """Run a job on an idle worker, and return the reason if it failed."""
        worker = self._idle_workers.get()
        try:
            return worker.run(job)
        finally:
            self._idle_workers.put(worker)
