"""Correcting a key."""

from dataclasses import replace
from functools import partial

import polars as pl
import pytest
from support import KEY

import nedelsky as nd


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


@pytest.mark.parametrize("key", ["A/B/C/D", "ALL", "all", list("ABCD")])
def test_crediting_every_option_costs_nobody_a_mark(data, key):
    table = nd.rescore(data, {"a": key}, pass_mark=3)
    assert table["points_after"].to_list() == [6, 4, 3, 0]
    assert table["max_points_after"].to_list() == [6] * 4
    assert table["n_correct_after"].to_list() == [3, 2, 2, 0]
    assert table["decision"].to_list() == ["", "", "now passes", ""]


def test_crediting_someones_only_answer_keeps_their_mark():
    data = nd.Responses.from_array([[0, -1], [0, 0]], [0, 0])
    assert nd.rescore(data, {"i1": "ALL"})["points_after"].to_list() == [1, 2]


@pytest.mark.parametrize(("status", "points"), [("bonus", [6, 3, 5, 0]), ("pretest", [3, 0, 2, 0])])
def test_a_credited_item_keeps_its_status(data, status, points):
    sheets = replace(data, items=(*data.items[:2], replace(data.items[2], status=status)))
    table = nd.rescore(sheets, {"c": "ALL"})
    assert (table["points_after"].to_list(), table["max_points_after"].to_list()) == (points, [3] * 4)


def test_a_table_corrects_points_and_maxima():
    data = nd.Responses.from_array([[0, 4], [1, 1.5]], [0, "scored"], max_score=5)
    table = pl.DataFrame({"item": ["i1", "i2"], "key": ["0", "scored"], "points": [2, None]})
    after = nd.rescore(data, table.with_columns(max_score=pl.Series([None, 4])))
    assert after["points_after", "max_points_after", "n_correct_after"].rows() == [(6, 6, 2), (1.5, 6, 0)]
    with pytest.raises(nd.InputError, match="scored 4 on item i2"):
        nd.rescore(data, table.with_columns(max_score=pl.Series([None, 3])))


@pytest.mark.parametrize(
    ("old", "new", "points"),
    [("A+B", "A+C", [1, 2, 1]), ("A", "A+C", [1, 2, 1]), ("A+B", "A", [1, 1, 2]), ("A+B", "A/C", [1, 1, 2])],
)
def test_a_select_all_key_is_corrected_by_reading_again(old, new, points):
    read = partial(nd.Responses.from_frame, pl.DataFrame({"s": ["AB", "CA", "A"], "t": ["D", "D", "D"]}))
    data = read({"s": old, "t": "D"})
    assert nd.rescore(data, {"s": new}, reread=read)["points_after"].to_list() == points
    assert not nd.rescore(data, {"s": old})["changed"].any()
    with pytest.raises(nd.InputError, match=r"item s .*reread"):
        nd.rescore(data, {"s": new})


def test_a_bare_list_of_options_is_refused(data):
    with pytest.raises(nd.InputError, match=r"A\+C.*A/C"):
        nd.rescore(data, {"a": "AC"})
