"""Lays a chart out for `templates/chart.html`. Matplotlib would take most of a minute over a long test."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.reporting.chart import Chart, Series, bar_width, tick_step
from nedelsky.text import shortened

WIDTH, HEIGHT, ROW, LETTER = 440, 250, 22, 7
RIGHT, TOP, BOTTOM = 12, 26, 40
LONGEST_ROW_NAME, LONGEST_TAG = 18, 2


@dataclass(frozen=True)
class Drawing:
    """Coordinates are pixels from the top left."""

    chart: Chart

    @cached_property
    def size(self) -> tuple[int, int]:
        return WIDTH, TOP + BOTTOM + ROW * len(self.chart.rows) if self.chart.rows else HEIGHT

    @cached_property
    def frame(self) -> tuple[int, int, int, int]:
        """The plot's left, right, top and bottom."""
        left = 12 + LETTER * max(len(text) for _, text in self._y_marks)
        return left, WIDTH - RIGHT, TOP, self.size[1] - BOTTOM

    @cached_property
    def _limits(self) -> tuple[tuple[float, float], tuple[float, float]]:
        return self.chart.x_limits, self.chart.y_limits

    def x(self, values: Floats | float) -> Floats:
        (low, high), (left, right, _, _) = self._limits[0], self.frame
        return np.asarray(np.round(left + (values - low) / (high - low) * (right - left), 1))

    def y(self, values: Floats | float) -> Floats:
        (low, high), (_, _, top, bottom) = self._limits[1], self.frame
        return np.asarray(np.round(bottom + (values - low) / (high - low) * (top - bottom), 1))

    @property
    def x_ticks(self) -> list[tuple[Floats, str]]:
        is_whole = not any((series.x % 1).any() for series in self.chart.series)
        ticks = (value for value in _ticks(*self._limits[0], most=8) if not (is_whole and value % 1))
        return [(self.x(value), _text(value)) for value in ticks]

    @property
    def y_ticks(self) -> list[tuple[Floats, str]]:
        return [(self.y(value), text) for value, text in self._y_marks]

    @cached_property
    def _y_marks(self) -> list[tuple[float, str]]:
        if self.chart.rows:
            return [(at, shortened(name, LONGEST_ROW_NAME)) for at, name in enumerate(self.chart.rows)]
        return [
            (v, f"{_text(100 * v)}%" if self.chart.shares else _text(v)) for v in _ticks(*self._limits[1])
        ]

    def path(self, series: Series) -> str:
        """A dot is a stroke of no length with round ends."""
        shown = ~np.isnan(series.x + series.y)
        points = zip(self.x(series.x[shown]).tolist(), self.y(series.y[shown]).tolist(), strict=True)
        if series.kind == "dots":
            return "".join(f"M{x} {y}h0" for x, y in points)
        if series.kind == "bars":
            width = 0.86 * (self.x(bar_width(series)) - self.x(0.0))
            return "".join(
                f"M{x - width / 2:.1f} {self.frame[3]}V{y}h{width:.1f}V{self.frame[3]}z" for x, y in points
            )
        return "".join(f"{'L' if at else 'M'}{x} {y}" for at, (x, y) in enumerate(points))

    def intervals(self, series: Series) -> str:
        if series.margin is None:
            return ""
        ends = np.stack(
            [self.x(series.x - series.margin), self.y(series.y), self.x(series.x + series.margin)], 1
        )
        return "".join(f"M{low} {y}H{high}" for low, y, high in ends[~np.isnan(ends).any(1)].tolist())

    def tags(self) -> Iterator[tuple[float, float, Series]]:
        """Short labels also stand on their lines, where those are high and clear, so colour is not needed."""
        lines = [s for s in self.chart.series if s.kind != "dots" and 0 < len(s.label) <= LONGEST_TAG]
        taken: list[tuple[float, float]] = []
        for line in lines:
            x, y = self.x(line.x[1:-1]), self.y(line.y[1:-1])
            rivals = [np.abs(self.y(other.y[1:-1]) - y) for other in lines if other is not line]
            merit = np.min([np.full_like(y, 30), *rivals], axis=0) + 0.02 * (self.frame[3] - y)
            merit += 3 * (np.abs(np.linspace(-1, 1, len(x))) > 0.6)  # The dots crowd the middle.
            for left, top in taken:
                merit -= 100 * (np.hypot(x - left, y - top) < 16)
            taken.append((float(x[merit.argmax()]), float(y[merit.argmax()])))
            yield *taken[-1], line


def _ticks(low: float, high: float, most: int = 5) -> list[float]:
    step = tick_step(high - low, most)
    return [
        step * number
        for number in range(int(np.ceil(low / step - 1e-9)), int(np.floor(high / step + 1e-9)) + 1)
    ]


def _text(value: float) -> str:
    return f"{value:z,.10g}".replace("-", "\N{MINUS SIGN}")
