"""Masks, missing values, booleans and labels mean the same in every argument."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nedelsky import InputError, MarkScheme, Responses

FRAME = pd.DataFrame({"b": [1, 3, 1], "a": [2, 2, 3]}, index=["x", "y", "z"])
KEY = {"a": 2, "b": 1}
READERS = pytest.mark.parametrize("read", [Responses.from_array, Responses.from_frame])


def points(data):
    return MarkScheme().apply(data)["points"].to_list()


@READERS
@pytest.mark.parametrize(
    "key", [KEY, pd.Series(KEY), pd.Series(KEY, dtype=float), np.array([1.0, 2.0]), pl.Series([1, 2])]
)
def test_a_key_goes_by_its_labels_and_the_index_gives_the_ids(read, key):
    data = read(FRAME, key)
    assert sorted(item.name for item in data.items) == ["a", "b"]
    assert dict(zip(data.persons["id"], points(data), strict=True)) == {"x": 2, "y": 1, "z": 1}


@READERS
@pytest.mark.parametrize(
    ("frame", "ids"),
    [
        (FRAME.rename_axis("pupil"), "xyz"),
        (FRAME.set_axis([7, 3, 5]), "735"),
        (FRAME.reset_index(drop=True), "123"),
        (FRAME.assign(id=list("uvw")), "uvw"),
    ],
)
def test_ids_come_from_a_column_or_else_the_index(read, frame, ids):
    assert read(frame, KEY).persons["id"].to_list() == list(ids)


@READERS
@pytest.mark.parametrize("dtype", ["Int64", "Float64", object])
def test_a_missing_answer_is_a_blank(read, dtype):
    frame = pd.DataFrame({"b": [1, pd.NA, 1.0], "a": [2, 2, None]}, dtype=dtype)
    data = read(frame, KEY)
    assert points(data) == [2, 1, 1]
    assert (data.cells < 0).sum() == 2


@READERS
@pytest.mark.parametrize("dtype", ["boolean", object])
def test_booleans_are_right_and_wrong_or_the_options_of_a_key(read, dtype):
    frame = pd.DataFrame({"a": [True, False, pd.NA], "b": [True, True, False]}, dtype=dtype)
    assert points(read(frame)) == [2, 1, 0]
    assert points(read(frame, {"a": False, "b": True})) == [1, 2, 0]


@pytest.mark.parametrize(
    "choices",
    [
        [[1, None], [pd.NA, 2]],
        list(np.ma.masked_equal([[1, 0], [0, 2]], 0)),
        np.ma.masked_equal([[1, 2], [1, 2]], 0, copy=True) * np.ma.masked_equal([[1, 0], [0, 1]], 0),
        pl.DataFrame({"a": [1, None], "b": [None, 2]}),
    ],
)
def test_a_masked_answer_is_a_blank(choices):
    assert np.maximum(Responses.from_array(choices, [1, 2]).cells, -1).tolist() == [[1, -1], [-1, 2]]


@READERS
@pytest.mark.parametrize("key", [np.ma.masked_equal([1, 2], 2), [1, pd.NA], pd.Series({"b": 1, "a": np.nan})])
def test_a_missing_key_is_refused(read, key):
    with pytest.raises(InputError, match="has no key"):
        read(FRAME, key)


@READERS
def test_people_go_by_their_index_or_by_a_column(read):
    group, weight = pd.Series({"z": "g3", "x": "g1", "y": "g2"}), np.array([True, False, True])
    expected = [("g1", 1), ("g2", 0), ("g3", 1)]
    assert read(FRAME, KEY, group=group, weight=weight).persons["group", "weight"].rows() == expected
    named = read(FRAME.assign(g=group, w=weight), KEY, group="g", weight="w")
    assert named.persons["group", "weight"].rows() == expected
    with pytest.raises(InputError, match="different indexes"):
        read(FRAME, KEY, group=group.set_axis(list("xyq")))


@READERS
@pytest.mark.parametrize("role", ["group", "weight", "cluster", "booklet"])
@pytest.mark.parametrize("values", [np.ma.masked_equal([1, 2, 3], 2), [1, pd.NA, 3], pl.Series([1, None, 3])])
def test_a_masked_role_is_missing(read, role, values):
    if role in ("group", "cluster"):
        assert read(FRAME, KEY, **{role: values}).persons[role].to_list() == ["1", "(missing)", "3"]
        return
    with pytest.raises(InputError, match=f"row 2.*the {role} is missing"):
        read(FRAME, KEY, **{role: values})


def test_a_masked_replicate_is_refused():
    with pytest.raises(InputError, match=r"replicates\[1, 0\] is nan"):
        Responses.from_array(FRAME, KEY, replicates=np.ma.masked_equal([[1, 1], [2, 1], [1, 1]], 2))


def test_columns_and_codes_may_be_numbers():
    frame = pd.DataFrame([[11, 1, 9], [12, 9, 2]])
    data = Responses.from_frame(frame, {1: 1, 2: 2}, id=0, omitted=9.0)
    assert (data.persons["id"].to_list(), points(data)) == (["11", "12"], [1, 1])


def test_options_go_by_name():
    data = Responses.from_array(FRAME, KEY, n_options={"a": 5, "B": pd.NA})
    assert [len(item.options) for item in data.items] == [4, 5]
    with pytest.raises(InputError, match="`n_options` names c"):
        Responses.from_array(FRAME, KEY, n_options={"c": 5})


def test_scores_up_to_a_maximum_earn_exactly_that():
    essay = np.r_[np.linspace(0, 20, 41), np.nan]
    choices = np.column_stack([np.ones(42), essay, np.arange(42) % 4])
    data = Responses.from_array(choices, [1, "scored", "scored"], max_score=[None, 20, 3])
    assert MarkScheme().apply(data).rows() == [(total, 24) for total in np.nansum(choices, axis=1)]
    with pytest.raises(InputError, match=r"choices\[7, 1\] is 3.5.*from 0 to 3"):
        Responses.from_array(choices, [1, "scored", "scored"], max_score=3)
