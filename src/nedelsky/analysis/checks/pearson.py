"""Pearson's statistic for each item's table of bands by categories, and its null distribution."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nedelsky.analysis.checks.rest_scores import cluster_residuals, merged
from nedelsky.arrays import Floats
from nedelsky.inference.clusters import DesignEffect
from nedelsky.inference.hat_matrix import HatBlocks
from nedelsky.inference.sampling import ratio

# Within a band, the rarest categories are pooled until this many people are expected to choose them.
SPARSE = 2.0
# With fewer degrees of freedom than this left after fitting, there is nothing to test.
FEWEST_DF = 0.5


class Bands(NamedTuple):
    """People in bands of rest score. Each array starts with items by bands, and is 0 for an unused band.

    Attributes:
        sizes: The effective number of people.
        observed, expected: The share of each category.
        people: The weight of the people at each of `FittedModel.abilities`.
    """

    sizes: Floats
    observed: Floats
    expected: Floats
    people: Floats

    @property
    def variances(self) -> Floats:
        """Those of the observed shares."""
        return _over(self.expected * (1 - self.expected).clip(0), self.sizes[..., None])


class Pearson:
    """The test of each item's table, with rare categories pooled.

    Fitting pulls the expected counts towards the observed ones, which lowers the statistic. The hat matrix
    says by how much. A count of the parameters would not, since one that its prior holds removes nothing.
    """

    def __init__(self, bands: Bands, hat_blocks: Callable[[Floats, Floats], list[HatBlocks]]) -> None:
        self.bands, pools = bands, _pools(bands.expected * bands.sizes[..., None])
        self.observed, self.expected = (
            np.einsum("ibpc,ibc->ibp", pools, each) for each in (bands.observed, bands.expected)
        )
        self.reciprocals, self.n_cells = _over(np.ones(1), self.expected), (self.expected > 0).sum(2)
        # The degrees of freedom that each item would have if its parameters were known.
        self.df = (self.n_cells - 1.0).clip(0).sum(1)
        # This turns a band's shares into standardised cells.
        self.cells = pools * np.sqrt(self.reciprocals)[..., None]
        self.hats = hat_blocks(bands.people, self.cells)

    def statistic(self) -> tuple[Floats, Floats]:
        """The statistic, scaled to the chi-square that has its mean and variance, and that one's df."""
        sizes, df, n_cells = self.bands.sizes, self.df, self.n_cells
        statistic = np.einsum("ib,ibp->i", sizes, (self.observed - self.expected) ** 2 * self.reciprocals)
        # With known parameters the mean is `df` and the variance `2 df + excess` (Haldane).
        excess = _over(self.reciprocals.sum(2) - n_cells**2 - 2 * n_cells + 2, sizes).sum(1)
        trace, trace_of_square = self._traces()
        mean = np.where(df - trace > FEWEST_DF, df - trace, np.nan)
        scale = (df - 2 * trace + trace_of_square) / mean * (1 + excess.clip(0) / (2 * df.clip(1)))
        return statistic / scale, mean / scale

    def design_effect(self, counts: Floats) -> DesignEffect:
        """What clustering does to the statistic, from `counts` by items, clusters, bands and categories.

        Most of a cluster's effect on an item goes into the item's estimates. So the part of each cluster's
        standardised residuals that the hat matrix accounts for is taken out.
        """
        scaled = self.cells * _over(np.sqrt(self.bands.sizes), counts.sum((1, 3)))[..., None, None]
        totals = np.einsum("ibpc,igbc->igbp", scaled, cluster_residuals(counts))
        totals = totals.reshape(*counts.shape[:2], -1)
        for items, jacobian, covariance in self.hats:
            totals[items] -= totals[items] @ (jacobian @ covariance @ jacobian.mT)
        trace, trace_of_square = self._traces()
        return DesignEffect.of(totals, counts.sum((2, 3)), (self.df + trace_of_square - 2 * trace).clip(0))

    def _traces(self) -> Floats:
        """Those of each item's hat matrix and of its square."""
        traces = np.zeros((2, len(self.df)))
        for items, jacobian, covariance in self.hats:
            hat = covariance @ jacobian.mT @ jacobian
            traces[:, items] = np.einsum("ipp->i", hat), np.einsum("ipq,iqp->i", hat, hat)
        return traces


def _over(top: Floats, bottom: Floats) -> Floats:
    """The ratio, or 0 where there is nothing to divide by."""
    return np.nan_to_num(ratio(top, bottom))


def _pools(expected: Floats) -> Floats:
    """Items by bands by pools by categories: 1 where the pool has the category."""
    order = expected.argsort(2)
    pool_of = np.take_along_axis(merged(np.take_along_axis(expected, order, 2), SPARSE), order.argsort(2), 2)
    return np.asarray(pool_of[:, :, None] == np.arange(expected.shape[2])[:, None], float)
