"""Awkward inputs that have broken other programs, from the file to the results."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.cli import app

EXAM = nd.simulate(200, 6, seed=5)
SHEET, KEY = EXAM.sheet, EXAM.key
ITEMS, ROW = pl.col("^q.$"), pl.int_range(pl.len())


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(sheet=SHEET, key=KEY, options="", status=0):
    sheet.write_csv("sheet.csv")
    key.write_csv("key.csv")
    result = CliRunner().invoke(
        app, f"analyze sheet.csv --key key.csv --out out {options}", catch_exceptions=False
    )
    assert result.exit_code == status, result.output
    return result.output


def table(name):
    return pl.read_csv(f"out/{name}.csv", schema_overrides={"id": pl.String} if name == "scores" else None)


def summary():
    return json.loads(Path("out/summary.json").read_text("utf-8"))


def rekeyed(**keys):
    return KEY.with_columns(key=pl.col("item").replace_strict(keys, default=pl.col("key")))


def test_an_option_that_nobody_picks_keeps_its_row():
    run(
        SHEET.with_columns(ITEMS.replace("C", "A")),
        rekeyed(q1="D", q2="D").with_columns(pl.col("key").replace("C", "A")).drop("n_options"),
    )
    options = table("options").filter(item="q1")
    assert options["option", "is_key"].rows() == [("A", False), ("B", False), ("C", False), ("D", True)]
    assert options["count"][2] == 0
    assert options["zeta", "zeta_se", "tau"][:3].select(pl.all().is_finite().all()).row(0) == (True,) * 3


@pytest.mark.parametrize(
    "labels", [["1", "2", "3", "4"], [" a", "b ", "c", " d"], ["1.0", "2.0", "3.0", "4.0"]]
)
def test_the_spelling_of_labels_changes_no_fit(labels):
    spelt = dict(zip("ABCD", labels, strict=True))
    run(SHEET.with_columns(ITEMS.replace(spelt)), KEY.with_columns(pl.col("key").replace(spelt)))
    assert summary()["loglik"] == nd.fit(EXAM.responses).loglik


def test_an_undeclared_code_stops_the_run():
    sheet = pl.DataFrame({"q1": [1, 2, 3, 4, 5, 8], "q2": [1, 2, 3, 8, 5, 4]})
    message = run(sheet, pl.DataFrame({"item": ["q1", "q2"], "key": 1}), status=1)
    assert "sheet.csv row 5, column q2" in message
    assert "--omitted 8" in message


def test_another_items_option_is_counted_and_reported():
    sheet = SHEET.with_columns(
        pl.when(ROW < 3).then(pl.lit("E")).otherwise(pl.col(name)).alias(name) for name in ("q1", "q2")
    )
    shown = run(sheet, KEY.with_columns(n_options=pl.Series([4, 5, 4, 4, 4, 4])))
    assert "3 multiple" in shown
    assert "3 in q1" in shown


def test_blanks_in_a_booklet_pattern_stop_the_run():
    sheet = SHEET.with_columns(pl.when(ROW % 2 == 0).then(pl.col("q1", "q2")))
    assert "--blank not-administered" in run(sheet, status=1)


def test_two_keys_earn_credit_and_an_annulled_item_is_listed():
    assert "left out of scores: q2" in run(key=rekeyed(q1="A/B", q2="X"))
    expected = EXAM.responses.correct[:, 2:].sum(1) + SHEET["q1"].is_in(["A", "B"]).to_numpy()
    assert table("scores")["n_correct"].to_list() == expected.tolist()


def test_items_of_two_four_and_five_options_fit():
    sheet = SHEET.with_columns(
        pl.col("q1").replace({"C": "A", "D": "B"}), q2=pl.when(ROW % 9 == 0).then(pl.lit("E")).otherwise("q2")
    )
    run(sheet, rekeyed(q1="A").with_columns(n_options=pl.Series([2, 5, 4, 4, 4, 4])))
    assert summary()["converged"]
    assert len(table("options")) == 23


def test_items_that_all_get_right_or_nobody_answers_are_flagged():
    run(SHEET.with_columns(q1=pl.lit(KEY["key"][0]), q2=pl.lit(None)))
    assert table("items")["flags"][:2].to_list() == ["all_correct", "unanswered"]


def test_a_person_with_no_answers_is_kept_and_an_empty_row_is_not():
    run(SHEET.with_columns(pl.when(ROW > 1).then(ITEMS), pl.when(ROW > 0).then("id")))
    assert len(table("scores")) == 199
    assert table("scores")["id", "n_correct", "theta", "flags"].row(0) == ("2", 0, None, "no_answers")


def test_ids_stay_text_and_a_repeat_is_named():
    ids = ["007", "007", *SHEET["id"][2:]]
    assert "repeated id 007 (row 3)" in run(SHEET.with_columns(id=pl.Series(ids)))
    assert table("scores")["id"].to_list() == ids


def test_scores_are_in_input_order_whatever_the_groups():
    run(SHEET.with_columns(g=pl.Series(["B", "A"] * 100)), options="--group g")
    assert table("scores")["n_correct"].to_list() == EXAM.responses.correct.sum(1).tolist()


def test_one_person_with_columns_in_another_order_gets_their_score():
    run()
    SHEET[17].select(SHEET.columns[::-1]).write_csv("one.csv")
    assert CliRunner().invoke(app, "score out/model.json one.csv --out one_score.csv").exit_code == 0
    assert pl.read_csv("one_score.csv")["theta"][0] == pytest.approx(table("scores")["theta"][17], abs=1e-12)


def test_a_faulty_key_names_its_item_and_row():
    assert "key.csv row 4: item q3 has no column" in run(SHEET.drop("q3"), status=1)
    assert "key.csv row 4: item q3 has key E" in run(key=rekeyed(q3="E"), status=1)
    assert "key.csv row 4, column key: item q3 has no key" in run(key=rekeyed(q3=""), status=1)
    assert "does not name: q3" in run(key=KEY.filter(pl.col("item") != "q3"))


def test_notes_claim_no_more_than_the_answers_show():
    marks = np.random.default_rng(0).integers(2, size=(30, 6))
    marks[:, :4] = [0, 1, 0, 1]
    marks[1:, :2] = -1
    notes = " ".join(nd.fit(nd.Responses.from_array(marks, blank="unanswered"), "2pl", "ignore").notes)
    for says in ("Fewer than 10 people answered i1", "No answer was right on i3,", "was right on i4,"):
        assert says in notes
    assert "key" not in notes
    assert "distractor" not in notes


@pytest.mark.parametrize(
    ("n_persons", "n_items", "says"), [(200, 2, "Fewer than 4 items"), (5, 6, "Fewer than 100 people")]
)
def test_a_tiny_exam_says_what_it_cannot_estimate(n_persons, n_items, says):
    assert says in run(SHEET[:n_persons, : n_items + 1], KEY[:n_items])
    assert table("scores")["theta"].is_finite().all()


def test_option_text_stays_text():
    words = dict(zip("ABCD", ["<script>", "=1+1", "@x", "plain"], strict=True))
    run(
        SHEET.with_columns(ITEMS.replace(words)),
        KEY.with_columns(pl.col("key").replace(words)),
        "--format xlsx",
    )
    cells = [row[1] for row in openpyxl.load_workbook("out/results.xlsx")["options"].iter_rows(min_row=2)]
    assert {(cell.value, cell.data_type) for cell in cells} == {(word, "s") for word in words.values()}
    page = Path("out/report.html").read_text("utf-8")
    assert page.count("<script") == 1
    assert "&lt;script&gt;" in page
