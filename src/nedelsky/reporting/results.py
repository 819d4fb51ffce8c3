"""The board's part of the page: the marks that divide people, and how many fall on each side."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from nedelsky.analysis.borderline import PASS_MARK, dividing_marks
from nedelsky.analysis.sitting import Sitting
from nedelsky.classical.boundaries import UNGRADED, Mark, in_points, is_percentage, is_zero
from nedelsky.classical.points import MarkScheme
from nedelsky.fitting.result import internals
from nedelsky.reporting import charts
from nedelsky.reporting.chart import Chart
from nedelsky.text import trimmed


class Band(NamedTuple):
    """Those who passed, or who got one grade. The last two are None where nobody could be borderline."""

    name: str
    mark: str
    n: int
    n_just_above: int | None
    n_just_below: int | None


@dataclass(frozen=True, eq=False)
class Results:
    sitting: Sitting

    @property
    def scheme(self) -> MarkScheme:
        return internals(self.sitting.fit).scheme or MarkScheme()

    @property
    def figures(self) -> dict[str, float | None]:
        return dict(self.sitting.statistics["statistic", "value"].rows())

    @property
    def boundaries(self) -> dict[str, str]:
        """Each dividing mark in words, under its name in the tables."""
        return {name: self.in_words(mark) for name, mark in dividing_marks(self.scheme)}

    @property
    def pass_mark(self) -> str | None:
        return None if self.scheme.pass_mark is None else self.in_words(self.scheme.pass_mark)

    def in_words(self, mark: Mark) -> str:
        """In points, unless it is a percentage of totals that differ."""
        if is_percentage(mark) and self.sitting.out_of is None:
            return str(mark).strip()
        points = float(in_points(mark, self.sitting.out_of or 0.0))
        text = f"{trimmed(points)} point{'s' * (points != 1)}"
        return f"{text} ({str(mark).strip()})" if is_percentage(mark) else text

    @property
    def chart(self) -> Chart:
        chart = charts.of_scores(self.sitting)
        return replace(chart, rule=(chart.rule[0], f"Pass mark {self.pass_mark}")) if chart.rule else chart

    @property
    def bands(self) -> list[Band]:
        """The pass, and then the grades from the highest down."""
        bands, marks = [], self.sitting.marks
        if self.pass_mark and (n_passed := self.sitting.n_passed) is not None:
            bands.append(Band("Passed", self.pass_mark, n_passed, *self._near(PASS_MARK)))
        for grade, mark in self.scheme.boundaries:
            n, name = len(marks.filter(grade=grade)), f"Grade {grade}"
            if is_zero(mark):
                bands.append(Band(name, "", n, None, None))
            else:
                bands.append(Band(name, self.in_words(mark), n, *self._near(grade)))
        if self.scheme.grades and UNGRADED not in dict(self.scheme.boundaries):
            n_ungraded = len(marks.filter(grade=UNGRADED))
            bands += [Band("Ungraded", "", n_ungraded, None, None)] * bool(n_ungraded)
        return bands

    def _near(self, boundary: str) -> tuple[int, int] | tuple[None, None]:
        if self.sitting.borderline is None:
            return None, None
        near = self.sitting.borderline.filter(boundary=boundary)
        n_below = len(near.filter(pl.col("distance") < 0))
        return len(near) - n_below, n_below
