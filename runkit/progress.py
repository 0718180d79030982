"""Messages and progress, on standard error: a bar in a terminal, a line now and then in a log."""

import sys
import time
from contextlib import suppress
from functools import cache
from types import TracebackType
from typing import TYPE_CHECKING, Self

from runkit.job import is_leader

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 15.0


def say(message: str) -> None:
    # Every process of a distributed job has the same things to say.
    if is_leader():
        # A log that has gone away must not cost the work that it was reporting on.
        with suppress(OSError):
            print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


@cache
def say_once(message: str) -> None:
    """For inputs, which are opened once to be checked and again to be read."""
    say(message)


def warn_once(message: str) -> None:
    say_once(f"warning: {message}")


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


class Progress:
    def __init__(self, label: str, total: float, done: float = 0, is_shown: bool = True) -> None:
        self._is_shown = is_shown and is_leader()
        self._label, self._total, self._done, self._done_at_start = label, max(total, 1), done, done
        self._started = self._last_line = time.monotonic()
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Self:
        if self._is_shown and sys.stderr.isatty():
            import rich.console
            import rich.progress

            # Redrawn on `advance` only: a refresh thread could hold a lock when workers are forked.
            self._bar = rich.progress.Progress(
                rich.progress.BarColumn(bar_width=24),
                rich.progress.TextColumn("{task.description}", markup=False),
                console=rich.console.Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task(self._label, total=self._total, completed=int(self._done))
            self._bar.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        if self._bar:
            self._bar.stop()

    @property
    def seconds_left(self) -> float:
        elapsed = time.monotonic() - self._started
        return elapsed * max(self._total - self._done, 0) / max(self._done - self._done_at_start, 1e-9)

    def advance(self, amount: float = 1, detail: str = "") -> None:
        self._done += amount
        now = time.monotonic()
        if self._done == self._done_at_start or now - self._last_line < (0.1 if self._bar else _SECONDS_BETWEEN_LINES):
            return
        self._last_line = now
        line = f"{self._label}: {min(self._done / self._total, 1):.0%}, {duration(self.seconds_left)} left"
        line += f", {detail}" if detail else ""
        if self._bar:
            with suppress(OSError):
                self._bar.update(self._bar.task_ids[0], completed=self._done, description=line, refresh=True)
        elif self._is_shown:
            say(line)
