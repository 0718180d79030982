"""Self-contained HTML pages: no script, nothing fetched, and every value escaped."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from runkit.files import atomic_text
from runkit.tables import Table

_MOST_POINTS = 300


def write_page(template: Path, out: Path, **values: Any) -> None:
    """`template` extends shell.html and may import the macros of charts.html."""
    loader = FileSystemLoader([template.parent, Path(__file__).parent / "templates"])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["count"] = "{:,}".format
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    page = environment.get_template(template.name).render(values)
    with atomic_text(out) as stream:
        stream.write(page)


def write_tables(out: Path, title: str, verdict: str, tables: Sequence[Table], remarks: Sequence[str]) -> None:
    template = Path(__file__).parent / "templates" / "tables.html"
    write_page(template, out, title=title, verdict=verdict, tables=tables, remarks=remarks)


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @classmethod
    def around(cls, values: Sequence[float], smallest_step: float = 1e-3) -> "Axis":
        rough = max((max(values) - min(values)) / 5, smallest_step)
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.floor(min(values) / step)
        return cls(
            [round(index * step, 6) for index in range(first, max(math.ceil(max(values) / step), first + 1) + 1)]
        )

    def share(self, value: float) -> float:
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


@dataclass(frozen=True)
class Curve:
    """A line, and a few marked points, for the `curve` macro."""

    line: list[tuple[float, float]]
    marks: list[tuple[float, float]]
    x: Axis
    y: Axis

    @classmethod
    def of(cls, line: Sequence[tuple[float, float]], marks: Sequence[tuple[float, float]]) -> "Curve":
        size = max(math.ceil(len(line) / _MOST_POINTS), 1)
        groups = [line[start : start + size] for start in range(0, len(line), size)]
        thinned = [(group[-1][0], sum(y for _, y in group) / len(group)) for group in groups]
        xs, ys = zip(*thinned, *marks, strict=True)
        return cls(thinned, list(marks), Axis.around(xs, smallest_step=1), Axis.around(ys))
