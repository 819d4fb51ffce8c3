"""Rubin's rules."""

import numpy as np
import pytest

import nedelsky as nd


def test_pooling_follows_rubins_rules():
    # Between 1 and within 4, so the total is 4 + 4/3, of which a quarter is from imputing.
    estimates, variances = [1.0, 2.0, 3.0], [3.0, 4.0, 5.0]
    assert nd.pool(estimates, variances) == pytest.approx((2, np.sqrt(16 / 3), 2 / 0.25**2, 0.25))
    observed = 11 / 13 * 10 * 0.75
    assert nd.pool(estimates, variances, df=10).df == pytest.approx(1 / (1 / 32 + 1 / observed))
    assert nd.pool([1.0, 1.0], [4.0, 4.0]) == (1, 2, np.inf, 0)
    with pytest.raises(nd.InputError, match="two or more"):
        nd.pool([1.0], [1.0])
