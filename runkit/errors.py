"""Errors that end a command with a message and no traceback."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """An error that the user can fix, such as a missing file or an invalid setting.

    The message names the place, the cause and the remedy, and never quotes a note. The command line prints it and
    exits with code 2.

    Example:
        try:
            bingli.build_corpus(["notes"], "corpus")
        except bingli.UserError as error:
            print(error)
    """


class MachineFault(UserError):
    """An error caused by the machine and not by the input, such as a full disk. The stage keeps its partial work."""


class Interrupted(Exception):
    """Raised when a signal, such as Ctrl-C or SIGTERM, has stopped a stage and the stage has saved its work.

    Call the same function with the same arguments to resume.

    Example:
        try:
            bingli.pretrain_mlm("tokens", "bert")
        except bingli.Interrupted as stop:
            print(stop)
    """


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the choice closest to `name`, with a leading space, or "" if none is close."""
    matches = difflib.get_close_matches(name, list(choices), n=1)
    return f" Did you mean '{matches[0]}'?" if matches else ""


def first_line(error: BaseException) -> str:
    """Return the first line of the error's message, or its class name if it has no message."""
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__
