"""Names for the array types that pass between modules, and two ways of picking their rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Cells = NDArray[np.int8]
type Numbers = Floats | Ints | np.floating[Any] | np.integer[Any] | float
"""An array of numbers, or just one."""
type Bools = NDArray[np.bool_]


def distinct_rows(matrix: Bools | Ints) -> tuple[Ints, Ints]:
    """Where each different row first occurs, and which of those each row is."""
    # NumPy sorts narrow integers by radix, which beats comparing whole rows severalfold.
    narrow = (
        np.packbits(matrix, axis=1)
        if matrix.dtype == bool
        else matrix.astype(np.min_scalar_type(matrix.max()))
    )
    columns = np.ascontiguousarray(narrow.T)
    order = np.lexsort(columns[::-1])
    ordered, which = columns.take(order, axis=1), np.empty(len(order), np.uint32)
    is_first = np.r_[True, (ordered[:, 1:] != ordered[:, :-1]).any(0)]
    which[order] = is_first.cumsum() - 1
    return order[is_first], which


def chosen(chances: Floats | float, n_persons: int, first: int = 0) -> Bools:
    """A random choice that is always the same, however the people are split up. These start at `first`."""
    return np.asarray(np.random.Generator(np.random.PCG64(0).advance(first)).random(n_persons) < chances)
