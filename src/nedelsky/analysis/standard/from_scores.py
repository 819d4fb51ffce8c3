"""Hofstee's and Cohen's pass marks, which depend on how the class did."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.analysis.standard.shares import read_shares
from nedelsky.arrays import Floats
from nedelsky.classical.boundaries import in_points, is_mark
from nedelsky.data.reading.options import TableSource
from nedelsky.data.reading.sources import filled_columns, read_table
from nedelsky.errors import InputError
from nedelsky.text import fold

MARKS, FAILS = ("min_mark", "max_mark"), ("min_fail", "max_fail")
RESAMPLES = 500


class Found(NamedTuple):
    """The `figures` include `pass_mark` and `pass_mark_se`."""

    figures: dict[str, float]
    judges: pl.DataFrame
    notes: tuple[str, ...]


def cohen(points: Floats, by_guessing: float, share: float | str, percentile: float) -> Found:
    """A `share` of the points at a `percentile`. The error is over classes of this size."""
    part = float(read_shares([("`share`", str(share))])[0])
    if not 1 < percentile <= 100:
        raise InputError(f"`percentile` is {percentile:g}, but must be above 1 and at most 100, such as 95.")
    top = float(np.percentile(points, percentile))
    figures = {
        "pass_mark": part * top,
        "pass_mark_se": part * _over_classes(points, lambda each: float(np.percentile(each, percentile))),
        "points_at_percentile": top,
        "corrected_for_guessing": by_guessing + part * (top - by_guessing),
    }
    return Found(figures, pl.DataFrame(), ())


def hofstee(source: TableSource, points: Floats, max_points: float) -> Found:
    """Where the share who would fail meets the judges' line. The error is over panels and classes."""
    judges, limits, notes = _limits(source, max_points)
    mean, n = limits.mean(0), len(limits)
    mark = _crossing(points, mean)
    by_panel = np.nan
    if n > 1:
        without = [_crossing(points, (n * mean - own) / (n - 1)) for own in limits]
        by_panel = np.sqrt((n - 1) * np.var(without))
    error = float(np.hypot(by_panel, _over_classes(points, lambda each: _crossing(each, mean))))
    low, high = np.interp(mean[:2], *_failing(points), left=0, right=1)
    if low > mean[3] or high < mean[2]:
        end, how = ("lowest", "more") if low > mean[3] else ("highest", "fewer")
        notes += (
            f"No mark meets the judges' limits: even their {end} fails {how} people than they accept. "
            "That mark is given, but the panel should look again.",
        )
    names = (*MARKS, *FAILS)
    table = pl.DataFrame(limits, names, orient="row").select(
        pl.Series("judge", judges), pl.all(), pass_mark=pl.Series([_crossing(points, own) for own in limits])
    )
    figures = {"pass_mark": mark, "pass_mark_se": error, **dict(zip(names, mean.tolist(), strict=True))}
    return Found(figures, table, notes)


def _limits(source: TableSource, max_points: float) -> tuple[list[str], Floats, tuple[str, ...]]:
    """The judges; for each, the two marks in points and the two shares who may fail; and any notes."""
    columns = ["judge", *MARKS, *FAILS]
    table = read_table(source, "the ratings", columns)
    text = filled_columns(table, columns, columns)
    marks, fails = (
        [(table.place(row, table.find(name)), cell) for name in names for row, cell in enumerate(text[name])]
        for names in (MARKS, FAILS)
    )
    for place, mark in marks:
        if (
            not is_mark(mark)
            or in_points(mark, max_points) > max_points
            or 0 < in_points(mark, max_points) < 1
        ):
            raise InputError(
                f"{place}: {mark[:30]} is not a mark from 1 to {max_points:g}. For a share, write 60%."
            )
    points = [float(in_points(mark, max_points)) for _, mark in marks]
    limits = np.r_[points, read_shares(fails, may_be_small=True)].reshape(4, -1).T
    judges = list(map(fold, text["judge"]))
    for row, own in enumerate(limits):
        if own[0] > own[1] or own[2] > own[3]:
            raise InputError(f"{table.place(row)}: a minimum is above its maximum. Swap them.")
        if judges.index(judges[row]) < row:
            raise InputError(
                f"{table.place(row)}: judge {text['judge'][row]} is listed twice. Keep one round."
            )
    return text["judge"], limits, tuple(table.notes)


def _failing(points: Floats) -> tuple[Floats, Floats]:
    """Each total that occurs, and the share who are below it."""
    totals, counts = np.unique(points, return_counts=True)
    return totals, (counts.cumsum() - counts) / len(points)


def _crossing(points: Floats, limits: Floats) -> float:
    """The line falls from the most failures at the lowest mark to the fewest at the highest."""
    (low, high, fewest, most), (totals, below) = limits, _failing(points)
    marks = np.unique(np.r_[low, high, totals.clip(low, high)])
    excess = np.interp(marks, totals, below, 0, 1) - np.interp(marks, [low, high], [most, fewest])
    return float(np.interp(0, excess, marks))


def _over_classes(points: Floats, statistic: Callable[[Floats], float]) -> float:
    """The bootstrap's standard error."""
    if len(points) < 2:
        return np.nan
    rng, (totals, counts) = np.random.default_rng(0), np.unique(points, return_counts=True)
    draws = (totals.repeat(rng.multinomial(len(points), counts / len(points))) for _ in range(RESAMPLES))
    return float(np.std(list(map(statistic, draws)), ddof=1))
