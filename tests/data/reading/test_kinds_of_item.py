"""Every kind of key gives the points that follow directly from the answers."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nedelsky as nd
from nedelsky.classical.points import MarkScheme

KINDS = ["B", "A/C", "ALL", "A/B/C/D", "X", "scored", "A+C", "Aa"]
SPELLINGS = ["".join, ";".join, lambda s: ", ".join(s).lower(), lambda s: f"({','.join(s)})"]


def answer(key, rule, rng):
    """A cell, and the share of the points that it earns."""
    if key == "scored":
        score = rng.integers(13) / 2
        return str(score).replace(".", rng.choice([".", ","])), score / 6
    if key == "A+C":
        marks = list(rng.permutation(list("ABCDE"))[: rng.integers(1, 5)])
        right, wrong = len({*marks} & {*"AC"}), len({*marks} - {*"AC"})
        shares = {
            "": {*marks} == {*"AC"},
            "no-wrong": right / 2 * (not wrong),
            "right-minus-wrong": (right - wrong) / 2,
            "balanced": right / 2 - wrong / 3,
        }
        return SPELLINGS[rng.integers(4)](marks), max(shares[rule], 0)
    cell = str(rng.choice(["Aa", "AA", "aa", "Na"] if key == "Aa" else list("ABCD")))
    return cell, cell in key.split("/")


@given(
    st.lists(
        st.tuples(
            st.sampled_from(KINDS),
            st.sampled_from(["counted", "bonus", "pretest"]),
            st.sampled_from(["", "no-wrong", "right-minus-wrong", "balanced"]),
            st.sampled_from([0.5, 1.0, 3.0]),
        ),
        max_size=8,
    ),
    st.integers(0, 1000),
)
def test_points_follow_from_the_answers(items, seed):
    rng, sheet, rows, expected, most = np.random.default_rng(seed), {}, [], np.zeros(60), 0
    for at, (key, status, rule, points) in enumerate([("B", "counted", "", 1.0), *items]):
        cells, shares = zip(*(answer(key, rule, rng) for _ in range(60)), strict=True)
        is_blank = (rng.random(60) < 0.1) & (at > 0)
        sheet[f"Q{at}"] = np.where(is_blank, "", cells)
        size = {"A+C": 5, "scored": None}.get(key, 4)
        maximum = 6 if key == "scored" else None
        rows.append((f"Q{at}", key, status, rule * (key == "A+C"), points, size, maximum))
        if key != "X" and status != "pretest":
            expected += points * (1 if key in ("ALL", "A/B/C/D") else np.array(shares) * ~is_blank)
            most += points * (status == "counted")
    columns = ["item", "key", "status", "select_all", "points", "n_options", "max_score"]
    key = pl.DataFrame(rows, columns, orient="row")
    marked = MarkScheme().apply(nd.Responses.from_frame(pl.DataFrame(sheet), key, blank="unanswered"))
    assert marked["points"].to_numpy() == pytest.approx(expected, abs=1e-5)
    assert set(marked["max_points"]) == {most}


def read(cells, key):
    return nd.Responses.from_frame(pl.DataFrame({"Q1": cells}), {"Q1": key})


@pytest.mark.parametrize("key", ["AC", "A; C"])
def test_a_bare_key_offers_both_readings(key):
    with pytest.raises(nd.InputError, match=r"A\+C .* A/C"):
        read(["AC", "A", "C", "AB"], key)


@pytest.mark.parametrize(
    "cells", [["2", "4", "6", "8"], ["II", "I", "III", "IV"], ["All", "Some", "None", "Na"]]
)
def test_other_options(cells):
    data = read(cells, cells[0])
    assert set(data.items[0].options) == set(cells)
    assert data.n_correct.tolist() == [1, 0, 0, 0]


def test_a_stray_mark_adds_no_option():
    data = read([*"ABCD" * 30, "E"], "A")
    assert data.items[0].options == tuple("ABCD")
    assert data.items[0].options_known


def test_fewer_options_than_other_items_are_in_doubt():
    sheet = pl.DataFrame({"Q1": [*"AB" * 20], "Q2": [*"ABCD" * 10], "Q3": [*"ABCD" * 10]})
    data = nd.Responses.from_frame(sheet, {"Q1": "A", "Q2": "D"})
    assert [item.options_known for item in data.items] == [False, True]
    assert data.unkeyed == ("Q3",)
