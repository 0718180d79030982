"""Run bingli commands as real processes, and read what a pretraining run has written."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time

import psutil
from safetensors.torch import load_file

from pretrain.training.metrics import read_metrics
from tests.support.files import Result

TIMEOUT_SECONDS = 180


class Job:
    """A bingli command that runs in the background. Leaving the `with` block kills it and its child processes."""

    def __init__(self, *arguments, module="bingli", **popen_options):
        self._stdout = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._stderr = tempfile.TemporaryFile("w+")  # noqa: SIM115
        command = [sys.executable, "-m", module, *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=self._stdout, stderr=self._stderr, **popen_options)
        self._last_seen_workers = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def workers(self):
        """Return the job's child processes. After they or the job have ended, return the last ones seen."""
        with contextlib.suppress(psutil.NoSuchProcess):
            if children := psutil.Process(self.process.pid).children(recursive=True):
                self._last_seen_workers = children
        return self._last_seen_workers

    def until(self, condition):
        """Wait until `condition()` is true. Fail if the job ends first."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert self.process.poll() is None, self.finish()
            assert time.monotonic() < deadline, "timed out waiting for the job"
            time.sleep(0.001)
        self.workers()  # Remember them for `survivors`.

    def wait_for_step(self, out, step):
        self.until(lambda: last_step(out) >= step)

    def error_output(self):
        """Return what the job has written to standard error so far."""
        return os.pread(self._stderr.fileno(), 1 << 20, 0).decode(errors="replace")

    def finish(self):
        """Wait for the job to end, and return its exit code and output."""
        code = self.process.wait(TIMEOUT_SECONDS)
        self._stdout.seek(0)
        self._stderr.seek(0)
        return Result(code, self._stdout.read(), self._stderr.read())

    def survivors(self, seconds=5):
        """Give the child processes `seconds` to end, and return those that are still alive."""
        deadline = time.monotonic() + seconds
        while True:
            alive = [worker for worker in self._last_seen_workers if _is_alive(worker)]
            if not alive or time.monotonic() >= deadline:
                return alive
            time.sleep(0.02)

    def kill(self):
        for worker in self.workers():
            with contextlib.suppress(psutil.NoSuchProcess):
                worker.kill()
        self.process.kill()
        self.process.wait()
        self.survivors()


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def run(*arguments, **popen_options):
    """Run a bingli command in a new process, check that it succeeds, and return its result."""
    with Job(*arguments, **popen_options) as job:
        result = job.finish()
    assert result.code == 0, result.err
    return result


def last_step(out):
    """Return the last step in a run's metrics.jsonl, or 0 if there is none yet."""
    rows = read_metrics(out)
    return rows[-1]["step"] if rows else 0


def column(out, name):
    """Return one metric of a run, for every step."""
    return [row[name] for row in read_metrics(out)]


def weights(out):
    """Load the weights of a finished run."""
    return load_file(out / "model" / "model.safetensors")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
