"""The outcome of one check of `doctor`."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class CheckResult:
    """One line of the command's output. Only a status of FAIL makes the command fail."""

    status: Literal["ok", "note", "FAIL"]
    subject: str
    detail: str
    # The figures in `detail`, for --json.
    figures: dict[str, float] = field(default_factory=dict)


class CheckFailed(Exception):
    """A check of the self-test got a wrong result."""


class CheckSkipped(Exception):
    """A check of the self-test needs something optional that this machine lacks."""


def require(condition: object, failure: str) -> None:
    if not condition:
        raise CheckFailed(failure)
