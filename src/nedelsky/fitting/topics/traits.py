"""The normal distribution of the topics: a mean for each group, slopes on covariates, and one covariance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.arrow import Blocks
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.priors import Prior
from nedelsky.engine.propagation import Normals

# The correlations are those of `root @ root`, where `root` is symmetric with 1 on its diagonal. Any values
# give a valid matrix, perfect correlations lie at finite ones, and the order of the topics has no say.
MEANS, SLOPES, LOG_SDS, ROOT = "topic_means", "topic_slopes", "topic_log_sds", "topic_root"
# Topics usually correlate about this well. The prior matters only in a class.
USUAL = 0.8
PRIOR_SDS = {MEANS: 1.0, SLOPES: 3.0, LOG_SDS: 0.5, ROOT: 0.3}
STEP = 1e-6


@dataclass(frozen=True, eq=False)
class Traits:
    """Who is who.

    Attributes:
        groups: Each person's group, numbered from 0.
        stretches: Each group's multiple of the covariance.
        covariates: Persons by terms, centred and in units of about an SD. There may be no terms.
    """

    groups: Ints
    stretches: Floats
    covariates: Floats

    def normals(self, parameters: Parameters) -> Normals:
        means = parameters[MEANS][self.groups] + self.covariates @ parameters[SLOPES]
        covariance = covariance_of(parameters[LOG_SDS], parameters[ROOT])
        return Normals(means, covariance, self.stretches[self.groups], np.zeros((len(means), 0)))

    def by_group(self, values: Floats) -> Floats:
        """The sum over each group of `values`, which has a row for each person."""
        return np.column_stack([np.bincount(self.groups, each, len(self.stretches)) for each in values.T])

    def of_means(self, layout: Layout, weights: Floats, curvatures: Floats) -> Blocks:
        """The information on each group's means and the slopes, if its people had its mean `curvatures`."""
        at, n_groups = layout.positions, len(self.stretches)
        index = np.hstack([at[MEANS], np.tile(at[SLOPES].ravel(), (n_groups, 1))])
        terms = np.column_stack([np.ones(len(weights)), self.covariates])
        squares = np.array([terms[who].T * weights[who] @ terms[who] for who in self._members])
        blocks = np.einsum("gpq,gab->gpaqb", squares, curvatures)
        return index, blocks.reshape(n_groups, index.shape[1], -1)

    @cached_property
    def _members(self) -> list[Ints]:
        ends = np.bincount(self.groups, minlength=len(self.stretches)).cumsum()[:-1]
        return np.split(np.argsort(self.groups, kind="stable"), ends)


def starting_traits(means: Floats, covariance: Floats, n_terms: int) -> Parameters:
    """Parameters with these means, groups by topics, and this covariance, and slopes of 0."""
    sds = np.sqrt(np.diag(covariance))
    scaling = np.ones(len(sds))
    for _ in range(100):
        values, vectors = np.linalg.eigh(covariance * np.outer(scaling / sds, scaling / sds))
        root = vectors * np.sqrt(values.clip(0)) @ vectors.T
        scaling /= np.diag(root)
    slopes = np.zeros((n_terms, len(sds)))
    return {MEANS: means, SLOPES: slopes, LOG_SDS: np.log(sds), ROOT: root[np.tril_indices(len(sds), -1)]}


def trait_priors(layout: Layout, x: Floats) -> list[Prior]:
    """Centred on `x`."""
    places = {name: layout.positions[name].reshape(-1, 1) for name in (MEANS, SLOPES, LOG_SDS)}
    priors = [
        Prior(at, np.ones((1, 1, 1)), np.array([PRIOR_SDS[name]]), x[at]) for name, at in places.items()
    ]
    # The correlations share a part. Otherwise, many topics would pin their average.
    root = layout.positions[ROOT]
    identity, sd = np.eye(len(root)), PRIOR_SDS[ROOT]
    priors.append(
        Prior(root[None], identity[None], np.full(len(root), sd), x[root], learnt=sd**2 * (1 + identity))
    )
    return [prior for prior in priors if prior.index.size]


def usual_covariance(sds: Floats) -> Floats:
    return np.asarray((USUAL + (1 - USUAL) * np.eye(len(sds))) * np.outer(sds, sds))


def covariance_of(log_sds: Floats, entries: Floats) -> Floats:
    """From `LOG_SDS` and `ROOT`, which may have leading axes."""
    size = log_sds.shape[-1]
    root = np.zeros((*log_sds.shape, size))
    root[..., *np.tril_indices(size, -1)] = entries
    root = root + root.mT + np.eye(size)
    root *= (np.exp(log_sds) / np.linalg.norm(root, axis=-1))[..., None]
    return np.asarray(root @ root.mT)


def covariance_jacobian(log_sds: Floats, entries: Floats) -> Floats:
    """`LOG_SDS` and then `ROOT`, by the entries of the covariance."""
    values, steps = np.r_[log_sds, entries], STEP * np.eye(len(log_sds) + len(entries))
    above, below = (covariance_of(*np.hsplit(values + move, [len(log_sds)])) for move in (steps, -steps))
    return np.asarray((above - below).reshape(len(values), -1) / (2 * STEP))


def covariance_information(curvatures: Floats, weights: Floats) -> Floats:
    """Fisher's information on the covariance's entries, were these people's likelihoods normal."""
    size, flat = curvatures.shape[1], curvatures.reshape(len(curvatures), -1)
    products = (flat.T * weights @ flat).reshape((size,) * 4)
    return np.asarray(products.swapaxes(1, 2).reshape(size**2, -1) / 2)
