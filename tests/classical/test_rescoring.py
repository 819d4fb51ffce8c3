"""Correcting a key."""

from dataclasses import replace

import polars as pl
import pytest

import nedelsky as nd

KEY = pl.DataFrame({"item": ["a", "b", "c"], "key": list("ABA"), "n_options": [4, 4, 2], "points": [1, 2, 3]})
SHEET = pl.DataFrame(
    {"id": list("wxyz"), "a": ["A", "B", "AB", None], "b": ["B", "C", "B", None], "c": ["A", "A", "B", None]}
)


@pytest.fixture
def data():
    return nd.Responses.from_frame(SHEET, KEY)


def test_rescoring_names_who_gains_and_who_now_passes(data):
    table = nd.rescore(data, {"B": "b/c", "c": "X"}, pass_mark="60%")
    assert table["points_after"].to_list() == [3, 2, 2, 0]
    assert table["decision"].to_list() == ["", "now passes", "now passes", ""]
    assert table["changed"].to_list() == [True, True, True, False]
    assert not nd.rescore(data, KEY)["changed"].any()


def test_rescoring_equals_reading_with_the_new_key():
    data = nd.simulate(100, 6, seed=1, blanks="anyone").responses
    item = replace(data.items[2], keys=data.items[2].distractors[:1])
    again = replace(data, items=(*data.items[:2], item, *data.items[3:]))
    table = nd.rescore(data, {item.name: item.options[item.keys[0]]})
    assert table["n_correct_after"].to_list() == again.correct.sum(1).tolist()


@pytest.mark.parametrize(("corrections", "message"), [({"d": "A"}, "no scored item d"), ({"c": "C"}, "A-B")])
def test_a_bad_correction_is_refused(data, corrections, message):
    with pytest.raises(nd.InputError, match=message):
        nd.rescore(data, corrections)


def test_an_absentee_neither_passes_nor_fails_after_rescoring(data):
    table = nd.rescore(data, {"a": "B"}, pass_mark=0)
    assert table["passed_before", "passed_after", "changed", "decision"].row(3) == (None, None, False, "")


def test_annulling_someones_only_answer_does_not_make_them_absent():
    data = nd.Responses.from_array([[0, -1], [0, 0]], [0, 0])
    assert nd.rescore(data, {"i1": "X"}, pass_mark=1)["decision"].to_list() == ["now fails", ""]
