"""Names for the array types that pass between modules, and one operation that NumPy does slowly."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Cells: TypeAlias = NDArray[np.int8]
Bools: TypeAlias = NDArray[np.bool_]


def distinct_rows(matrix: Bools | Ints) -> tuple[Ints, Ints]:
    """Where each different row first occurs, and which of those each row is."""
    packed = np.ascontiguousarray(np.packbits(matrix, axis=1) if matrix.dtype == bool else matrix)
    _, firsts, which = np.unique(
        packed.view(f"V{packed[0].nbytes}")[:, 0], return_index=True, return_inverse=True
    )
    return firsts, which
