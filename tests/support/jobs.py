"""Real processes, watched from outside."""

import contextlib
import socket
import subprocess
import sys
import tempfile
import time

import psutil
from safetensors.torch import load_file

from pretrain.training.metrics import read_metrics
from tests.support.files import Result

PATIENCE = 180


class Job:
    def __init__(self, *arguments, **options):
        self._out, self._err = (tempfile.TemporaryFile("w+") for _ in range(2))  # noqa: SIM115
        command = [sys.executable, "-m", "bingli", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=self._out, stderr=self._err, **options)
        self._family = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def workers(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            self._family = psutil.Process(self.process.pid).children(recursive=True) or self._family
        return self._family

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.process.poll() is None, self.finish()
            assert time.monotonic() < deadline, "the job never got there"
            time.sleep(0.001)
        self.workers()

    def until_step(self, out, step):
        self.until(lambda: last_step(out) >= step)

    def finish(self):
        code = self.process.wait(PATIENCE)
        for stream in (self._out, self._err):
            stream.seek(0)
        return Result(code, self._out.read(), self._err.read())

    def survivors(self, seconds=5):
        deadline = time.monotonic() + seconds
        while (alive := [worker for worker in self._family if _is_alive(worker)]) and time.monotonic() < deadline:
            time.sleep(0.02)
        return alive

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


def run(*arguments, **options):
    with Job(*arguments, **options) as job:
        result = job.finish()
    assert result.code == 0, result.err
    return result


def last_step(out):
    rows = read_metrics(out)
    return rows[-1]["step"] if rows else 0


def column(out, name):
    return [row[name] for row in read_metrics(out)]


def weights(out):
    return load_file(out / "model" / "model.safetensors")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
