"""Normal traits whose means depend on covariates, with the item and blank parameters held fixed.

Each group has its own intercepts and residual precision matrix, and all share the slopes. A person's
likelihood depends on those only through their `local` parameters: their means, then the entries of their
group's precision matrix.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.analysis.populations.predictors import Predictors
from nedelsky.arrays import Bools, Floats, Ints

# For one trait and for two: the change in the precision matrix for a unit of each entry.
BASES = {1: np.ones((1, 1, 1)), 2: np.array([[[1.0, 0], [0, 0]], [[0, 0], [0, 1]], [[0, 1], [1, 0]]])}
# The SD of the priors on the coefficients. They matter only for a category of a few extreme people.
WIDE = 3.0
# No step changes a variance by more than this, in logs.
LONGEST_STEP = 1.5
# Densities are floored here, so that nobody is impossible.
LOWEST_LOG = -200.0


@dataclass(frozen=True, eq=False)
class Conditioning:
    """The vector of parameters holds each group's local ones, and then the slopes, trait by trait.

    Attributes:
        means, covariances: Each group's traits without covariates: the start, and the priors' centre.
        varying: The traits whose variance is estimated.
        offsets: Persons by traits: known additions to the means, such as the effects of their clusters.
    """

    groups: Ints
    predictors: Predictors
    means: Floats
    covariances: Floats
    varying: Bools
    offsets: Floats | None = None

    @property
    def n_traits(self) -> int:
        return len(self.varying)

    @property
    def basis(self) -> Floats:
        return BASES[self.n_traits]

    @cached_property
    def own(self) -> Ints:
        """Positions: groups by local parameters."""
        return np.arange(len(self.means) * (self.n_traits + len(self.basis))).reshape(len(self.means), -1)

    @cached_property
    def slopes(self) -> Ints:
        """Positions: traits by terms."""
        shape = self.n_traits, self.predictors.values.shape[1]
        return self.own.size + np.arange(np.prod(shape)).reshape(shape)

    @cached_property
    def start(self) -> Floats:
        x = np.zeros(self.own.size + self.slopes.size)
        x[self.own] = np.hstack([self.means, self._entries(np.linalg.inv(self.covariances))])
        return x

    @cached_property
    def free(self) -> Ints:
        held = self.basis[:, ~self.varying].any((1, 2))
        return np.setdiff1d(np.arange(len(self.start)), self.own[:, self.n_traits :][:, held])

    def precisions(self, x: Floats) -> Floats:
        """Groups by traits by traits."""
        return np.tensordot(x[self.own[:, self.n_traits :]], self.basis, 1)

    def predictions(self, x: Floats, persons: slice = slice(None)) -> Floats:
        """Persons by traits."""
        intercepts = x[self.own[:, : self.n_traits]][self.groups[persons]]
        if self.offsets is not None:
            intercepts = intercepts + self.offsets[persons]
        return np.asarray(intercepts + self.predictors.values[persons] @ x[self.slopes].T)

    def with_precisions(self, x: Floats, precisions: Floats) -> Floats:
        changed = x.copy()
        changed[self.own[:, self.n_traits :]] = self._entries(precisions)
        return changed

    def moved(self, x: Floats, step: Floats) -> Floats:
        """`x + step` to first order, but along a curve on which precisions stay positive."""
        root = np.linalg.cholesky(self.precisions(x))
        logs, axes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, self.precisions(step)).mT))
        half = root @ axes * np.exp(logs.clip(-LONGEST_STEP, LONGEST_STEP) / 2)[:, None]
        return self.with_precisions(x + step, half @ half.mT)

    def features(self, nodes: Floats) -> Floats:
        """The functions of the nodes in which the log density is linear. The last is 1."""
        squares = np.einsum("aq,kab,bq->kq", nodes, self.basis, nodes)
        return np.vstack([nodes, -squares / 2, np.ones(nodes.shape[1])])

    def densities(self, x: Floats, persons: slice, features: Floats) -> Floats:
        """Persons by nodes, up to a constant."""
        groups, means, precisions = self.groups[persons], self.predictions(x, persons), self.precisions(x)
        pulls = np.einsum("nab,nb->na", precisions[groups], means)
        constants = (np.linalg.slogdet(precisions)[1][groups] - (pulls * means).sum(1)) / 2
        logs: Floats = np.column_stack([pulls, self._entries(precisions)[groups], constants]) @ features
        return np.exp(np.maximum(logs, LOWEST_LOG, out=logs), out=logs)

    def complete_gradients(self, x: Floats, persons: slice, nodes: Floats) -> Floats:
        """Each person's local gradient if their node were known, less a constant: persons by it by nodes."""
        away = nodes[: self.n_traits] - self.predictions(x, persons)[..., None]
        squares = np.stack([(away * (entry @ away)).sum(1) for entry in self.basis], axis=1)
        return np.hstack([self.precisions(x)[self.groups[persons]] @ away, -squares / 2])

    def derivatives(self, x: Floats, persons: slice, mean: Floats, spread: Floats) -> tuple[Floats, Floats]:
        """Each person's gradient and observed information (Louis, 1982) in their local parameters.

        `mean` and `spread` are the posterior mean and covariance of the `features`, less the last.
        """
        groups, centres, precisions = self.groups[persons], self.predictions(x, persons), self.precisions(x)
        of_means, of_entries = slice(self.n_traits), slice(self.n_traits, None)
        traces, bends = (each[groups] for each in self._of_determinant(precisions))
        leans = np.einsum("kab,nb->nka", self.basis, centres)
        expected = np.hstack([centres, -np.einsum("nka,na->nk", leans, centres) / 2 - traces])

        rates, complete = np.tile(np.eye(mean.shape[1]), (len(mean), 1, 1)), np.zeros_like(spread)
        rates[:, of_means, of_means] = complete[:, of_means, of_means] = precisions[groups]
        rates[:, of_entries, of_means] = leans
        complete[:, of_entries, of_entries] = bends
        complete[:, of_entries, of_means] = leans - np.einsum("kab,nb->nka", self.basis, mean[:, of_means])
        complete[:, of_means, of_entries] = complete[:, of_entries, of_means].mT
        return np.einsum("nij,nj->ni", rates, mean - expected), complete - rates @ spread @ rates.mT

    def prior(self, x: Floats) -> tuple[float, Floats, Floats]:
        """Its log, gradient and information. Each group's covariance gets one more, typical, person."""
        precisions, entries = self.precisions(x), self.own[:, self.n_traits :]
        traces, bends = self._of_determinant(precisions)
        typical, away = np.einsum("kab,gab->gk", self.basis, self.covariances) / 2, (x - self.start) / WIDE
        away[entries] = 0.0
        value = np.linalg.slogdet(precisions)[1].sum() / 2 - np.vdot(typical, x[entries]) - away @ away / 2
        gradient, information = -away / WIDE, np.eye(len(x)) / WIDE**2
        gradient[entries], information[entries[:, :, None], entries[:, None]] = traces - typical, bends
        return float(value), gradient, information

    def gradients(self, local: Floats, persons: Ints) -> Floats:
        """These people's rows of `local` gradients, in terms of the whole vector."""
        rows = np.zeros((len(persons), len(self.start)))
        np.put_along_axis(rows, self.own[self.groups[persons]], local[persons], axis=1)
        rows[:, self.slopes] = local[persons, : self.n_traits, None] * self.predictors.values[persons, None]
        return rows

    def in_local_terms(self, directions: Floats, persons: slice) -> Floats:
        """How far each row of `directions` moves these people: persons by rows by local parameters."""
        moves = directions[:, self.own[self.groups[persons]]]
        moves[..., : self.n_traits] += (directions[:, self.slopes] @ self.predictors.values[persons].T).mT
        return moves.swapaxes(0, 1)

    def gradient(self, local: Floats) -> Floats:
        """The sum of everyone's `gradients`."""
        of_groups = np.array([np.bincount(self.groups, column) for column in local.T]).T
        return np.append(of_groups, local[:, : self.n_traits].T @ self.predictors.values)

    def information(self, local: Floats) -> Floats:
        """The sum of everyone's `local` information, in terms of the whole vector."""
        matrix = np.zeros((len(self.start),) * 2)
        for own, members in zip(self.own, self._members, strict=True):
            blocks, values = local[members], self.predictors.values[members]
            matrix[np.ix_(own, own)] = blocks.sum(0)
            for trait, slopes in enumerate(self.slopes):
                matrix[np.ix_(own, slopes)] = blocks[:, trait].T @ values
                for other, others in enumerate(self.slopes):
                    matrix[np.ix_(slopes, others)] += values.T * blocks[:, trait, other] @ values
        matrix[self.own.size :, : self.own.size] = matrix[: self.own.size, self.own.size :].T
        return matrix

    @cached_property
    def _members(self) -> list[Ints]:
        return np.split(np.argsort(self.groups, kind="stable"), np.bincount(self.groups).cumsum()[:-1])

    def _entries(self, matrices: Floats) -> Floats:
        return np.asarray(np.einsum("kab,gab->gk", self.basis, matrices) / self.basis.sum((1, 2)))

    def _of_determinant(self, precisions: Floats) -> tuple[Floats, Floats]:
        """The gradient of half the log determinant in the entries, and minus its second derivative."""
        products = np.linalg.inv(precisions)[:, None] @ self.basis
        return np.einsum("gkaa->gk", products) / 2, np.einsum("gkab,glba->gkl", products, products) / 2
