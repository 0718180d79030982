"""The folder where one step's tasks leave word: finished, running, or failed and why."""

import os
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from runkit.errors import MachineFault, UserError
from runkit.files import read_json, write_json


class TaskLost(MachineFault):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Finished shards are kept: run the same command to continue.")


@dataclass(frozen=True)
class Board:
    folder: Path
    task: Callable[[int], None]

    def prepare(self) -> None:
        for name in ("completions", "running", "failures"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        for stale in (*self.folder.glob("running/*"), *self.folder.glob("failures/*")):
            stale.unlink()

    def finished(self) -> set[int]:
        return {int(path.name) for path in (self.folder / "completions").iterdir()}

    def mark_finished(self, rank: int) -> None:
        # As datatrove marks it, so that either can continue the other's work.
        (self.folder / "completions" / f"{rank:05d}").touch()

    def running_processes(self) -> list[int]:
        return [int(path.name) for path in (self.folder / "running").iterdir()]

    def raise_any_failure(self) -> None:
        for path in sorted(self.folder.glob("failures/*.json")):
            failure = read_json(path)
            raise (UserError if failure["is_input"] else TaskLost)(failure["message"])

    def __call__(self, _data: object, rank: int, _world_size: int) -> None:
        """A step of a datatrove pipeline."""
        marker = self.folder / "running" / str(os.getpid())
        marker.touch()
        try:
            self.task(rank)
        except Exception as error:
            failure = {"is_input": isinstance(error, UserError), "message": _describe(error)}
            write_json(self.folder / "failures" / f"{rank:05d}.json", failure)
            # An exception's own text may quote a note.
            raise RuntimeError(failure["message"]) from None
        finally:
            marker.unlink(missing_ok=True)


def _describe(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError):
        return (
            f"{error.filename or 'A shard'}: {os.strerror(error.errno) if error.errno else 'input or output failed'}."
        )
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"A shard failed with {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}."
