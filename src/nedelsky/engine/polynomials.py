"""Polynomials in the traits that are orthonormal under one person's posterior.

A gradient is a smooth function of the traits, so a few of these carry nearly all its posterior variance.
"""

from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.lanes import WIDTH, kernel, load, splat, store, total

# A polynomial that keeps less of its squared length than this is a combination of the earlier ones.
DEPENDENT = 1e-12
# With more polynomials than this, one sweep of Gram-Schmidt leaves too much rounding error.
STABLE = 10


class Monomials(NamedTuple):
    """In order of degree. The first is 1, and each other is its parent times one of the `traits`."""

    parents: Ints
    traits: Ints

    @classmethod
    def none(cls) -> Monomials:
        return cls(np.zeros(0, int), np.zeros(0, int))

    @classmethod
    def up_to(cls, degree: int, n_traits: int) -> Monomials:
        powers = [(d - b, b) for d in range(degree + 1) for b in range(d + 1 if n_traits > 1 else 1)]
        parents = [0, *(powers.index((a - 1, b) if a else (a, b - 1)) for a, b in powers[1:])]
        return cls(np.array(parents), np.array([int(a == 0) for a, _ in powers]))


@kernel
def weigh_polynomials(
    masses: Floats, person: int, tiles: Ints, nodes: Floats, monomials: Monomials
) -> Floats:
    """Each polynomial times the person's masses, on the `tiles`. Without `monomials`, the masses alone."""
    parents, traits = monomials
    size = len(tiles) * WIDTH
    basis, own = np.empty((max(len(parents), 1), size)), np.empty((3, size))
    for k, tile in enumerate(tiles):
        store(basis, 0, k * WIDTH, load(masses, person, tile * WIDTH))
        for trait in range(2):
            store(own, trait, k * WIDTH, load(nodes, trait, tile * WIDTH))
    if not len(parents):
        return basis

    # Gram-Schmidt, on the polynomials times the roots of the masses.
    for node in range(size):
        basis[0, node] = own[2, node] = np.sqrt(max(basis[0, node], 0.0))
    for k in range(len(parents)):
        for node in range(0, size if k else 0, WIDTH):
            store(basis, k, node, load(basis, parents[k], node) * load(own, traits[k], node))
        before = after = _dot(basis, k, k)
        for _ in range(1 + (len(parents) > STABLE)):
            for earlier in range(k):
                overlap = splat(-_dot(basis, k, earlier))
                for node in range(0, size, WIDTH):
                    store(basis, k, node, load(basis, k, node) + overlap * load(basis, earlier, node))
            after = _dot(basis, k, k)
        scale = splat(after**-0.5 if after > DEPENDENT * before else 0.0)
        for node in range(0, size, WIDTH):
            store(basis, k, node, load(basis, k, node) * scale)
    for k in range(len(parents)):
        for node in range(0, size, WIDTH):
            store(basis, k, node, load(basis, k, node) * load(own, 2, node))
    return basis


@kernel
def _dot(vectors: Floats, one: int, other: int) -> float:
    product = splat(0.0)
    for node in range(0, vectors.shape[1], WIDTH):
        product = product + load(vectors, one, node) * load(vectors, other, node)
    return float(total(product))
