"""Divide work that is not data-parallel among the processes of a job: once for all, or one item for each.

Every process must make the same calls. One that has nothing to do waits on the job's store, which has no time limit.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import TypeVar

from pretrain.distributed.state import DistributedState
from runkit.errors import Interrupted
from runkit.signals import stop_requests

Item = TypeVar("Item")
Value = TypeVar("Value")

_POLL_SECONDS = 0.05
_STOP_MESSAGE = "Finished work is saved. Run the same command to continue."


def run_on_main_process(distributed: DistributedState, function: Callable[[], Value]) -> Value:
    """Call `function` on the main process only, and return its result on every process."""
    (value,) = _run_claimed(distributed, lambda _: function(), [None], iter([0] if distributed.is_main_process else []))
    return value


def map_over_processes(
    distributed: DistributedState, function: Callable[[Item], Value], items: Sequence[Item]
) -> list[Value]:
    """Call `function` on each item once, on the first process that is free. Return all the results on every process."""
    return _run_claimed(distributed, function, items, _claim_indices(distributed, distributed.new_key(), len(items)))


@contextmanager
def stop_together(distributed: DistributedState) -> Iterator[None]:
    """Raise `Interrupted` on all processes at the end of the block, if any got a stop signal too late to act on it."""
    if distributed.world_size == 1:
        yield
        return
    with stop_requests() as stop_request:
        yield
        if any(distributed.all_gather_object(stop_request.is_set())):
            raise Interrupted(_STOP_MESSAGE)


def _claim_indices(distributed: DistributedState, counter_key: str, num_items: int) -> Iterator[int]:
    for local_index in count():
        index = distributed.store.add(counter_key, 1) - 1 if distributed.store else local_index
        if index >= num_items:
            return
        yield index


def _run_claimed(
    distributed: DistributedState, function: Callable[[Item], Value], items: Sequence[Item], indices: Iterator[int]
) -> list[Value]:
    if distributed.world_size == 1:
        return [function(items[index]) for index in indices]

    values: dict[int, Value] = {}
    interruption = None
    try:
        for index in indices:
            values[index] = function(items[index])
    except Interrupted as stop:
        interruption = stop
    # If this process exited now, it would take with it the others that are still saving.
    with stop_requests(is_announced=False) as stop_request:
        _wait_for_all(distributed)
        if stop_request.is_set() and not interruption:
            interruption = Interrupted(_STOP_MESSAGE)
        results = distributed.all_gather_object((values, interruption))

    for process_values, process_interruption in results:
        if process_interruption:
            raise process_interruption
        values |= process_values
    return [values[index] for index in range(len(items))]


def _wait_for_all(distributed: DistributedState) -> None:
    """Wait for any length of time. A collective call would time out, and would keep a GPU busy meanwhile."""
    assert distributed.store
    key = distributed.new_key()
    distributed.store.add(key, 1)
    while distributed.store.add(key, 0) < distributed.world_size:
        time.sleep(_POLL_SECONDS)
