"""Values that belong to the positions of a section, such as the hazard of abandoning it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.data.administrations import Administration, reach
from nedelsky.data.items import Section

HAZARD = "hazard"
"""The logit of abandoning just before each position: `timings` by positions."""
# A longer section has this many hazards. The first position keeps its own, and neighbours share the others.
MOST_HAZARDS = 100


def timings(data: Responses) -> Ints:
    """Numbers the administrations. Shuffled versions of one block get one number, and share their hazards."""
    numbers: dict[object, int] = {}
    keys = (
        (each.section.block, frozenset(each.section.items)) if each.regular else each
        for each in data.administrations
    )
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)


def timed_sections(data: Responses, hazards: Floats) -> tuple[Section, ...]:
    """The first section that has each row of the `hazards`."""
    firsts = np.unique(hazard_rows(data, len(hazards)), return_index=True)[1]
    return tuple(data.administrations[first].section for first in firsts)


def hazard_rows(data: Responses, n_rows: int) -> Ints:
    """Each administration's row, where there is one for each of them or for each of the `timings`."""
    return np.arange(n_rows) if n_rows == len(data.administrations) else timings(data)


def hazard_columns(n_positions: int, n_hazards: int) -> Ints:
    """Which of a row's hazards each position has."""
    return np.append(0, 1 + np.arange(n_positions - 1) * (n_hazards - 1) // max(n_positions - 1, 1))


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
    """For new sheets: the values of the fitted section that is most like each administration."""
    rows, sources = [], []
    for administration in data.administrations:
        sources.append(max(range(len(fitted)), key=partial(_likeness, administration.section, fitted)))
        row = values[sources[-1]]
        row = row[~np.isnan(row)]
        size = len(administration.section.items)
        if not administration.regular:
            size = int(lengths(data, administration, administration.persons)[1].max())
        size = min(size, MOST_HAZARDS) if len(row) == MOST_HAZARDS else size
        # The first position is apart: it is where wholly blank sheets stop.
        later = np.interp(np.linspace(1, len(row) - 1, size - 1), np.arange(len(row)), row)
        rows.append(np.r_[row[0], later])
    _, firsts, timing = np.unique(timings(data), return_index=True, return_inverse=True)
    is_shared = np.array_equal(np.array(sources)[firsts][timing], sources)
    return padded([rows[first] for first in firsts] if is_shared else rows)


def _likeness(new: Section, fitted: Sequence[Section], number: int) -> tuple[int, ...]:
    old = fitted[number]
    old_items, new_items = set(old.items), set(new.items)
    alike = old.items == new.items, old.block == new.block, old_items == new_items, old.booklet == new.booklet
    return *alike, len(old_items & new_items)
