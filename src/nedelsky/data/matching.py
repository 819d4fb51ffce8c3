"""Puts sheets in the terms of another copy of the test, such as a fitted model's."""

from collections.abc import Sequence

import numpy as np

from nedelsky.arrays import Cells
from nedelsky.data.items import MAX_OPTIONS, Cell, Item
from nedelsky.errors import InputError
from nedelsky.readers import fold, listed


def matched(cells: Cells, items: Sequence[Item], test: Sequence[Item]) -> Cells:
    """Items are matched by name and options by label, never by position."""
    column_of = {fold(item.name): column for column, item in enumerate(items)}
    if absent := [item.name for item in test if fold(item.name) not in column_of]:
        raise InputError(f"The sheets lack the model's item {listed(absent)}.")
    result = np.empty((len(cells), len(test)), np.int8)
    for place, item in enumerate(test):
        column = column_of[fold(item.name)]
        labels = [fold(label) for label in item.options]
        recode = np.array([*range(MAX_OPTIONS), *sorted(Cell)], np.int8)
        for option, label in enumerate(items[column].options):
            if fold(label) in labels:
                recode[option] = labels.index(fold(label))
            elif (cells[:, column] == option).any():
                raise InputError(
                    f"Someone chose {label} on item {item.name}, "
                    f"but the model's options are {', '.join(item.options)}."
                )
        result[:, place] = recode[cells[:, column]]
    return result
