"""An export's own points are the marks, and reading stops where they cannot be reproduced."""

import itertools

import pytest

import nedelsky as nd
from nedelsky.classical.points import MarkScheme
from nedelsky.data.items import Codes
from nedelsky.data.reading.key_forms import read_key
from nedelsky.data.reading.layouts import RawSheet, plain_sheet
from nedelsky.data.reading.sheet import interpret
from nedelsky.readers import read_file

ZIPGRADE = "StudentID,Earned Points,Stu1,PriKey1,Points1,Stu2,PriKey2,Points2"
MOODLE = "Last name,First name,ID number,State,Started on,Completed,Time taken"
DONE = "Finished,3 March 2025 9:05 AM,3 March 2025 9:15 AM,10 mins"


def points(data):
    return MarkScheme().apply(data)["points"].to_list()


def responses(out_of, rights, sheets):
    """Moodle's Responses report, from pairs of a grade and the answers."""
    yield f"{MOODLE},Grade/{out_of}," + ",".join(
        f"Response {n},Right answer {n}" for n in range(1, len(rights) + 1)
    )
    for who, (grade, answers) in enumerate(sheets):
        yield f"L,F,s{who},{DONE},{grade}," + ",".join(map(",".join, zip(answers, rights, strict=True)))


def test_a_cell_credited_by_hand_keeps_its_point_and_other_items_their_options(read_lines):
    data = read_lines(ZIPGRADE, "1,2,A,A,1,,B,1", "2,1,C,A,0,B,B,1", "3,0,B,A,0,,B,0")
    assert points(data) == [2, 1, 0]
    assert [item.scored for item in data.items] == [False, True]


def test_a_total_that_the_questions_do_not_explain_stops_unless_a_key_is_given(read_lines):
    lines = (ZIPGRADE, "a,2,A,A,1,B,B,1", "b,2,B,A,0,B,B,1")
    with pytest.raises(nd.InputError, match=r"1 of the 2 totals.*row 3 \(id b\) has 2 there and 1 here"):
        read_lines(*lines)
    assert points(read_lines(*lines, key="AB")) == [2, 1]


def test_points_taken_away_are_not_read_as_none(read_lines):
    with pytest.raises(nd.InputError, match=r"has 0.75 there and 1 here.*takes points away on Q1"):
        read_lines(ZIPGRADE, "a,2,A,A,1,B,B,1", "b,0.75,B,A,-0.25,B,B,1")


def test_a_key_of_two_letters_follows_the_points_and_without_them_stops(read_lines):
    either = read_lines(ZIPGRADE, "1,2,A,AC,1,B,B,1", "2,1,C,AC,1,A,B,0", "3,0,B,AC,0,A,B,0")
    assert (either.items[0].keys, either.items[0].scored) == ((0, 2), False)
    assert points(read_lines(ZIPGRADE, "1,1,AC,AC,1,A,B,0", "2,1,C,AC,0,B,B,1", "3,0,A,AC,0,A,B,0")) == [
        1,
        1,
        0,
    ]
    with pytest.raises(nd.InputError, match=r"A\+C.*A/C"):
        read_lines("StudentID,Stu1,PriKey1", "1,A,AC", "2,AC,AC")


def test_moodles_weights_and_spellings_are_found_from_its_totals(read_lines):
    sheets = [
        (2 * (gene == "Aa") + 5 * (city != "Rome") + (half != "2"), (gene, city, half))
        for gene, city, half in itertools.product(["Aa", "AA"], ["Oslo", "OSLO", "Rome"], ["0.5", ".50", "2"])
    ]
    data = read_lines(*responses("8.00", ["Aa", "Oslo", "0.5"], sheets))
    assert points(data) == [grade for grade, _ in sheets]
    assert [(item.points, item.scored) for item in data.items] == [(2, False), (5, True), (1, True)]


def test_moodles_weights_are_not_made_up_from_too_few_sheets_or_beside_an_essay(read_lines):
    with pytest.raises(nd.InputError, match="do not settle"):
        read_lines(*responses("9.00", "aaa", [(1, "abb"), (3, "bab")]))
    sheets = [(n % 2 + n % 5, ("ba"[n % 2], f"Essay {n}")) for n in range(10)]
    with pytest.raises(nd.InputError, match="the points of Q2"):
        read_lines(*responses("6.00", ["a", "-"], sheets))


def test_moodles_rounded_points_add_up_to_its_grade(read_lines):
    header = f"{MOODLE},Grade/1.00,Q. 1 /0.33,Q. 2 /0.33,Q. 3 /0.33"
    rows = [f"L,F,a,{DONE},1.00,0.33,0.33,0.33", f"L,F,b,{DONE},0.67,0.33,-,0.33"]
    data = read_lines(header, *rows, "Overall average,,,,,,,0.83,0.33,0.17,0.33")
    assert points(data) == pytest.approx([1, 2 / 3])


UNGRADED = {
    "Q2": [
        f"{MOODLE},Grade/6.00,Q. 1 /1.00,Q. 2 /5.00",
        f"L,F,a,{DONE},Not yet graded,1.00,Requires grading",
        f"L,F,b,{DONE},4.00,0.00,4.00",
    ],
    "Why?": [
        "Timestamp,Total score,Who?,Who? [Score],Why?,Why? [Score]",
        "2025/03/03,1.00 / 6,Ada,1.00 / 1,So,-- / 5",
        "2025/03/03,4.00 / 6,Bo,0.00 / 1,Thus,4.00 / 5",
    ],
    "2: Why?": [
        "name,id,1: Who?,1.0,2: Why?,5.0,n correct,n incorrect,score",
        "N,1,Ada,1.0,So,0.0,2,0,1.0",
        "N,2,Bo,0.0,Thus,0.0,1,1,0.0",
    ],
}


@pytest.mark.parametrize("essay", UNGRADED)
def test_an_essay_that_is_not_graded_is_not_a_zero(read_lines, essay):
    with pytest.raises(nd.InputError, match=r"row 2.*not yet graded.*`ignore="):
        read_lines(*UNGRADED[essay])
    assert MarkScheme().apply(read_lines(*UNGRADED[essay], ignore=essay)).rows() == [(1, 1), (0, 1)]


def test_a_model_keeps_each_items_kind_for_a_resit(read_lines):
    header = "name,id,1: Who?,1.0,2: Why?,4.0"
    june = [f"N,{n},{['Ada', 'Bo'][n % 2]},{n % 2},Words {n},{n % 5}" for n in range(20)]
    fit = nd.fit(read_lines(header, *june), se=False)
    assert points(read_lines(header, "N,1,Bo,1,So,4", "N,2,Ada,0,Thus,0", key=fit)) == [5, 0]


def test_an_item_is_scored_in_all_versions_or_none(read_lines):
    lines = ["StudentID,Key Version,Stu1,PriKey1,Points1", "1,A,A,A,2", "2,A,B,A,0", "3,B,A,B,1", "4,B,B,B,2"]
    data = read_lines(*lines, version_map=["version,question,item,options", "A,1,x,AB", "B,1,x,BA"])
    assert points(data) == [2, 0, 1, 2]


def test_moodle_may_show_whole_grades(read_lines):
    data = read_lines(*responses("10", "aaa", [(10, "aaa"), (7, "aab"), (3, "bab")]))
    assert points(data) == pytest.approx([10, 20 / 3, 10 / 3])


def test_two_classes_pasted_together_have_no_header_among_their_people(read_lines):
    assert points(read_lines(ZIPGRADE, "1,2,A,A,1,B,B,1", ZIPGRADE, "2,1,C,A,0,B,B,1")) == [2, 1]


def test_the_check_counts_the_totals_that_another_key_changes(tmp_path):
    (path := tmp_path / "export.csv").write_text(
        f"{ZIPGRADE}\n1,2,A,A,1,B,B,1\n2,1,B,A,0,B,B,1\n3,0,,A,0,A,B,0\n"
    )
    table, key = read_file(path, ["Stu1"]), read_key("BB")
    sheet = plain_sheet(RawSheet(table, key, {}, Codes()))
    (note,) = sheet.checks[0](sheet.table, interpret(table, key, {}))
    assert "changes 2 of the 3 totals" in note


def test_a_small_class_may_skip_a_letter(read_lines):
    assert points(read_lines(ZIPGRADE, "1,2,A,A,1,B,B,1", "2,0,D,A,0,AE,B,0")) == [2, 0]
