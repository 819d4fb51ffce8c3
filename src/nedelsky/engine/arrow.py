"""Symmetric matrices in which items meet only through shared parameters: blocks with a border."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.layout import Layout

Blocks: TypeAlias = tuple[Ints, Floats]
"""Positions (blocks by parameters) and a square matrix for each block, or one for all."""

# Keeps directions that the data do not inform from taking unbounded steps.
RIDGE = 1e-7


class Pattern:
    """Where each free parameter sits: in a slot of its item's block, or of the border."""

    def __init__(self, layout: Layout) -> None:
        self.size, self.free = layout.size, np.flatnonzero(layout.free)
        self.shared = np.flatnonzero(layout.free & (layout.owner < 0))
        private = np.flatnonzero(layout.free & (layout.owner >= 0))
        private = private[np.argsort(layout.owner[private], kind="stable")]
        owner = layout.owner[private]
        slot = np.arange(len(private)) - np.searchsorted(owner, owner)
        self.width = int(slot.max(initial=-1)) + 1
        # Empty slots point past the vector's end, and fixed parameters past the last column.
        self.members = np.full((owner.max(initial=-1) + 1, self.width), self.size)
        self.members[owner, slot] = private
        self.column = np.full(self.size, self.width + len(self.shared))
        self.column[private] = slot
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
    """Such a matrix, plus `damping` on its diagonal, factorised. Fixed parameters have no variance."""

    def __init__(self, pattern: Pattern, terms: Iterable[Blocks], damping: Floats | float = 0.0) -> None:
        self._pattern = pattern
        entries, width, n_shared = pattern.gather(terms), pattern.width, len(pattern.shared)
        entries[pattern.free, pattern.column[pattern.free]] += np.broadcast_to(damping, pattern.size)[
            pattern.free
        ]
        own = entries[pattern.members]
        self._blocks = _inverse(own[..., :width])
        edge = own[..., width:]
        self._coupling = (self._blocks @ edge).reshape(pattern.members.size, n_shared)
        self._border = _inverse(
            entries[pattern.shared, width:] - edge.reshape(self._coupling.shape).T @ self._coupling
        )

    def solve(self, vector: Floats) -> Floats:
        members, shared = self._pattern.members, self._pattern.shared
        padded = np.append(vector, 0.0)
        own = padded[members]
        border = self._border @ (vector[shared] - own.ravel() @ self._coupling)
        solution = np.zeros_like(padded)
        solution[members.ravel()] = (self._blocks @ own[..., None]).ravel() - self._coupling @ border
        solution[shared] = border
        return solution[:-1]

    def covariance(self, index: Ints) -> Floats:
        """The inverse among each row of `index`, which may hold one item's parameters and shared ones."""
        pattern = self._pattern
        loadings = np.zeros((pattern.size + 1, len(pattern.shared)))
        loadings[pattern.members.ravel()] = -self._coupling
        loadings[pattern.shared] = np.eye(len(pattern.shared))
        through_border = loadings[index] @ self._border @ loadings[index].mT
        return np.asarray(through_border + self.conditional_covariance(index))

    def conditional_covariance(self, index: Ints) -> Floats:
        """The same if the shared parameters were known."""
        pattern = self._pattern
        own = np.zeros((pattern.size + 1, pattern.width + 1))
        own[pattern.members, :-1] = self._blocks
        slots = np.minimum(pattern.column[index], pattern.width)
        return np.asarray(own[index[:, :, None], slots[:, None, :]])


def _inverse(matrices: Floats) -> Floats:
    diagonal = np.eye(matrices.shape[-1])
    return np.linalg.inv(matrices + diagonal * (RIDGE + 1e-11 * np.abs(matrices)))
