"""What is released to each person beside their points: counts, a percentage, a scaled score and a rank."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nedelsky.arrays import Floats, Ints
from nedelsky.classical.points import MarkScheme, lacking_items
from nedelsky.classical.weights import has_several_marks, is_pretest
from nedelsky.data import Cell, Item, Responses
from nedelsky.data.matrix import CellMatrix

# Percentages are ranked to this many decimals, which bounds the size of a saved distribution.
RANKED_DECIMALS = 2


@dataclass(frozen=True)
class Distribution:
    """How many of those who sat an exam had each percentage. It does not say who.

    Attributes:
        negative_marking: That of the scheme which gave the points.
        percents: In ascending order.
        counts: One for each of those.
        least_available: The fewest points that were available to any of them.
    """

    negative_marking: float | str
    percents: tuple[float, ...]
    counts: tuple[int, ...]
    least_available: float

    def __post_init__(self) -> None:
        if len(self.percents) != len(self.counts) or (np.diff(self.percents) <= 0).any():
            raise ValueError("the distribution needs ascending percentages, and a count for each")

    @classmethod
    def of(cls, percents: pl.DataFrame, scheme: MarkScheme) -> Distribution:
        """From `percents_of`."""
        ranked = percents["percent"].drop_nulls().to_numpy().round(RANKED_DECIMALS)
        values, counts = np.unique(ranked, return_counts=True)
        least = min(percents.drop_nulls()["available"].unique(), default=0.0)
        return cls(scheme.penalty_rule, tuple(values.tolist()), tuple(counts.tolist()), least)

    def percentiles(self, percents: Floats) -> Floats:
        """The percentage of people below each, with half of those who are level."""
        below, ranked = np.cumsum([0, *self.counts]), percents.round(RANKED_DECIMALS)
        twice = below[np.searchsorted(self.percents, ranked)]
        twice += below[np.searchsorted(self.percents, ranked, "right")]
        return np.where(np.isnan(percents), np.nan, 50 * twice / (below[-1] or np.nan))


def percents_of(scheme: MarkScheme, test: tuple[Item, ...], data: Responses) -> pl.DataFrame:
    """Each person's `percent` and `available` points, as a table, so that a cluster's parts can be joined."""
    points, most = scheme.totals(data.as_test(test))
    percent = _percent(points, np.where(data.present, most, 0))
    return pl.DataFrame({"percent": percent, "available": most}, nan_to_null=True)


def why_unranked(scheme: MarkScheme, data: Responses, distribution: Distribution | None) -> str | None:
    """Why these sheets cannot be ranked among those of the original sitting, if they cannot."""
    if distribution is None:
        return "the model holds no distribution of points. Analyse the original sheets again to get one"
    if distribution.negative_marking != scheme.penalty_rule:
        return "the original sitting had another `negative_marking`"
    return "the sheets have only part of the test" if lacking_items(data) else None


def results(
    scheme: MarkScheme, data: Responses, marks: pl.DataFrame, distribution: Distribution | None
) -> pl.DataFrame:
    """The further columns of the scores. `marks` has `n_correct`, `points` and `max_points`."""
    points, most = marks["points"].to_numpy(), np.where(data.present, marks["max_points"], 0)
    percent, percentile = _percent(points, most), np.full(len(points), np.nan)
    if distribution and not why_unranked(scheme, data, distribution):
        # A shorter test than anyone sat gives more extreme percentages, which cannot be ranked among theirs.
        percentile = distribution.percentiles(np.where(most < distribution.least_available, np.nan, percent))
    columns = {"percent": percent, "scaled_score": scheme.scaled(points, most), "percentile": percentile}
    return pl.DataFrame(_counts(data, marks["n_correct"].to_numpy()) | columns, nan_to_null=True)


def _percent(points: Floats, available: Floats) -> Floats:
    # Points are rounded to more decimals than this, so a percentage at a boundary comes out exact.
    return np.asarray((100 * points / np.where(available > 0, available, np.nan)).round(6))


def _counts(data: Responses, n_correct: Ints) -> dict[str, Ints]:
    """With `n_correct`, these add up to the items that a person was given, other than pretest items."""
    counts_for = ~is_pretest(data.items) * 1.0

    def count(_: slice, matrix: CellMatrix) -> Floats:
        is_blank = (matrix.answers == Cell.OMITTED.value) | (matrix.answers == Cell.NOT_REACHED.value)
        return np.stack([matrix.sum_by_person(mask, counts_for) for mask in (matrix.administered, is_blank)])

    given, blank = np.hstack(list(data.matrix.each_chunk(count))).astype(int)
    credited, partial = data.given_credited.sum(1), np.zeros(data.n_persons, int)
    blank += credited * ~data.present
    several = np.flatnonzero(has_several_marks(data.items) * counts_for).tolist()
    for at in several:
        credit = data.credit[at, data.matrix.column(at)]
        has_marks = data.scores_on(at) > 0 if at in data.exact_scores else credit > 0
        partial += has_marks & (credit < 1)
    counts = {"n_wrong": given + credited - n_correct - partial - blank, "n_blank": blank}
    return {"n_partial": partial} | counts if len(several) else counts
