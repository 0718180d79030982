"""Turn a request to stop into a flag that a loop reads when it is safe to."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from runkit.job import is_leader

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)]


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Set by Ctrl-C, SIGTERM or SIGUSR1. A second Ctrl-C does not wait."""
    requested = threading.Event()

    def note(number: int, _: FrameType | None) -> None:
        if requested.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        if not requested.is_set() and is_leader():
            os.write(2, b"\nstopping: saving after this step (Ctrl-C again to quit without saving)\n")
        requested.set()

    handled = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else []
    previous = {number: signal.signal(number, note) for number in handled}
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
