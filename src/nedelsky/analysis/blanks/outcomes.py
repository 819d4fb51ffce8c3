"""Longford's classes of response."""

from enum import IntEnum

import numpy as np

from nedelsky.arrays import Cells, Floats, Ints
from nedelsky.classical.tally import tally
from nedelsky.data import Cell, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.fitting.groups import person_weights


class Outcome(IntEnum):
    """A cell, without which option it was. Those before `NOT_REACHED` were reached."""

    CORRECT = 0
    INCORRECT = 1
    MULTIPLE = 2
    OMITTED = 3
    NOT_REACHED = 4
    NOT_ADMINISTERED = 5


def classify(data: Responses) -> Cells:
    """Persons by slots, with each column contiguous."""
    outcomes = np.array(~data.keyed(data.matrix), np.int8, order="F")
    cells = np.asfortranarray(data.answers)
    for kind in Cell:
        np.putmask(outcomes.T, kind.value == cells.T, Outcome[kind.name].value)
    return outcomes


def by_item(data: Responses) -> list[tuple[Ints, Cells]]:
    """For each item, the people who were given it and their outcomes."""
    outcomes = classify(data)
    given, everyone = outcomes != Outcome.NOT_ADMINISTERED.value, np.arange(data.n_persons, dtype=np.uint32)
    if data.shown is None:
        return [
            (everyone, column) if own.all() else (everyone[own], column[own])
            for column, own in zip(outcomes.T, given.T, strict=True)
        ]
    items = data.shown[given]
    order, ends = np.argsort(items, kind="stable"), np.bincount(items, minlength=data.n_items).cumsum()[:-1]
    return list(
        zip(np.split(np.nonzero(given)[0][order], ends), np.split(outcomes[given][order], ends), strict=True)
    )


def outcome_counts(data: Responses, classes: Ints, n_classes: int) -> Floats:
    """Items by classes of people by the outcomes of those who were given the item, weighted."""
    counts, keys = tally(data, classes, n_classes, person_weights(data)), data.credit[:, None]
    chosen = [(counts * share)[..., :MAX_OPTIONS].sum(2) for share in (keys, 1 - keys)]
    return np.dstack([*chosen, counts[..., [Cell.MULTIPLE, Cell.OMITTED, Cell.NOT_REACHED]]])
