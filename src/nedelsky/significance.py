"""Tail chances, and allowing for the number of tests."""

import numpy as np
from scipy.special import gammaincc

from nedelsky.arrays import Floats

LEVEL = 0.05
# A gamma distribution with this skewness is normal for all purposes.
_SYMMETRIC = 1e-2


def holm(p: Floats) -> Floats:
    """Holm's adjusted p-values. A NaN is no test: it stays, and is not counted."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1.0)
    return adjusted


def upper_tail(z: Floats, skewness: Floats) -> Floats:
    """The chance of exceeding `z` SDs above the mean, from the gamma distribution of that skewness.

    A negative skewness counts as none, since its gamma would call the largest values impossible.
    """
    shape = 4 / np.maximum(skewness, _SYMMETRIC) ** 2
    return np.asarray(gammaincc(shape, np.maximum(shape + z * np.sqrt(shape), 0.0)))
