"""The folder where one step's tasks leave word: finished, running, or failed and why."""

import os
import shutil
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from runkit.errors import MachineFault, UserError
from runkit.files import read_json, write_json


class TaskLost(MachineFault):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Finished shards are kept: run the same command to continue.")


@dataclass(frozen=True)
class CompletionTracker:
    folder: Path
    task: Callable[[int], None]
    # The shards that were unfinished when this attempt began.
    pending: tuple[int, ...]

    @classmethod
    def open(cls, folder: Path, task: Callable[[int], None], shards: int) -> Self:
        for name in ("executor", "running", "failures"):
            shutil.rmtree(folder / name, ignore_errors=True)
        for name in ("executor", "running", "failures", "finished"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        finished = {int(path.name) for path in (folder / "finished").iterdir()}
        return cls(folder, task, tuple(shard for shard in range(shards) if shard not in finished))

    @property
    def executor_folder(self) -> Path:
        """datatrove's own. It counts tasks, which differ from one attempt to the next, and not shards."""
        return self.folder / "executor"

    def unfinished(self) -> int:
        return len(set(self.pending) - {int(path.name) for path in (self.folder / "finished").iterdir()})

    def work_on(self, shard: int) -> None:
        self.task(shard)
        (self.folder / "finished" / str(shard)).touch()

    def running_processes(self) -> list[int]:
        return [int(path.name) for path in (self.folder / "running").iterdir()]

    def raise_any_failure(self) -> None:
        for path in sorted(self.folder.glob("failures/*.json")):
            failure = read_json(path)
            raise (UserError if failure["is_input"] else TaskLost)(failure["message"])

    def __call__(self, _data: object, rank: int, world_size: int) -> None:
        """A step of a datatrove pipeline. A task takes several shards, as it costs about as much to start as one."""
        marker = self.folder / "running" / str(os.getpid())
        marker.touch()
        try:
            for shard in self.pending[rank::world_size]:
                self.work_on(shard)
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
