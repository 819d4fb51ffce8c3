"""Values that belong to the positions of a section, such as the hazard of abandoning it."""

from collections.abc import Sequence

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.data.administrations import Administration, reach
from nedelsky.data.items import Section

HAZARD = "hazard"
"""The logit of abandoning just before each position: administrations by positions."""


def lengths(data: Responses, administration: Administration, persons: Ints) -> tuple[Ints, Ints]:
    """How many of the administration's items each person got through, and how many they were given."""
    cells, _ = administration.met(data.matrix, persons)
    through = reach(cells)
    if administration.regular:
        return through, np.full(len(cells), cells.shape[1])
    given = np.pad((cells != Cell.NOT_ADMINISTERED.value).cumsum(1, dtype=np.int32), ((0, 0), (1, 0)))
    return given[np.arange(len(cells)), through], given[:, -1]


def stops(data: Responses, administration: Administration) -> tuple[Ints, Ints]:
    """For each position, how many people's trailing blanks begin there, and how many came to it."""
    through, given = lengths(data, administration, administration.persons)
    size = given.max()
    came = np.bincount(np.minimum(through, given - 1), minlength=size)[::-1].cumsum()[::-1]
    return np.bincount(through[through < given], minlength=size), came


def padded(rows: Sequence[Floats]) -> Floats:
    width = max(map(len, rows), default=0)
    return np.array([np.pad(row, (0, width - len(row)), constant_values=np.nan) for row in rows]).reshape(
        len(rows), width
    )


def carried_over(values: Floats, fitted: Sequence[Section], data: Responses) -> Floats:
    """For each administration of new sheets, the values of the fitted section that is most like it."""
    rows = []
    for administration in data.administrations:
        new = administration.section
        likeness = [
            (
                old.items == new.items,
                old.block == new.block,
                old.booklet == new.booklet,
                len({*old.items} & {*new.items}),
            )
            for old in fitted
        ]
        row = values[likeness.index(max(likeness))]
        row = row[~np.isnan(row)]
        size = (
            len(new.items)
            if administration.regular
            else lengths(data, administration, administration.persons)[1].max()
        )
        # The first position is apart: it is where wholly blank sheets stop.
        later = np.interp(np.linspace(1, len(row) - 1, size - 1), np.arange(len(row)), row)
        rows.append(np.r_[row[0], later])
    return padded(rows)
