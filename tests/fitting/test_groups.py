"""Which group sets the scale, and which groups are on it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nedelsky as nd


def grouped(groups, given=True, n_items=24, seed=1):
    """A simulated exam in groups that do not differ, with only the `given` cells administered."""
    data = nd.simulate(len(groups), n_items, seed=seed).responses
    cells = np.where(given, data.cells, nd.Cell.NOT_ADMINISTERED).astype(np.int8)
    return nd.Responses(data.items, cells, data.persons.with_columns(group=np.array(groups)))


def booklets(ranges, size=300):
    """Each group answers one range of the items."""
    groups = np.repeat(list(ranges), size)
    return grouped(groups, np.array([[item in ranges[group] for item in range(24)] for group in groups]))


@pytest.mark.parametrize("size", [1, 3, 12])
def test_a_small_first_group_does_not_set_the_scale(size):
    fit = nd.fit(grouped(["a"] * size + ["b"] * 400))
    assert fit.reference_group == "b"
    assert abs(fit.scores()["theta"].mean()) < 0.05
    assert (fit.groups["sd"][0] is None) == (size == 1)
    assert any("too small to carry it" in note for note in fit.notes)


@pytest.mark.parametrize("sizes", [(40, 900), (12, 15)])
def test_an_ordinary_first_group_does(sizes):
    assert nd.fit(grouped(np.repeat(["a", "b"], sizes))).reference_group == "a"


def test_groups_with_no_common_item_get_no_gap():
    fit = nd.fit(booklets({"a": range(12), "b": range(12, 24)}))
    assert fit.unlinked_groups == ("b",)
    assert fit.groups.filter(group="b").select("mean", "mean_se", "sd").row(0) == (None, None, None)
    assert any("common items do not link it" in note for note in fit.notes)
    assert_allclose(fit.scores()["theta"].to_numpy().reshape(2, -1).mean(1), 0, atol=0.1)


def test_a_chain_of_booklets_links_its_ends():
    fit = nd.fit(booklets({"a": range(10), "b": range(6, 18), "c": range(14, 24)}))
    assert fit.unlinked_groups == ()
    assert (fit.groups["mean"].abs() <= 2.5 * fit.groups["mean_se"]).all()


def test_one_stray_answer_is_no_link():
    groups = np.repeat(["a", "b"], 300)
    given = (np.arange(24) < 12) == (groups == "a")[:, None]
    given[0, 20] = True
    assert nd.fit(grouped(groups, given)).unlinked_groups == ("b",)


def test_declared_absentees_count_in_no_group():
    fit = nd.fit(grouped(["a", "b"] * 200, (np.arange(400) < 300)[:, None]))
    assert fit.groups["n"].to_list() == [150, 150]


@pytest.mark.slow
def test_the_gap_between_two_small_groups_has_an_interval_that_covers():
    errors = []
    for seed in range(40):
        gap = nd.fit(grouped(["a", "b"] * 20, n_items=40, seed=seed), "2pl").groups.row(1, named=True)
        errors.append(gap["mean"] / gap["mean_se"])
    assert 0.75 < np.std(errors) < 1.25
