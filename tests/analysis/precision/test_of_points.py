"""The reliability of the points, against the correlation of two simulated parallel forms."""

import numpy as np
import pytest

import nedelsky as nd


@pytest.mark.parametrize(
    ("n_choices", "essays"),
    [(14, [(20, 0.7)]), (10, [(50, 1.2)]), (40, [(5, 0.8)] * 3), (0, [(10, 0.8), (30, 0.6), (5, 1.0)])],
)
def test_a_heavy_essay_neither_lowers_nor_raises_it(n_choices, essays):
    rng = np.random.default_rng(0)
    theta, intercepts = rng.normal(size=4000), rng.normal(0.5, 1, n_choices)

    def form():
        right = rng.logistic(size=(4000, n_choices)) < 1.1 * theta[:, None] + intercepts
        marks = [
            (most * (0.55 + 0.15 * rng.normal(theta, noise))).round().clip(0, most) for most, noise in essays
        ]
        return np.column_stack([right, *marks])

    first, second = form(), form()
    data = nd.Responses.from_array(first, max_score=[1] * n_choices + [most for most, _ in essays])
    parallel = np.corrcoef(first.sum(1), second.sum(1))[0, 1]
    assert nd.review(nd.fit(data, se=False)).sitting.reliability == pytest.approx(parallel, abs=0.03)
