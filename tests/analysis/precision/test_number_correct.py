"""The table from the number correct to ability."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import binom, norm
from small_fits import stated

import nedelsky as nd


def test_the_table_is_exact_in_the_tails_of_a_long_test():
    fit = stated("3pl", 300, slope=[1.5] * 300, intercept=[0] * 300, logit_guessing=[0] * 300)
    theta = np.linspace(-9, 9, 1801)
    joint = binom.pmf(np.arange(301)[:, None], 300, 0.5 + expit(1.5 * theta) / 2) * norm.pdf(theta) * 0.01
    found = nd.number_correct(fit)
    assert found["share"][0] < 1e-80
    assert_allclose(found["share"], joint.sum(1), rtol=1e-5)
    assert_allclose(found["theta"], joint @ theta / joint.sum(1), atol=1e-5)


def test_a_count_that_points_beyond_the_nodes_gets_no_ability():
    theta = nd.number_correct(stated("2pl", 100, slope=[1] * 100, intercept=[8] * 100))["theta"]
    assert theta[:30].is_null().all()
    assert theta[80:].is_not_null().all()


def test_the_number_correct_gives_the_rasch_scores_in_groups_and_booklets():
    exam = nd.simulate(400, 10, seed=2, model="rasch", gap=1.0).responses
    booklet, right = np.arange(400) // 2 % 2, exam.correct.astype(int)
    right[booklet == 0, :4] = right[booklet == 1, 8:] = -1
    data = nd.Responses.from_array(
        right, group=exam.persons["group"], booklet=booklet, blank="not-administered"
    )
    fit = nd.fit(data, "rasch", se=False)
    scores = fit.scores().with_columns(data.persons["booklet"])
    both = scores.join(nd.number_correct(fit), ["booklet", "n_correct"])
    assert both.height == 400
    assert_allclose(both["theta", "theta_se"], both["theta_right", "theta_se_right"], atol=1e-5)
