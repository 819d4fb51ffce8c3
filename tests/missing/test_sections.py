"""Which positions share a hazard of abandoning."""

from dataclasses import replace

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal
from scipy.special import expit

import nedelsky as nd
from nedelsky.data.items import Section
from nedelsky.fitting.result import model_of
from nedelsky.missing.sections import HAZARD, MOST_HAZARDS


def abandoned(orders, n_persons, position):
    """The versions have these orders of items. Three people in ten stop just before the `position`."""
    data = nd.simulate(n_persons, len(orders[0]), seed=1, model="2pl").responses
    versions = np.arange(n_persons) % len(orders)
    for person in np.flatnonzero(np.random.default_rng(0).random(n_persons) < 0.3):
        data.cells[person, orders[versions[person]][position:]] = nd.Cell.NOT_REACHED
    return replace(
        data,
        persons=data.persons.with_columns(booklet=pl.Series(versions).cast(pl.String)),
        design=tuple(Section(str(number), "", tuple(order.tolist())) for number, order in enumerate(orders)),
    )


def test_shuffled_versions_share_the_hazard_of_a_position():
    rng = np.random.default_rng(1)
    data = abandoned([rng.permutation(12) for _ in range(6)], 1200, 7)
    fit = nd.fit(data, "2pl", se=False)
    (hazards,) = expit(model_of(fit).parameters[HAZARD])
    assert 0.2 < hazards[7] < 0.35
    assert np.delete(hazards, 7).max() < 0.05
    one_version = (data.persons["booklet"] == "4").to_numpy()
    assert_frame_equal(fit.scores(data.take(one_version)), fit.scores().filter(one_version))


def test_neighbours_in_a_long_block_share_a_hazard(tmp_path):
    data = abandoned([np.arange(2 * MOST_HAZARDS - 1)], 300, 121)
    fit = nd.fit(data, "2pl", se=False)
    (hazards,) = model_of(fit).parameters[HAZARD]
    # The first position has its own, and the others go in pairs.
    assert (len(hazards), hazards.argmax()) == (MOST_HAZARDS, 61)
    fit.save(tmp_path / "model.json")
    assert_frame_equal(nd.load(tmp_path / "model.json").scores(data), fit.scores())
