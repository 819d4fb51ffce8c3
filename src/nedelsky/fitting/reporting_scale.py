"""The scale on which abilities are shown, such as 500/100.

Everything is computed on the model's own scale. A function converts its result as its last step, and an
ability that it is given as its first, so that no flag or decision can depend on the reporting scale.
"""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import polars as pl

from nedelsky.arrays import Floats
from nedelsky.errors import InputError

# The columns that `ReportingScale.table` converts unless it is told others: abilities, and distances.
LOCATIONS = ("theta", "theta_inferred", "mean", "mean_low", "mean_high", "difficulty", "threshold")
SPREADS = ("sd", "link_error")
# Beyond these, rounding would swallow the differences between people.
LARGEST, SMALLEST_SD = 1e6, 1e-3
_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*"


@dataclass(frozen=True)
class ReportingScale:
    """What is shown is `origin + unit * ability`. The default changes nothing.

    Attributes:
        origin: Where ability 0 is shown, which is the mean of the group that set the scale.
        unit: What one unit of the model's ability is shown as.
        sd: That group's SD on this scale. It is not `unit` where the model estimates the SD. None if no
            scale was asked for.
    """

    origin: float = 0.0
    unit: float = 1.0
    sd: float | None = None

    @classmethod
    def of(cls, mean: float, sd: float, model_sd: float) -> ReportingScale:
        """The scale that gives this `mean` and `sd` to a group whose ability has mean 0 and `model_sd`."""
        _check(mean, sd)
        return cls(float(mean), float(sd) / model_sd, float(sd))

    def __bool__(self) -> bool:
        return self.sd is not None

    def __str__(self) -> str:
        return f"{self.origin:z.12g}/{self.sd:.12g}" if self else "the model's own"

    @property
    def decimals(self) -> int:
        """How many show an ability to a hundredth of an SD, or finer."""
        return 2 if self.sd is None else max(1, 2 - math.floor(math.log10(self.sd)))

    def require_same(self, mean: float, sd: float) -> None:
        """Refuse to move an anchored fit from this scale, if it is one."""
        if self and (mean, sd) != (self.origin, self.sd):
            raise InputError(
                f"An anchored fit keeps its anchor's scale, {self}, so that the two can be compared. "
                f"It cannot be put on {mean:g}/{sd:g}. Leave out `scale`."
            )

    def location[T: (float, Floats, pl.Expr, pl.Series)](self, ability: T) -> T:
        """An ability, a mean or a difficulty, as it is shown."""
        return ability * self.unit + self.origin if self else ability

    def spread[T: (float, Floats, pl.Expr, pl.Series)](self, distance: T) -> T:
        """An SD, a standard error or a difference between abilities, as it is shown."""
        return distance * self.unit if self else distance

    def information[T: (float, Floats, pl.Expr, pl.Series)](self, information: T) -> T:
        """Fisher's information, such that one over its root is a standard error as that is shown."""
        return information / self.unit**2 if self else information

    def ability(self, shown: Floats) -> Floats:
        """The inverse of `location`."""
        return (shown - self.origin) / self.unit

    def table(
        self,
        table: pl.DataFrame,
        locations: Collection[str] = LOCATIONS,
        spreads: Collection[str] = SPREADS,
    ) -> pl.DataFrame:
        """The table with those of these columns that it has converted, and each one's `_se` with it."""
        if not self:
            return table
        distances = [*spreads, *(f"{name}_se" for name in (*locations, *spreads))]
        return table.with_columns(
            *(self.location(pl.col(name)) for name in table.columns if name in locations),
            *(self.spread(pl.col(name)) for name in table.columns if name in distances),
        )

    def figures(self, figures: Mapping[str, float | None], *names: Collection[str]) -> dict[str, Any]:
        """As `table`, for single figures."""
        if not self or not figures:
            return dict(figures)
        row = pl.DataFrame([dict(figures)], schema=dict.fromkeys(figures, pl.Float64))
        return self.table(row, *names).row(0, named=True)


def mean_and_sd(text: str) -> tuple[float, float]:
    """Read a scale that is written like "500/100"."""
    if not isinstance(text, str) or not (match := re.fullmatch(f"{_NUMBER}/{_NUMBER}", text)):
        raise InputError(
            f"`scale` is {text!r}. Write a mean, a slash and an SD, such as 500/100 or 5.5/1.25."
        )
    mean, sd = map(float, match.groups())
    _check(mean, sd)
    return mean, sd


def _check(mean: Any, sd: Any) -> None:
    for name, value in (("mean", mean), ("SD", sd)):
        if isinstance(value, bool) or not isinstance(value, Real) or not math.fabs(value) <= LARGEST:
            raise InputError(
                f"The {name} of the scale is {value!r}. It must be a number within {LARGEST:,.0f} of 0."
            )
    if sd < SMALLEST_SD:
        raise InputError(f"The SD of the scale is {sd:g}. It must be positive: at least {SMALLEST_SD:g}.")
