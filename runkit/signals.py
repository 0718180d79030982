"""Turn a request to stop into a flag that a loop reads when it is safe to."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from runkit.job import is_leader


def stop_signals() -> list[int]:
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)]
    # A closed terminal is a request to stop too, except under nohup.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    return numbers


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Set by any of the stop signals. A second Ctrl-C does not wait."""
    requested = threading.Event()

    def note(number: int, _: FrameType | None) -> None:
        is_first = not requested.is_set()
        requested.set()
        if not is_first and number == signal.SIGINT:
            raise KeyboardInterrupt
        if is_first and is_leader():
            # Ctrl-C also ends a `tee` that was reading this.
            with suppress(OSError):
                os.write(2, b"\nstopping: saving after this step (Ctrl-C again to quit without saving)\n")

    handled = stop_signals() if threading.current_thread() is threading.main_thread() else []
    previous = {number: signal.signal(number, note) for number in handled}
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
