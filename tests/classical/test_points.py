"""Points and pass marks."""

from dataclasses import replace

import polars as pl
import pytest

import nedelsky as nd
from nedelsky.data.items import Credited, SelectAll


@pytest.mark.parametrize(
    ("penalty", "points"), [(0, [6, 3, 2, 0]), ("1/4", [6, 2.25, 1.25, 0]), ("guessing", [6, 2, -1, 0])]
)
def test_points_by_hand(data, penalty, points):
    assert nd.MarkScheme(penalty).apply(data)["points"].to_list() == points


@pytest.mark.parametrize("mark", [2, "2", "2,0", "33.3%"])
def test_exactly_the_mark_passes_although_thirds_do_not_add_up(data, mark):
    assert nd.MarkScheme("guessing", mark).apply(data)["passed"].to_list() == [True, True, False, None]


def test_a_percentage_is_of_the_items_given():
    data = nd.Responses.from_array([[0, -1, -1], [0, 1, 1]], [0, 0, 0], blank="not-administered")
    assert nd.MarkScheme(pass_mark="50%").apply(data).rows() == [(1, 1, True), (1, 3, False)]


@pytest.mark.parametrize(
    "settings", [{"pass_mark": 60}, {"pass_mark": "120%"}, {"pass_mark": "half"}, {"negative_marking": -0.25}]
)
def test_a_senseless_scheme_is_refused(data, settings):
    with pytest.raises(nd.InputError, match=r"pass.mark|negative_marking"):
        nd.MarkScheme(**settings).apply(data)


def test_a_saved_model_keeps_its_scheme(tmp_path):
    data = nd.simulate(200, 8, seed=1).responses
    fit = nd.fit(data, "2pl")
    assert (fit.scores()["points"] == fit.scores()["n_correct"]).all()
    fit.marked(negative_marking=0.5, pass_mark=4).save(tmp_path / "model.json")
    scores = nd.load(tmp_path / "model.json").scores(data)
    assert scores["points"].equals(1.5 * scores["n_correct"] - 4)
    assert scores["passed"].equals(scores["n_correct"] >= 6)


def changed(data, **items):
    """The sheets, with these fields of each named item replaced."""
    return replace(data, items=tuple(replace(item, **items.get(item.name, {})) for item in data.items))


def test_a_bonus_item_is_beyond_the_maximum_and_cannot_be_lost(data):
    sheets = changed(data, c={"status": "bonus"})
    assert nd.MarkScheme(0.5).apply(sheets).rows() == [(6, 3), (1.5, 3), (2, 3), (0, 3)]


def test_a_pretest_item_earns_and_loses_nothing(data):
    sheets = changed(data, c={"status": "pretest"})
    assert nd.MarkScheme(0.5).apply(sheets).rows() == [(3, 3), (-1.5, 3), (2, 3), (0, 3)]
    assert nd.MarkScheme().apply(sheets)["points"].to_list() == [3, 0, 2, 0]
    assert sheets.n_correct.tolist() == [2, 0, 1, 0]


def test_a_credited_item_is_earned_by_those_present_who_were_given_it():
    sheet = pl.DataFrame({"a": ["A", "A", "B", None], "b": ["B", None, "-", None]})
    data = nd.Responses.from_frame(sheet, {"a": "A", "b": "A"}, not_administered="-")
    sheets = data.as_test(data.items[:1], (Credited("b", 2),))
    rows = [(3, 3, True), (3, 3, True), (0, 1, False), (0, 3, None)]
    assert nd.MarkScheme(pass_mark=1).apply(sheets).rows() == rows
    assert sheets.n_correct.tolist() == [2, 2, 0, 0]
    rejoined = nd.Responses.joined([sheets.take([3, 2]), sheets.take([1, 0])])
    assert nd.MarkScheme(pass_mark=1).apply(rejoined).rows() == rows[::-1]
    with pytest.raises(nd.InputError, match="another key for item b"):
        sheets.as_test(data.items)


def test_negative_marking_takes_points_only_for_a_wrong_choice():
    data = nd.Responses.from_array([[1, 0, 0, 0]], [0, *["scored"] * 3], [4, 4, None, 4])
    sheets = changed(
        data, i3={"has_marker": True}, i4={"select_all": SelectAll(tuple("ABCD"), ("A", "C"), "all")}
    )
    assert nd.MarkScheme(0.25).apply(sheets)["points"].to_list() == [-0.5]


def test_a_0_is_a_wrong_answer_unless_the_key_gives_a_marker_a_maximum():
    for max_score, points in ((None, [0.75, 2]), (1, [1, 2])):
        frame, key = pl.DataFrame({"a": [0, 1], "b": [1, 1]}), pl.DataFrame({"item": ["a", "b"]})
        key = key.with_columns(key=pl.lit("scored"), max_score=pl.lit(max_score, pl.Int64))
        for data in (
            nd.Responses.from_frame(frame, key),
            nd.Responses.from_array(frame, max_score=max_score),
        ):
            assert nd.MarkScheme(0.25).apply(data)["points"].to_list() == points


def test_guessing_stops_where_the_number_of_options_is_in_doubt(data):
    sheets = changed(data, c={"options_known": False})
    with pytest.raises(nd.InputError, match=r"item c\..* 1 of .* 2 options, and 1/3 if it has 4.*n_options"):
        nd.MarkScheme("guessing").apply(sheets)
    assert nd.MarkScheme(0.25).apply(sheets).equals(nd.MarkScheme(0.25).apply(data))
