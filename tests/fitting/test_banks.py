"""Sheets from a large bank, which are held in slots, give what the same sheets give as a full matrix."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import nedelsky as nd
from nedelsky.engine import sandwich
from nedelsky.fitting import uncertainty
from nedelsky.missing import RULES


def drawn(n_persons, n_items, length, seed=1, **settings):
    """Each person's cells for a random few of the items."""
    data = nd.simulate(n_persons, n_items, seed=seed, **settings).responses
    unseen = np.random.default_rng(seed).random(data.cells.shape).argsort(1) >= length
    return replace(data, answers=np.where(unseen, nd.Cell.NOT_ADMINISTERED.value, data.cells))


@pytest.fixture(scope="module")
def forms():
    """Two blocks, blanks of every kind and one recorded multiple mark."""
    data = drawn(600, 80, 8, blanks="anyone")
    first, second = np.flatnonzero(data.cells[5] != nd.Cell.NOT_ADMINISTERED)[:2]
    data.cells[5, [first, second]] = nd.Cell.MULTIPLE
    items = tuple(replace(item, block="AB"[number // 40]) for number, item in enumerate(data.items))
    full = replace(data, items=items, marks=np.array([[5, second, 0b101]]))
    return full, full._compacted()


def test_slots_hold_only_what_was_administered(forms):
    full, slots = forms
    assert slots.answers.shape == (600, 8)
    assert (slots.cells == full.cells).all()
    assert (slots.counts() == full.counts()).all()
    assert slots.describe() == full.describe()
    assert (slots.take([7, 3]).cells == full.cells[[7, 3]]).all()
    other = tuple(replace(item, options=item.options[::-1]) for item in full.items[:9:-1])
    assert (slots.as_test(other).cells == full.as_test(other).cells).all()


def test_booklets_stay_a_matrix():
    choices = np.kron(np.eye(10, dtype=int), np.full((30, 2), 2)) - 1
    data = nd.Responses.from_array(choices, [0] * 20, blank="not-administered")
    assert data.shown is None
    assert all(administration.regular for administration in data.administrations)


@pytest.mark.parametrize("missing", RULES)
def test_both_forms_fit_and_score_alike(forms, missing):
    full, slots = (nd.fit(data, "2pl", missing, se=False) for data in forms)
    assert slots.loglik == pytest.approx(full.loglik, abs=1e-3)
    for method in ("eap", "wle"):
        assert_frame_equal(full.scores(forms[1], method), full.scores(forms[0], method))


def test_block_errors_match_the_whole_matrix_on_short_tests(monkeypatch):
    data = drawn(3000, 120, 10)._compacted()
    exact = nd.fit(data, "3pl").items["slope_se"]
    monkeypatch.setattr(uncertainty, "DENSE_LIMIT", 0)
    ratios = (nd.fit(data, "3pl").items["slope_se"] / exact).to_numpy()
    assert_allclose(np.quantile(ratios, [0.1, 0.5, 0.9]), 1, atol=0.05)


def test_both_forms_say_alike_who_knew_what(forms):
    fit = nd.fit(forms[0], se=False)
    assert_frame_equal(*map(fit.eliminations, forms))
    full, slots = (nd.knowledge(fit, data).tables() for data in forms)
    for name, table in full.items():
        assert_frame_equal(slots[name], table)
    assert_frame_equal(*(nd.blank_diagnostics(fit, data).counts for data in forms))
    assert_frame_equal(*(nd.knowledge_bounds(data).items for data in forms))


def test_a_sketch_of_many_units_gives_nearly_their_sandwich(monkeypatch):
    data = drawn(3000, 60, 7)._compacted()
    data = replace(data, persons=data.persons.with_columns(weight=1.0 + np.arange(3000) % 5))
    monkeypatch.setattr(uncertainty, "DENSE_LIMIT", 0)
    sketch = nd.fit(data, "2pl").items["intercept_se"]
    monkeypatch.setattr(sandwich, "SKETCH", 3000)
    ratios = (sketch / nd.fit(data, "2pl").items["intercept_se"]).to_numpy()
    assert 0 < np.abs(ratios - 1).max() < 0.08
