"""datatrove's Slurm executor, with a job script that keeps odd paths intact and needs nothing on PATH."""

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
from runkit.shards.completion import CompletionTracker, TaskLost
from runkit.shards.settings import ShardSettings

_LONGEST_ARRAY = 1000
_SECONDS_BETWEEN_QUERIES = 2
_ENTRY = (
    "from datatrove.tools.launch_pickled_pipeline import main; "
    "from loguru import logger; logger.disable('datatrove'); main()"
)


class _Executor(SlurmPipelineExecutor):
    def __init__(self, board: CompletionTracker, settings: ShardSettings) -> None:
        super().__init__(
            [board],
            min(len(board.pending), _LONGEST_ARRAY),
            time="",
            partition="",
            workers=settings.workers or -1,
            logging_dir=(str(board.executor_folder), LocalFileSystem()),
        )
        self._folder, self._settings = board.executor_folder, settings

    def get_launch_file_contents(self, sbatch_args: dict[str, Any], run_script: str) -> str:
        own = {"array": sbatch_args["array"], "cpus-per-task": 1, "output": "/dev/null"}
        command = shlex.join([sys.executable, "-P", "-c", _ENTRY, str(self._folder / "executor.pik")])
        log = f'{shlex.quote(str(self._folder))}/"$SLURM_ARRAY_TASK_ID.log"'
        return (
            f"{self._settings.script_header(own)}\ncd {shlex.quote(str(Path.cwd()))} && exec {command} >>{log} 2>&1\n"
        )

    def launch_merge_stats(self) -> None:
        """Each stage keeps its own counts."""

    def save_executor_as_json(self, indent: int = 4) -> None:
        """It would write out the task's settings."""


@contextmanager
def run_on_slurm(board: CompletionTracker, settings: ShardSettings) -> Iterator[Callable[[], bool]]:
    """Yields a function that says whether the array job is still in the queue."""
    if not shutil.which("sbatch"):
        raise UserError("sbatch is not on this machine. Use a Slurm login node, or leave --slurm out.")
    executor = _Executor(board, settings)
    logger.disable("datatrove")
    try:
        executor.launch_job()
    except subprocess.CalledProcessError:
        raise TaskLost("Slurm refused the job, for the reason above.") from None
    finally:
        logger.enable("datatrove")
    say(f"{board.folder.name}: Slurm job {executor.job_id}")

    def is_going() -> bool:
        time.sleep(_SECONDS_BETWEEN_QUERIES)
        queue = subprocess.run(["squeue", "--noheader", f"--jobs={executor.job_id}"], capture_output=True, text=True)
        # A controller that does not answer for a moment has not lost the job.
        return bool(queue.stdout.strip()) or (queue.returncode != 0 and "Invalid job id" not in queue.stderr)

    try:
        yield is_going
    finally:
        if board.unfinished():
            subprocess.run(["scancel", str(executor.job_id)], capture_output=True)
