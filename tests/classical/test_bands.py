"""Bands of the rest score, against sorting the sheets by hand."""

import numpy as np
from numpy.testing import assert_allclose

import nedelsky as nd
from nedelsky.classical.bands import rest_bands
from nedelsky.classical.figures import Classical


def test_bands_are_equal_and_share_out_those_who_tie():
    data = nd.simulate(203, 8, seed=1).responses
    cells, rest = data.cells[:, 2], np.delete(data.correct, 2, axis=1).sum(1)
    bands = rest_bands(Classical.of(data), 2)
    for option in range(4):
        # Each person is cut in five, and stands for the mean of those with their rest score.
        fifths = np.repeat([(cells[rest == score] == option).mean() for score in np.sort(rest)], 5)
        assert_allclose(bands.shares[option], fifths.reshape(5, -1).mean(1))
    assert bands.size == 203 / 5
    assert_allclose(bands.credit, bands.shares[data.items[2].keys[0]])


def test_an_answer_that_is_noise_does_not_rise():
    data = nd.simulate(20_000, 5, seed=1).responses
    data.cells[:, 0] = np.random.default_rng(0).integers(4, size=20_000)
    assert np.ptp(rest_bands(Classical.of(data), 0).credit) < 0.03


def test_those_who_did_not_reach_the_item_are_in_no_band():
    data = nd.simulate(400, 12, seed=2, blanks="time").responses
    reached = data.cells[:, 10] != nd.Cell.NOT_REACHED
    bands = rest_bands(Classical.of(data), 10)
    assert not reached.all()
    assert_allclose(bands.shares.sum(0), 1)
    assert_allclose(bands.credit.mean(), data.correct[reached, 10].mean())
