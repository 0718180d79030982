"""A worker process: reads a job from each line of standard input, and answers with null or the reason it failed."""

import json
import os
import sys
import traceback
from pathlib import Path

from runkit.errors import UserError
from runkit.job import when_orphaned


def serve(parent: int) -> None:
    when_orphaned(parent, lambda: os._exit(1))
    answers = os.fdopen(os.dup(1), "w")
    os.umask(0o077)
    for line in sys.stdin:
        job, failure = json.loads(line), None
        try:
            with Path(job["log"]).open("a") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
            from tagging.benchmark import cells

            getattr(cells, job["work"])(**job["arguments"])
        except UserError as error:
            failure = str(error)
        except Exception as error:
            # Its own message might quote a note.
            traceback.print_tb(error.__traceback__)
            cause = error.strerror if isinstance(error, OSError) else type(error).__name__
            failure = f"{cause}; see log.txt in the cell's folder."
        print(json.dumps(failure), file=answers, flush=True)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
