"""Format numbers and column headings for the tables of the report."""

from typing import Any

# The content of `results.json`.
Results = dict[str, Any]
# One item of its "rows".
RowResults = dict[str, Any]

NO_VALUE = "–"

_UNITS = {"T": 1e12, "G": 1e9, "M": 1e6, "K": 1e3}


def format_percent(share: float | None, *, signed: bool = False) -> str:
    """Format 0.1234 as "12.3", or as "+12.3" if `signed`."""
    if share is None:
        return NO_VALUE
    return f"{100 * share:+.1f}" if signed else f"{100 * share:.1f}"


def format_f1(test: dict[str, Any]) -> str:
    """Format a row's results on one test set as the mean F1, with its standard deviation over the seeds."""
    mean = format_percent(test["mean"]["f1"])
    deviation = test["std"]["f1"]
    return mean if deviation is None else f"{mean} ±{format_percent(deviation)}"


def format_interval(interval: list[float] | None, *, signed: bool = False) -> str:
    if not interval:
        return NO_VALUE
    return " to ".join(format_percent(bound, signed=signed) for bound in interval)


def format_p_value(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def format_count(count: int | None) -> str:
    return NO_VALUE if count is None else f"{count:,}"


def format_with_unit(number: float | None) -> str:
    """Format 1234567 as "1.2M"."""
    if number is None:
        return NO_VALUE
    for unit, size in _UNITS.items():
        if number >= size:
            return f"{number / size:.1f}{unit}"
    return f"{number:.0f}"


def ungrouped_columns(*headings: str) -> list[tuple[str, str]]:
    """Return `Table` columns that have no group heading above them."""
    return [("", heading) for heading in headings]
