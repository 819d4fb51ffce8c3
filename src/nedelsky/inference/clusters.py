"""Who was sampled together, and how much that widens a test's null distribution (Rao and Scott, 1981)."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from nedelsky.arrays import Floats, Ints, distinct_rows
from nedelsky.data import Responses
from nedelsky.fitting.groups import named_clusters
from nedelsky.inference.sampling import ratio, replicate_shifts

# More clusters than this are dealt into this many, which are still independent and cost less.
MOST_CLUSTERS = 100
# A replicate moves a person if it does so by this share of the most that any does.
MOVED = 0.42
# People whose replicate weights move with this correlation are of one cluster.
ALIKE = 0.9
# With more patterns of replicate weights than this, each is taken as a cluster without comparing them.
MOST_COMPARED = 5000
# A cluster with more than this share of the information has nothing to be compared with.
ALONE = 0.99


def cluster_numbers(data: Responses) -> Ints | None:
    """Each person's cluster, as named or as the replicate weights show it. None if each was drawn alone."""
    if (clusters := named_clusters(data)) is None:
        if data.replicates is None:
            return None
        clusters = _moved_together(replicate_shifts(data))
    return clusters if clusters.max() + 1 < data.n_persons else None


def _moved_together(shifts: Floats) -> Ints:
    """Every replicate treats the people of one sampling unit alike, but for small adjustments."""
    limit = MOVED * np.abs(shifts).max(1, keepdims=True)
    firsts, pattern = distinct_rows(np.hstack([shifts > limit, shifts < -limit]))
    if len(firsts) > MOST_COMPARED:
        return pattern.astype(int)
    directions = ratio(shifts[firsts], np.linalg.norm(shifts[firsts], axis=1, keepdims=True))
    leader = np.arange(len(firsts))
    for number, direction in enumerate(directions):
        if leader[number] == number:
            leader[number:][directions[number:] @ direction > ALIKE] = number
    return np.unique(leader, return_inverse=True)[1][pattern]


def dealt(clusters: Ints) -> Ints:
    """The clusters numbered from 0, and merged into at most `MOST_CLUSTERS`."""
    return np.unique(clusters, return_inverse=True)[1] % MOST_CLUSTERS


def tested_clusters(data: Responses) -> Ints | None:
    """`cluster_numbers`, merged into few enough to test with."""
    clusters = cluster_numbers(data)
    return None if clusters is None else dealt(clusters)


class DesignEffect(NamedTuple):
    """What clustering does to some chi-square tests. Each array has a value for each test.

    Attributes:
        size: The statistic's mean over what it would be for independent people. NaN if it cannot be told.
        df: The degrees of freedom of that estimate, which is about the number of clusters.
        dimensions: The statistic's own degrees of freedom, which fall if some directions vary more.
    """

    size: Floats
    df: Floats
    dimensions: Floats | float = 1.0

    @classmethod
    def of(cls, totals: Floats, sizes: Floats, expected: Floats | float) -> DesignEffect:
        """For statistics that are the squared length of a sum over the clusters.

        Args:
            totals: Tests by clusters by directions: each cluster's part of the sum.
            sizes: Tests by clusters: how much information each has.
            expected: Each statistic's mean for independent people.
        """
        shares = ratio(sizes, sizes.sum(1, keepdims=True))
        centred = totals - shares[..., None] * totals.sum(1, keepdims=True)
        centred *= np.sqrt(leverage_correction(shares))[..., None]
        scatter = centred.mT @ centred if totals.shape[2] < totals.shape[1] else centred @ centred.mT
        trace, df = np.einsum("tpp->t", scatter), cluster_df(shares, shares)
        # The square of an estimated covariance is too large by its noise, which this takes out.
        of_square = (np.square(scatter).sum((1, 2)) - trace**2 / df) * ratio(df**2, (df - 1) * (df + 2))
        dimensions = np.nan_to_num(ratio(trace**2, of_square.clip(0)), nan=np.inf).clip(1, totals.shape[2])
        return cls(ratio(trace, np.asarray(expected)), df, dimensions)

    @property
    def inflation(self) -> Floats:
        """What a variance is multiplied by. Clustering is never taken to add information."""
        return np.maximum(self.size, 1.0)

    def p(self, simple: Floats, chi_square: Floats, df: Floats | float = 1.0, *, sides: int = 2) -> Floats:
        """The p-values, from F, and no smaller than the `simple` ones. One side of a z has half the tail."""
        top = np.minimum(self.dimensions, df)
        tail = fdtrc(top, top * self.df, chi_square / df / np.maximum(self.size, 1e-12))
        return np.asarray(np.maximum(simple, tail * sides / 2))


def leverage_correction(leverages: Floats) -> Floats:
    """The factor that undoes what leverage takes from a squared residual (Bell and McCaffrey, 2002)."""
    return 1 / np.where(leverages > ALONE, np.nan, 1 - leverages)


def cluster_df(variances: Floats, leverages: Floats) -> Floats:
    """Satterthwaite's degrees of freedom for a sum of squares over the last axis. G equal ones give G - 1."""
    return ratio(variances.sum(-1) ** 2, (variances**2 * leverage_correction(leverages)).sum(-1)).clip(1)
