"""The errors that end a command with a message and no traceback."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A fault that the user can mend. The message names the place, the cause and the remedy, and quotes no note."""


class MachineFault(UserError):
    """The fault lies with the machine and not the input, so the work done so far is worth keeping."""


class Interrupted(Exception):
    """A signal stopped a stage after it had saved its work."""


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(choices), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""


def first_line(error: BaseException) -> str:
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__
