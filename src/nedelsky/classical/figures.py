"""Each option's count, and how its choosers did on the rest of the test. People are not weighted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.classical.tally import tally
from nedelsky.data import Cell, Responses
from nedelsky.data.matrix import KINDS, CellMatrix

BANDS, PERSONS_A_BAND = 5, 8
FEWEST = 4
UNREACHED = [Cell.NOT_REACHED, Cell.NOT_ADMINISTERED]


@dataclass(frozen=True, eq=False)
class Classical:
    """The classical item statistics: counts of each option, and its correlation with the rest score.

    A centred score is the credit for an answer, less the item's mean. A person's rest score is their mean
    centred score on the other items that they reached. With complete sheets that is the usual rest score,
    rescaled. It also serves booklets and unfinished sheets.

    Attributes:
        data: The sheets of those who are `counted`. Nobody else is in any of these figures.
        totals: Their `Responses.counts`.
        mean_scores: Each person's mean centred score, on all the items that they reached.
        counts: As `totals`, of those who reached the item and some other.
        sums: Their rest scores about the item's mean, in SDs, added up in the same shape.
    """

    data: Responses
    totals: Ints
    mean_scores: Floats
    counts: Floats
    sums: Floats

    @classmethod
    def of(cls, data: Responses, set_aside: Bools | None = None) -> "Classical":
        """The figures of these sheets. Items that are `set_aside` add nothing to anyone's rest score."""
        data = _only(data, counted(data))
        totals, keys, reached = data.counts(), data.credit, np.ones((data.n_items, KINDS))
        reached[:, UNREACHED] = 0
        shares = (totals * keys).sum(1) / (totals * reached).sum(1).clip(1)
        centred, mean_scores = (keys - shares[:, None]) * reached, np.zeros(data.n_persons)
        if set_aside is not None:
            centred[set_aside] = 0

        def moments(persons: slice, matrix: CellMatrix) -> Floats:
            """The count of each kind of cell, and the sum and the sum of squares of its rest scores."""
            at = matrix.places()
            cell_scores, lengths = centred.take(at), reached.take(at).sum(1, keepdims=True)
            total = cell_scores.sum(1, keepdims=True)
            mean_scores[persons] = (total / lengths.clip(1))[:, 0]
            counted = lengths[:, 0] > 1
            at, rest = at[counted].ravel(), ((total - cell_scores) / (lengths - 1).clip(1))[counted].ravel()
            return np.array([np.bincount(at, each, keys.size) for each in (None, rest, rest**2)], float)

        counts, sums, squares = np.reshape(sum(data.matrix.each_chunk(moments)), (3, *keys.shape)) * reached
        mean, square = (
            each.sum(1, keepdims=True) / counts.sum(1, keepdims=True).clip(1) for each in (sums, squares)
        )
        sd = np.sqrt((square - mean**2).clip(0))
        return cls(
            data,
            totals,
            mean_scores.round(9),
            counts,
            (sums - counts * mean) / np.where(sd > 1e-7, sd, np.inf),
        )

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

    @property
    def item_rest(self) -> pl.Series:
        correlations = [self.correlation(number, item.keys) for number, item in enumerate(self.data.items)]
        return pl.Series("item_rest", correlations).fill_nan(None)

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
