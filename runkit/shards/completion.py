"""Track the shards of one step through marker files, which workers on any node can write.

The step's folder holds:

    finished/SHARD       one empty file per finished shard; only these are kept between attempts
    running/PID          one empty file per worker process that is running
    failures/RANK.json   why a worker failed
    executor/            datatrove's files
"""

import os
import shutil
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from runkit.errors import MachineFault, UserError
from runkit.files import read_json, write_json


class ShardError(MachineFault):
    """A shard did not finish, for a reason other than bad input. Running the command again resumes the step."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Finished shards are kept: run the same command to continue.")


@dataclass(frozen=True)
class CompletionTracker:
    """BootstrapScores `process_shard` on shards, and records which have finished or failed.

    An instance is also a step of a datatrove pipeline, which is how the executors send it to their workers.
    """

    folder: Path
    process_shard: Callable[[int], None]
    # The shards that were unfinished when this attempt began.
    pending_shards: tuple[int, ...]

    @classmethod
    def start_attempt(cls, folder: Path, process_shard: Callable[[int], None], num_shards: int) -> Self:
        """Clear what the previous attempt left in `folder`, except for its record of finished shards."""
        for name in ("executor", "running", "failures"):
            shutil.rmtree(folder / name, ignore_errors=True)
        for name in ("executor", "running", "failures", "finished"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        finished_shards = _read_markers(folder / "finished")
        pending_shards = tuple(shard for shard in range(num_shards) if shard not in finished_shards)
        return cls(folder, process_shard, pending_shards)

    @property
    def executor_folder(self) -> Path:
        """datatrove's logging folder.

        Its completion markers are not reused: they count tasks and not shards, and tasks differ between attempts.
        """
        return self.folder / "executor"

    def count_unfinished(self) -> int:
        return len(set(self.pending_shards) - _read_markers(self.folder / "finished"))

    def running_pids(self) -> set[int]:
        return _read_markers(self.folder / "running")

    def run_shard(self, shard: int) -> None:
        """Process one shard in this process, and mark it as finished."""
        self.process_shard(shard)
        (self.folder / "finished" / str(shard)).touch()

    def raise_if_failed(self) -> None:
        """Raise the error that a worker has recorded, if there is one."""
        for path in sorted(self.folder.glob("failures/*.json")):
            failure = read_json(path)
            if failure["is_input"]:
                raise UserError(failure["message"])
            raise ShardError(failure["message"])

    def __call__(self, _data: object, rank: int, world_size: int) -> None:
        """Run datatrove task `rank` of `world_size`.

        A task processes several shards, because starting a task takes about as long as processing one shard.
        """
        running_marker = self.folder / "running" / str(os.getpid())
        running_marker.touch()
        try:
            for shard in self.pending_shards[rank::world_size]:
                self.run_shard(shard)
        except Exception as error:
            message = _describe_without_note_text(error)
            failure = {"is_input": isinstance(error, UserError), "message": message}
            write_json(self.folder / "failures" / f"{rank:05d}.json", failure)
            # `from None` hides the original exception, whose text may quote a note.
            raise RuntimeError(message) from None
        finally:
            running_marker.unlink(missing_ok=True)


def _read_markers(folder: Path) -> set[int]:
    return {int(path.name) for path in folder.iterdir()}


def _describe_without_note_text(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError):
        cause = os.strerror(error.errno) if error.errno else "input or output failed"
        return f"{error.filename or 'A shard'}: {cause}."
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"A shard failed with {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}."
