"""Longford's classes of response."""

from enum import IntEnum

import numpy as np

from nedelsky.arrays import Cells, Floats, Ints
from nedelsky.classical.tally import tally
from nedelsky.data import Cell, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.fitting.groups import person_weights


class Outcome(IntEnum):
    """A cell, without which option it was. Those before `NOT_REACHED` were reached.

    `CORRECT` is full marks, which is also what the joint model means by knowing an item with several.
    """

    CORRECT = 0
    INCORRECT = 1
    MULTIPLE = 2
    OMITTED = 3
    NOT_REACHED = 4
    NOT_ADMINISTERED = 5


def classify(data: Responses) -> Cells:
    """The `Outcome` of each cell of `data.matrix`, with each column contiguous."""
    outcomes = np.array(~data.keyed(data.matrix), np.int8, order="F")
    cells = np.asfortranarray(data.matrix.answers)
    for kind in Cell:
        np.putmask(outcomes.T, kind.value == cells.T, Outcome[kind.name].value)
    return outcomes


def by_item(data: Responses) -> list[tuple[Ints, Ints]]:
    """For each item, the people who were given it and their outcomes."""
    return data.matrix.split_by_item(classify(data), data.n_items)


def outcome_counts(data: Responses, classes: Ints, n_classes: int) -> Floats:
    """Items by classes of people by the outcomes of those who were given the item, weighted."""
    counts, is_full = tally(data, classes, n_classes, person_weights(data)), data.credit[:, None] == 1
    chosen = [(counts * share)[..., :MAX_OPTIONS].sum(2) for share in (is_full, ~is_full)]
    return np.dstack([*chosen, counts[..., [Cell.MULTIPLE, Cell.OMITTED, Cell.NOT_REACHED]]])
