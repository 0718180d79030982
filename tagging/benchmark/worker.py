"""The main program of a worker process.

It reads one JSON job from each line of standard input. For each job it writes one line of JSON to standard output:
null if the job succeeded, or else the reason why it failed.
"""

import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

from runkit.errors import UserError
from runkit.job import on_parent_exit

_STDOUT, _STDERR = 1, 2


def serve(parent_pid: int) -> None:
    """Run jobs until standard input is closed or the parent process dies."""
    on_parent_exit(parent_pid, lambda: os._exit(1))
    # Keep the pipe to the parent, because each job redirects standard output to its log.
    replies = os.fdopen(os.dup(_STDOUT), "w")
    # Only the owner may read what a job writes: a tagger can hold words of the notes.
    os.umask(0o077)
    for line in sys.stdin:
        failure = _run_job(json.loads(line))
        print(json.dumps(failure), file=replies, flush=True)


def _run_job(job: dict[str, Any]) -> str | None:
    try:
        with Path(job["log"]).open("a") as log:
            os.dup2(log.fileno(), _STDOUT)
            os.dup2(log.fileno(), _STDERR)
        # Imported after the redirection, so that whatever the libraries print goes to the log.
        from tagging.benchmark import tasks

        getattr(tasks, job["task"])(**job["arguments"])
    except UserError as error:
        return str(error)
    except Exception as error:
        # The exception's message might quote a note, so it is neither logged nor returned.
        traceback.print_tb(error.__traceback__)
        cause = error.strerror if isinstance(error, OSError) else type(error).__name__
        return f"{cause}; see log.txt in the cell's folder."
    return None


if __name__ == "__main__":
    serve(int(sys.argv[1]))
