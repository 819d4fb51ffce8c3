"""What those who reached an item did on it, in equal bands of their rest score.

The total score would not do: it includes the item, so even a wrong key would seem to rise.
"""

from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.classical.figures import BANDS, PERSONS_A_BAND, TINY, UNREACHED, Classical
from nedelsky.data.matrix import KINDS


class Bands(NamedTuple):
    """The weakest band comes first. There are none if too few reached the item to make two.

    Attributes:
        size: The number of people in each.
        shares: Kinds of cell by bands. Each band's shares add up to 1.
        credit: Each band's mean share of the item's marks.
    """

    size: float
    shares: Floats
    credit: Floats


def rest_bands(figures: Classical, number: int) -> Bands:
    """People who tie at a cut are shared between its bands, so the order of the rows does not matter."""
    data, weight = figures.data, figures.item_weights[number]
    cells, others = data.matrix.column(number), figures.lengths - weight
    persons = np.flatnonzero(~np.isin(cells, UNREACHED) & (others > TINY))
    cells = cells[persons].astype(int) % KINDS
    credit = np.pad(data.items[number].credit, (0, KINDS))[cells]
    if number in data.exact_scores:
        exact = data.scores_on(number)[persons] / data.items[number].max_score
        credit = np.where(np.isnan(exact), credit, exact)
    own = weight * (credit - figures.mean_credit[number])
    rest = (figures.mean_scores[persons] * figures.lengths[persons] - own) / others[persons]
    _, level, ties = np.unique(rest.round(6), return_inverse=True, return_counts=True)
    n_bands = min(len(persons) // PERSONS_A_BAND, len(ties), BANDS)
    if n_bands < 2:
        return Bands(0.0, np.zeros((KINDS, 0)), np.zeros(0))

    size, up_to = len(persons) / n_bands, ties.cumsum()
    # Cuts by levels of rest score: the part of the level that lies below the cut.
    below = ((size * np.arange(n_bands + 1)[:, None] - (up_to - ties)) / ties).clip(0, 1)
    parts = np.diff(below, axis=0) / size
    counts = np.bincount(level * KINDS + cells, minlength=len(ties) * KINDS).reshape(-1, KINDS)
    return Bands(size, (parts @ counts).T, parts @ np.bincount(level, credit))
