"""datatrove's local executor, in a process group that is watched from outside.

By itself the executor waits for ever for a worker that was killed, and leaves its helpers behind when it is killed.
Workers are forked, so they import nothing, least of all from the user's working folder.
"""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil
from datatrove.executor.local import LocalPipelineExecutor
from fsspec.implementations.local import LocalFileSystem
from loguru import logger

from runkit.job import when_orphaned
from runkit.shards.completion import CompletionTracker

# More than one, to even out shards of unequal cost.
_TASKS_PER_WORKER = 2


class _Executor(LocalPipelineExecutor):
    def save_executor_as_json(self, indent: int = 4) -> None:
        """It would write out the task's settings, a database password among them."""


@contextmanager
def run_locally(board: CompletionTracker, workers: int) -> Iterator[Callable[[], bool]]:
    """Yields a function that says whether the work is still going on."""
    process = multiprocessing.get_context("fork").Process(target=_execute, args=(board, workers, os.getpid()))
    process.start()

    def is_going() -> bool:
        process.join(0.1)
        # A worker removes its marker before it ends, so one that is still there after its death was killed.
        dead = [pid for pid in board.running_processes() if not psutil.pid_exists(pid)]
        return process.is_alive() and not set(dead).intersection(board.running_processes())

    try:
        yield is_going
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid or 0, signal.SIGKILL)
        process.kill()
        process.join()


def _execute(board: CompletionTracker, workers: int, parent: int) -> None:
    os.setpgid(0, 0)
    when_orphaned(parent, lambda: os.killpg(0, signal.SIGKILL))
    # The parent's tokenizer threads do not survive a fork.
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    # Its tracebacks show the values of variables, which here are notes.
    logger.disable("datatrove")
    tasks = min(len(board.pending), _TASKS_PER_WORKER * workers)
    with suppress(RuntimeError):
        _Executor([board], tasks, workers, (str(board.executor_folder), LocalFileSystem()), start_method="fork").run()
