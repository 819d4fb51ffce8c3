"""Clusters, covariates and replicate weights."""

import numpy as np
import polars as pl
import pytest

import nedelsky as nd

KEY = {"q1": "A", "q2": "B"}
SHEET = pl.DataFrame(
    {
        "q1": ["A", "B", "A"],
        "q2": ["B", "B", "A"],
        "school": [7, 7, 12],
        "escs": ["-0,5", "1", "2,25"],
        "sex": ["f", "m", "f"],
        "W_FSTUWT": [1.0, 2.0, 3.0],
        "W_FSTR1": [0.0, 4.0, 3.0],
        "W_FSTR2": [2.0, 0.0, 3.0],
    }
)
COVARIATES = pl.DataFrame({"escs": [-0.5, 1.0, 2.25], "sex": ["f", "m", "f"]})
REPLICATES = [[0, 2], [4, 0], [3, 3]]


def from_array(**options):
    return nd.Responses.from_array([[0, 1], [1, 1], [0, 0]], [0, 1], 2, **options)


def check(data, rows):
    assert data.persons["cluster"].to_list() == [["7", "7", "12"][row] for row in rows]
    assert data.covariates.equals(COVARIATES[rows])
    assert data.covariates.schema == COVARIATES.schema
    assert data.replicates.tolist() == [REPLICATES[row] for row in rows]


@pytest.mark.parametrize("replicates", ["W_FSTR", ["w_fst"], ["W_FSTR1", "W_FSTR2"]])
def test_a_file_gives_them_and_take_carries_them(tmp_path, replicates):
    SHEET.write_csv(tmp_path / "sheet.csv")
    options = {"cluster": "school", "covariates": ["escs", "sex"], "weight": "W_FSTUWT"}
    data = nd.read(tmp_path / "sheet.csv", "AB", replicates=replicates, **options)
    assert data.notes == ()
    check(data, [0, 1, 2])
    check(data.take([2, 0, 0]), [2, 0, 0])


@pytest.mark.parametrize("covariates", [COVARIATES, COVARIATES.to_pandas(), COVARIATES.to_dict()])
def test_arrays_give_them(covariates):
    check(from_array(cluster=[7, 7, 12], covariates=covariates, replicates=REPLICATES), [0, 1, 2])


def test_without_them_there_are_none():
    data = nd.Responses.from_frame(SHEET, KEY).take([0])
    assert (data.covariates, data.replicates, data.persons.columns) == (None, None, ["id"])


def test_replicates_without_the_full_weight_are_noted():
    assert "no `weight`" in nd.Responses.from_frame(SHEET, KEY, replicates="W_FSTR").notes[-1]


@pytest.mark.parametrize("scheme", ["fay", "jackknife", "bootstrap"])
def test_replicates_of_unequal_weights_need_the_weight(scheme):
    rng = np.random.default_rng(0)
    factors = {
        "fay": rng.choice([0.5, 1.5], (200, 40)),
        "jackknife": 1 + np.eye(40)[np.arange(200) % 40] * rng.choice([-1, 1], (200, 1)),
        "bootstrap": rng.poisson(1, (200, 40)),
    }[scheme]
    choices, weights = rng.integers(2, size=(200, 3)), rng.lognormal(0, 0.5, (200, 1))
    assert "weigh everyone equally" in nd.Responses.from_array(choices, replicates=factors).notes[0]
    with pytest.raises(nd.InputError, match="unequal weights, but no weight"):
        nd.Responses.from_array(choices, replicates=factors * weights)


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        (["", "NA", None], {"covariates": "x"}, "column x: the covariate is missing for everyone"),
        ([1, -1, 1], {"replicates": ["W_FSTR1", "x"]}, "row 2, column x: '-1' is not"),
        ([0, 0, 0], {"replicates": ["W_FSTR1", "x"]}, "column x: every weight is 0"),
        ([1, 1, 1], {"replicates": "x"}, "two or more columns .* but has 1"),
        ([1, 1, 1], {"replicates": "q"}, "already a replicate weight"),
        ([1, 1, 1], {"covariates": ["age"]}, "no column age"),
        ([1, 1, 1], {"group": 3.5}, "`group`"),
        ([1, 1, 1], {"wieght": "x"}, "no reading option called 'wieght'"),
    ],
)
def test_bad_columns_are_refused(column, options, message):
    with pytest.raises(nd.InputError, match=message):
        nd.Responses.from_frame(SHEET.with_columns(x=pl.Series(column)), KEY, **options)


def test_a_slip_does_not_turn_a_quantity_into_categories():
    sheet = pl.DataFrame({"q1": "A", "q2": "B", "age": [*map(str, range(20, 40)), "4O"]})
    with pytest.raises(nd.InputError, match="row 21, column age: '4O' is not a number"):
        nd.Responses.from_frame(sheet, KEY, covariates=["age"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": {"age": [1, 2]}}, "one age for each of the 3"),
        ({"covariates": [1, 2, 3]}, "must be a frame"),
        ({"replicates": [1, 2, 3]}, "two or more columns"),
        ({"replicates": [[1, 1], [1, np.nan], [1, 1]]}, r"replicates\[1, 1\] is nan"),
    ],
)
def test_bad_arrays_are_refused(options, message):
    with pytest.raises(nd.InputError, match=message):
        from_array(**options)
