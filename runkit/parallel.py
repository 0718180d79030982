"""Count CPU cores, prefetch results on a background thread, and split a stream into chunks."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    """Return the number of cores that this process may run on, which Slurm or `taskset` can limit."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_in_background(function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 2) -> Iterator[Result]:
    """Yield `function(item)` for every item, in order. One background thread prefetches up to `ahead` results."""
    pool = ThreadPoolExecutor(max_workers=1)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_chunks(items: Iterable[Item], weight: Callable[[Item], int], limit: int) -> Iterator[list[Item]]:
    """Yield lists of consecutive items. A list ends with the item that brings its total `weight` to `limit` or more."""
    chunk: list[Item] = []
    chunk_weight = 0
    for item in items:
        chunk.append(item)
        chunk_weight += weight(item)
        if chunk_weight >= limit:
            yield chunk
            chunk, chunk_weight = [], 0
    if chunk:
        yield chunk
