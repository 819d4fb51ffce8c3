"""The effect of each cluster on its people's abilities, which plausible values must carry.

The regression gives each group's residual variance. Here that is split into a part between clusters and a
part within them. A cluster has one standard normal effect, which each group's SD between clusters multiplies.
"""

from dataclasses import dataclass, replace

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.fitting.groups import named_clusters
from nedelsky.inference.regression.conditioning import Conditioning
from nedelsky.inference.regression.design_variance import leverages
from nedelsky.inference.regression.estimation import Point
from nedelsky.inference.regression.predictors import dummies, means_by

# The least share of the residual variance that stays within clusters.
LEAST_WITHIN = 0.05
# A usual share between clusters, for weighing large clusters against small ones.
TYPICAL_SHARE = 0.2
# Each group's share is drawn towards that of all groups, which counts as this many of its own clusters.
POOLED_CLUSTERS = 5
# Beyond this many groups, their shares of a cluster are too thin to be worth a term each.
MOST_MIXED_GROUPS = 20
NEWTON_STEPS = 2


def clusters_of(data: Responses) -> Ints | None:
    """Each person's cluster. If only replicate weights are given, people whom they treat alike are one."""
    if (clusters := named_clusters(data)) is None:
        if data.replicates is None:
            return None
        clusters = _treated_alike(data, data.replicates)
    return clusters if 0 < clusters.max() < data.n_persons - 1 else None


def _treated_alike(data: Responses, replicates: Floats) -> Ints:
    """A replicate raises a weight, lowers it or leaves it, give or take its adjustments for nonresponse."""
    full = np.ones(data.n_persons) if "weight" not in data.persons else data.persons["weight"].to_numpy()
    rng, codes = np.random.default_rng(0), np.zeros(data.n_persons, np.int64)
    for column in replicates.T:
        changes = np.where(full > 0, column * full.sum() / column.sum() / np.where(full > 0, full, 1) - 1, 0)
        codes += (
            (np.abs(changes) > 0.3 * min(np.abs(changes).max(), 1))
            * np.where(changes > 0, 1, -1)
            * rng.integers(2**40)
        )
    return np.unique(codes, return_inverse=True)[1]


def composition(model: Conditioning, clusters: Ints, weights: Floats) -> Floats:
    """Persons by terms: their cluster's mean of each term that varies within clusters (Mundlak, 1978).

    Without these, a cluster's effect would take up a part of the terms' own.
    """
    values = model.predictors.without_components
    if len(model.means) <= MOST_MIXED_GROUPS:
        values = np.hstack([values, dummies(model.groups)])
    means = means_by(clusters, values, weights)[clusters]
    return means[:, weights @ (values - means) ** 2 > 1e-9 * weights.sum()]


@dataclass(frozen=True, eq=False)
class ClusterEffects:
    """The posterior of the effects, by Laplace's method.

    Attributes:
        clusters, weights: One for each person. A cluster's weights add up to its effective size.
        removed: For each group, the part of the regression's residual variance that is between clusters.
        between, between_se: That variance, allowing for what the regression has absorbed of it.
        point: The model within clusters, with the effects near their mode as its offsets.
    """

    clusters: Ints
    weights: Floats
    removed: Floats
    between: Floats
    between_se: Floats
    point: Point

    @classmethod
    def of(cls, point: Point, clusters: Ints) -> ClusterEffects:
        model, weights = point.model, point.weights
        squares = np.bincount(clusters, weights**2)
        scaled = weights * (np.bincount(clusters, weights) / np.where(squares, squares, 1.0))[clusters]
        found = cls(clusters, scaled, *_variances_between(point, clusters, scaled), point)
        loadings = _loadings(model, point.x, found.between)
        x = found.within(point.x)
        for _ in range(NEWTON_STEPS):
            modes = found._posterior(model.predictions(point.x), loadings)[0]
            problem = replace(point.problem, model=replace(model, offsets=loadings * modes[clusters, None]))
            found = replace(found, point=problem.at(x, problem.grid_for(x, found.point.grid)))
        return found

    def within(self, x: Floats) -> Floats:
        """The regression's parameters, less the variance between clusters."""
        model = self.point.model
        precisions = model.precisions(x)
        total = np.linalg.inv(precisions)[:, 0, 0]
        # Only this entry changes, since the propensity depends on the cluster through ability alone.
        precisions[:, 0, 0] += 1 / np.maximum(total - self.removed, LEAST_WITHIN * total) - 1 / total
        return model.with_precisions(x, precisions)

    def drawn(self, model: Conditioning, x: Floats, rng: np.random.Generator) -> tuple[Conditioning, Floats]:
        """The model within clusters and its parameters, from the regression's and a draw of the effects."""
        between = self.between + self.between_se * rng.standard_normal(len(self.between))
        loadings = _loadings(model, x, between)
        means, precisions = self._posterior(model.predictions(x), loadings)
        effects = means + rng.standard_normal(len(means)) / np.sqrt(precisions)
        return replace(model, offsets=loadings * effects[self.clusters, None]), self.within(x)

    def _posterior(self, predictions: Floats, loadings: Floats) -> tuple[Floats, Floats]:
        """Each effect's mean and precision. A person's log-likelihood is taken as quadratic in their mean."""
        point, traits = self.point, slice(self.point.model.n_traits)
        loaded_information = np.einsum("nab,nb->na", point.information[:, traits, traits], loadings)
        shifts = predictions - point.model.predictions(point.x)
        gradients = (point.gradients[:, traits] * loadings - loaded_information * shifts).sum(1)
        precisions = 1 + np.bincount(
            self.clusters, self.weights * (loaded_information * loadings).sum(1)
        ).clip(0)
        return np.bincount(self.clusters, self.weights * gradients) / precisions, precisions


def _loadings(model: Conditioning, x: Floats, variances: Floats) -> Floats:
    """Persons by traits: the change in their means for an effect that has these variances in ability."""
    covariances = np.linalg.inv(model.precisions(x))[:, 0]
    return np.asarray((covariances / covariances[:, :1] * np.sqrt(variances.clip(0))[:, None])[model.groups])


def _variances_between(point: Point, clusters: Ints, scaled: Floats) -> tuple[Floats, Floats, Floats]:
    """`removed`, `between` and `between_se`, by the method of moments.

    For two people of one cluster, the expected product of their gradients in its effect is the variance
    times the product of their informations.
    """
    model, weights, traits = point.model, point.weights, slice(point.model.n_traits)
    total, n_groups = np.linalg.inv(model.precisions(point.x))[:, 0, 0], len(model.means)
    # In this unit, the variance is a share of the total.
    unit = _loadings(model, point.x, total)
    gradients = scaled * (point.gradients[:, traits] * unit).sum(1)
    information = scaled * np.einsum("na,nab,nb->n", unit, point.information[:, traits, traits], unit).clip(0)
    pairs, cells = np.unique(clusters * n_groups + model.groups, return_inverse=True)
    cluster, group = np.divmod(pairs, n_groups)
    square = np.bincount(cells, gradients).astype(float) ** 2
    diagonal = np.bincount(cells, gradients**2)
    expected = (np.bincount(cells, information) ** 2 - np.bincount(cells, information**2)).clip(0)
    restored = square / (1 - leverages(model, clusters, weights)[cluster])

    # A cell counts by its weight, times the square of the reliability of its mean.
    counts = np.bincount(cells, weights) * (expected > 1e-9) / (1 / TYPICAL_SHARE + np.sqrt(expected)) ** 2
    sums = np.bincount(group, counts * expected) + 1e-300
    n_cells = np.bincount(group, expected > 1e-9)
    unpooled_share = n_cells / (n_cells + POOLED_CLUSTERS)

    def shares(products: Floats) -> Floats:
        each = np.bincount(group, counts * products) / sums
        return np.asarray(
            unpooled_share * each + (1 - unpooled_share) * (n_cells @ each) / max(n_cells.sum(), 1)
        )

    between = shares(restored - diagonal)
    residuals = counts * (restored - diagonal - between[group] * expected)
    errors = np.sqrt(np.bincount(group, residuals**2)) / sums * unpooled_share
    return total * shares(square - diagonal).clip(0, 1 - LEAST_WITHIN), total * between, total * errors
