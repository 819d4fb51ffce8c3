"""Marks that divide people: the pass mark, and the boundaries of grades."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.errors import InputError

# Points, such as 24, or a percentage, such as "60%".
type Mark = float | str
type Boundaries = tuple[tuple[str, Mark], ...]
type Grades = str | Mapping[str, Mark] | Sequence[tuple[str, Mark]]

# Thirds of a point do not add up exactly, and rounding must not fail anyone.
DECIMALS = 9
UNGRADED = "ungraded"
_EXAMPLE = "A=70%,B=60%,C=50%,F=0"


def number(text: float | str) -> float:
    """NaN unless it is a number or a fraction."""
    top, _, bottom = str(text).replace(",", ".").partition("/")
    try:
        return float(top) / float(bottom or 1)
    except ValueError, ZeroDivisionError:
        return np.nan


def is_percentage(mark: Mark | None) -> bool:
    return str(mark).strip().endswith("%")


def in_points(mark: Mark | None, available: float | Floats) -> Floats:
    """The fewest points that reach the mark, for each number of points that could have been earned."""
    value = number(str(mark).strip().removesuffix("%"))
    points = value * available / 100 if is_percentage(mark) else np.full_like(available, value, float)
    return np.round(points, DECIMALS)


def is_mark(mark: Mark) -> bool:
    return bool(0 <= in_points(mark, 1.0) <= (1 if is_percentage(mark) else np.finfo(float).max))


def is_zero(mark: Mark) -> bool:
    """A grade that begins at 0 takes everyone below the next, so it divides nobody."""
    return bool(in_points(mark, 1.0) == 0)


def boundaries_of(grades: Grades | None) -> Boundaries:
    """Each grade and its mark, which is a number of points or the text of a percentage."""
    if grades is None:
        return ()
    pairs = grades.items() if isinstance(grades, Mapping) else grades
    if isinstance(grades, str):
        # A comma that no grade follows is a decimal comma.
        pairs = [part.partition("=")[::2] for part in re.split(r"[,;](?=[^,;=]*=)", grades.strip(" ,;"))]
    found: dict[str, Mark] = {}
    for pair in pairs:
        label, mark = (str(each).strip() for each in pair) if len(pair) == 2 else ("", "")
        if not label or not is_mark(mark):
            raise InputError(
                f"`grades` has {'='.join(map(str, pair)).rstrip('=') or 'nothing'}, but each grade needs a "
                f"name and its lowest points or percentage, as in {_EXAMPLE}."
            )
        if label in found:
            raise InputError(f"`grades` has {label} twice. Give each grade one boundary.")
        found[label] = mark if is_percentage(mark) else number(mark)
    boundaries = tuple(found.items())
    for kind in (True, False):
        _require_order([each for each in boundaries if is_percentage(each[1]) == kind or is_zero(each[1])])
    return boundaries


def graded(boundaries: Boundaries, points: Floats, available: Floats) -> pl.Series:
    """The highest grade that each person reaches, or `UNGRADED`."""
    labels = [label for label, mark in boundaries] + [UNGRADED]
    missed = np.zeros(len(points), int)
    for _, mark in boundaries:
        if not is_zero(mark):
            missed += (points < in_points(mark, available)) | (available <= 0)
    return pl.Series(labels).gather(missed)


def check_fit(boundaries: Boundaries, available: Floats) -> None:
    """Stop unless the grades suit tests of these many points."""
    totals = np.unique(available[available > 0])
    if not len(totals):
        return
    for label, mark in boundaries:
        if in_points(mark, totals[-1]) > totals[-1]:
            raise InputError(
                f"Grade {label} needs {mark:g} points, but the test has only {totals[-1]:g}. "
                "For a percentage, add %."
            )
    # Marks are linear in the total, so what holds at both ends holds between them.
    for total in totals[[0, -1]]:
        _require_order(boundaries, total, f" on a test of {total:g} points")


def _require_order(boundaries: Sequence[tuple[str, Mark]], total: float = 100.0, where: str = "") -> None:
    for higher, lower in pairwise(boundaries):
        if in_points(higher[1], total) <= in_points(lower[1], total):
            first, second = (
                f"{label}={mark if is_percentage(mark) else format(mark, 'g')}"
                for label, mark in (higher, lower)
            )
            raise InputError(
                f"`grades` has {first} before {second}, which is no lower{where}. "
                f"List the grades from the highest down, as in {_EXAMPLE}."
            )
