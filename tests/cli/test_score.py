"""`nedelsky score`."""

import polars as pl
from commands import ANALYZE, SCORE, mark_first_item, refusal, run
from polars.testing import assert_frame_equal

import nedelsky as nd


def test_score_repeats_analyze_with_the_saved_codes(exam):
    mark_first_item(exam, "9")
    assert "--omitted 9" in refusal(ANALYZE)
    run(f"{ANALYZE} --omitted 9 --omitted 8 --method wle")
    run(f"{SCORE} --method wle")
    assert_frame_equal(pl.read_csv("new.csv"), pl.read_csv("results/scores.csv"))


def test_a_code_given_to_score_replaces_its_saved_meaning(exam):
    mark_first_item(exam, "r")
    run(f"{ANALYZE} --omitted r")
    as_multiple = nd.read("responses.csv", "key.csv", multiple=["r"]).describe().splitlines()
    for options, expected in (("", False), ("--multiple R", True)):
        shown = run(f"{SCORE} {options}").stdout
        assert all(line in shown for line in as_multiple) == expected


def test_score_takes_a_design_and_the_saved_meaning_of_a_blank(exam):
    mark_first_item(exam, None)
    order = [("north", "all", place, item) for place, item in enumerate(exam.key["item"], start=1)]
    pl.DataFrame(order, ["booklet", "block", "position", "item"], orient="row").write_csv("design.csv")
    pl.read_csv("responses.csv").with_columns(form=pl.lit("north")).write_csv("responses.csv")
    run(f"{ANALYZE} --blank not-administered --booklet form --design design.csv")
    assert "10 not administered" in run(SCORE).stdout
    assert "10 omitted" in run(f"{SCORE} --blank unanswered --booklet form --design design.csv").stdout
    assert "it is an input" in refusal(f"{SCORE} --booklet form --design design.csv --out design.csv")


def test_a_pass_mark_travels_with_the_model(exam):
    run(f"{ANALYZE} --pass-mark 50% --negative-marking guessing")
    run(SCORE)
    right = exam.responses.correct.sum(1)
    assert pl.read_csv("new.csv")["passed"].to_list() == (right - (8 - right) / 3 >= 4).tolist()
