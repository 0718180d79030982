"""Notice a process that has frozen, or a node that has gone. A collective call would wait for many minutes."""

import threading
import time
from collections.abc import Callable

import torch.distributed as dist

_BEATS_IN_PATIENCE = 60


class Heartbeat:
    """Each process counts up in the job's store, and watches the count of the next."""

    def __init__(
        self, store: dist.Store, rank: int, size: int, patience: float, alarm: Callable[[str], object]
    ) -> None:
        self._store, self._rank, self._watched = store, rank, (rank + 1) % size
        self._patience, self._alarm = patience, alarm
        self._stopped = threading.Event()
        self._last_sign = time.monotonic()
        # Two threads: a call to a frozen store does not return.
        for job in (self._beat, self._watch):
            threading.Thread(target=job, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _beat(self) -> None:
        seen = 0
        while not self._stopped.wait(self._patience / _BEATS_IN_PATIENCE):
            try:
                self._store.add(f"heartbeat/{self._rank}", 1)
                count = self._store.add(f"heartbeat/{self._watched}", 0)
            except RuntimeError:
                if not self._stopped.wait(1):
                    self._alarm("Process 0 of the job has gone")
                return
            if count != seen:
                seen, self._last_sign = count, time.monotonic()

    def _watch(self) -> None:
        # Counted in ticks, so that a job which was suspended as a whole does not blame a peer on waking.
        silent_ticks, sign = 0, self._last_sign
        while not self._stopped.wait(self._patience / _BEATS_IN_PATIENCE):
            silent_ticks, sign = silent_ticks + 1 if sign == self._last_sign else 0, self._last_sign
            if silent_ticks >= _BEATS_IN_PATIENCE:
                self._alarm(f"Process {self._watched} of the job has not answered for {self._patience:.0f} seconds")
                return
