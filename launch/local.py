"""Start one worker process per device on this node, and make sure that the workers all end together.

This does the job of torchrun. torchrun is not used because it listens on every network interface, kills a job that
is still saving, and reports a user error as one traceback per process.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from launch.rendezvous import open_rendezvous
from launch.settings import LaunchSettings
from pretrain.distributed.deepspeed_config import load_deepspeed_config
from runkit import job
from runkit.parallel import usable_cores
from runkit.signals import stop_signals

# After one worker has failed, the others get this long to exit by themselves and report why.
_GRACE_SECONDS = 2.0
_POLL_SECONDS = 0.05
# The command that runs bingli. -P keeps the working folder off the import path.
BINGLI = (sys.executable, "-P", "-m", "bingli")


@dataclass(frozen=True)
class LaunchResult:
    """The exit code of a job, and the one message to print if it failed or was stopped."""

    code: int
    message: str = ""


@dataclass(frozen=True)
class _Worker:
    rank: int
    process: subprocess.Popen[bytes]
    # The worker writes its exit message here. See `runkit.job`.
    message_file: Path

    def describe_failure(self) -> LaunchResult:
        """Return the exit code and message of a failed worker, or say how it died if it left no message."""
        code = self.process.returncode
        if self.message_file.exists():
            return LaunchResult(code, self.message_file.read_text(encoding="utf-8"))
        cause = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"died with exit code {code}"
        if code == -signal.SIGKILL:
            cause += ", possibly because it ran out of memory"
        remedy = "The saved checkpoints are intact: run the same command to continue."
        return LaunchResult(1, f"error: Process {self.rank} {cause}. {remedy}")

    def kill(self) -> None:
        """Kill the worker and its child processes, if it is still running."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def launch_here(arguments: Sequence[str], settings: LaunchSettings) -> LaunchResult:
    """Run `bingli ARGUMENTS` in this node's worker processes, and wait until they have all ended."""
    job_environment = {job.LAUNCHER_PID: str(os.getpid())}
    if settings.deepspeed:
        job_environment[job.DEEPSPEED_CONFIG] = json.dumps(load_deepspeed_config(settings.deepspeed))
    local_world_size = settings.nproc or _count_gpus() or 1
    job_environment["LOCAL_WORLD_SIZE"] = str(local_world_size)
    job_environment["WORLD_SIZE"] = str(local_world_size * settings.nnodes)
    rendezvous = open_rendezvous(settings)
    job_environment |= rendezvous.environment()
    # The user's variables override the defaults, but not the job's.
    environment = _default_environment(local_world_size) | dict(os.environ) | job_environment

    workers: list[_Worker] = []
    with _record_stop_signals() as received_signals, tempfile.TemporaryDirectory(prefix="bingli-") as message_folder:
        try:
            for local_rank in range(local_world_size):
                rank = rendezvous.node_rank * local_world_size + local_rank
                listener = rendezvous.listener if rank == 0 else None
                workers.append(_start_worker(arguments, environment, rank, local_rank, Path(message_folder), listener))
            if rendezvous.listener:
                rendezvous.listener.close()  # Rank 0 has its own copy.
            return _supervise(workers, received_signals)
        finally:
            for worker in workers:
                worker.kill()


def _default_environment(local_world_size: int) -> dict[str, str]:
    threads_per_worker = max(usable_cores() // local_world_size, 1)
    return {"OMP_NUM_THREADS": str(threads_per_worker), "TORCH_CPP_LOG_LEVEL": "ERROR"}


@contextmanager
def _record_stop_signals() -> Iterator[list[int]]:
    """Yield a list that collects the stop signals as they arrive. Meanwhile they do not end this process."""
    received_signals: list[int] = []

    def record(signal_number: int, _frame: object) -> None:
        received_signals.append(signal_number)

    previous_handlers = {number: signal.signal(number, record) for number in stop_signals()}
    try:
        yield received_signals
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _start_worker(
    arguments: Sequence[str],
    environment: dict[str, str],
    rank: int,
    local_rank: int,
    message_folder: Path,
    listener: socket.socket | None,
) -> _Worker:
    message_file = message_folder / str(rank)
    worker_environment = {"RANK": str(rank), "LOCAL_RANK": str(local_rank), job.MESSAGE_FILE_ENV: str(message_file)}
    inherited_descriptors = []
    if listener:
        inherited_descriptors.append(listener.fileno())
        worker_environment[job.LISTENER] = str(listener.fileno())
    process = subprocess.Popen(
        [*BINGLI, *arguments],
        env=environment | worker_environment,
        stdin=subprocess.DEVNULL,
        pass_fds=inherited_descriptors,
        # Detached from the terminal, so that Ctrl-C reaches the worker only once, through the launcher.
        start_new_session=True,
    )
    return _Worker(rank, process, message_file)


def _supervise(workers: list[_Worker], received_signals: list[int]) -> LaunchResult:
    """Wait until every worker has exited, or until the grace period after a failure is over.

    The first stop signal is passed on as SIGTERM, which makes the workers save and exit. A second Ctrl-C ends the wait.
    """
    deadline = float("inf")
    has_forwarded_signal = False
    while time.monotonic() < deadline:
        exit_codes = [worker.process.poll() for worker in workers]  # None while a worker is running.
        if None not in exit_codes:
            break
        if any(exit_codes):
            deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
        if received_signals.count(signal.SIGINT) > 1:
            return LaunchResult(128 + signal.SIGINT, "stopped: without saving. Run the same command to continue.")
        if received_signals and not has_forwarded_signal:
            has_forwarded_signal = True
            for worker in workers:
                worker.process.terminate()
        time.sleep(_POLL_SECONDS)
    return _summarize(workers, received_signals)


def _summarize(workers: list[_Worker], received_signals: list[int]) -> LaunchResult:
    """Reduce the workers' exit codes and messages to one result for the job."""
    failed_workers = [worker for worker in workers if worker.process.returncode]
    if not failed_workers:
        return LaunchResult(0)
    # A worker that only lost contact with another is not the cause, so report it only if no other has failed.
    root_causes = [worker for worker in failed_workers if worker.process.returncode != job.LOST_CONTACT]
    reported_worker = (root_causes or failed_workers)[0]

    result = reported_worker.describe_failure()
    if received_signals and reported_worker.process.returncode in (-signal.SIGTERM, -signal.SIGUSR1):
        # The signal arrived while no training loop was running.
        result = LaunchResult(job.STOPPED, "stopped: finished work is kept. Run the same command to continue.")
    if result.code == job.STOPPED and signal.SIGUSR1 in received_signals:
        # SIGUSR1 is Slurm's time-limit warning. This exit code tells the job script to requeue the job.
        return LaunchResult(job.EXIT_REQUEUE, result.message)
    return result


def _count_gpus() -> int:
    import torch

    return torch.cuda.device_count()
