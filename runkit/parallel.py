"""Ordered, bounded maps over worker processes and over a background thread."""

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from typing import Any, TypeVar

from runkit.errors import UserError
from runkit.job import exit_with_parent

Item = TypeVar("Item")
Result = TypeVar("Result")

_inherited_job: Callable[[Any], Any]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def map_in_processes(job: Callable[[Item], Result], items: Iterable[Item], workers: int | None) -> Iterator[Result]:
    """Workers are forked: they inherit `job` unpickled, and import nothing from the user's working folder."""
    workers = workers or usable_cores()
    rest = iter(items)
    head = list(islice(rest, 2))
    if workers == 1 or len(head) < 2 or sys.platform != "linux":
        yield from map(job, chain(head, rest))
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _become_worker, (job, os.getpid()))
    try:
        yield from _map_ahead(pool, _run_inherited_job, chain(head, rest), 2 * workers)
    except BrokenProcessPool as error:
        raise UserError("A worker process was killed, most likely for lack of memory. Lower --workers.") from error


def map_in_background(job: Callable[[Item], Result], items: Iterable[Item], ahead: int = 2) -> Iterator[Result]:
    return _map_ahead(ThreadPoolExecutor(1), job, items, ahead)


def in_chunks(items: Iterable[Item], weight: Callable[[Item], int], limit: int) -> Iterator[list[Item]]:
    """Consecutive items, grouped until their weights reach `limit`."""
    chunk: list[Item] = []
    total = 0
    for item in items:
        chunk.append(item)
        total += weight(item)
        if total >= limit:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk


def _map_ahead(pool: Executor, job: Callable[[Item], Result], items: Iterable[Item], ahead: int) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(job, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _become_worker(job: Callable[[Any], Any], parent: int) -> None:
    global _inherited_job
    _inherited_job = job
    # The parent's tokenizer thread pool does not survive a fork.
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent(parent)


def _run_inherited_job(item: Any) -> Any:
    return _inherited_job(item)
