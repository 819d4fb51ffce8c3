"""Two groups on an item with several marks: Mantel's (1963) test, and Liu and Agresti's (1996) odds."""

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.inference.sampling import ratio


def mantel(focal: Floats, reference: Floats, scores: Floats) -> tuple[float, float]:
    """The focal group's total score less what its strata would give, and the variance of that.

    The counts are strata by levels, and `scores` has one for each level.
    """
    both = focal + reference
    n_focal, n = focal.sum(1), both.sum(1).clip(1e-300)
    centred = scores - (both @ scores / n)[:, None]
    variances = (both * centred**2).sum(1) * (n_focal / n) * (1 - n_focal / n) / np.maximum(n - 1, 1) * n
    return float((focal * centred).sum()), float(variances.sum().round(12))


def cumulative_log_odds(focal: Floats, reference: Floats) -> tuple[float, float, float]:
    """The common log-odds ratio of earning any score or more, its SE, and its SE if the groups were alike.

    The counts are strata by levels, lowest first. With two levels the ratio is Mantel and Haenszel's.
    """
    is_matched = focal.any(1) & reference.any(1)
    focal, reference = focal[is_matched], reference[is_matched]
    n1, n2 = focal.sum(1, keepdims=True), reference.sum(1, keepdims=True)
    # Strata by cuts, from the top: how many are above the cut.
    x1, x2 = (counts[:, :0:-1].cumsum(1) for counts in (focal, reference))
    top, bottom = (
        (a * (n - b).clip(0) / (n1 + n2)).sum().round(12) for a, b, n in ((x1, x2, n2), (x2, x1, n1))
    )
    # For each cut: its own count, and twice those of the cuts above it.
    up_to1, up_to2 = (2 * x.cumsum(1) - x for x in (x1, x2))

    def variance(odds: float) -> Floats:
        """That of `top - odds * bottom`."""
        first = odds * (1 - x1 / n1) * up_to2 * (1 + (odds - 1) * x2 / n2)
        second = up_to1 * (1 - x2 / n2) * (odds - (odds - 1) * x1 / n1)
        return np.asarray((n1 * n2 / (n1 + n2) ** 2 * (first + second)).sum().clip(0))

    null_se = float(ratio(np.sqrt(variance(1.0)), np.asarray((top + bottom) / 2)))
    if not (top and bottom):
        return np.nan, np.nan, null_se
    return float(np.log(top / bottom)), float(np.sqrt(variance(top / bottom)) / top), null_se
