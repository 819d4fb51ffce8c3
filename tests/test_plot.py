"""The plots, against values worked out from the sheets."""

import numpy as np
import pytest

import nedelsky as nd


@pytest.fixture(scope="module")
def data():
    return nd.simulate(1200, 12, seed=2, gap=0.3, blanks="time").responses


@pytest.fixture(scope="module")
def fit(data):
    return nd.fit(data).marked(pass_mark=6)


def test_the_bars_count_the_scores_and_the_mark_stands_below_the_first_pass(data, fit):
    axes = nd.plot.scores(fit).axes[0]
    expected = np.bincount(data.correct.sum(1)[data.present], minlength=13)
    assert [bar.get_height() for bar in axes.patches] == expected.tolist()
    assert axes.lines[0].get_xdata()[0] == 5.5


def test_the_information_is_that_of_the_table(fit):
    lines, table = nd.plot.information(fit).axes[0].lines, nd.information(fit).test
    for line, name in zip(lines, ("subset", "option", "right_wrong"), strict=True):
        np.testing.assert_allclose(line.get_xydata(), table["theta", name].to_numpy())


def test_the_curves_of_stopping_are_shares_of_the_sheets(data, fit):
    unreached = data.cells == nd.Cell.NOT_REACHED
    np.testing.assert_allclose(nd.plot.not_reached(fit).axes[0].lines[0].get_ydata(), unreached.mean(0))
    right = data.correct[~unreached[:, -1]].mean(0)
    np.testing.assert_allclose(nd.plot.finishers(fit).axes[0].lines[0].get_ydata(), right)


def test_the_groups_dots_are_their_means(fit):
    assert list(nd.plot.groups(fit).axes[0].lines[0].get_xdata()) == fit.groups["mean"].to_list()


def test_the_dots_lie_on_the_curves_of_the_true_model():
    fit = nd.fit(nd.simulate(20_000, 30, seed=1, model="nedelsky").responses, "nedelsky", se=False)
    lines = nd.plot.item(fit, "q05").axes[0].lines
    for curve, dots in zip(lines[:8:2], lines[1:8:2], strict=True):
        x, y = np.array(dots.get_data(), float)
        assert len(x) > 5
        assert np.abs(np.interp(x, *curve.get_data()) - y).max() < 0.04
