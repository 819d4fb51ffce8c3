"""The wording of questions and options, from the key or an export to a saved model."""

from dataclasses import replace

import polars as pl
import pytest

import nedelsky as nd
from nedelsky.data.reading.key_wording import as_plain_text

SHEET = pl.DataFrame({"Q1": list("ABCA"), "Q2": list("BBAC")})
KEY = {"item": ["Q1", "Q2"], "key": ["A", "B"]}
STEMS = ["Is a<b?", "Which city?"]


def read(**columns):
    return nd.Responses.from_frame(SHEET, pl.DataFrame(KEY | columns))


@pytest.mark.parametrize("column", ["wording", "Text", "Question", "stem", "Question text"])
def test_a_column_of_the_key_gives_the_wording(column):
    data = read(**{column: STEMS})
    assert [item.wording for item in data.items] == STEMS
    assert data.items == read().items
    assert data.notes == read().notes


def test_numbering_and_parameters_are_no_wording():
    data = read(question=["1", "2"], text=STEMS, a=[1.2, 0.8], b=[-0.5, 0.1])
    assert [(item.wording, item.option_wording) for item in data.items] == [(stem, ()) for stem in STEMS]
    assert [item.wording for item in read(question=["Q1", "Q2"]).items] == ["", ""]


@pytest.mark.parametrize("prefix", ["", "Option "])
def test_options_have_their_texts(prefix):
    item = read(stem=STEMS, **{f"{prefix}A": ["Yes", "Oslo"], f"{prefix}C": ["", "Rome"]}).items[1]
    assert list(map(item.wording_of, item.options)) == ["Oslo", "", "Rome"]


def test_another_copy_of_the_test_neither_loses_nor_withholds_it():
    bare, worded = read(), read(stem=STEMS)
    for data in (bare.as_test(worded.items), worded.as_test(bare.items)):
        assert [item.wording for item in data.items] == STEMS
    assert [item.wording for item in worded.as_test(bare.items[::-1]).items] == STEMS[::-1]
    assert worded.as_test((replace(worded.items[0], wording="New"),)).items[0].wording == "New"


def test_a_shuffled_version_gives_each_text_to_its_own_option():
    sheet = pl.DataFrame({"version": list("1122"), "Q1": list("ABCA")})
    key = pl.DataFrame(
        {"version": ["1", "2"], "item": ["Q1"] * 2, "key": ["A", "B"], "stem": ["", "Which city?"]}
        | {"A": ["", "Rome"], "B": ["", "Oslo"], "C": ["", "Bern"]}
    )
    versions = pl.DataFrame(
        {"version": ["1", "2"], "question": ["Q1"] * 2, "item": ["city"] * 2, "options": ["ABC", "CAB"]}
    )
    [item] = nd.Responses.from_frame(sheet, key, version_map=versions).items
    assert [item.wording, *map(item.wording_of, "ABC")] == ["Which city?", "Oslo", "Bern", "Rome"]


def test_a_saved_model_keeps_it(tmp_path):
    exam = nd.simulate(80, 5, seed=1)
    key = exam.key.with_columns(wording="About " + pl.col("item"), option_b=pl.lit("Oslo"))
    fit = nd.fit(nd.Responses.from_frame(exam.sheet, key), model="rasch", missing="wrong", se=False)
    fit.save(tmp_path / "model.json")
    items = nd.Responses.from_frame(exam.sheet, nd.load(tmp_path / "model.json")).items
    assert [(item.wording, item.wording_of("B")) for item in items] == [(w, "Oslo") for w in key["wording"]]


def test_an_export_keeps_its_wording_under_another_key(tmp_path):
    path = tmp_path / "canvas.csv"
    path.write_text(
        "name,id,submitted,attempt,11: Capital of Norway?,1,n correct,n incorrect,score\n"
        "Ann,1,2025-03-10 09:05,1,Oslo,1,1,0,1\nBo,2,2025-03-10 09:06,1,Bergen,0,0,1,0\n"
    )
    for key in (None, {"11": "Bergen"}):
        assert nd.read(path, key).items[0].wording == "Capital of Norway?"


def test_only_an_editors_markup_is_removed():
    assert as_plain_text('<p class="a">Is <b>x</b> &lt; 2?</p><p>Why?</p>') == "Is x < 2? Why?"
    assert as_plain_text("What does <b> do,\nif a<p and q>b?") == "What does <b> do, if a<p and q>b?"
