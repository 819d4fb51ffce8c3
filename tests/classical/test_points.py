"""Points and pass marks."""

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
