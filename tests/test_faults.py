"""Planted faults are found, and sound items are left alone."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import nedelsky as nd
from nedelsky.classical.faults import faults
from nedelsky.classical.figures import Classical


def found(data):
    return list(faults(Classical.of(data)))


def flagged(data, flag):
    return {finding.items[0]: finding.option for finding in found(data) if finding.flag == flag}


def test_the_item_rest_correlation_is_the_usual_one():
    data = nd.simulate(300, 8, seed=1).responses
    right, figures = data.correct, Classical.of(data)
    expected = [np.corrcoef(column, right.sum(1) - column)[0, 1] for column in right.T]
    assert figures.item_rest.to_list() == pytest.approx(expected)
    assert (figures.bands.sum(1) == data.counts()).all()


@pytest.mark.parametrize("model", ["nedelsky-slope", "nedelsky-full", "nominal"])
def test_planted_miskeys_are_found_and_sound_items_are_not_accused(model):
    hits = false_alarms = 0
    for seed in range(50):
        data, rng = nd.simulate(800, 40, seed=seed, model=model).responses, np.random.default_rng(seed)
        planted = {data.items[n].name: data.items[n].options[data.items[n].keys[0]] for n in range(3)}
        wrong = [replace(item, keys=(int(rng.choice(item.distractors)),)) for item in data.items[:3]]
        miskeys = flagged(replace(data, items=(*wrong, *data.items[3:])), "miskey")
        hits += sum(miskeys.get(name) == key for name, key in planted.items())
        false_alarms += len(miskeys.keys() - planted.keys())
    assert hits / 150 > 0.95
    assert false_alarms / (50 * 37) < 0.005


def test_false_alarms_are_rare_in_a_class_of_40():
    flags = Counter(f.flag for seed in range(50) for f in found(nd.simulate(40, 30, seed=seed).responses))
    del flags["all_correct"]
    assert flags.total() / (50 * 30) < 0.01


def test_each_other_fault_is_found():
    data, rng = nd.simulate(1500, 30, seed=2).responses, np.random.default_rng(0)
    cells, items = data.cells, data.items
    cells[cells[:, 0] == items[0].distractors[0], 0] = items[0].distractors[1]
    cells[(cells[:, 0] == items[0].keys[0]) & (rng.random(1500) < 0.4), 0] = items[0].distractors[0]
    cells[:, 1] = rng.integers(4, size=1500)
    cells[cells[:, 2] == items[2].distractors[0], 2] = items[2].distractors[1]
    cells[rng.random(1500) < 0.25, 3] = nd.Cell.OMITTED
    cells[:400, 26:] = nd.Cell.NOT_REACHED
    assert {(f.flag, f.items) for f in found(data)} >= {
        ("second_answer", ("q01",)),
        ("no_discrimination", ("q02",)),
        ("unused_distractor", ("q03",)),
        ("heavy_omitting", ("q04",)),
        ("too_long", ("q27", "q28", "q29", "q30")),
    }


def test_the_known_faults_of_real_exams(real):
    assert flagged(real("sat12"), "miskey") == {"i32": "3"}
    assert "i096" in flagged(real("psych101"), "miskey")
