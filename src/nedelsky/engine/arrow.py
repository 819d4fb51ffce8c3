"""Block-arrowhead matrices. Each item is a diagonal block, and the shared parameters are the border.

Where groups are many, each of them is a block too.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.layout import Layout

type Blocks = tuple[Ints, Floats]
"""Positions (blocks by parameters) and a square matrix for each block, or one for all."""

# Keeps directions that the data do not inform from taking unbounded steps.
RIDGE = 1e-7


class Sparsity:
    """Where each free parameter sits: in a column of its item's block, or of the border."""

    def __init__(self, layout: Layout) -> None:
        self.size, self.free = layout.size, np.flatnonzero(layout.free)
        self.shared = np.flatnonzero(layout.free & (layout.owner < 0))
        in_blocks = np.flatnonzero(layout.free & (layout.owner >= 0))
        in_blocks = in_blocks[np.argsort(layout.owner[in_blocks], kind="stable")]
        owner = layout.owner[in_blocks]
        offset = np.arange(len(in_blocks)) - np.searchsorted(owner, owner)
        self.width = int(offset.max(initial=-1)) + 1
        # Empty places point past the vector's end, and fixed parameters past the last column.
        self.members = np.full((owner.max(initial=-1) + 1, self.width), self.size)
        self.members[owner, offset] = in_blocks
        self.column = np.full(self.size, self.width + len(self.shared))
        self.column[in_blocks] = offset
        self.column[self.shared] = self.width + np.arange(len(self.shared))

    def block_norms(self, vector: Floats) -> Floats:
        """For each parameter, the length of its block's part of the vector. Shared ones stand alone."""
        norms: Floats = np.abs(np.append(vector, 0.0))
        norms[self.members] = np.linalg.norm(norms[self.members], axis=1, keepdims=True)
        return norms[:-1]

    def gather(self, terms: Iterable[Blocks]) -> Floats:
        """Add the terms up: for each parameter, its entries against its own block and against the border."""
        shape = (self.size + 1, self.width + len(self.shared) + 1)
        places, entries = [], []
        for index, matrices in terms:
            place = index[:, :, None] * shape[1] + self.column[index][:, None, :]
            places.append(place.ravel())
            entries.append(np.broadcast_to(matrices, place.shape).ravel())
        sums = np.bincount(np.concatenate(places), np.concatenate(entries), shape[0] * shape[1])
        return np.asarray(sums, float).reshape(shape)[:, :-1]


class Arrow:
    """Solves a block-arrowhead system by its Schur complement.

    Args:
        sparsity: Where each parameter sits. Fixed parameters get no step and no variance.
        terms: The matrix is their sum.
        damping: What to add to its diagonal.
    """

    def __init__(self, sparsity: Sparsity, terms: Iterable[Blocks], damping: Floats | float = 0.0) -> None:
        self._sparsity = sparsity
        entries, width, n_shared = sparsity.gather(terms), sparsity.width, len(sparsity.shared)
        entries[sparsity.free, sparsity.column[sparsity.free]] += np.broadcast_to(damping, sparsity.size)[
            sparsity.free
        ]
        of_blocks = entries[sparsity.members]
        self._blocks = np.linalg.inv(_ridged(of_blocks[..., :width]))
        edge = of_blocks[..., width:]
        self._coupling = (self._blocks @ edge).reshape(sparsity.members.size, n_shared)
        self._border = positive_inverse(
            _ridged(entries[sparsity.shared, width:] - edge.reshape(self._coupling.shape).T @ self._coupling)
        )

    def solve(self, vector: Floats) -> Floats:
        members, shared = self._sparsity.members, self._sparsity.shared
        padded = np.append(vector, 0.0)
        of_blocks = padded[members]
        border = self._border @ (vector[shared] - of_blocks.ravel() @ self._coupling)
        solution = np.zeros_like(padded)
        solution[members.ravel()] = (self._blocks @ of_blocks[..., None]).ravel() - self._coupling @ border
        solution[shared] = border
        return solution[:-1]

    def covariance(self, index: Ints) -> Floats:
        """The inverse among each row of `index`, which may hold one item's parameters and shared ones."""
        loadings = self._loadings[index]
        return np.asarray(loadings @ self._border @ loadings.mT + self.conditional_covariance(index))

    def conditional_covariance(self, index: Ints) -> Floats:
        """The same if the shared parameters were known."""
        offsets = np.minimum(self._sparsity.column[index], self._sparsity.width)
        return np.asarray(self._within_blocks[index[:, :, None], offsets[:, None, :]])

    @cached_property
    def _loadings(self) -> Floats:
        """How far each parameter moves with each shared one."""
        sparsity = self._sparsity
        loadings = np.zeros((sparsity.size + 1, len(sparsity.shared)))
        loadings[sparsity.members.ravel()] = -self._coupling
        loadings[sparsity.shared] = np.eye(len(sparsity.shared))
        return loadings

    @cached_property
    def _within_blocks(self) -> Floats:
        """Each parameter's row of its block's inverse, and then a 0."""
        sparsity = self._sparsity
        rows = np.zeros((sparsity.size + 1, sparsity.width + 1))
        rows[sparsity.members, :-1] = self._blocks
        return rows


def positive_inverse(matrix: Floats) -> Floats:
    """Of a symmetric matrix. No variance is negative, and one without curvature is huge."""
    root, is_indefinite = dpotrf(np.asarray(matrix, float).T)
    if is_indefinite or not matrix.size:
        values, vectors = np.linalg.eigh(matrix)
        return np.asarray(vectors / np.maximum(np.abs(values), RIDGE) @ vectors.T)
    # LAPACK fills one triangle.
    inverse = dpotri(root, overwrite_c=True)[0]
    inverse += np.triu(inverse, 1).T
    return np.asarray(inverse.T)


def _ridged(matrices: Floats) -> Floats:
    return np.asarray(matrices + np.eye(matrices.shape[-1]) * (RIDGE + 1e-11 * np.abs(matrices)))
