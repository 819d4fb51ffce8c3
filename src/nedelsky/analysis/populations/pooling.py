"""Rubin's rules for combining analyses of plausible values."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nedelsky.arrays import Floats
from nedelsky.errors import InputError


class Pooled(NamedTuple):
    """What `pool` found. Each attribute has the shape of one analysis's estimates.

    Attributes:
        estimate: The mean over the plausible values.
        se: Its standard error, from sampling and from measurement.
        df: The degrees of freedom for Student's t.
        missing_share: The share of the variance that comes from measurement.
    """

    estimate: Floats
    se: Floats
    df: Floats
    missing_share: Floats


def pool(estimates: ArrayLike, variances: ArrayLike, df: ArrayLike = np.inf) -> Pooled:
    """Combine one analysis of each plausible value.

    Args:
        estimates: A row for each plausible value.
        variances: Their squared standard errors, in the same shape.
        df: The degrees of freedom of one analysis, for Barnard and Rubin's (1999) small-sample form.

    Returns:
        The pooled `estimate`, with its `se`, `df` and `missing_share`.

    Example:
        >>> pooled = pool([1.0, 2.0, 3.0], [4.0, 4.0, 4.0])
        >>> f"{pooled.estimate} ({pooled.se:.3f}), {pooled.df:.0f} df"
        '2.0 (2.309), 32 df'
    """
    estimates, variances, df = (np.asarray(each, float) for each in (estimates, variances, df))
    if estimates.shape != variances.shape or estimates.ndim == 0 or len(estimates) < 2:
        raise InputError(
            "Pooling needs estimates and variances of one shape, with a row for each of two or more "
            f"plausible values. Their shapes are {estimates.shape} and {variances.shape}."
        )
    if (variances < 0).any() or (df <= 0).any():
        raise InputError("Pooling needs variances of 0 or more, and degrees of freedom above 0.")
    count = len(estimates)
    between = (1 + 1 / count) * estimates.var(0, ddof=1)
    total = variances.mean(0) + between
    share = between / np.where(total == 0, 1.0, total)
    with np.errstate(divide="ignore"):
        freedom = 1 / (share**2 / (count - 1) + (1 + 2 / (df + 1)) / df / (1 - share).clip(1e-300))
    return Pooled(estimates.mean(0), np.sqrt(total), freedom, share)
