"""Process shards on this machine with datatrove's local executor, which runs in a supervised process group.

Without supervision, the executor waits forever for a worker that was killed, and leaves its helper processes running
when it is killed itself. Workers are forked, so they import nothing, in particular not from the user's working folder.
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

from runkit.job import on_parent_exit
from runkit.shards.completion import CompletionTracker

# More than one, to balance the load when some shards take longer than others.
_TASKS_PER_WORKER = 2
_POLL_SECONDS = 0.1


class _LocalExecutor(LocalPipelineExecutor):
    def save_executor_as_json(self, indent: int = 4) -> None:
        """Do nothing. datatrove would write the step's settings to disk, and they can include a database password."""


@contextmanager
def run_locally(tracker: CompletionTracker, num_workers: int) -> Iterator[Callable[[], bool]]:
    """Start the pending shards, and yield a function that waits briefly and returns whether they are still running.

    Leaving the `with` block kills any worker that is left.
    """
    context = multiprocessing.get_context("fork")
    executor_process = context.Process(target=_run_executor, args=(tracker, num_workers, os.getpid()))
    executor_process.start()

    def is_running() -> bool:
        executor_process.join(_POLL_SECONDS)
        return executor_process.is_alive() and not _has_killed_worker(tracker)

    try:
        yield is_running
    finally:
        with suppress(ProcessLookupError):
            os.killpg(executor_process.pid or 0, signal.SIGKILL)
        executor_process.kill()
        executor_process.join()


def _has_killed_worker(tracker: CompletionTracker) -> bool:
    dead_pids = {pid for pid in tracker.running_pids() if not psutil.pid_exists(pid)}
    # Read the markers again. A worker removes its marker before it exits, so one that remains means it was killed.
    return bool(dead_pids & tracker.running_pids())


def _run_executor(tracker: CompletionTracker, num_workers: int, parent_pid: int) -> None:
    # A new process group, so that one signal ends this process and all its workers.
    os.setpgid(0, 0)
    on_parent_exit(parent_pid, lambda: os.killpg(0, signal.SIGKILL))
    # The parent's tokenizer threads do not survive a fork.
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    # datatrove's tracebacks show the values of variables, which here hold notes.
    logger.disable("datatrove")
    # The tracker has recorded a failure before it raises this error, and the parent process reports it.
    with suppress(RuntimeError):
        executor = _LocalExecutor(
            pipeline=[tracker],
            tasks=min(len(tracker.pending_shards), _TASKS_PER_WORKER * num_workers),
            workers=num_workers,
            logging_dir=(str(tracker.executor_folder), LocalFileSystem()),
            start_method="fork",
        )
        executor.run()
