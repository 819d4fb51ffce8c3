"""Counts of cells by item, class of person and kind of cell."""

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.data.slots import KINDS, Slots


def tally(data: Responses, classes: Ints, n_classes: int, weights: Floats | None = None) -> Floats:
    """Items by classes by kinds. Cells that were not administered are left out."""
    size = data.n_items * n_classes * KINDS

    def count(persons: slice, slots: Slots) -> Floats:
        each = None if weights is None else weights[persons].repeat(slots.answers.shape[1])
        return np.asarray(
            np.bincount(slots.places(classes[persons, None], n_classes).ravel(), each, size), float
        )

    counts = np.reshape(sum(data.slots.each_chunk(count, size)), (data.n_items, n_classes, KINDS))
    counts[..., Cell.NOT_ADMINISTERED] = 0
    return counts


def is_key(data: Responses) -> Floats:
    """Items by kinds: 1 for a key."""
    keys = np.zeros((data.n_items, KINDS))
    for row, item in zip(keys, data.items, strict=True):
        row[list(item.keys)] = 1
    return keys
