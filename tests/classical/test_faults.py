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


@pytest.mark.slow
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


def mistyped(data, numbers):
    items = [
        replace(item, keys=item.distractors[:1]) if number in numbers else item
        for number, item in enumerate(data.items)
    ]
    return replace(data, items=tuple(items))


@pytest.mark.parametrize("n_options", [2, 3, 4, 5])
@pytest.mark.slow
def test_typos_on_easy_items_are_found_in_a_class_of_30(n_options):
    hits = planted = false_alarms = 0
    for seed in range(6):
        everyone = nd.simulate(300, 40, seed=seed, model="nedelsky-full", n_options=n_options).responses
        easy = np.argsort(np.abs(everyone.correct.mean(0) - 0.82))[:3]
        truth = {item.name: item.options[item.keys[0]] for item in (everyone.items[n] for n in easy)}
        for rows in np.arange(300).reshape(10, 30):
            miskeys = flagged(mistyped(everyone.take(rows), easy), "miskey")
            hits += sum(miskeys.get(name) == key for name, key in truth.items())
            planted += len(truth)
            false_alarms += len(miskeys.keys() - truth.keys())
    assert hits / planted > 0.9
    assert false_alarms / (60 * 37) < 0.005


def test_a_key_that_nobody_chose_is_named_if_the_class_agrees():
    data = nd.simulate(30, 20, seed=1).responses
    for number, answers in enumerate([[1] * 30, [1, 2, 3] * 10]):
        data.cells[:, number] = (data.items[number].keys[0] + np.array(answers)) % 4
    first = data.items[0]
    assert flagged(data, "miskey") == {"q01": first.options[(first.keys[0] + 1) % 4]}
    assert flagged(data, "none_correct").keys() == {"q02"}


def test_a_key_that_is_wrong_throughout_is_not_taken_for_a_hard_test():
    data = nd.simulate(30, 40, seed=1).responses
    easy = {item.name for item, share in zip(data.items, data.correct.mean(0), strict=True) if share >= 0.8}
    assert len(easy) > 3
    wrong = mistyped(data, range(40))
    assert flagged(wrong, "miskey").keys() | flagged(wrong, "strong_distractor").keys() >= easy


def test_an_easy_item_scored_in_reverse_is_found_in_a_class_of_30():
    marks = nd.simulate(30, 40, seed=1).responses.correct.astype(int)
    weakest_first = marks[:, 1:].sum(1).argsort()
    marks[:, 0] = np.isin(range(30), weakest_first[[0, 2, 5, 9, 14]])
    assert flagged(nd.Responses.from_array(marks), "miskey").keys() == {"i01"}


def test_a_trap_that_the_very_best_avoid_is_no_miskey():
    truth, rng = nd.simulate(5000, 30, seed=1), np.random.default_rng(0)
    data, theta = truth.responses, truth.persons["theta"].to_numpy()
    key, trap = data.items[0].keys[0], data.items[0].distractors[0]
    lured = rng.random(5000) < 1 / (1 + np.exp(-1.5 * theta))
    data.cells[:, 0] = np.where(theta > 2, key, np.where(lured, trap, rng.integers(4, size=5000)))
    assert flagged(data, "strong_distractor") == {"q01": data.items[0].options[trap]}
    assert not flagged(data, "miskey")


def test_the_official_keys_of_a_very_hard_exam_are_not_called_wrong(shared):
    folder = shared / "data" / "enem19_math"
    data = nd.read(folder / "microdata.csv", version_map=folder / "ITENS_PROVA.csv")
    assert not flagged(data, "miskey")
    assert "23065" in flagged(data, "strong_distractor"), "the item that the examiners withdrew"


@pytest.mark.parametrize("blank", [nd.Cell.OMITTED, nd.Cell.NOT_REACHED, nd.Cell.NOT_ADMINISTERED])
def test_absentees_change_no_figure_band_or_flag(blank):
    data = mistyped(nd.simulate(300, 12, seed=1, blanks="time").responses, [0])
    more = data.take(np.r_[:60, :300])
    more.answers[:60] = blank
    before, after = Classical.of(data), Classical.of(more)
    assert after.item_rest.equals(before.item_rest)
    assert after.options.equals(before.options)
    assert found(more) == found(data) != []


@pytest.mark.parametrize("n_answers", [1, 2, 6])
def test_a_few_wrong_answers_are_too_few_to_tell(n_answers):
    marks = nd.simulate(40, 10, seed=1).responses.correct.astype(int)
    marks[:, 0] = np.where(np.arange(40) < n_answers, 0, -1)
    data = nd.Responses.from_array(marks, blank="not-administered")
    assert [finding.flag for finding in found(data) if finding.items == ("i01",)] == ["too_few_answers"]


def test_people_of_weight_0_are_scored_and_change_no_flag_or_reliability():
    exam = nd.simulate(400, 12, seed=1).responses
    cells, keys = exam.cells.copy(), [item.keys for item in exam.items]
    # Left in, these sheets would make the first key look wrong.
    cells[:150] = [exam.items[0].distractors[0], *(key[0] for key in keys[1:])]
    weighted, without = (
        nd.review(nd.fit(data, "2pl", se=False))
        for data in (
            nd.Responses.from_array(cells, keys, weight=np.repeat([0, 1], [150, 250])),
            nd.Responses.from_array(cells[150:], keys),
        )
    )
    assert weighted.items["item_rest", "flags"].equals(without.items["item_rest", "flags"])
    for name in ("reliability", "reliability_interval", "margin"):
        assert getattr(weighted.sitting, name) == pytest.approx(getattr(without.sitting, name))
    assert (weighted.sitting.n_present, weighted.sitting.out_of) == (400, 12)
    assert nd.report(weighted).html
