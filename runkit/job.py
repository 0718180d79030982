"""The environment variables and exit codes through which `bingli launch` and its worker processes communicate.

They add to PyTorch's RANK, WORLD_SIZE and MASTER_ADDR.
"""

import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

# The file descriptor of a socket that the launcher has bound for rank 0. PyTorch would listen on every interface.
LISTENER = "BINGLI_LISTENER"
# The launcher's process id, so that a worker can exit when the launcher dies.
LAUNCHER_PID = "BINGLI_LAUNCHER_PID"
# The file for a worker's exit message. The launcher prints one message for the job, and not one per worker.
MESSAGE_FILE_ENV = "BINGLI_MESSAGE_FILE"
# The DeepSpeed configuration, as JSON text.
DEEPSPEED_CONFIG = "BINGLI_DEEPSPEED_CONFIG"

# Exit codes.
USER_ERROR = 2
LOST_CONTACT = 3  # Another process failed first, so this one is not the cause.
EXIT_REQUEUE = 75  # Saved and stopped after the scheduler's time-limit warning. 75 is EX_TEMPFAIL.
STOPPED = 143  # Stopped by a signal. 143 is 128 + SIGTERM.

_PARENT_POLL_SECONDS = 0.1
_JOB_VARIABLE_PREFIXES = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "ACCELERATE_")


def is_worker() -> bool:
    """Return whether a launcher started this process as part of a distributed job."""
    return "WORLD_SIZE" in os.environ and "RANK" in os.environ


def is_main_process() -> bool:
    """Return whether this process is rank 0 of a distributed job, or the only process."""
    return os.environ.get("RANK", "0") == "0"


def loopback_variables() -> dict[str, str]:
    """Return the environment variables that keep gloo and NCCL on the loopback interface."""
    interface = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    return {"GLOO_SOCKET_IFNAME": interface, "NCCL_SOCKET_IFNAME": interface}


def environment_outside_job() -> dict[str, str]:
    """Return the environment without the variables that make a process part of a job, for work that it does alone."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_JOB_VARIABLE_PREFIXES)}


@contextmanager
def use_environment(environment: dict[str, str]) -> Iterator[None]:
    """Replace this process's environment variables within the `with` block."""
    previous = dict(os.environ)
    _set_environment(environment)
    try:
        yield
    finally:
        _set_environment(previous)


def _set_environment(environment: dict[str, str]) -> None:
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(environment)


def exit_with(message: str, code: int) -> NoReturn:
    """Exit with `code`. `message` goes to the launcher if there is one, and otherwise to standard error."""
    if MESSAGE_FILE_ENV not in os.environ:
        print(message, file=sys.stderr)
        sys.exit(code)
    exit_immediately(message, code)


def exit_immediately(message: str, code: int) -> NoReturn:
    """Report `message` and exit with `code`, skipping Python's cleanup.

    In a distributed job, the cleanup could wait forever for a process that has died.
    """
    try:
        Path(os.environ[MESSAGE_FILE_ENV]).write_text(message, encoding="utf-8")
    except (KeyError, OSError):
        print(message, file=sys.stderr, flush=True)
    os._exit(code)


def exit_finished_worker() -> None:
    """Exit with 0, skipping Python's cleanup, if this process is part of a distributed job.

    gloo's threads outlive the process group. One that frees a tensor during the cleanup aborts the process.
    """
    if is_worker():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


def on_parent_exit(parent: int, action: Callable[[], object]) -> None:
    """Call `action` from a background thread when the parent process, whose id is `parent`, has died.

    Workers use this to exit, so that a killed job leaves no process that holds its output folder or its GPUs.
    """

    def watch_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_POLL_SECONDS)
        action()

    threading.Thread(target=watch_parent, daemon=True).start()
