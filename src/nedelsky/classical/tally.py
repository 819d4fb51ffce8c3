"""Counts of cells by item, class of person and kind of cell."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.slots import Slots
from nedelsky.threads import in_parallel, runs

Result = TypeVar("Result")

KINDS = MAX_OPTIONS + len(Cell)
"""The columns of `Responses.counts`."""


def each_chunk(data: Responses, use: Callable[[slice, Slots], Result], least: int = 0) -> Iterator[Result]:
    """`use(persons, slots)` for runs of people, in order, each with at least `least` cells."""
    parts = runs(data.n_persons, data.answers.shape[1], least)
    return in_parallel(lambda persons: use(persons, data.slots.take(persons)), parts)


def places(slots: Slots, classes: Ints | int = 0, n_classes: int = 1) -> Ints:
    """Each cell's place in a flat array of items by classes by kinds."""
    kinds = slots.answers + np.int8(KINDS) * (slots.answers < 0)
    return np.asarray((slots.items.astype(np.intp) * n_classes + classes) * KINDS + kinds)


def tally(data: Responses, classes: Ints, n_classes: int, weights: Floats | None = None) -> Floats:
    """Items by classes by kinds. Cells that were not administered are left out."""
    size = data.n_items * n_classes * KINDS

    def count(persons: slice, slots: Slots) -> Floats:
        each = None if weights is None else weights[persons].repeat(slots.answers.shape[1])
        return np.asarray(
            np.bincount(places(slots, classes[persons, None], n_classes).ravel(), each, size), float
        )

    counts = np.reshape(sum(each_chunk(data, count, size)), (data.n_items, n_classes, KINDS))
    counts[..., Cell.NOT_ADMINISTERED] = 0
    return counts


def is_key(data: Responses) -> Floats:
    """Items by kinds: 1 for a key."""
    keys = np.zeros((data.n_items, KINDS))
    for row, item in zip(keys, data.items, strict=True):
        row[list(item.keys)] = 1
    return keys
