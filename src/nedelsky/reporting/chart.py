"""A plot, described without saying what draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nedelsky.arrays import Floats

INK, GREY = "#1b1f24", "#8c959f"
# Okabe and Ito's colours and three of Tol's, which people with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#999933", "#332288")


@dataclass(frozen=True)
class Series:
    """Points with a NaN are left out.

    Attributes:
        label: Its entry in the legend. A series with none belongs to the one of its colour.
        margin: For dots, the half-width of an interval in `x`.
    """

    kind: Literal["line", "bold", "dashed", "dots", "bars"]
    x: Floats
    y: Floats
    colour: str
    label: str = ""
    margin: Floats | None = None


@dataclass(frozen=True)
class Chart:
    """`y` starts at 0.

    Attributes:
        shares: Whether `y` is shown in per cent.
        rows: Names for `y` = 0, 1 and so on, from the top, in place of a scale.
        rule: A place on `x` to mark, and its name.
        columns: Names for `x` = 0, 1 and so on, in place of a scale.
        top: The least height of the scale of `y`.
        names_lines: Whether the page names each line at its end, in place of a legend.
    """

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    shares: bool = False
    rows: Sequence[str] = ()
    rule: tuple[float, str] | None = None
    columns: Sequence[str] = ()
    top: float = 0.0
    names_lines: bool = False

    @property
    def x_limits(self) -> tuple[float, float]:
        if self.columns:
            return -0.25, len(self.columns) - 0.9
        ends = [s.x + side * _overhang(s) for s in self.series for side in (-1, 1)]
        values = np.concatenate([*ends, self.rule[:1] if self.rule else []])
        low, high = np.nanmin(values), np.nanmax(values)
        room = 0.05 * (high - low) * bool(self.rows) if high > low else 0.5
        return float(low - room), float(high + room)

    @property
    def y_limits(self) -> tuple[float, float]:
        """The bottom and the top."""
        if self.rows:
            return len(self.rows) - 0.5, -0.5
        top = max([self.top, *(float(np.nan_to_num(s.y).max(initial=0)) for s in self.series)]) or 1.0
        step = tick_step(top)
        return 0.0, float(np.ceil(top / step - 1e-9) * step)


def bar_width(series: Series) -> float:
    return float(series.x[1] - series.x[0]) if len(series.x) > 1 else 1.0


def _overhang(series: Series) -> Floats | float:
    if series.kind == "bars":
        return bar_width(series) / 2
    return 0.0 if series.margin is None else np.nan_to_num(series.margin)


def tick_step(span: float, most: int = 5) -> float:
    """The smallest round step that cuts the span into at most that many."""
    steps = 10 ** np.floor(np.log10(span / most)) * np.array([1, 2, 5, 10])
    return float(steps[steps >= span / most * (1 - 1e-9)][0])
