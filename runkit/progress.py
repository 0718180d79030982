"""Print messages, warnings and progress to standard error."""

import sys
import time
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Self

from runkit.job import is_main_process

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_REDRAWS = 0.1
_SECONDS_BETWEEN_LOG_LINES = 15.0


def say(message: str) -> None:
    """Print a status message. In a distributed job only rank 0 prints, because every process has the same messages."""
    if is_main_process():
        # A closed or full log must not stop the work that it reports on.
        with suppress(OSError):
            print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


@cache
def say_once(message: str) -> None:
    """Print a status message, unless this process has already printed it through this function.

    Use it for messages about inputs, which are opened once to check them and again to read them.
    """
    say(message)


def warn_once(message: str) -> None:
    say_once(f"warning: {message}")


def format_duration(seconds: float) -> str:
    """Format a duration as H:MM:SS."""
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{whole_seconds:02}"


class Progress:
    """A context manager that shows progress: as a bar in a terminal, and as a line every 15 seconds in a log.

    Args:
        label: The name of the work.
        total: The amount of work, in any unit.
        done: The amount that an earlier run finished. It does not count toward the speed.
        is_shown: Set it to False to print nothing.
    """

    def __init__(self, label: str, total: float, done: float = 0, is_shown: bool = True) -> None:
        self._label = label
        self._total = max(total, 1)
        self._done = done
        self._done_at_start = done
        self._is_shown = is_shown and is_main_process()
        self._start_time = time.monotonic()
        self._last_update_time = self._start_time
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Self:
        if self._is_shown and sys.stderr.isatty():
            self._bar = _create_bar()
            self._bar.add_task(self._label, total=self._total, completed=int(self._done))
            self._bar.start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        if self._bar:
            self._bar.stop()

    @property
    def seconds_left(self) -> float:
        """The estimated time to finish, at the mean speed of this run."""
        elapsed = time.monotonic() - self._start_time
        remaining = max(self._total - self._done, 0)
        done_in_this_run = max(self._done - self._done_at_start, 1e-9)
        return elapsed * remaining / done_in_this_run

    def advance(self, amount: float = 1, detail: str = "") -> None:
        """Count `amount` more work as done, and update the display if an update is due. `detail` ends the line."""
        self._done += amount
        now = time.monotonic()
        interval = _SECONDS_BETWEEN_REDRAWS if self._bar else _SECONDS_BETWEEN_LOG_LINES
        if self._done == self._done_at_start or now - self._last_update_time < interval:
            return
        self._last_update_time = now

        fraction_done = min(self._done / self._total, 1)
        line = f"{self._label}: {fraction_done:.0%}, {format_duration(self.seconds_left)} left"
        if detail:
            line += f", {detail}"
        if self._bar:
            with suppress(OSError):
                self._bar.update(self._bar.task_ids[0], completed=self._done, description=line, refresh=True)
        elif self._is_shown:
            say(line)


def _create_bar() -> "rich.progress.Progress":
    import rich.console
    import rich.progress

    return rich.progress.Progress(
        rich.progress.BarColumn(bar_width=24),
        rich.progress.TextColumn("{task.description}", markup=False),
        console=rich.console.Console(stderr=True),
        # Redraw only in `advance`: a refresh thread could be holding a lock when workers are forked.
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
