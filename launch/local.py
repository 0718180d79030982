"""Run a command on this node's processes, and see that they all end together.

torchrun would do, but it listens on every interface, kills a job that is still saving, and reports a user's mistake
as a traceback from each process.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from launch.deepspeed_settings import deepspeed_settings
from launch.rendezvous import open_rendezvous
from launch.settings import LaunchSettings
from runkit import job
from runkit.parallel import usable_cores
from runkit.signals import stop_signals

# How long the others get to end by themselves, and to say why, once one process has failed.
_GRACE_SECONDS = 2.0
# -P keeps the working folder off the import path.
BINGLI = (sys.executable, "-P", "-m", "bingli")


@dataclass(frozen=True)
class Outcome:
    code: int
    message: str = ""


@dataclass(frozen=True)
class _Worker:
    rank: int
    process: subprocess.Popen[bytes]
    message_file: Path

    def outcome(self) -> Outcome:
        code = self.process.returncode
        if self.message_file.exists():
            return Outcome(code, self.message_file.read_text(encoding="utf-8"))
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"died with exit code {code}"
        hint = ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
        return Outcome(
            1, f"error: Process {self.rank} {how}{hint}. Checkpoints are whole: run the same command to continue."
        )


def launch_here(arguments: Sequence[str], settings: LaunchSettings) -> Outcome:
    shared = {job.LAUNCHER_PID: str(os.getpid())}
    if settings.deepspeed:
        shared[job.DEEPSPEED_CONFIG] = json.dumps(deepspeed_settings(settings.deepspeed))
    processes = settings.nproc or _count_gpus() or 1
    meeting = open_rendezvous(settings)
    shared |= meeting.environment() | {
        "WORLD_SIZE": str(processes * settings.nnodes),
        "LOCAL_WORLD_SIZE": str(processes),
    }
    defaults = {"OMP_NUM_THREADS": str(max(usable_cores() // processes, 1)), "TORCH_CPP_LOG_LEVEL": "ERROR"}
    workers: list[_Worker] = []
    received: list[int] = []
    previous = {number: signal.signal(number, lambda number, _: received.append(number)) for number in stop_signals()}
    with tempfile.TemporaryDirectory(prefix="bingli-") as folder:
        try:
            for local_rank in range(processes):
                rank = meeting.node_rank * processes + local_rank
                message_file = Path(folder) / str(rank)
                own = {"RANK": str(rank), "LOCAL_RANK": str(local_rank), job.MESSAGE_FILE: str(message_file)}
                inherited = [meeting.listener.fileno()] if meeting.listener and rank == 0 else []
                if inherited:
                    own[job.LISTENER] = str(inherited[0])
                # In its own session, so that Ctrl-C reaches it once, through us.
                process = subprocess.Popen(
                    [*BINGLI, *arguments],
                    env=defaults | dict(os.environ) | shared | own,
                    stdin=subprocess.DEVNULL,
                    pass_fds=inherited,
                    start_new_session=True,
                )
                workers.append(_Worker(rank, process, message_file))
            if meeting.listener:
                meeting.listener.close()
            return _supervise(workers, received)
        finally:
            for worker in workers:
                if worker.process.poll() is None:
                    os.killpg(worker.process.pid, signal.SIGKILL)
                    worker.process.wait()
            for number, handler in previous.items():
                signal.signal(number, handler)


def _supervise(workers: list[_Worker], received: list[int]) -> Outcome:
    deadline, is_stopping = float("inf"), False
    while time.monotonic() < deadline:
        codes = [worker.process.poll() for worker in workers]
        if None not in codes:
            break
        if any(codes):
            deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
        if received.count(signal.SIGINT) > 1:
            return Outcome(128 + signal.SIGINT, "stopped: without saving. Run the same command to continue.")
        if received and not is_stopping:
            is_stopping = True
            for worker in workers:
                worker.process.terminate()
        time.sleep(0.05)
    failed = [worker for worker in workers if worker.process.returncode]
    if not failed:
        return Outcome(0)
    # The process that only lost contact with another is not the cause.
    cause = min(failed, key=lambda worker: worker.process.returncode == job.LOST_CONTACT)
    outcome = cause.outcome()
    if received and cause.process.returncode in (-signal.SIGTERM, -signal.SIGUSR1):
        outcome = Outcome(job.STOPPED, "stopped: before any new step was taken. Run the same command to continue.")
    if outcome.code == job.STOPPED and signal.SIGUSR1 in received:
        return Outcome(job.REQUEUE, outcome.message)
    return outcome


def _count_gpus() -> int:
    import torch

    return torch.cuda.device_count()
