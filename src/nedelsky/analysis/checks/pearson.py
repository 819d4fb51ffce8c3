"""Pearson's statistic for each item's table of bands by categories, and its null distribution."""

from typing import NamedTuple

import numpy as np

from nedelsky.analysis.checks.answers import RAREST
from nedelsky.analysis.checks.rest_scores import cluster_residuals, merged
from nedelsky.arrays import Floats
from nedelsky.engine.likelihood import Evaluation
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.result import Fit
from nedelsky.inference.clusters import DesignEffect
from nedelsky.inference.sampling import ratio
from nedelsky.inference.shrunken import posterior_precision
from nedelsky.models.family import Family

# Within a band, the rarest categories are pooled until this many people are expected to choose them.
SPARSE = 2.0
# With fewer degrees of freedom than this left after fitting, there is nothing to test.
FEWEST_DF = 0.5


class Bands(NamedTuple):
    """Each array is items by bands, and 0 where an item has no such band.

    Attributes:
        sizes: The effective number of people.
        observed, expected: The share of each category.
        people: The weight at each node.
    """

    sizes: Floats
    observed: Floats
    expected: Floats
    people: Floats

    @property
    def variances(self) -> Floats:
        """Those of the observed shares."""
        return _over(self.expected * (1 - self.expected).clip(0), self.sizes[..., None])


def pearson(fit: Fit, marginal: MarginalModel, here: Evaluation, bands: Bands) -> tuple[Floats, Floats]:
    """The statistic, scaled to the chi-square that has its mean and variance, and that one's df."""
    pools = _pools(bands.expected * bands.sizes[..., None])
    observed, expected = (
        np.einsum("ibpc,ibc->ibp", pools, each) for each in (bands.observed, bands.expected)
    )
    reciprocals, cells = _over(np.ones(1), expected), (expected > 0).sum(2)
    statistic = np.einsum("ib,ibp->i", bands.sizes, (observed - expected) ** 2 * reciprocals)
    # With known parameters the mean is `df` and the variance `2 df + excess` (Haldane).
    df = (cells - 1).clip(0).sum(1)
    excess = _over(reciprocals.sum(2) - cells**2 - 2 * cells + 2, bands.sizes).sum(1)
    trace, of_square = _absorbed(fit, marginal, here, bands.people, pools * np.sqrt(reciprocals)[..., None])
    mean = np.where(df - trace > FEWEST_DF, df - trace, np.nan)
    scale = (df - 2 * trace + of_square) / mean * (1 + excess.clip(0) / (2 * df.clip(1)))
    return statistic / scale, mean / scale


def design_effect(
    fit: Fit, marginal: MarginalModel, here: Evaluation, bands: Bands, counts: Floats
) -> DesignEffect:
    """From `counts` by items, clusters, bands and categories.

    Most of a cluster's own effect on an item goes into the item's estimates. So each cluster's standardised
    residuals are taken less what fitting absorbs of them.
    """
    pools = _pools(bands.expected * bands.sizes[..., None])
    expected = np.einsum("ibpc,ibc->ibp", pools, bands.expected)
    cells = pools * np.sqrt(_over(np.ones(1), expected))[..., None]
    scaled = cells * _over(np.sqrt(bands.sizes), counts.sum((1, 3)))[..., None, None]
    totals = np.einsum("ibpc,igbc->igbp", scaled, cluster_residuals(counts)).reshape(*counts.shape[:2], -1)
    mean = ((expected > 0).sum(2) - 1.0).clip(0).sum(1)
    precision = posterior_precision(fit, marginal, here)
    roots = bands.people / np.sqrt(bands.people.sum(2, keepdims=True) + RAREST)
    for family in fit.measurement.families:
        items, moves = family.items, _moves(fit, family, roots, cells)
        hat = moves @ precision.covariance(family.gather(marginal.layout.positions)) @ moves.mT
        totals[items] -= totals[items] @ hat
        mean[items] += np.einsum("ipq,ipq->i", hat, hat) - 2 * np.einsum("ipp->i", hat)
    return DesignEffect.of(totals, counts.sum((2, 3)), mean.clip(0))


def _moves(fit: Fit, family: Family, roots: Floats, cells: Floats) -> Floats:
    """Items by standardised cells by parameters: the derivatives of the expected counts."""
    items, curves = family.items, family.curves(family.gather(fit.parameters), fit.grid.theta.nodes)
    of_shares = (curves.dlog * curves.prob[:, None] @ roots[items, None].mT).swapaxes(1, 3)
    moves = cells[items, ..., : family.n_categories] @ of_shares
    return np.asarray(moves.reshape(len(items), -1, of_shares.shape[3]))


def _over(top: Floats, bottom: Floats) -> Floats:
    return np.nan_to_num(ratio(top, bottom))


def _pools(expected: Floats) -> Floats:
    """Items by bands by pools by categories: 1 where the pool has the category."""
    order = expected.argsort(2)
    pool_of = np.take_along_axis(merged(np.take_along_axis(expected, order, 2), SPARSE), order.argsort(2), 2)
    return np.asarray(pool_of[:, :, None] == np.arange(expected.shape[2])[:, None], float)


def _absorbed(fit: Fit, marginal: MarginalModel, here: Evaluation, people: Floats, cells: Floats) -> Floats:
    """The traces of each item's hat matrix and of its square: how much of the residuals fitting removed.

    A parameter that its prior holds in place removes nothing, so a count of the parameters would not do.
    `cells` turns a band's shares into its standardised cells.
    """
    spread = posterior_precision(fit, marginal, here)
    traces, roots = np.zeros((2, len(people))), people / np.sqrt(people.sum(2, keepdims=True) + RAREST)
    for family in fit.measurement.families:
        items, moves = family.items, _moves(fit, family, roots, cells)
        hat = spread.covariance(family.gather(marginal.layout.positions)) @ moves.mT @ moves
        traces[:, items] = np.einsum("ipp->i", hat), np.einsum("ipq,iqp->i", hat, hat)
    return traces
