"""Longford's classes of response."""

from enum import IntEnum

import numpy as np

from nedelsky.arrays import Cells
from nedelsky.data import Cell, Responses


class Outcome(IntEnum):
    """A cell, without which option it was. Those before `NOT_REACHED` were reached."""

    CORRECT = 0
    INCORRECT = 1
    MULTIPLE = 2
    OMITTED = 3
    NOT_REACHED = 4
    NOT_ADMINISTERED = 5


def classify(data: Responses) -> Cells:
    """Persons by items, with each item's column contiguous."""
    outcomes = np.array(~data.correct, np.int8, order="F")
    cells = np.asfortranarray(data.cells)
    for kind in Cell:
        np.putmask(outcomes.T, kind.value == cells.T, Outcome[kind.name].value)
    return outcomes
