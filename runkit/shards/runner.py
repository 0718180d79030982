"""Run a step on every shard that has not finished it."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from runkit.parallel import usable_cores
from runkit.progress import Progress, say
from runkit.shards.completion import CompletionTracker, TaskLost
from runkit.shards.settings import ShardSettings


@dataclass(frozen=True)
class ShardRunner:
    """`folder` must be emptied when settings or inputs change: its markers know nothing of them."""

    folder: Path
    settings: ShardSettings

    def run(self, name: str, task: Callable[[int], None], tasks: int) -> None:
        """`task` takes a shard's number. It must be picklable, and safe to repeat."""
        board = CompletionTracker.open(self.folder.resolve() / name, task, tasks)
        left = len(board.pending)
        if left < tasks:
            say(f"{name}: {tasks - left} of {tasks} shard(s) were already finished")
        workers = min(self.settings.workers or usable_cores(), left)
        with Progress(name, tasks, tasks - left) as progress:
            if not self.settings.slurm and (workers <= 1 or not hasattr(os, "fork")):
                for shard in board.pending:
                    board.work_on(shard)
                    progress.advance()
            elif left:
                with self._executor(board, workers) as is_going:
                    while is_going():
                        board.raise_any_failure()
                        before, left = left, board.unfinished()
                        progress.advance(before - left)
        board.raise_any_failure()
        if missing := board.unfinished():
            logs = f" Slurm's logs are in {board.folder}." if self.settings.slurm else ""
            raise TaskLost(
                f"{missing} shard(s) of '{name}' did not finish: a worker was killed, perhaps for memory.{logs}"
            )

    def _executor(self, board: CompletionTracker, workers: int) -> AbstractContextManager[Callable[[], bool]]:
        # Imported here: a small job never pays for datatrove.
        if self.settings.slurm:
            from runkit.shards.slurm import run_on_slurm

            return run_on_slurm(board, self.settings)
        from runkit.shards.local import run_locally

        return run_locally(board, workers)
