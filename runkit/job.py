"""What a launcher and its processes tell each other, beside torch's own RANK, WORLD_SIZE and MASTER_ADDR."""

import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

# A socket that the launcher has bound for the leader to listen on. torch would listen on every interface.
LISTENER = "BINGLI_LISTENER"
LAUNCHER_PID = "BINGLI_LAUNCHER_PID"
# Where a process leaves its last message, so that the launcher prints one and not one for each.
MESSAGE_FILE = "BINGLI_MESSAGE_FILE"
DEEPSPEED_CONFIG = "BINGLI_DEEPSPEED_CONFIG"

USER_ERROR = 2
# A consequence of another process's failure, not a cause.
LOST_CONTACT = 3
# Saved and stopped on the scheduler's warning: EX_TEMPFAIL.
REQUEUE = 75
STOPPED = 143


def is_leader() -> bool:
    return os.environ.get("RANK", "0") == "0"


def leave(message: str, code: int) -> NoReturn:
    """End the process with one message."""
    if MESSAGE_FILE not in os.environ:
        print(message, file=sys.stderr)
        sys.exit(code)
    leave_at_once(message, code)


def leave_at_once(message: str, code: int) -> NoReturn:
    """Without clean-up, which could wait for ever on a process that is gone."""
    try:
        Path(os.environ[MESSAGE_FILE]).write_text(message, encoding="utf-8")
    except (KeyError, OSError):
        print(message, file=sys.stderr, flush=True)
    os._exit(code)


def when_orphaned(parent: int, action: Callable[[], object]) -> None:
    """Act when the parent is gone, so that a killed job leaves nothing holding its folder or its GPUs."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        action()

    threading.Thread(target=watch, daemon=True).start()
