"""Each option's count, and how its choosers did on the rest of the test. People are not weighted."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.classical.tally import tally
from nedelsky.classical.weights import has_several_marks, is_pretest, score_weights
from nedelsky.data import Cell, Responses
from nedelsky.data.matrix import KINDS, CellMatrix

BANDS, PERSONS_A_BAND = 5, 8
FEWEST = 4
# A total of weights below this is rounding error.
TINY = 1e-9
UNREACHED = [Cell.NOT_REACHED, Cell.NOT_ADMINISTERED]


@dataclass(frozen=True, eq=False)
class Classical:
    """The classical item statistics: counts of each option, and its correlation with the rest score.

    A centred score is the credit for an answer, less the item's mean. A person's rest score is their mean
    centred score on the other items that they reached, weighted by `score_weights`. With complete sheets that
    is the usual rest score, rescaled. It also serves booklets and unfinished sheets. Pretest items are in
    nobody's rest score.

    Attributes:
        data: The sheets of those who are `counted`. Nobody else is in any of these figures.
        totals: Their `Responses.counts`.
        mean_scores: Each person's mean centred score, on all the items that they reached.
        counts: As `totals`, of those who reached the item and some other.
        sums: Their rest scores about the item's mean, in SDs, added up in the same shape.
        discrimination: For each item, the correlation of its credit with the rest score, or NaN.
        item_weights, mean_credit: Each item's weight in the rest score, and its mean share of the marks.
        lengths: For each person, the total weight of the items that they reached.
    """

    data: Responses
    totals: Ints
    mean_scores: Floats
    counts: Floats
    sums: Floats
    discrimination: Floats
    item_weights: Floats
    mean_credit: Floats
    lengths: Floats

    @classmethod
    def of(cls, data: Responses, set_aside: Bools | None = None, *, evenly: bool = False) -> Classical:
        """The figures of these sheets.

        Items that are `set_aside` add nothing to anyone's rest score. With `evenly`, all others weigh alike.
        """
        data = _only(data, counted(data))
        totals, credit, reached = data.counts(), data.credit, np.ones((data.n_items, KINDS))
        reached[:, UNREACHED] = 0
        weights = reached * (~is_pretest(data.items) * (1 if evenly else score_weights(data.items)))[:, None]
        scoring = weights if set_aside is None else weights * ~set_aside[:, None]
        shares = (totals * credit).sum(1) / (totals * reached).sum(1).clip(1)
        centred, mean_scores = (credit - shares[:, None]) * scoring, np.zeros(data.n_persons)
        corrections, lengths = data.credit_corrections(), np.zeros(data.n_persons)

        def moments(persons: slice, matrix: CellMatrix) -> Floats:
            """For each kind of cell, the `_Moments`."""
            at = matrix.places()
            cell_scores, cell_weights = centred.take(at), weights.take(at)
            if corrections:
                excess = _in_cells(corrections, persons, matrix)
                cell_scores += excess * scoring.take(at)
            total, length = cell_scores.sum(1, keepdims=True), cell_weights.sum(1, keepdims=True)
            mean_scores[persons], lengths[persons] = (total / length.clip(TINY))[:, 0], length[:, 0]
            others = length - cell_weights
            rest, has_rest = (total - cell_scores) / others.clip(TINY), others > TINY
            terms = [rest, rest**2, *([excess, excess**2, excess * rest] if corrections else [])]
            # Cells with no rest score go to one more place, which is dropped.
            at, sums = np.where(has_rest, at, credit.size).ravel(), np.zeros((6, credit.size + 1))
            for row, term in zip(sums, [None, *map(np.ravel, terms)], strict=False):
                row[:] = np.bincount(at, term, len(row))
            return sums[:, :-1].reshape(-1, *credit.shape)

        found = _Moments(*sum(data.matrix.each_chunk(moments)) * reached)
        return cls(
            data,
            totals,
            mean_scores.round(9),
            found.counts,
            found.in_sds(),
            found.correlations(credit),
            weights[:, 0],
            shares,
            lengths,
        )

    @cached_property
    def evenly(self) -> Classical:
        """The figures by which faults are judged: one heavy item at fault cannot make the rest look bad."""
        return Classical.of(self.data, evenly=True) if has_several_marks(self.data.items).any() else self

    @cached_property
    def bands(self) -> Ints:
        """Items by score bands, lowest first, by kinds of cell."""
        band = banded(self.mean_scores, int(np.clip(self.data.n_persons // PERSONS_A_BAND, 1, BANDS)))
        return tally(self.data, band, band.max() + 1).astype(int)

    def correlation(self, item: int, options: tuple[int, ...]) -> float:
        """Between choosing one of these options and the rest score. NaN if there is no variation."""
        everyone, choosers = self.counts[item].sum(), self.counts[item, options].sum()
        if not 0 < choosers < everyone or everyone < FEWEST or not self.sums[item].any():
            return np.nan
        return float(self.sums[item, options].sum() / np.sqrt(choosers * (everyone - choosers)))

    def z_score(self, item: int, options: tuple[int, ...]) -> float:
        """That correlation as a z score, which is 0 if it is undefined."""
        correlation = self.correlation(item, options)
        return 0.0 if np.isnan(correlation) else correlation * (float(self.counts[item].sum()) - 1) ** 0.5

    @cached_property
    def discrimination_z(self) -> Floats:
        """`discrimination` as z scores, which are 0 where it is undefined."""
        return np.asarray(np.nan_to_num(self.discrimination) * np.sqrt((self.counts.sum(1) - 1).clip(0)))

    @property
    def item_rest(self) -> pl.Series:
        return pl.Series("item_rest", self.discrimination).fill_nan(None)

    @property
    def options(self) -> pl.DataFrame:
        """For each option, its correlation with the rest score and its count in each band."""
        rows = [
            (self.correlation(number, (option,)), *self.bands[number, :, option].tolist())
            for number, item in enumerate(self.data.items)
            for option in range(len(item.options))
        ]
        names = ["option_rest", *(f"band_{band + 1}" for band in range(self.bands.shape[1]))]
        return pl.DataFrame(rows, names, orient="row").fill_nan(None)


class _Moments(NamedTuple):
    """Items by kinds of cell: sums over people. The `excess` is their exact credit, less their level's."""

    counts: Floats
    rest: Floats
    rest_squared: Floats
    excess: Floats
    excess_squared: Floats
    excess_by_rest: Floats

    def mean(self, sums: Floats) -> Floats:
        """For each item, as a column."""
        return np.asarray(sums.sum(1, keepdims=True) / self.counts.sum(1, keepdims=True).clip(1))

    def sd(self, sums: Floats, squares: Floats) -> Floats:
        """For each item, as a column. NaN where nothing varies."""
        sd = np.sqrt((self.mean(squares) - self.mean(sums) ** 2).clip(0))
        return np.where(sd > 1e-7, sd, np.nan)

    def in_sds(self) -> Floats:
        """The sums of the standardised rest scores."""
        centred = self.rest - self.counts * self.mean(self.rest)
        return np.asarray(np.nan_to_num(centred / self.sd(self.rest, self.rest_squared)))

    def correlations(self, credit: Floats) -> Floats:
        """Each item's, between the exact credit and the rest score."""
        earned = self.counts * credit + self.excess
        squared = (earned + self.excess) * credit + self.excess_squared
        products = self.mean(credit * self.rest + self.excess_by_rest)
        covariance = products - self.mean(earned) * self.mean(self.rest)
        correlations = covariance / self.sd(earned, squared) / self.sd(self.rest, self.rest_squared)
        return np.where(self.counts.sum(1) >= FEWEST, correlations[:, 0], np.nan)


def _in_cells(by_item: Mapping[int, Floats], persons: slice, matrix: CellMatrix) -> Floats:
    """Everyone's values for some items, laid out as these people's cells. Other cells get 0."""
    values = np.zeros(matrix.answers.shape)
    for position, of_persons in by_item.items():
        np.copyto(values, of_persons[persons, None], where=(matrix.items == position) & matrix.administered)
    return values


def without_absentees(data: Responses) -> Responses:
    """The sheets of those who were present; or all of them, if nobody was."""
    return _only(data, data.present)


def counted(data: Responses) -> Bools:
    """Whose answers describe the items: those who were present, unless their weight is 0."""
    if "weight" not in data.persons.columns:
        return data.present
    return np.asarray(data.present & (data.persons["weight"].to_numpy() > 0))


def _only(data: Responses, kept: Bools) -> Responses:
    return data.take(kept) if kept.any() and not kept.all() else data


def counts_of_present(data: Responses) -> Ints:
    """`Responses.counts`, without the absentees."""
    return data.counts() if data.present.all() else data.counts() - data.take(~data.present).counts()


def banded(scores: Floats, n_bands: int) -> Ints:
    """Bands of about equal size. Equal scores share a band, so a short test can have fewer."""
    cuts = np.unique(np.quantile(scores, np.arange(1, n_bands) / n_bands, method="lower"))
    return np.searchsorted(cuts[cuts < scores.max()], scores)
