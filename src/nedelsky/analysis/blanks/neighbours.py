"""Whether those who omit an item also omit the next: Longford's Table 2, and its log-odds ratios."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Cells, Floats, Ints
from nedelsky.data import Responses
from nedelsky.inference.sampling import Sample, log_ratio, ratio

_STATES = ("responded", "omitted", "not_reached")
# The state of each `Outcome`. One more than are named holds the cells that were not administered.
_STATE_OF = np.array([0, 0, 0, 1, 2, 3], np.int8)
_SIDE = len(_STATES) + 1
CROSSED = {
    f"{first}_{second}": (row, column)
    for (row, first), (column, second) in product(enumerate(_STATES), repeat=2)
}
"""The columns of a cross-tabulation, and their cells."""


class Pair(NamedTuple):
    """Two items in a row, and each (administration, position of the first) where people met them."""

    block: str
    first: int
    second: int
    places: list[tuple[int, int]]


def find_pairs(data: Responses) -> list[Pair]:
    places: dict[tuple[str, int, int], list[tuple[int, int]]] = {}
    for number, administration in enumerate(data.administrations):
        for position, (first, second) in enumerate(pairwise(administration.section.items)):
            places.setdefault((administration.section.block, first, second), []).append((number, position))
    return [Pair(*pair, where) for pair, where in places.items()]


def neighbour_tables(
    data: Responses, outcomes: Cells, sample: Sample, pairs: Sequence[Pair], expected: Floats | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for each pair, and the pooled rows. `expected` has a 2 by 2 table for each pair."""
    counts = np.array(
        [
            np.bincount(cells, sample.weights[persons], _SIDE**2)
            for persons, cells in _crossed(data, outcomes, pairs)
        ],
        float,
    ).reshape(-1, _SIDE, _SIDE)

    def odds(strata: Sequence[Sequence[int]]) -> pl.DataFrame:
        """A row for each list of pairs to pool. For one pair, the pooled ratio is its own."""
        rows = []
        for chosen in map(list, strata):
            estimate, gradients = mantel_haenszel(counts[chosen, :2, :2])
            # Neighbouring tables share their people, so the usual SE for independent strata will not do.
            influence = np.zeros(data.n_persons)
            crossed = _crossed(data, outcomes, [pairs[number] for number in chosen])
            for gradient, (persons, cells) in zip(gradients, crossed, strict=True):
                influence[persons] += np.pad(gradient, (0, _SIDE - 2)).take(cells)
            error = np.nan if np.isnan(estimate) else sample.errors(influence)[0]
            rows.append(
                (estimate, error, np.nan if expected is None else mantel_haenszel(expected[chosen])[0])
            )
        names = ["log_odds_ratio", "log_odds_ratio_se", "ability_alone"]
        table = pl.DataFrame(rows, dict.fromkeys(names, pl.Float64), orient="row")
        return table.drop("ability_alone") if expected is None else table

    names = [(pair.block, data.items[pair.first].name, data.items[pair.second].name) for pair in pairs]
    neighbours = pl.DataFrame(
        names, dict.fromkeys(["block", "item", "next_item"], pl.String), orient="row"
    ).with_columns(pl.Series(name, counts[:, *cell]) for name, cell in CROSSED.items())
    in_blocks = [
        [number for number, pair in enumerate(pairs) if pair.block == block] for block in data.blocks
    ]
    pooled = pl.DataFrame({"scope": ["block"] * len(in_blocks) + ["test"], "block": [*data.blocks, None]})
    return (
        neighbours.hstack(odds([[number] for number in range(len(pairs))])),
        pooled.hstack(odds([*in_blocks, range(len(pairs))])),
    )


def mantel_haenszel(tables: Floats) -> tuple[float, Floats]:
    """The common log-odds ratio of some 2 by 2 tables, and its derivative with respect to each count."""
    sizes = tables.sum(axis=(1, 2), keepdims=True)
    sizes = np.where(sizes > 0, sizes, 1)
    opposite, diagonal = tables[:, ::-1, ::-1] / sizes, np.eye(2)
    sums, gradients = [], []
    for cells in (diagonal, 1 - diagonal):
        terms = (cells * tables * opposite).sum(axis=(1, 2), keepdims=True) / 2
        sums.append(terms.sum())
        gradients.append(ratio(cells * opposite - terms / sizes, terms.sum()))
    return float(log_ratio(*sums)), gradients[0] - gradients[1]


def _crossed(data: Responses, outcomes: Cells, pairs: Sequence[Pair]) -> Iterator[tuple[Ints, Cells]]:
    """For each pair, the people who met it and the cell of its table in which each falls."""
    for pair in pairs:
        persons = np.concatenate([data.administrations[number].persons for number, _ in pair.places])
        first, second = (
            _STATE_OF.take(outcomes[:, item].take(persons)) for item in (pair.first, pair.second)
        )
        yield persons, first * np.int8(_SIDE) + second
