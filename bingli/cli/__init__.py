"""The `bingli` command. Each subcommand parses its flags and calls one function; heavy imports wait until then."""

import signal
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter
from pydantic import ValidationError

from bingli.cli import pipeline, stages
from runkit.errors import Interrupted, UserError

_USER_ERROR = 2

app = App(
    name="bingli",
    help="Turn a hospital's notes into its own language models, and score them on de-identification.",
    help_format="plaintext",
    default_parameter=Parameter(negative_iterable=(), negative_none=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS = (
    pipeline.demo,
    pipeline.init,
    pipeline.run,
    stages.corpus,
    stages.word2vec,
    stages.tokenize,
    stages.pretrain,
    stages.finetune,
    stages.predict,
    stages.score,
)
for _order, _command in enumerate(_COMMANDS):
    app.command(_command, name=_command.__name__, sort_key=_order)


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        _leave(f"error: {_usage_fault(error)}", _USER_ERROR)
    except UserError as error:
        _leave(f"error: {error}", _USER_ERROR)
    except BrokenPipeError:
        sys.exit(128 + signal.SIGPIPE)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _leave(f"error: {place}{error.strerror or error}. Mend that and run the same command again.", _USER_ERROR)
    except Interrupted as stop:
        _leave(f"stopped: {stop}", 128 + signal.SIGTERM)
    except KeyboardInterrupt:
        _leave("stopped: run the same command to continue", 128 + signal.SIGINT)


def _usage_fault(error: CycloptsError) -> str:
    if not isinstance(error.__cause__, ValidationError):
        return str(error)
    return " ".join(
        f"--{str(problem['loc'][0]).replace('_', '-')}: {problem['msg'].removeprefix('Value error, ')}."
        for problem in error.__cause__.errors()
    )


def _leave(message: str, code: int) -> None:
    print(message, file=sys.stderr)
    sys.exit(code)
