"""A survey's written items and subjects. The files are made up, in the surveys' styles."""

import polars as pl
import pyreadstat
import pytest

import nedelsky as nd
from nedelsky.data.reading.layouts.written import scores_of_marks
from nedelsky.data.reading.subset import Test as Model

OMIT, STOP, *_ = nd.Cell


def topics(data):
    return [item.topic for item in data.items]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"10": "CORRECT RESPONSE", "70": "INCORRECT RESPONSE"}, [1, 0]),
        ({"20": "Correct", "11": "Partially correct", "79": "Incorrect"}, [2, 1, 0]),
        ({"0": "Unacceptable response", "1": "Acceptable response"}, [0, 1]),
        (
            {"0": "No comprehension", "1": "Minimal", "2": "Satisfactory", "3": "Extensive comprehension"},
            [0, 1, 2, 3],
        ),
        ({"1": "01 - No credit", "12": "12 - Partial credit", "21": "21 - Full credit"}, [0, 1, 2]),
        ({"1": "No credit", "2": "Full credit", "3": "No credit"}, [0, 1, 0]),
        ({"1": "Correct", "2": "Incorrect", "3": "Unsure"}, None),
        ({"1": "Girl", "2": "Boy"}, None),
    ],
)
def test_labels_give_the_scores_of_marks(labels, expected):
    scores = scores_of_marks(labels)
    assert (scores and [scores[value] for value in labels]) == expected


def test_a_surveys_file_is_read_whole(tmp_path):
    columns = {
        "M011001": [1, 2, 9],
        "M011002": [21, 10, 79],
        "SE11003": [2, 1, 2],
        "SE11004": [70, 10, 96],
        "S011005": [1, 2, 3],
        "ITSEX": [1, 2, 1],
    }
    blanks = {96: "NOT REACHED", 99: "OMITTED OR INVALID"}
    labels = {
        "M011001": {1: "A*", 2: "B", 9: "OMITTED"},
        "M011002": {10: "PARTIALLY CORRECT", 20: "CORRECT", 79: "INCORRECT"} | blanks,
        "SE11003": {1: "A", 2: "B"},
        "SE11004": {10: "CORRECT", 70: "INCORRECT"} | blanks,
        "ITSEX": {1: "GIRL", 2: "BOY"},
    }
    frame, path = pl.DataFrame(columns).cast(pl.Float64), tmp_path / "a.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, column_labels={"SE11003": "MAGNETS (B)"})
    data = nd.read(path, codes="timss")
    assert data.cells.tolist() == [[0, 2, 1, 0], [1, 1, 0, 1], [OMIT, 0, 1, STOP]]
    assert [(item.keys, item.points) for item in data.items] == [((0,), 1), ((2,), 2), ((1,), 1), ((1,), 1)]
    assert topics(data) == ["Mathematics"] * 2 + ["Science"] * 2
    for note in ("Mathematics (2), Science (2)", "pool them", "want of a key: S011005", "M011002, SE11004"):
        assert note in " ".join(data.notes)
    again = nd.read(path, Model(data.items, data.codes))
    assert (again.items, again.cells.tolist()) == (data.items, data.cells.tolist())


def test_variables_labels_name_subjects(tmp_path):
    frame = pl.DataFrame({"a": [0.0, 1], "b": [1.0, 0], "c": [1.0, 1]})
    described = ["MATH - Reading a graph", "Stem in science", "READ - A letter"]
    credit = {"a": {0: "No credit", 1: "Full credit"}}
    pyreadstat.write_sav(
        frame, path := tmp_path / "a.sav", column_labels=described, variable_value_labels=credit
    )
    assert topics(nd.read(path)) == ["Mathematics", "Science", "Reading"]


def test_a_derived_item_and_its_parts_both_count_only_if_the_key_says_so():
    names = ["M011001A", "M011001B", "M011001Z", "M011002A", "M011002B"]
    sheet = pl.DataFrame({name: [0, 1] for name in names})
    key = pl.DataFrame({"item": names, "key": "scored"})
    data, keyed = nd.Responses.from_frame(sheet), nd.Responses.from_frame(sheet, key)
    assert [item.name for item in data.items] == names[2:]
    assert "left out: M011001A, M011001B" in " ".join(data.notes)
    assert not data.unkeyed
    assert [item.name for item in keyed.items] == names
    assert "count twice: M011001A, M011001B" in " ".join(keyed.notes)
    assert nd.Responses.from_frame(sheet, Model(data.items, data.codes)).items == data.items
    assert nd.Responses.from_frame(sheet, key.filter(pl.col("item") != "M011001Z")).n_items == 4


def test_names_give_subjects_unless_the_key_has_topics():
    sheet = pl.DataFrame({name: [0, 1] for name in ("CM033Q01S", "R31G08CZ", "R31G09CA")})
    data = nd.Responses.from_frame(sheet)
    assert topics(data) == ["Mathematics", "Reading", "Reading"]
    assert topics(nd.Responses.from_frame(sheet.drop("CM033Q01S"))) == ["", ""]
    data = nd.Responses.from_frame(
        sheet, pl.DataFrame({"item": sheet.columns, "key": "scored", "topic": [*"xxy"]})
    )
    assert topics(data) == [*"xxy"]
    assert "pool them" in " ".join(data.notes)
