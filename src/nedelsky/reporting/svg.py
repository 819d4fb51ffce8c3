"""Lays a chart out for `templates/chart.html`. Matplotlib would take most of a minute over a long test."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from nedelsky.arrays import Floats
from nedelsky.reporting.chart import Chart, Series, bar_width, tick_step
from nedelsky.text import shortened

WIDTH, HEIGHT, ROW, LETTER = 440, 250, 22, 7
RIGHT, TOP, BOTTOM = 12, 26, 40
LONGEST_ROW_NAME, LONGEST_TAG = 18, 20
TAG_HEIGHT, TAG_LETTER, LEADER = 15, 9, 18


class Tag(NamedTuple):
    """A line's name, and the path of the `leader` that joins the two."""

    x: float
    y: float
    text: str
    leader: str
    line: Series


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
        left = 12 + 6 * self.chart.names_lines + LETTER * max(len(text) for _, text in self._y_marks)
        tags = (LEADER + 6 + TAG_LETTER * max(len(text), 7) for _, text in self._named_lines)
        return left, WIDTH - max(tags, default=RIGHT), TOP, self.size[1] - BOTTOM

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
        if self.chart.columns:
            return [(self.x(at), name) for at, name in enumerate(self.chart.columns) if name]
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

    @cached_property
    def _named_lines(self) -> list[tuple[Series, str]]:
        series = self.chart.series if self.chart.names_lines else ()
        return [(line, shortened(line.label, LONGEST_TAG)) for line in series if line.label]

    def tags(self) -> Iterator[Tag]:
        """Each line's name stands at its end, moved as little as keeps it off the others."""
        if not self._named_lines:
            return
        lines = sorted(self._named_lines, key=lambda named: -named[0].y[-1])
        ends, gaps = self.y(np.array([line.y[-1] for line, _ in lines])), TAG_HEIGHT * np.arange(len(lines))
        places = isotonic_regression(ends - gaps).x.clip(TOP, self.frame[3] - 4 - gaps[-1]) + gaps
        for (line, text), end, y in zip(lines, ends.tolist(), places.round(1).tolist(), strict=True):
            x = self.frame[1] + LEADER
            yield Tag(x + 3, y, text, f"M{self.x(line.x[-1])} {end}L{x - 8} {y}", line)


def _ticks(low: float, high: float, most: int = 5) -> list[float]:
    step = tick_step(high - low, most)
    return [
        step * number
        for number in range(int(np.ceil(low / step - 1e-9)), int(np.floor(high / step + 1e-9)) + 1)
    ]


def _text(value: float) -> str:
    return f"{value:z,.10g}".replace("-", "\N{MINUS SIGN}")
