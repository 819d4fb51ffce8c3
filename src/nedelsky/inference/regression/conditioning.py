"""Normal traits whose means depend on covariates, with the item and blank parameters held fixed.

Each group has its own intercepts and residual precision matrix, and all share the slopes. A person's
likelihood depends on those only through their `local` parameters: their means, then the entries of their
group's precision matrix. Derivatives are found in those, and then carried to the whole vector.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.inference.regression.predictors import Predictors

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
    """The conditioning model. Its vector `x` holds each group's parameters, then each trait's slopes.

    Attributes:
        groups, predictors: Each person's group and covariates.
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
    def group_positions(self) -> Ints:
        """Where each group's intercepts and precision entries lie in `x`: groups by local parameters."""
        return np.arange(len(self.means) * (self.n_traits + len(self.basis))).reshape(len(self.means), -1)

    @cached_property
    def slopes(self) -> Ints:
        """Where the slopes lie in `x`: traits by terms."""
        shape = self.n_traits, self.predictors.values.shape[1]
        return self.group_positions.size + np.arange(np.prod(shape)).reshape(shape)

    @cached_property
    def start(self) -> Floats:
        x = np.zeros(self.group_positions.size + self.slopes.size)
        x[self.group_positions] = np.hstack([self.means, self._entries(np.linalg.inv(self.covariances))])
        return x

    @cached_property
    def free(self) -> Ints:
        held = self.basis[:, ~self.varying].any((1, 2))
        return np.setdiff1d(np.arange(len(self.start)), self.group_positions[:, self.n_traits :][:, held])

    def precisions(self, x: Floats) -> Floats:
        """Groups by traits by traits."""
        return np.asarray(np.einsum("gk,kab->gab", x[self.group_positions[:, self.n_traits :]], self.basis))

    def predictions(self, x: Floats, persons: slice = slice(None)) -> Floats:
        """Persons by traits."""
        intercepts = x[self.group_positions[:, : self.n_traits]].take(self.groups[persons], axis=0)
        if self.offsets is not None:
            intercepts = intercepts + self.offsets[persons]
        if self.slopes.size:
            intercepts = intercepts + self.predictors.values[persons] @ x[self.slopes].T
        return np.asarray(intercepts)

    def with_precisions(self, x: Floats, precisions: Floats) -> Floats:
        changed = x.copy()
        changed[self.group_positions[:, self.n_traits :]] = self._entries(precisions)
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
        """Each person's prior density, up to a constant: persons by nodes."""
        return self._densities(
            self.groups[persons], self.predictions(x, persons), self.precisions(x), features
        )

    def distinct_densities(self, x: Floats, features: Floats) -> Callable[[slice], tuple[Floats, Ints]]:
        """For any people, some `densities` and which each has. Without covariates, a group shares one."""
        if self.slopes.size or self.offsets is not None:
            return lambda who: (self.densities(x, who, features), np.arange(len(self.groups[who])))
        intercepts = x[self.group_positions[:, : self.n_traits]]
        of_groups = self._densities(np.arange(len(intercepts)), intercepts, self.precisions(x), features)
        return lambda who: (of_groups, self.groups[who])

    def _densities(self, groups: Ints, means: Floats, precisions: Floats, features: Floats) -> Floats:
        natural_means = np.einsum("nab,nb->na", precisions[groups], means)
        constants = (np.linalg.slogdet(precisions)[1][groups] - (natural_means * means).sum(1)) / 2
        logs: Floats = (
            np.column_stack([natural_means, self._entries(precisions)[groups], constants]) @ features
        )
        return np.exp(np.maximum(logs, LOWEST_LOG, out=logs), out=logs)

    def complete_gradients(self, x: Floats, persons: slice, nodes: Floats) -> Floats:
        """The complete-data score, less a constant: persons by local parameters by nodes."""
        deviations = nodes[: self.n_traits] - self.predictions(x, persons)[..., None]
        squares = np.stack([(deviations * (entry @ deviations)).sum(1) for entry in self.basis], axis=1)
        return np.hstack([self.precisions(x)[self.groups[persons]] @ deviations, -squares / 2])

    def derivatives(
        self, x: Floats, persons: slice, mean: Floats, covariance: Floats
    ) -> tuple[Floats, Floats]:
        """Each person's gradient and observed information (Louis, 1982) in their local parameters.

        `mean` and `covariance` are the posterior mean and covariance of the `features`, less the last.
        In these and in the results people are the last axis, along which NumPy is quick.
        """
        groups, centres, precisions = self.groups[persons], self.predictions(x, persons).T, self.precisions(x)
        of_means, of_entries = slice(self.n_traits), slice(self.n_traits, None)
        precisions, traces, curvatures = (
            np.moveaxis(each, 0, -1).take(groups, axis=-1)
            for each in (precisions, *self._log_det_derivatives(precisions))
        )
        cross_terms = np.einsum("kab,bn->kan", self.basis, centres)
        expected = np.vstack([centres, -np.einsum("kan,an->kn", cross_terms, centres) / 2 - traces])

        jacobian, complete = np.zeros((2, *covariance.shape))
        jacobian[of_means, of_means] = complete[of_means, of_means] = precisions
        jacobian[of_entries, of_means] = cross_terms
        jacobian[of_entries, of_entries] = np.eye(len(self.basis))[..., None]
        complete[of_entries, of_entries] = curvatures
        complete[of_entries, of_means] = cross_terms - np.einsum("kab,bn->kan", self.basis, mean[of_means])
        complete[of_means, of_entries] = complete[of_entries, of_means].swapaxes(0, 1)
        missing = np.einsum("ikn,jkn->ijn", np.einsum("ijn,jkn->ikn", jacobian, covariance), jacobian)
        return np.einsum("ijn,jn->in", jacobian, mean - expected), complete - missing

    def prior(self, x: Floats) -> tuple[float, Floats, Floats]:
        """The log prior, its gradient and its information. It adds one typical person to each group."""
        precisions, entries = self.precisions(x), self.group_positions[:, self.n_traits :]
        traces, curvatures = self._log_det_derivatives(precisions)
        typical, deviations = (
            np.einsum("kab,gab->gk", self.basis, self.covariances) / 2,
            (x - self.start) / WIDE,
        )
        deviations[entries] = 0.0
        value = (
            np.linalg.slogdet(precisions)[1].sum() / 2
            - np.vdot(typical, x[entries])
            - deviations @ deviations / 2
        )
        gradient, information = -deviations / WIDE, np.eye(len(x)) / WIDE**2
        gradient[entries], information[entries[:, :, None], entries[:, None]] = traces - typical, curvatures
        return float(value), gradient, information

    def gradients(self, local: Floats, persons: Ints) -> Floats:
        """These people's rows of `local` gradients, in terms of the whole vector."""
        rows = np.zeros((len(persons), len(self.start)))
        np.put_along_axis(rows, self.group_positions[self.groups[persons]], local[persons], axis=1)
        rows[:, self.slopes] = local[persons, : self.n_traits, None] * self.predictors.values[persons, None]
        return rows

    def in_local_terms(self, directions: Floats, persons: slice) -> Floats:
        """How far each row of `directions` moves these people: persons by rows by local parameters."""
        moves = directions[:, self.group_positions[self.groups[persons]]]
        moves[..., : self.n_traits] += (directions[:, self.slopes] @ self.predictors.values[persons].T).mT
        return moves.swapaxes(0, 1)

    def gradient(self, local: Floats) -> Floats:
        """The sum of everyone's `gradients`."""
        of_groups = np.array([np.bincount(self.groups, column) for column in local.T]).T
        return np.append(of_groups, local[:, : self.n_traits].T @ self.predictors.values)

    def information(self, local: Floats) -> Floats:
        """The sum of everyone's `local` information, in terms of the whole vector."""
        matrix = np.zeros((len(self.start),) * 2)
        entries = local.reshape(len(local), -1).T
        of_groups = np.array([np.bincount(self.groups, entry, len(self.means)) for entry in entries]).T
        places = self.group_positions[:, :, None], self.group_positions[:, None]
        matrix[places] = of_groups.reshape(-1, *local.shape[1:])
        for positions, members in zip(
            self.group_positions, self._members if self.slopes.size else (), strict=False
        ):
            blocks, values = local[members], self.predictors.values[members]
            for trait, slopes in enumerate(self.slopes):
                matrix[np.ix_(positions, slopes)] = blocks[:, trait].T @ values
                for other, others in enumerate(self.slopes):
                    matrix[np.ix_(slopes, others)] += values.T * blocks[:, trait, other] @ values
        matrix[self.group_positions.size :, : self.group_positions.size] = matrix[
            : self.group_positions.size, self.group_positions.size :
        ].T
        return matrix

    @cached_property
    def _members(self) -> list[Ints]:
        return np.split(np.argsort(self.groups, kind="stable"), np.bincount(self.groups).cumsum()[:-1])

    def _entries(self, matrices: Floats) -> Floats:
        return np.asarray(np.einsum("kab,gab->gk", self.basis, matrices) / self.basis.sum((1, 2)))

    def _log_det_derivatives(self, precisions: Floats) -> tuple[Floats, Floats]:
        """The gradient of half the log determinant in the entries, and minus its Hessian."""
        products = np.linalg.inv(precisions)[:, None] @ self.basis
        return np.einsum("gkaa->gk", products) / 2, np.einsum("gkab,glba->gkl", products, products) / 2
