"""Counts of cells by item, class of person and kind of cell."""

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.data.matrix import KINDS, CellMatrix


def tally(data: Responses, classes: Ints, n_classes: int, weights: Floats | None = None) -> Floats:
    """Items by classes by kinds. Cells that were not administered are left out."""
    size = data.n_items * n_classes * KINDS

    def count(persons: slice, matrix: CellMatrix) -> Floats:
        each = None if weights is None else weights[persons].repeat(matrix.answers.shape[1])
        return np.asarray(
            np.bincount(matrix.places(classes[persons, None], n_classes).ravel(), each, size), float
        )

    counts = np.reshape(sum(data.matrix.each_chunk(count, size)), (data.n_items, n_classes, KINDS))
    counts[..., Cell.NOT_ADMINISTERED] = 0
    return counts
