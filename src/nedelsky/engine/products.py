"""Products of narrow matrices, on which BLAS takes twice as long: it first copies both into its own order."""

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.lanes import WIDTH, kernel, load, plus_product, splat, store, total


def padded(size: int) -> int:
    """The next whole number of lanes."""
    return -(-size // WIDTH) * WIDTH


@kernel
def add_product(left: Floats, right: Floats, sums: Floats, upper: bool) -> None:
    """`sums += left @ right`, where both sizes of `sums` are `padded`. `upper` skips the lower blocks."""
    for block in range(len(sums) // 4):
        # As a short unsigned number, this needs no check for a negative index.
        i = np.intp(np.uint32(block * 4))
        for j in range(i - i % WIDTH if upper else 0, sums.shape[1], WIDTH):
            # Four rows stay in registers, even where those hold only half the lanes.
            a, b, c, d = load(sums, i, j), load(sums, i + 1, j), load(sums, i + 2, j), load(sums, i + 3, j)
            for k in range(len(right)):
                row = load(right, k, j)
                a, b = plus_product(a, splat(left[i, k]), row), plus_product(b, splat(left[i + 1, k]), row)
                c = plus_product(c, splat(left[i + 2, k]), row)
                d = plus_product(d, splat(left[i + 3, k]), row)
            store(sums, i, j, a)
            store(sums, i + 1, j, b)
            store(sums, i + 2, j, c)
            store(sums, i + 3, j, d)


def sums_by_row(matrix: Floats, functions: Floats) -> Floats:
    """`functions @ matrix.T`, for rows of a `padded` length. Unlike BLAS, this rounds equal rows alike."""
    sums = np.empty((len(functions), len(matrix)))
    _sum_rows(np.ascontiguousarray(matrix), np.ascontiguousarray(functions), sums)
    return sums


@kernel
def _sum_rows(matrix: Floats, functions: Floats, sums: Floats) -> None:
    for n in range(len(matrix)):
        for k in range(len(functions)):
            lanes = splat(0.0)
            for j in range(0, matrix.shape[1], WIDTH):
                lanes = lanes + load(matrix, n, j) * load(functions, k, j)
            sums[k, n] = total(lanes)


@kernel
def clear(matrix: Floats) -> None:
    """Set it to 0, several times as quickly as Numba's own assignment does."""
    for i in range(len(matrix)):
        for j in range(0, matrix.shape[1], WIDTH):
            store(matrix, i, j, splat(0.0))
