"""Lay out line charts for the `line_chart` macro of charts.html."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

_MAX_LINE_POINTS = 300
_TARGET_TICK_INTERVALS = 5
_UNITS = {"B": 1e9, "M": 1e6, "K": 1e3}
_MIN_TICK_WITH_UNIT = 10_000

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    """A chart axis, which runs from its first tick to its last."""

    ticks: Sequence[float]
    is_logarithmic: bool = False

    @classmethod
    def linear(cls, values: Sequence[float], min_step: float = 1e-3) -> Self:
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

    @classmethod
    def logarithmic(cls, values: Sequence[float]) -> Self:
        """Return an axis for `values` of at least 1, with ticks at 1, 2 and 5 times the powers of ten."""
        ticks = [factor * 10**power for power in range(len(f"{max(values):.0f}") + 1) for factor in (1, 2, 5)]
        first = max(tick for tick in ticks if tick <= min(values))
        last = min(tick for tick in ticks if tick >= max(values) and tick > first)
        return cls([tick for tick in ticks if first <= tick <= last], is_logarithmic=True)

    def position(self, value: float) -> float:
        """Return where `value` lies on the axis, from 0 at the first tick to 1 at the last."""
        scale = math.log if self.is_logarithmic else float
        first, last = scale(self.ticks[0]), scale(self.ticks[-1])
        return (scale(value) - first) / (last - first)

    def label(self, tick: float) -> str:
        """Format a tick. On an axis of large numbers, 1500000 becomes "1.5M"."""
        if self.ticks[-1] >= _MIN_TICK_WITH_UNIT:
            for unit, size in _UNITS.items():
                if tick >= size:
                    return f"{tick / size:g}{unit}"
        return f"{tick:,g}"


@dataclass(frozen=True)
class LineChart:
    """Named lines on shared axes."""

    lines: dict[str, list[Point]]
    x_axis: Axis
    y_axis: Axis

    @classmethod
    def from_lines(cls, lines: Mapping[str, Sequence[Point]], log_x: bool = False) -> Self:
        """Return the chart for these lines, with axes that fit them and long lines downsampled."""
        drawn = {name: _downsample(line) for name, line in lines.items() if line}
        x_values, y_values = zip(*(point for line in drawn.values() for point in line), strict=True)
        x_axis = Axis.logarithmic(x_values) if log_x else Axis.linear(x_values, min_step=1)
        return cls(drawn, x_axis, Axis.linear(y_values))

    def renamed(self, new_names: Mapping[str, str]) -> Self:
        """Return a copy in which the lines that `new_names` lists have their new names."""
        return replace(self, lines={new_names.get(name, name): line for name, line in self.lines.items()})


def _downsample(line: Sequence[Point]) -> list[Point]:
    """Replace each group of consecutive points with one point, at the group's last x and its mean y."""
    group_size = max(math.ceil(len(line) / _MAX_LINE_POINTS), 1)
    points = []
    for start in range(0, len(line), group_size):
        x_values, y_values = zip(*line[start : start + group_size], strict=True)
        points.append((x_values[-1], sum(y_values) / len(y_values)))
    return points
