"""The folds of a cross-validation."""

import numpy as np
import pytest

import nedelsky as nd
from nedelsky.analysis.folds import person_folds

EXAM = nd.simulate(240, 6, seed=1, blanks="random")


@pytest.mark.parametrize("n_booklets", [3, 6])
def test_folds_do_not_fall_in_step_with_booklets_or_groups(n_booklets):
    right, turn = EXAM.responses.correct.astype(int), np.arange(240) % n_booklets
    rotated = nd.Responses.from_array(
        np.where(np.arange(6) == turn[:, None], -1, right), blank="not-administered"
    )
    for data in (rotated, nd.Responses.from_array(right, group=turn)):
        assert np.ptp(np.bincount(turn * 3 + person_folds(data, 3), minlength=3 * n_booklets)) <= 1
    assert person_folds(EXAM.responses, 3).tolist() == [0, 1, 2] * 80


def test_folds_keep_clusters_whole():
    school = np.arange(240) // 20
    folds = person_folds(nd.Responses.from_array(EXAM.responses.correct.astype(int), cluster=school), 3)
    assert not np.ptp(folds.reshape(12, 20), axis=1).any()
    assert np.bincount(folds).tolist() == [80, 80, 80]
