"""Write reports as self-contained HTML pages. A page has no scripts, loads nothing, and escapes every value."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from runkit.files import atomic_text
from runkit.tables import Table

_SHARED_TEMPLATES = Path(__file__).parent / "templates"
_MAX_LINE_POINTS = 300
_TARGET_TICK_INTERVALS = 5

Point = tuple[float, float]


def write_page(template: Path, out: Path, **values: Any) -> None:
    """Render a Jinja template with `values`, and write the page to `out`.

    The template extends shell.html and may import the macros of charts.html. It can use the filters `count`
    (1234 becomes 1,234) and `percent` (0.123 becomes 12.3).
    """
    loader = FileSystemLoader([template.parent, _SHARED_TEMPLATES])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["count"] = "{:,}".format
    environment.filters["percent"] = lambda fraction: f"{100 * fraction:.1f}"
    page = environment.get_template(template.name).render(values)
    with atomic_text(out) as stream:
        stream.write(page)


def write_tables(out: Path, title: str, verdict: str, tables: Sequence[Table], remarks: Sequence[str]) -> None:
    """Write a page that shows a highlighted conclusion, then the tables, then one paragraph per remark."""
    write_page(_SHARED_TEMPLATES / "tables.html", out, title=title, verdict=verdict, tables=tables, remarks=remarks)


@dataclass(frozen=True)
class Axis:
    """A linear chart axis, which runs from its first tick to its last."""

    ticks: list[float]

    @classmethod
    def from_values(cls, values: Sequence[float], min_step: float = 1e-3) -> "Axis":
        """Return an axis that covers `values`. Its step is 1, 2 or 5 times a power of ten."""
        low, high = min(values), max(values)
        rough_step = max((high - low) / _TARGET_TICK_INTERVALS, min_step)
        power_of_ten = 10 ** math.floor(math.log10(rough_step))
        round_steps = [power_of_ten * factor for factor in (1, 2, 5, 10)]
        step = next(round_step for round_step in round_steps if round_step >= rough_step)
        first_tick = math.floor(low / step)
        # At least two ticks, even if all values are equal.
        last_tick = max(math.ceil(high / step), first_tick + 1)
        return cls([round(tick * step, 6) for tick in range(first_tick, last_tick + 1)])

    def position(self, value: float) -> float:
        """Return where `value` lies on the axis, from 0 at the first tick to 1 at the last."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


@dataclass(frozen=True)
class Curve:
    """The data of a line chart with a few marked points, for the `curve` macro of charts.html."""

    line: list[Point]
    marks: list[Point]
    x_axis: Axis
    y_axis: Axis

    @classmethod
    def from_points(cls, line: Sequence[Point], marks: Sequence[Point]) -> "Curve":
        """Return the chart for these points, with axes that fit them and a long line downsampled."""
        line = _downsample(line)
        x_values, y_values = zip(*line, *marks, strict=True)
        return cls(line, list(marks), Axis.from_values(x_values, min_step=1), Axis.from_values(y_values))


def _downsample(line: Sequence[Point]) -> list[Point]:
    """Replace each group of consecutive points with one point, at the group's last x and its mean y."""
    group_size = max(math.ceil(len(line) / _MAX_LINE_POINTS), 1)
    points = []
    for start in range(0, len(line), group_size):
        x_values, y_values = zip(*line[start : start + group_size], strict=True)
        points.append((x_values[-1], sum(y_values) / len(y_values)))
    return points
