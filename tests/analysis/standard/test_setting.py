"""Nedelsky's standard setting."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import nedelsky as nd
from nedelsky.fitting.result import sheets_of

KEY = pl.DataFrame({"item": ["a", "b"], "key": ["A", "D"], "n_options": 4, "points": [1, 2]})
WIDE = pl.DataFrame({"Judge": ["1", "2", "3"], "a": ["BCD", "b; c", "B"], "b": [None, "A", "A,B"]})
LONG = WIDE.unpivot(index="Judge", variable_name="item", value_name="eliminated")
BY_OPTION = LONG.join(pl.DataFrame({"option": list("ABCD")}), how="cross").with_columns(
    pl.col("eliminated").fill_null("").str.to_uppercase().str.contains(pl.col("option")).cast(int)
)
MARKS = np.array([1 + 2 / 4, 1 / 2 + 2 / 3, 1 / 3 + 2 / 2])


@pytest.mark.parametrize("ratings", [WIDE, LONG, BY_OPTION])
def test_the_mark_by_hand(ratings):
    found = nd.standard(ratings, KEY)
    assert found.judges["pass_mark"].to_list() == pytest.approx(MARKS)
    assert found.figures["pass_mark"] == pytest.approx(MARKS.mean())
    assert found.figures["pass_mark_se"] == pytest.approx(MARKS.std(ddof=1) / 3**0.5)
    # Of the six distractors, two are unanimous, and one pair in three agrees on each of the rest.
    assert found.figures["agreement"] == pytest.approx((2 + 4 / 3) / 6)
    assert found.figures["kappa"] == pytest.approx(1 / 9)


def test_one_judge_and_a_missing_rating():
    assert nd.standard(WIDE[:1], KEY).figures["pass_mark_se"] is None
    assert nd.standard(LONG[1:], KEY).figures["pass_mark"] == pytest.approx(5 / 12 + 13 / 18)


@pytest.mark.parametrize(
    ("ratings", "message"),
    [
        (WIDE.with_columns(a=pl.lit("AB")), "row 1, column a: judge 1 rules out the key"),
        (WIDE.with_columns(a=pl.lit("E")), "not a list of item a's options, A-D"),
        (WIDE.drop("b"), "nobody rated b"),
        (pl.concat([LONG, LONG[:1]]), "row 7.*already rated"),
        (LONG.with_columns(item=pl.lit("c")), "no item c"),
        (WIDE.drop("Judge"), "needs the columns"),
    ],
)
def test_bad_ratings_are_refused(ratings, message):
    with pytest.raises(nd.InputError, match=message):
        nd.standard(ratings, KEY)


@pytest.fixture(scope="module")
def exam():
    """Simulated judges who know what people of ability 0.3 rule out, except on the first item."""
    truth, rng = nd.simulate(30_000, 20, seed=5, model="nedelsky-slope"), np.random.default_rng(1)
    options = truth.options.filter(~pl.col("is_key")).join(truth.items.select("item", "slope"), on="item")
    ratings = options.join(pl.DataFrame({"judge": range(200)}), how="cross")
    chance = 1 / (1 + np.exp(ratings["zeta"] - 0.3 * ratings["slope"]).to_numpy())
    ratings = ratings.select("judge", "item", "option", eliminated=rng.random(len(chance)) < chance)
    return truth, ratings


@pytest.mark.parametrize("penalty", [0, "1/3"])
def test_the_mark_lands_on_the_judges_ability_and_predicts_decisions(exam, penalty):
    truth, ratings = exam
    items = tuple(
        replace(item, points=1 + number % 3 / 2) for number, item in enumerate(truth.responses.items)
    )
    fit = nd.fit(replace(truth.responses, items=items), "nedelsky-slope", se=False)
    found = nd.standard(ratings, fit, negative_marking=penalty)
    figures = found.figures
    assert figures["theta"] == pytest.approx(0.3, abs=0.06)
    assert figures["pass_rate"] == pytest.approx(figures["observed_pass_rate"], abs=0.01)
    passed = nd.MarkScheme(penalty, figures["pass_mark"]).apply(sheets_of(fit))["passed"]
    assert figures["accuracy"] == pytest.approx(
        (passed == (truth.persons["theta"] > figures["theta"])).mean(), abs=0.01
    )
    assert found.disagreements.is_empty()


def test_a_misjudged_item_is_listed(exam):
    truth, ratings = exam
    hardest = truth.items.sort("difficulty")["item"][-1]
    ratings = ratings.with_columns(pl.col("eliminated") | (pl.col("item") == hardest))
    worst = nd.standard(ratings, nd.fit(truth.responses, "2pl", se=False)).disagreements.row(0, named=True)
    assert (worst["item"], worst["is_key"], worst["p_judges"]) == (hardest, True, 1)


def test_the_number_of_options_is_not_guessed():
    with pytest.raises(nd.InputError, match=r"does not say for a, b\. Give the key a column n_options"):
        nd.standard(WIDE, KEY.drop("n_options"))
    true_or_false = pl.DataFrame({"judge": ["1", "2"], "a": ["F", None]})
    assert nd.standard(true_or_false, {"a": "T"}).figures["pass_mark"] == 0.75


def test_a_short_item_does_not_get_the_options_of_the_others():
    sheet = pl.DataFrame({"a": list("ABAB" * 5), "b": list("ABCD" * 5)})
    ratings, key = pl.DataFrame({"judge": ["1"], "a": [""], "b": ["A"]}), KEY.drop("n_options", "points")
    data = nd.Responses.from_frame(sheet, key)
    for test in (key, nd.fit(data, "rasch", se=False)):
        with pytest.raises(nd.InputError, match="option D of a"):
            nd.standard(ratings, test, data)
    for n_options in (2, 4):
        key = key.with_columns(n_options=pl.Series([n_options, 4]))
        found = nd.standard(ratings, key, nd.Responses.from_frame(sheet, key))
        assert found.figures["pass_mark"] == pytest.approx(1 / n_options + 1 / 3)


def test_absentees_are_not_in_the_observed_pass_rate():
    data = nd.Responses.from_frame(pl.DataFrame({"a": ["A", "B", None], "b": ["D", "A", None]}), KEY)
    assert nd.standard(WIDE, KEY, data).figures["observed_pass_rate"] == 0.5
