"""A survey's codes for a missing value, in covariates, weights and groups."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import nedelsky as nd


def column(body, extra, each=20):
    """Each value of the `body` several times, then the `extra` cells."""
    return [value for value in body for _ in range(each)] + extra


def read(values, name="x", role="covariates", **options):
    frame = pl.DataFrame({"q1": "A", name: [None if value is None else str(value) for value in values]})
    return nd.Responses.from_frame(frame, {"q1": "A"}, **{role: name}, **options)


SCALE = range(1, 6)
INDEX = np.random.default_rng(0).normal(size=20).round(2).tolist()


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        (SCALE, [9] * 4),
        (SCALE, [9]),
        (SCALE, [7, 8, 8, 9, 9, 9]),
        (SCALE, [9, 9, 9, 99]),
        (SCALE, [97, 98, 99]),
        (SCALE, [77, 88, 99]),
        (SCALE, [-9, -8, -1, -1]),
        (SCALE, [-99, 99]),
        (SCALE, [-1, 9, 9]),
        (SCALE, [-9, 9, 9]),
        ([0, 1], [9]),
        ([1, 2], [-9]),
        (range(1, 8), [9] * 8),
        (range(11), [99]),
        (range(11), [-9] * 3),
        (range(7, 12), [99, 99]),
        (range(18, 85), [99] * 30),
        (range(101), [999]),
        (range(1990, 2005), [9999]),
        (range(-3, 4), [-9] * 5),
        (INDEX, [9997, 9998, 9999]),
        (INDEX, [9] * 5),
        (INDEX, [99.99]),
        (INDEX, [-999]),
        (SCALE, ["NA", "."]),
    ],
)
def test_a_code_that_stands_apart_is_missing(body, codes):
    data = read(column(body, [*codes, None]))
    assert data.covariates["x"].to_list() == column(body, [None] * (len(codes) + 1))
    assert f"missing in {len(codes) + 1} rows" in data.notes[-1]
    assert f"with the code {codes[0]}" in data.notes[-1]


@pytest.mark.parametrize(
    "values",
    [
        column(range(11), []),
        column(range(1, 10), []),
        column([7, 8], [9] * 200),
        column([9, 10, 11], []),
        column([5, 7, 9], []),
        column([1, 3, 5, 7, 9], []),
        column([4, 8], []),
        column([4, 9], []),
        column([1, 2, 4, 8], []),
        column(range(1, 100), []),
        column(range(40, 97), [99], each=1),
        column(range(0, 100, 10), [99] * 20),
        column([-1, 1], []),
        column([-1, 0, 1], []),
        column([-2, -1, 1, 2], []),
        column(range(-9, 10), []),
        column(np.arange(4, 9.5, 0.5).tolist(), []),
    ],
)
def test_real_nines_and_negatives_are_kept(values):
    data = read(values)
    assert data.covariates["x"].to_list() == values
    assert not data.notes


@pytest.mark.parametrize(
    ("name", "values", "code"),
    [
        ("siblings", [0] * 9 + [1] * 12 + [2] * 5 + [3, 3, 4, 5, 9], 9),
        ("grade", column([1, 2, 3, 4], [9] * 20), 9),
        ("x", column([1, 2], [9] * 20), 9),
        ("x", column([3, 4, 5], [9] * 20), 9),
        ("x", column(SCALE, [8] * 10), 8),
        ("x", column(range(11), [-1] * 10), -1),
        ("age", column(range(18, 70), [99], each=1), 99),
        ("kg", column(range(50, 130), [99] * 40, each=2), 99),
    ],
)
def test_a_value_that_could_be_either_stops_until_it_is_settled(name, values, code):
    with pytest.raises(nd.InputError, match=f'column {name}: {code} could be real.*={code}"`;.*{name}=none'):
        read(values, name)
    for real in (f"{name}=none", {name: []}):
        assert read(values, name, missing_codes=real).covariates[name].to_list() == values
    for coded in ([f"{name}={code}"], {name: code}, {name.upper(): [float(code)]}):
        expected = [None if value == code else value for value in values]
        assert read(values, name, missing_codes=coded).covariates[name].to_list() == expected


@pytest.mark.parametrize("options", [{"codes": "timss"}, {"omitted": 9}])
def test_the_items_codes_count_as_evidence_but_leave_real_values(options):
    books = [1, 1, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 5, 5, 5, 5, 5, 9]
    assert read(books, **options).covariates["x"].to_list() == [*books[:-1], None]
    assert read(column(range(6, 10), []), **options).covariates["x"].null_count() == 0


def test_a_code_with_a_thousands_separator_does_not_turn_numbers_into_categories():
    with pytest.raises(nd.InputError, match=r"row 21, column x: '9,999.00' is not a number"):
        read([*INDEX, "9,999.00"])


def test_text_has_nulls_too():
    assert read(["f", "NA", None, "m", "F", "f"]).covariates["x"].to_list() == [
        "f",
        None,
        None,
        "m",
        "f",
        "f",
    ]
    assert read(["f", "m", "refused"], missing_codes="x=Refused").covariates["x"][2] is None
    with pytest.raises(nd.InputError, match="NA could be real"):
        read(["EU", "NA", "SA"])
    assert read(["EU", "NA", None], missing_codes="x=none").covariates["x"].to_list() == ["EU", "NA", None]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda values: np.array(values, float),
        lambda values: values,
        lambda values: pd.Series(values, dtype="Int64"),
        lambda values: pd.Series([pd.NA if value is None else value for value in values]),
        lambda values: np.ma.masked_equal([value or 0 for value in values], 0),
    ],
)
def test_arrays_are_read_alike(wrap):
    values = column(SCALE, [9, 9, None])
    choices, covariates = np.zeros((len(values), 1), int), {"x": wrap(values)}
    data = nd.Responses.from_array(choices, [0], covariates=covariates)
    assert data.covariates["x"].to_list() == column(SCALE, [None] * 3)
    data = nd.Responses.from_array(choices, [0], covariates=covariates, missing_codes={"x": []})
    assert data.covariates["x"].to_list() == values


def test_spss_labels_say_what_a_nine_is(tmp_path):
    def read_sav(values, label):
        frame = pl.DataFrame({"q1": "A", "x": pl.Series(values, dtype=pl.Float64)})
        pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels={"x": {9: label}})
        return nd.read(tmp_path / "a.sav", {"q1": "A"}, covariates="x").covariates["x"].to_list()

    assert read_sav([7, 8, 9], "Omitted or invalid") == [7, 8, None]
    with pytest.raises(nd.InputError, match=r"9 could be real.*its label is 'Doctorate'"):
        read_sav(column(SCALE, [9] * 5), "Doctorate")


def test_a_code_is_no_weight():
    weights = column([12.5, 17.25, 31.0, 40.5], [999999])
    with pytest.raises(nd.InputError, match=r"row 81, column x: the weight 999999.*x=none"):
        read(weights, role="weight")
    with pytest.raises(nd.InputError, match="row 81, column x: the weight is missing"):
        read(weights, role="weight", missing_codes="x=999999")
    assert read(weights, role="weight", missing_codes="x=none").persons["weight"].to_list() == weights
    assert read(column([1, 2, 3], [9]), role="weight").persons["weight"][-1] == 9


def test_a_code_in_the_groups_is_pointed_out_and_joins_no_real_group():
    data = read(column([1, 2], [9, 9]), role="group")
    assert data.persons["group"].to_list() == column("12", ["9", "9"])
    assert "9 looks like a code" in data.notes[-1]


@pytest.mark.parametrize(
    ("given", "message"), [("9", "as in books=9"), (9, "books=9"), ("y=9", "no column y")]
)
def test_a_bad_setting_is_explained(given, message):
    with pytest.raises(nd.InputError, match=message):
        read([1, 2], missing_codes=given)
