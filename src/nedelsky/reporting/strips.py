"""A chart drawn in a table's own rows, so that it keeps their order however they are sorted or printed."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nedelsky.reporting.chart import tick_step

# The share of the width that is left clear at each end, for a dot or half a label.
EDGE = 0.1


@dataclass(frozen=True)
class Axis:
    """The scale that the rows share."""

    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float | None]) -> Axis:
        known = [value for value in values if value is not None and np.isfinite(value)]
        low, high = min(known, default=0.0), max(known, default=0.0)
        return cls(low, high) if high > low else cls(low - 0.5, high + 0.5)

    def at(self, value: float) -> str:
        """A place, as a length in SVG."""
        return f"{EDGE + (1 - 2 * EDGE) * (value - self.low) / (self.high - self.low):.1%}"

    @property
    def ticks(self) -> list[float]:
        """Few, since the column is narrow, but at least two."""
        ticks = self._ticks(4)
        return ticks if ticks[1:] else self._ticks(6)

    def _ticks(self, most: int) -> list[float]:
        step = tick_step(self.high - self.low, most)
        return [step * number for number in range(int(np.ceil(self.low / step)), int(self.high // step) + 1)]
