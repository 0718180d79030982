"""A pool of worker processes that each build one object, such as a loaded model, and then run its methods.

Unlike `multiprocessing`, it neither forks, which CUDA forbids, nor imports the user's script again.
"""

import os
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from runkit.errors import MachineFault, UserError
from runkit.job import environment_outside_job, on_parent_exit
from runkit.progress import say_once


def visible_gpus() -> list[str]:
    """Return the name of each GPU that this process may use, as `CUDA_VISIBLE_DEVICES` takes it."""
    import torch

    num_gpus = torch.cuda.device_count()
    if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
        return visible.split(",")[:num_gpus]
    return [str(index) for index in range(num_gpus)]


class ObjectPool:
    """Starts one process for each environment, in which `build()` makes the object. `close` kills the processes."""

    def __init__(self, build: Callable[[], object], environments: Sequence[dict[str, str]]) -> None:
        self._workers = [_Worker(build, environment) for environment in environments]
        # Each thread only waits for a worker's reply.
        self._threads = ThreadPoolExecutor(len(self._workers))
        self._idle_workers: SimpleQueue[_Worker] = SimpleQueue()
        for worker in self._workers:
            self._idle_workers.put(worker)

    def __len__(self) -> int:
        return len(self._workers)

    def submit(self, method: str, *arguments: Any) -> Future[Any]:
        """Call a method in the next idle worker."""
        return self._threads.submit(self._call_idle_worker, method, arguments)

    def call_all(self, method: str, *arguments: Any) -> None:
        """Call a method in every worker. Everything that was submitted must have finished."""
        list(self._threads.map(lambda worker: worker.call(method, arguments), self._workers))

    def close(self) -> None:
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown(cancel_futures=True)

    def _call_idle_worker(self, method: str, arguments: tuple[Any, ...]) -> Any:
        worker = self._idle_workers.get()
        try:
            return worker.call(method, arguments)
        finally:
            self._idle_workers.put(worker)


class _Worker:
    """The parent's handle on one process."""

    def __init__(self, build: Callable[[], object], environment: dict[str, str]) -> None:
        parent_end, child_end = socket.socketpair()
        with child_end:
            self._process = subprocess.Popen(
                # -P keeps the working folder out of the worker's import path.
                [sys.executable, "-P", "-m", __name__, str(os.getpid()), str(child_end.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                pass_fds=[child_end.fileno()],
                env=environment_outside_job() | environment,
                # In its own group, the worker does not get Ctrl-C. The parent gets it, and then kills the worker.
                process_group=0,
            )
        self._connection = Connection(parent_end.detach())
        self._connection.send(build)
        threading.Thread(target=self._relay_messages, daemon=True).start()

    def call(self, method: str, arguments: tuple[Any, ...]) -> Any:
        try:
            self._connection.send((method, arguments))
            result = self._connection.recv()
        except (EOFError, OSError):
            raise MachineFault(
                "A worker process was killed, perhaps because it ran out of memory. Lower --workers."
            ) from None
        if isinstance(result, UserError):
            raise result
        return result

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _relay_messages(self) -> None:
        """Print what the worker prints. A warning that every worker gives appears once."""
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                say_once(line.rstrip("\n"))


def _serve(parent_pid: int, connection: Connection) -> None:
    """Answer calls until this process is killed or its parent dies."""
    on_parent_exit(parent_pid, lambda: os._exit(1))
    target = _result_or_error(connection.recv())
    while True:
        method, arguments = connection.recv()
        is_built = not isinstance(target, UserError)
        connection.send(_result_or_error(getattr(target, method), *arguments) if is_built else target)


def _result_or_error(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except UserError as error:
        return error
    except Exception as error:
        # The exception's message might quote a note, so only its type and its place are reported.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}, line {frame.lineno}"
        return MachineFault(f"A worker process raised {type(error).__name__} ({place}). Try --workers 1.")


if __name__ == "__main__":
    _serve(int(sys.argv[1]), Connection(int(sys.argv[2])))
