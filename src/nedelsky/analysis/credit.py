"""Partial credit for sheets with options circled and crossed out, after Longford (1994)."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nedelsky.arrays import Floats, Ints
from nedelsky.classical.weights import is_pretest
from nedelsky.data import Cell, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.reading.crosses import N_BITS


@dataclass(frozen=True, eq=False)
class PartialCredit:
    """Both tables have a row a person, in input order.

    Attributes:
        cells: `id`, and each item's credit from 0 to 1. It is null if the item was not administered.
        persons: `id`, `n_correct`, the total `credit`, and `points`, which weighs it by the key's points.
    """

    cells: pl.DataFrame
    persons: pl.DataFrame

    def tables(self) -> dict[str, pl.DataFrame]:
        """Name the tables for writing.

        Returns:
            Each table, under the stem of its file's name.
        """
        return {"credit_cells": self.cells, "credit_persons": self.persons}


def partial_credit(data: Responses) -> PartialCredit:
    """Give each cell the chance of picking the key from the options circled or, failing that, those left.

    A cell with neither circles nor crosses earns nothing.

    Args:
        data: The answer sheets, with any multiple marks and crosses.

    Returns:
        The credit of the `cells`, and the totals of the `persons`.
    """
    keys = (data.credit[:, :MAX_OPTIONS] == 1) @ 2 ** np.arange(MAX_OPTIONS)
    credit = data.credit[np.arange(data.n_items), data.cells]
    for position, corrections in data.credit_corrections().items():
        credit[:, position] += corrections
    if data.crossed is not None:
        persons, items = np.nonzero((data.cells < 0) & (data.crossed > 0))
        every = np.array([2 ** len(item.options) - 1 for item in data.items])
        credit[persons, items] = _chance(keys[items], every[items] - data.crossed[persons, items])
    persons, items, circled = data.marks.T
    credit[persons, items] = _chance(keys[items], circled)

    ids = data.persons.select("id")
    counted = credit * ~is_pretest(data.items)
    points = np.einsum("pi,i->p", counted, [item.points for item in data.items])
    points += data.given_credited @ np.array([each.points for each in data.codes.credited]) * data.present
    totals = ids.with_columns(n_correct=data.n_correct, credit=counted.sum(1), points=points)
    credit[data.cells == Cell.NOT_ADMINISTERED] = np.nan
    cells = pl.DataFrame(credit, [item.name for item in data.items], orient="row").fill_nan(None)
    return PartialCredit(ids.hstack(cells), totals)


def _chance(keys: Ints, candidates: Ints) -> Floats:
    """The share of the candidates that are keys. Both are sets of options, a bit for each."""
    return np.asarray(N_BITS[keys & candidates] / N_BITS[candidates].clip(1))
