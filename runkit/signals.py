"""Turn stop signals into a flag, so that a training loop can finish its step and save before it exits."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import FrameType

from runkit.job import is_main_process

_STDERR_FD = 2
_STOP_NOTICE = b"\nstopping: saving after this step (Ctrl-C again to quit without saving)\n"

_active_event: ContextVar[threading.Event | None] = ContextVar("stop_requested", default=None)


def stop_signals() -> list[int]:
    """Return the signals of this platform that ask a job to save and stop."""
    signal_numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)]
    # Closing the terminal also stops the job, except under nohup.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal_numbers.append(signal.SIGHUP)
    return signal_numbers


@contextmanager
def stop_requests(is_announced: bool = True) -> Iterator[threading.Event]:
    """Yield an event that is set when a stop signal arrives. After that, Ctrl-C raises `KeyboardInterrupt`.

    Nested calls yield the same event.
    """
    if outer_event := _active_event.get():
        yield outer_event
        return
    stop_requested = threading.Event()

    def handle_signal(signal_number: int, _frame: FrameType | None) -> None:
        is_first_signal = not stop_requested.is_set()
        stop_requested.set()
        if not is_first_signal and signal_number == signal.SIGINT:
            raise KeyboardInterrupt
        if is_first_signal and is_announced and is_main_process():
            # The write can fail, because Ctrl-C also ends a `tee` that was reading standard error.
            with suppress(OSError):
                os.write(_STDERR_FD, _STOP_NOTICE)

    # Python lets only the main thread install signal handlers.
    is_main_thread = threading.current_thread() is threading.main_thread()
    signal_numbers = stop_signals() if is_main_thread else []
    previous_handlers = {number: signal.signal(number, handle_signal) for number in signal_numbers}
    token = _active_event.set(stop_requested)
    try:
        yield stop_requested
    finally:
        _active_event.reset(token)
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
