"""Holm's adjustment and tail probabilities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from nedelsky.significance import holm, upper_tail


def test_holm_steps_down_and_passes_over_missing_tests():
    assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9])), [0.09, np.nan, 0.04, 0.09, 0.9])


def test_the_tail_is_exact_for_chi_square_and_nearly_so_for_the_normal():
    x = np.array([1.0, 8.0, 30.0])
    assert_allclose(upper_tail((x - 8) / 4, np.ones(3)), stats.chi2.sf(x, 8))
    assert upper_tail(np.array(3.0), np.array(-1.0)) == pytest.approx(stats.norm.sf(3), rel=0.06)
