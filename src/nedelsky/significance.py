"""Tail chances, allowing for the number of tests, and verdicts."""

import numpy as np
import polars as pl
from scipy.special import chdtri, gammaincc

from nedelsky.arrays import Bools, Floats, Numbers

LEVEL = 0.05
# A gamma distribution with this skewness is normal for all purposes.
_SYMMETRIC = 1e-2


def holm(p: Floats) -> Floats:
    """Holm's adjusted p-values. A NaN is no test: it stays, and is not counted."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1.0)
    return adjusted


def critical(p: Floats, df: Floats | float = 1.0) -> Floats:
    """The chi-square that the first of these tests must reach under Holm's adjustment."""
    return np.asarray(chdtri(df, LEVEL / max(np.isfinite(p).sum(), 1)))


def verdicts(p: Floats, found: Bools, has_power: Bools) -> pl.Series:
    """True where a fault was `found`, and false where a test ran that could have found one. Else null."""
    return pl.Series(found).scatter(np.flatnonzero(np.isnan(p) | ~(found | has_power)), None)


def upper_tail(z: Numbers, skewness: Numbers) -> Floats:
    """The chance of exceeding `z` SDs above the mean, from the gamma distribution of that skewness.

    A negative skewness counts as none, since its gamma would call the largest values impossible.
    """
    shape = 4 / np.maximum(skewness, _SYMMETRIC) ** 2
    return np.asarray(gammaincc(shape, np.maximum(shape + z * np.sqrt(shape), 0.0)))
