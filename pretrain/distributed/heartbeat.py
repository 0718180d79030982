"""Detect a frozen process or a lost node quickly. A collective call would wait for many minutes."""

import threading
import time
from collections.abc import Callable

import torch.distributed as dist

_BEATS_PER_TIMEOUT = 60


class Heartbeat:
    """Increment this process's counter in the job's store, and watch the counter of the next rank.

    `on_failure` is called with the cause if that counter stops for `timeout` seconds, or if the store is gone.
    """

    def __init__(
        self, store: dist.Store, rank: int, world_size: int, timeout: float, on_failure: Callable[[str], object]
    ) -> None:
        self._store = store
        self._rank = rank
        self._peer = (rank + 1) % world_size
        self._timeout = timeout
        self._interval = timeout / _BEATS_PER_TIMEOUT
        self._on_failure = on_failure
        self._stopped = threading.Event()
        self._peer_last_seen = time.monotonic()
        # Watching needs its own thread, because a call to a frozen store never returns.
        for target in (self._beat, self._watch):
            threading.Thread(target=target, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _beat(self) -> None:
        previous_count = 0
        while not self._stopped.wait(self._interval):
            try:
                self._store.add(f"heartbeat/{self._rank}", 1)
                peer_count = self._store.add(f"heartbeat/{self._peer}", 0)
            except RuntimeError:
                # The store also closes when the job ends normally. Then `stop` follows within a moment.
                if not self._stopped.wait(1):
                    self._on_failure("Process 0 of the job has exited")
                return
            if peer_count != previous_count:
                previous_count = peer_count
                self._peer_last_seen = time.monotonic()

    def _watch(self) -> None:
        # Beats are counted in place of seconds, so that a job that was suspended as a whole does not fail on waking.
        missed_beats = 0
        last_seen = self._peer_last_seen
        while not self._stopped.wait(self._interval):
            missed_beats = missed_beats + 1 if last_seen == self._peer_last_seen else 0
            last_seen = self._peer_last_seen
            if missed_beats >= _BEATS_PER_TIMEOUT:
                self._on_failure(f"Process {self._peer} of the job has not answered for {self._timeout:.0f} seconds")
                return
