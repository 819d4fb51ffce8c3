"""Which attempt counts, whatever the language and whoever did not finish."""

import pytest

import nedelsky as nd

GERMAN = "Nachname,Vorname,ID-Nummer,Status,Begonnen,Beendet,Dauer,Bewertung/1,Antwort 1,Richtige Antwort 1"


def attempt(who, started, answer):
    return f"L,F,{who},Beendet,{started},{started},1 Minute,{int(answer == 'ja')},{answer},ja"


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("28. Februar 2025 10:00", "3. März 2025 09:05"),
        ("30 de enero de 2025 10:00", "2 de abril de 2025 09:05"),
        ("3 March 2025 12:05 AM", "3 March 2025 1:00 PM"),
        ("3 maaliskuuta 2025 10:00", "10 maaliskuuta 2025 09:05"),
        ("2025年 02月 28日 10:00", "2025年 03月 3日 09:05"),
        ("2/28/2025 10:00", "3/1/2025 9:05"),
    ],
)
def test_attempts_go_by_date_beside_an_absentee(read_lines, earlier, later):
    lines = (GERMAN, attempt("a", later, "ja"), attempt("a", earlier, "nein"), "L,F,b,-,-,-,-,-,-,-")
    assert read_lines(*lines, attempts="first").correct[:, 0].tolist() == [False, False]
    assert read_lines(*lines, attempts="last").correct[:, 0].tolist() == [True, False]


@pytest.mark.parametrize(
    "dates", [("2/3/2025 10:00", "3/2/2025 10:00"), ("3 helmikuuta 2025 10:00", "1 huhtikuuta 2025 10:00")]
)
def test_an_order_that_is_unclear_is_not_guessed(read_lines, dates):
    with pytest.raises(nd.InputError, match="order of the attempts is unclear"):
        read_lines(GERMAN, attempt("a", dates[0], "ja"), attempt("a", dates[1], "nein"), attempts="last")


@pytest.mark.parametrize("which", [None, "first", "last", "all"])
def test_an_unfinished_attempt_never_counts(read_lines, which):
    unfinished = "L,F,{},In Bearbeitung,9. März 2025 09:05,-,-,-,nein,ja".format
    lines = (unfinished("a"), attempt("a", "3. März 2025 09:05", "ja"), unfinished("b"), unfinished("b"))
    data = read_lines(GERMAN, *lines, attempts=which)
    assert data.persons["id"].to_list() == ["a", "b"]
    assert (data.correct[:, 0].tolist(), data.present.tolist()) == ([True, False], [True, False])


def test_canvas_numbers_its_attempts_under_any_heading(read_lines):
    when = "2025-03-03 09:05:00 UTC"
    lines = ("Name,ID,Abgabe,Versuch,1: Wer?,1.0", f"N,7,{when},2,Ada,1.0", f"N,7,{when},1,Bo,0.0")
    assert read_lines(*lines, f"N,8,{when},1,Ada,1.0", attempts="first").correct[:, 0].tolist() == [
        False,
        True,
    ]


def test_brightspace_leaves_out_an_attempt_with_no_end(read_lines):
    lines = ["Username,Attempt #,Attempt End,Q #,Q Text,Answer,Answer Match,Score,Out Of"]
    lines += ["u,1,2/3/2025,1,Who?,Ada,Checked,1,1", "u,1,2/3/2025,1,Who?,Bo,UnChecked,1,1"]
    lines += ["u,2,,1,Who?,Ada,UnChecked,0,1", "u,2,,1,Who?,Bo,Checked,0,1"]
    data = read_lines(*lines, attempts="last")
    assert (data.items[0].options, data.cells.tolist()) == (("Ada", "Bo"), [[0]])
