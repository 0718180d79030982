"""The `bingli` command. Each subcommand parses its flags and calls one function; heavy imports wait until then."""

import os
import signal
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter
from pydantic import ValidationError

from bingli.cli import jobs, pipeline, privacy, stages, taggers
from runkit import job
from runkit.errors import Interrupted, UserError

app = App(
    name="bingli",
    help="Turn a hospital's notes into its own language models, and score them on de-identification.",
    help_format="plaintext",
    default_parameter=Parameter(negative_iterable=(), negative_none=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    pipeline.demo,
    pipeline.init,
    pipeline.run,
    stages.corpus,
    stages.dropped,
    stages.words,
    stages.word2vec,
    stages.tokenize,
    stages.pretrain,
    jobs.launch,
    jobs.plan,
    jobs.doctor,
    taggers.convert,
    taggers.split,
    taggers.check_labels,
    taggers.finetune,
    taggers.search,
    taggers.predict,
    taggers.score,
    taggers.benchmark,
    privacy.fit,
    privacy.survey,
    privacy.redact,
    privacy.serve,
    privacy.audit,
    privacy.export,
)
for _order, _command in enumerate(_COMMANDS):
    app.command(_command, name=_command.__name__.replace("_", "-"), sort_key=_order)


def main(arguments: Sequence[str] | None = None) -> None:
    if launcher := os.environ.get(job.LAUNCHER_PID):
        job.when_orphaned(int(launcher), lambda: os._exit(1))
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        job.leave(f"error: {_usage_fault(error)}", job.USER_ERROR)
    except UserError as error:
        job.leave(f"error: {error}", job.USER_ERROR)
    except BrokenPipeError:
        sys.exit(128 + signal.SIGPIPE)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        job.leave(f"error: {place}{error.strerror or error}. Mend that and run the same command again.", job.USER_ERROR)
    except Interrupted as stop:
        job.leave(f"stopped: {stop}", job.STOPPED)
    except KeyboardInterrupt:
        job.leave("stopped: run the same command to continue", 128 + signal.SIGINT)


def _usage_fault(error: CycloptsError) -> str:
    if not isinstance(error.__cause__, ValidationError):
        return str(error)
    faults = []
    for problem in error.__cause__.errors():
        flag = f"--{str(problem['loc'][0]).replace('_', '-')}: " if problem["loc"] else ""
        faults.append(f"{flag}{problem['msg'].removeprefix('Value error, ')}.")
    return " ".join(faults)
