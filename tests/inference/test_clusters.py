"""Clusters and design effects."""

import numpy as np
import pytest
from scipy.stats import ttest_1samp

import nedelsky as nd
from nedelsky.inference.clusters import DesignEffect, cluster_numbers


def test_one_direction_gives_students_t():
    totals = np.random.default_rng(0).normal(0.5, 3, 12)
    effect = DesignEffect.of(totals[None, :, None], np.ones((1, 12)), 12.0)
    assert effect.p(np.zeros(1), totals.sum() ** 2 / 12) == pytest.approx(ttest_1samp(totals, 0).pvalue)


def test_people_drawn_alone_are_no_clusters():
    weights = np.random.default_rng(0).exponential(size=(200, 60))
    assert cluster_numbers(nd.Responses.from_array(np.eye(200, 3, dtype=int), replicates=weights)) is None
