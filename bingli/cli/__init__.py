"""The `bingli` command line.

Each command parses its flags and calls one function. It imports that function only when it runs, so `--help` is fast.
"""

import os
import signal
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Group, Parameter
from pydantic import ValidationError

from bingli.cli import embeddings, jobs, pipeline, privacy, stages, taggers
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
# The commands under each heading of `bingli --help`, in the order shown.
COMMAND_GROUPS: dict[str, list[Callable[..., None]]] = {
    "Run the whole pipeline": [pipeline.demo, pipeline.init, pipeline.run],
    "Prepare notes": [stages.corpus, stages.dropped, stages.words, stages.tokenize],
    "Pretrain": [stages.pretrain, jobs.launch, jobs.plan, stages.evaluate, jobs.doctor],
    "Embed words and notes": [
        embeddings.word2vec,
        embeddings.neighbours,
        embeddings.train_embedder,
        embeddings.embed,
        embeddings.similar,
        embeddings.retrieval,
    ],
    "Fine-tune and benchmark": [taggers.benchmark, taggers.finetune, taggers.search, taggers.predict, taggers.score],
    "Prepare labelled notes": [taggers.convert, taggers.split, taggers.check_labels],
    "De-identify notes": [privacy.fit, privacy.distill, privacy.survey, privacy.redact, privacy.serve],
    "Share a model": [privacy.audit, privacy.export],
}


def _register_commands() -> None:
    for heading, commands in COMMAND_GROUPS.items():
        group = Group.create_ordered(heading)
        for position, command in enumerate(commands):
            app.command(command, name=command.__name__.replace("_", "-"), group=group, sort_key=position)
    options = Group.create_ordered("Options")
    app["--help"].group = options
    app["--version"].group = options


_register_commands()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command. An expected error becomes one message and an exit code, with no traceback."""
    if launcher := os.environ.get(job.LAUNCHER_PID):
        # A worker must not outlive the `bingli launch` that started it.
        job.on_parent_exit(int(launcher), lambda: os._exit(1))
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        job.exit_with(f"error: {_describe_usage_error(error)}", job.USER_ERROR)
    except UserError as error:
        job.exit_with(f"error: {error}", job.USER_ERROR)
    except BrokenPipeError:
        sys.exit(128 + signal.SIGPIPE)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        job.exit_with(
            f"error: {place}{error.strerror or error}. Fix that and run the same command again.", job.USER_ERROR
        )
    except Interrupted as stop:
        job.exit_with(f"stopped: {stop}", job.STOPPED)
    except KeyboardInterrupt:
        job.exit_with("stopped: run the same command to continue", 128 + signal.SIGINT)


def _describe_usage_error(error: CycloptsError) -> str:
    """Return the parser's message, or one that names the flags if a settings object rejected their values."""
    if not isinstance(error.__cause__, ValidationError):
        return str(error)
    messages = []
    for problem in error.__cause__.errors():
        message = problem["msg"].removeprefix("Value error, ")
        if problem["loc"]:
            flag = str(problem["loc"][0]).replace("_", "-")
            message = f"--{flag}: {message}"
        messages.append(f"{message}.")
    return " ".join(messages)
