"""Run a step on every shard that has not finished it: in this process, in local workers or on Slurm."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from runkit.parallel import usable_cores
from runkit.progress import Progress, say
from runkit.shards.completion import CompletionTracker, ShardError
from runkit.shards.settings import ShardSettings


@dataclass(frozen=True)
class ShardRunner:
    """Runs the steps of a stage shard by shard, and skips the shards that an earlier attempt finished.

    `folder` holds the completion markers. They do not record settings or inputs, so the folder must be emptied when
    those change. A subfolder of `Stage.scratch` meets that condition.
    """

    folder: Path
    settings: ShardSettings

    def run(self, name: str, process_shard: Callable[[int], None], num_shards: int) -> None:
        """Call `process_shard` with the index of every unfinished shard of the step `name`, and wait for all.

        `process_shard` must be picklable, and safe to call again for the same shard.
        """
        tracker = CompletionTracker.start_attempt(self.folder.resolve() / name, process_shard, num_shards)
        num_pending = len(tracker.pending_shards)
        num_finished = num_shards - num_pending
        if num_finished:
            say(f"{name}: {num_finished} of {num_shards} shard(s) were already finished")

        num_workers = min(self.settings.workers or usable_cores(), num_pending)
        use_this_process = not self.settings.slurm and (num_workers <= 1 or not hasattr(os, "fork"))
        with Progress(name, total=num_shards, done=num_finished) as progress:
            if use_this_process:
                for shard in tracker.pending_shards:
                    tracker.run_shard(shard)
                    progress.advance()
            elif num_pending:
                self._run_in_workers(tracker, num_workers, progress)

        tracker.raise_if_failed()
        if num_unfinished := tracker.count_unfinished():
            log_hint = f" Slurm's logs are in {tracker.folder}." if self.settings.slurm else ""
            raise ShardError(
                f"{num_unfinished} shard(s) of '{name}' did not finish: a worker was killed, "
                f"possibly because it ran out of memory.{log_hint}"
            )

    def _run_in_workers(self, tracker: CompletionTracker, num_workers: int, progress: Progress) -> None:
        last_unfinished = len(tracker.pending_shards)
        with self._start_workers(tracker, num_workers) as is_running:
            while is_running():
                tracker.raise_if_failed()
                num_unfinished = tracker.count_unfinished()
                progress.advance(last_unfinished - num_unfinished)
                last_unfinished = num_unfinished

    def _start_workers(
        self, tracker: CompletionTracker, num_workers: int
    ) -> AbstractContextManager[Callable[[], bool]]:
        # Imported here, so that a small job does not spend time importing datatrove.
        if self.settings.slurm:
            from runkit.shards.slurm import run_on_slurm

            return run_on_slurm(tracker, self.settings)
        from runkit.shards.local import run_locally

        return run_locally(tracker, num_workers)
