"""Finding the column of ids, and flagging people's rows."""

import numpy as np
import polars as pl
import pytest

import nedelsky as nd

KEY = {"Q1": "A", "Q2": "B"}
ROWS = "Ann,007,A,B", "Bo,010,B,B", "Cy,011,A,C"


@pytest.mark.parametrize(
    "name",
    ["Student ID", "student_no.", "Candidate number", "Matrikelnummer", "N° étudiant", "Student #", "cand"],
)
@pytest.mark.parametrize("key", [KEY, "AB"])
def test_a_column_of_ids_is_found_and_named(read_lines, name, key):
    data = read_lines(f"Name,{name},Q1,Q2", *ROWS, key=key, ignore="Name")
    assert data.persons["id"].to_list() == ["007", "010", "011"]
    assert any(f"the ids are from column {name}." in note for note in data.notes)


def test_names_and_ignored_columns_are_not_taken(read_lines):
    data = read_lines("Student,Student ID,Q1,Q2", *ROWS, key=KEY, ignore="Student ID")
    assert data.persons["id"].to_list() == ["1", "2", "3"]


def test_a_first_column_of_codes_is_taken_in_any_language(read_lines):
    ids = [f"{n:04}" for n in range(12)]
    assert read_lines("Номер,Q1,Q2", *(f"{n},A,B" for n in ids), key=KEY).persons["id"].to_list() == ids


def test_a_saved_model_remembers_the_column(read_lines, tmp_path):
    nd.fit(read_lines("who,Student ID,Q1,Q2", *ROWS, key=KEY, id="who")).save(tmp_path / "model.json")
    model = nd.load(tmp_path / "model.json")
    assert read_lines("who,id,Q1,Q2", "Di,1,A,A", key=model).persons["id"].to_list() == ["Di"]
    assert read_lines("who,x,Q1,Q2", "Di,9,A,A", key=model, id="x").persons["id"].to_list() == ["9"]
    assert "has no column who" in read_lines("Q1,Q2", "A,A", key=model).notes[0]


def test_every_row_of_a_repeated_id_is_flagged_in_the_scores():
    right = np.random.default_rng(0).random((40, 5)) < np.linspace(0.3, 0.9, 40)[:, None]
    ids = ["7", "", "", "7", *map(str, range(10, 46))]
    frame = pl.DataFrame(np.where(right, "A", "B")).with_columns(id=pl.Series(ids))
    fit = nd.fit(nd.Responses.from_frame(frame, "AAAAA"), model="rasch")
    assert fit.scores()["flags"].to_list() == ["repeated_id", "", "", "repeated_id", *[""] * 36]
    assert nd.plausible_values(fit).table["flags"][3] == "repeated_id"
