"""Process shards as a Slurm array job with datatrove's Slurm executor.

The job script replaces datatrove's. It quotes paths with spaces or quotes in them, and needs no program on PATH.
"""

import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from datatrove.executor.slurm import SlurmPipelineExecutor
from fsspec.implementations.local import LocalFileSystem
from loguru import logger

from runkit.errors import UserError
from runkit.progress import say
from runkit.shards.completion import CompletionTracker, ShardError
from runkit.shards.settings import ShardSettings

_MAX_ARRAY_SIZE = 1000
_POLL_SECONDS = 2
_UNLIMITED_WORKERS = -1
# The program of every array task. datatrove's log is off, because its tracebacks would show notes.
_TASK_PROGRAM = (
    "from datatrove.tools.launch_pickled_pipeline import main; "
    "from loguru import logger; logger.disable('datatrove'); main()"
)


class _SlurmExecutor(SlurmPipelineExecutor):
    def __init__(self, tracker: CompletionTracker, settings: ShardSettings) -> None:
        super().__init__(
            pipeline=[tracker],
            tasks=min(len(tracker.pending_shards), _MAX_ARRAY_SIZE),
            # datatrove requires these two, but the job script takes them from `settings`.
            time="",
            partition="",
            workers=settings.workers or _UNLIMITED_WORKERS,
            logging_dir=(str(tracker.executor_folder), LocalFileSystem()),
        )
        self._folder = tracker.executor_folder
        self._settings = settings

    def get_launch_file_contents(self, sbatch_args: dict[str, Any], run_script: str) -> str:
        """Return the job script."""
        job_options = {"array": sbatch_args["array"], "cpus-per-task": 1, "output": "/dev/null"}
        header = self._settings.script_header(job_options)
        working_folder = shlex.quote(str(Path.cwd()))
        command = shlex.join([sys.executable, "-P", "-c", _TASK_PROGRAM, str(self._folder / "executor.pik")])
        log_file = f'{shlex.quote(str(self._folder))}/"$SLURM_ARRAY_TASK_ID.log"'
        return f"{header}\ncd {working_folder} && exec {command} >>{log_file} 2>&1\n"

    def launch_merge_stats(self) -> None:
        """Do nothing. Every stage keeps its own counts, so datatrove's statistics job is not needed."""

    def save_executor_as_json(self, indent: int = 4) -> None:
        """Do nothing. datatrove would write the step's settings to disk."""


@contextmanager
def run_on_slurm(tracker: CompletionTracker, settings: ShardSettings) -> Iterator[Callable[[], bool]]:
    """Submit the pending shards, and yield a function that waits briefly and returns whether the job is still queued.

    Leaving the `with` block cancels the job if any shard is unfinished.
    """
    job_id = _submit(tracker, settings)
    say(f"{tracker.folder.name}: Slurm job {job_id}")

    def is_running() -> bool:
        time.sleep(_POLL_SECONDS)
        return _is_in_queue(job_id)

    try:
        yield is_running
    finally:
        if tracker.count_unfinished():
            subprocess.run(["scancel", job_id], capture_output=True)


def _submit(tracker: CompletionTracker, settings: ShardSettings) -> str:
    """Submit the array job and return its id."""
    if not shutil.which("sbatch"):
        raise UserError("sbatch was not found on this machine. Use a Slurm login node, or leave --slurm out.")
    executor = _SlurmExecutor(tracker, settings)
    logger.disable("datatrove")
    try:
        executor.launch_job()
    except subprocess.CalledProcessError:
        raise ShardError("Slurm refused the job, for the reason above.") from None
    finally:
        logger.enable("datatrove")
    return str(executor.job_id)


def _is_in_queue(job_id: str) -> bool:
    result = subprocess.run(["squeue", "--noheader", f"--jobs={job_id}"], capture_output=True, text=True)
    if result.stdout.strip():
        return True
    # If the controller does not answer for a moment, assume that it still has the job.
    return result.returncode != 0 and "Invalid job id" not in result.stderr
