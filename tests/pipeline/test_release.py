"""Class lists, gradebooks and feedback, on a simulated mixed exam."""

import csv
import io
import re
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest
from commands import contents, refusal, run

import nedelsky as nd
from nedelsky.analysis.release.candidates import Candidates, ClassMean
from nedelsky.analysis.release.near_misses import near_misses
from nedelsky.analysis.release.slips import ruled_out_by_peers
from nedelsky.fitting.result import model_of, sheets_of

N = 60
IDS = ["0071", "AB12", "twin", "twin", "../x", *(f"s{100 + number}" for number in range(5, N))]
ABSENT = 5


@pytest.fixture(scope="module")
def exam():
    """Choices, an essay, a select-all question, a bonus, a pretest item and a credited one."""
    made, rng = nd.simulate(N, 12, seed=2), np.random.default_rng(0)
    names = made.key["item"].to_list()
    sheet = made.sheet.select(names).with_columns(
        essay=pl.Series(rng.integers(0, 9, N) / 2).cast(pl.String),
        pick=pl.Series(rng.choice(["A;C", "A", "B;C"], N)),
    )
    sheet = sheet.select(pl.when(pl.int_range(N) != ABSENT).then(pl.all())).with_columns(id=pl.Series(IDS))
    key = pl.DataFrame(
        {
            "item": [*names, "essay", "pick"],
            "key": ["ALL", *made.key["key"][1:], "scored", "A+C"],
            "max_score": [None] * 12 + [4, None],
            "status": [None, "bonus", "pretest"] + [None] * 11,
            "topic": ["Cells", "<b>Genes"] * 7,
        }
    )
    return sheet, key


@pytest.fixture(scope="module")
def fit(exam):
    return nd.fit(nd.Responses.from_frame(*exam), se=False, topics=False).marked(
        negative_marking=0.25, pass_mark="50%"
    )


@pytest.fixture(scope="module")
def roster():
    ids = ["71", "ab12", "twin", *IDS[4:], "s999"]
    names = [f"Zoë Person{number}x" for number in range(len(ids))]
    names[5] = "=cmd|<script>"
    return pl.DataFrame({"Student ID": ids, "Name": names})


def rows_of(book):
    return list(csv.reader(io.StringIO(book.csv)))


def test_only_equal_ids_match_and_near_ones_are_suggested(fit, roster):
    match = nd.match_class(fit, roster)
    assert match.unmatched.select("id", "status", "suggestion").rows() == [
        ("0071", "unknown", "71"),
        ("AB12", "unknown", "ab12"),
        ("twin", "repeated", None),
        ("twin", "repeated", None),
        ("s105", "absent", None),
        ("71", "missing", "0071"),
        ("ab12", "missing", "AB12"),
        ("twin", "repeated", None),
        ("s999", "missing", None),
    ]
    named = match.named(fit.scores())
    assert named["points"].to_list() == [*fit.scores()["points"], *[None] * 4]
    assert named["name"][:4].is_null().all()
    assert set(named.filter(status="matched").select("id", "name").rows()) < set(roster.rows())


@pytest.mark.parametrize(
    ("other", "is_near"),
    [("12845", True), ("1245", True), ("123945", True), ("13245", True), ("12345.0", True), ("54321", False)],
)
def test_one_slip_is_a_near_miss(other, is_near):
    assert near_misses(["12345"], [other]) == {"12345": [other] * is_near}


def test_a_list_that_can_be_read_in_two_ways_or_none_is_refused(fit):
    both = pl.DataFrame({"ID": IDS[5:], "Student number": IDS[:4:-1]})
    with pytest.raises(nd.InputError, match=r"column ID .* column Student number"):
        nd.match_class(fit, both)
    assert nd.match_class(fit, both, class_list_id="student number").id_column == "Student number"
    with pytest.raises(nd.InputError, match="A sheet has 0071 where the list has 71"):
        nd.match_class(fit, pl.DataFrame({"id": ["71"]}))


def test_row_numbers_are_not_taken_for_ids(fit, exam):
    data = nd.Responses.from_frame(exam[0].drop("id"), fit)
    with pytest.raises(nd.InputError, match="only row numbers"):
        nd.gradebook(fit, "moodle", data=data)


def test_canvas_gets_its_own_identifiers_back(fit, tmp_path):
    (path := tmp_path / "list.csv").write_text(
        "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7)\n,,,,,Manual Posting\n"
        '    Points Possible,,,,,10\n"Ng, Zoë",4,s106,zn,B,1\n"Away, Al",5,s105,aa,B,\n'
        '"Student, Test",6,,f3,B,\n',
        encoding="utf-8-sig",
    )
    match, scores = nd.match_class(fit, path), fit.scores()
    assert "missing" not in match.persons["status"]
    assert rows_of(nd.gradebook(fit, "canvas", match, exam_name="Mid")) == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Mid"],
        ["    Points Possible", "", "", "", "", f"{scores['max_points'][6]:g}"],
        ["Ng, Zoë", "4", "s106", "zn", "", f"{scores['points'][6]:g}"],
    ]
    with pytest.raises(nd.InputError, match="would not import"):
        nd.gradebook(fit, "canvas", exam_name="Final Score")


def test_a_rosters_id_is_not_canvass_own_number(fit, roster):
    rows = rows_of(nd.gradebook(fit, "canvas", nd.match_class(fit, roster.rename({"Student ID": "ID"}))))
    assert [row[1:3] for row in rows[2:]] == [["", each] for each in IDS[4:] if each != "s105"]
    assert "'=cmd|<script>" in [row[0] for row in rows]


def test_moodle_gets_only_known_people_and_full_identifiers(fit, tmp_path):
    (path := tmp_path / "list.csv").write_text(
        "Participants\n\nFirst name;Last name;ID number;Email address\nA;Bo;s107;\nC;Do;s106;c@example.org\n",
        encoding="utf-8",
    )
    header, *rows = rows_of(nd.gradebook(fit, "moodle", nd.match_class(fit, path)))
    assert header == ["ID number", "Name", "Exam (points)", "Exam (percent)"]
    assert [row[:2] for row in rows] == [["s106", "C Do"], ["s107", "A Bo"]]
    assert [float(row[2]) for row in rows] == fit.scores()["points"][6:8].to_list()


def test_the_questions_add_up_to_the_result(fit, exam):
    candidates = list(Candidates(fit, sheets_of(fit), True, True))
    assert [each.row for each in candidates] == [row for row in range(N) if row != ABSENT]
    for each in candidates:
        assert sum(question.points for question in each.questions) == pytest.approx(each.result["points"])
        assert sum(topic.points for topic in each.topics) == pytest.approx(each.result["points"])
        asked = {question.name: question for question in each.questions}
        assert exam[1]["item"][2] not in asked
        for name, key in exam[1][3:12].select("item", "key").rows():
            assert (asked[name].answer, asked[name].key) == (exam[0][name][each.row] or "", key)


def test_without_the_key_the_options_labels_change_nothing(fit, exam):
    sheet, key = exam
    turned = dict(zip("ABCD", "BCDA", strict=True))
    sheet = sheet.with_columns(pl.col(key["item"][:12].to_list()).replace(turned))
    other = nd.fit(
        nd.Responses.from_frame(sheet, key.with_columns(pl.col("key").replace(turned))),
        se=False,
        topics=False,
    )
    other = other.marked(negative_marking=0.25, pass_mark="50%")
    page = nd.feedback(fit, questions=True).html
    assert "Worth another look" in page
    assert page == nd.feedback(other, questions=True).html
    assert nd.feedback(fit, key=True).html != nd.feedback(other, key=True).html


def test_a_sheet_names_nobody_else_and_its_file_is_safe(fit, roster):
    pages = nd.feedback(fit, nd.match_class(fit, roster), key=True).pages
    assert len({name.lower() for name in pages}) == N - 1
    assert all(re.fullmatch(r"feedback-[\w@-]*(\.sheet\d+)?\.html", name) for name in pages)
    assert re.findall(r"Person\d+x|s1\d\d", pages["feedback-s110.html"]) == ["Person9x", "s110"]
    assert not re.search("<script|<b>Genes", "".join(pages.values()))


def test_a_sheet_shows_the_persons_row_of_scores(fit):
    graded = fit.marked(pass_mark="50%", grades="Top=60%,Low=0", scaled_range="200/500/800")
    own, page = graded.scores().row(10, named=True), nd.feedback(graded).pages["feedback-s110.html"]
    shown = dict(re.findall(r"<dt>(.*?)</dt><dd>([^<]*)", page))
    assert shown["Grade"] == own["grade"]
    assert (float(shown["Points"]), float(shown["Scaled score"])) == (own["points"], own["scaled_score"])
    assert abs(float(shown["Percentile"]) - own["percentile"]) <= 1
    assert f"{own['n_wrong']} wrong · {own['n_blank']} blank" in page


def test_in_a_tiny_class_a_sheet_does_not_depend_on_the_others(fit):
    first, second = (
        nd.feedback(fit, data=sheets_of(fit).take(np.array(rows)), key=True).pages["feedback-s110.html"]
        for rows in ([10, 11, 12], [10, 20, 21, 22, 23])
    )
    assert first == second


def test_an_average_never_shows_that_all_the_others_were_right():
    assert {ClassMean.of(np.arange(10) >= n_wrong) for n_wrong in range(3)} == {(80, "≥")}


def test_slips_are_the_chosen_distractors_chance_of_elimination():
    made = nd.simulate(300, 10, seed=1)
    fit = nd.fit(made.responses, missing="ignore", se=False)
    model, data = model_of(fit), sheets_of(fit)
    posteriors = np.vstack(list(model.posteriors(data, lambda run: run.probabilities)))
    shares = ruled_out_by_peers(model, data)
    assert not shares[data.correct].any()
    for person, at in np.argwhere(~data.correct & (data.cells >= 0))[:20]:
        item = data.items[at]
        option = fit.options.filter(item=item.name, option=item.options[data.cells[person, at]])
        curve = 1 / (1 + np.exp(option["zeta"][0] - option["slope"][0] * model.abilities))
        assert shares[person, at] == pytest.approx(posteriors[person] @ curve)


@pytest.mark.parametrize("prefix", ["^$", r"^\D+0*"], ids=["items by name", "items by number"])
def test_a_version_has_its_own_numbers_and_letters(prefix):
    folder = Path(__file__).parents[2] / "examples" / "layouts"
    placed = pl.read_csv(folder / "version_map.csv").with_columns(pl.col("item").str.replace(prefix, ""))
    data = nd.read(folder / "versions.csv", folder / "key.csv", version_map=placed)
    fit, printed = nd.fit(data, se=False), pl.read_csv(folder / "versions.csv", infer_schema=False)
    for each in Candidates(fit, sheets_of(fit), True, True):
        for question in each.questions:
            assert question.answer == (printed[each.row, int(question.name) - 1 - data.n_items] or "")
            assert (question.answer == question.key) == (question.outcome == "right")


def test_the_command_keeps_names_where_needed_and_a_rerun_removes_them(exam, roster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame in zip(
        ("responses", "key", "list"), (exam[0], exam[1].drop("topic"), roster), strict=True
    ):
        frame.write_csv(f"{name}.csv")
    line = "analyze responses.csv --key key.csv --out results --se none --model rasch --missing wrong"
    shown = run(f"{line} --class-list list.csv --gradebook moodle --feedback").output
    assert "s999" in shown
    assert "Zoë" not in shown
    files = contents("results")
    named = {name for name, content in files.items() if b"Person9x" in content or b"Person0x" in content}
    assert named == {"named_scores.csv", "unmatched.csv", "gradebook_moodle.csv", "feedback.html"}
    assert files["gradebook_moodle.csv"].startswith(b"ID number,")
    assert (
        len(ZipFile("results/feedback.zip").namelist()) == files["feedback.html"].count(b"<article") == N - 1
    )
    assert "Choose from moodle, canvas" in refusal(f"{line} --gradebook paper")
    run(f"{line} --no-report")
    assert not {*named, "feedback.zip"} & contents("results").keys()
