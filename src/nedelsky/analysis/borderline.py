"""Those whose result could have gone the other way."""

import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.classical.boundaries import DECIMALS, Boundaries, in_points, is_zero
from nedelsky.classical.points import MarkScheme

PASS_MARK = "pass mark"


def dividing_marks(scheme: MarkScheme) -> Boundaries:
    """The pass mark, and each grade's boundary that has a lower grade to fall to."""
    grades = tuple((label, mark) for label, mark in scheme.boundaries if not is_zero(mark))
    return grades if scheme.pass_mark is None else ((PASS_MARK, scheme.pass_mark), *grades)


def borderline(marks: pl.DataFrame, boundaries: Boundaries, sem: Floats) -> pl.DataFrame:
    """A row for each boundary and each person within their `sem` of it, from the furthest below."""
    points, most = (marks[name].to_numpy() for name in ("points", "max_points"))
    people, tables = marks.select("id", "points", "max_points", "^(passed|grade)$"), []
    for label, mark in boundaries:
        needed = in_points(mark, most)
        distance = (points - needed).round(DECIMALS) + 0.0
        table = people.with_columns(boundary=pl.lit(label), needed=needed, distance=distance, sem=sem)
        tables.append(
            table.filter((np.abs(distance) <= sem) & (most > 0)).sort("distance", maintain_order=True)
        )
    return pl.concat(tables)
