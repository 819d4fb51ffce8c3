"""A lecturer's jobs, through the pages. Expected marks are counted here from the sheets."""

import io
import json
import re
import threading
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from commands import run

import nedelsky as nd
from nedelsky import progress
from nedelsky.app.pages import PAGES

LAYOUTS = Path(__file__).parents[2] / "examples" / "layouts"


def right_answers(exam, **keys):
    keys = dict(exam.key["item", "key"].rows()) | keys
    return np.column_stack([exam.sheet[item] == key for item, key in keys.items()])


def sheets_of(content):
    return pl.read_excel(io.BytesIO(content), sheet_id=0, raise_if_empty=False)


def points(visitor):
    return sheets_of(visitor.download("results.xlsx"))["scores"]["points"].to_list()


def test_the_demo_is_read_then_marked_and_its_slip_is_corrected_and_restored(visitor):
    page = visitor.do("demo")
    assert "300 people" in page
    assert "Nothing is marked yet" in page
    assert visitor.client.get("/report.html").status_code == 404
    visitor.do("mark")
    assert visitor.source("/report.html").encode() == visitor.download("report.html")
    assert all(visitor.source(f"/{name}") for name in PAGES)

    truth = nd.simulate(300, 30, seed=1)
    before, after = np.array(points(visitor)), right_answers(truth).sum(1)
    accept = re.search('name="accept" value="([^"]*)"', visitor.source("/key"))[1]
    page = visitor.do("edit", accept=accept)
    assert points(visitor) == after.tolist()
    assert f"{(after > before).sum()} gain points, and {(after < before).sum()} lose some" in page
    passes, fails = ((after >= 15) & (before < 15)).sum(), ((after < 15) & (before >= 15)).sum()
    assert f"{passes} now pass, and {fails} now fail" in page
    assert "Whose result changes" not in visitor.do("undo")
    assert points(visitor) == before.tolist()


def test_a_question_is_answered_by_a_choice(visitor, exam):
    sheet = exam.sheet.with_columns(exam.sheet[exam.key["item"][0]].clone().scatter(range(9), "9"))
    visitor.do("upload", responses=("a.csv", sheet.write_csv()), key=("k.csv", exam.key.write_csv()))
    page, answers = visitor.words("/reading"), visitor.desk.exam.stop.answers
    assert all(answer.label in page for answer in answers)
    assert not re.search("--|`|upload-", page)
    assert "out of date" in visitor.do("answer", answer=len(answers))
    skipped = next(at for at, answer in enumerate(answers) if "omitted" in answer.reading)
    assert "9 omitted" in visitor.do("answer", answer=skipped)


def test_other_refusals_name_the_users_file_and_the_pages_field(visitor, exam):
    key = "".join(exam.key["key"])
    assert "120 people" in visitor.do("upload", responses=("June.csv", exam.sheet.write_csv()), typed_key=key)
    page = visitor.do("options", sheet="Marks")
    assert "“Sheet of the workbook” names a sheet of a workbook, but June.csv is not one" in page
    assert "120 people" in visitor.do("options", sheet="")


def test_the_command_repeats_a_run_with_every_kind_of_change(marked, exam, tmp_path, monkeypatch):
    names, keys = exam.key["item"], exam.key["key"]
    other = "A" if keys[0] != "A" else "B"
    marked.do("marks", pass_mark="5")
    earlier = marked.download("model.json")
    edits = {"key-0": other, "points-1": "2.5", "treatment-2": "credited", "treatment-3": "annulled"}
    marked.do("edit", **edits, **{f"topic-{at}": ["Cells", "Genes"][at % 2] for at in range(10)})
    right = right_answers(exam, **{names[0]: other})
    expected = (right @ [1, 2.5, 0, 0, 1, 1, 1, 1, 1, 1] + 1).tolist()
    assert "Anchored on last year.json" in marked.do("anchor", anchor=("last year.json", earlier))
    assert "The proposed marks decide" not in marked.words("/anchor")
    assert "carried from the earlier exam" in marked.do("marks", equated="")
    assert "pair" in marked.do("copying")
    roster = "id,name\n" + "".join(f"{id},Person {id}\n" for id in [*exam.sheet["id"], "absent"])
    page = marked.do("release", class_list=("class.csv", roster), gradebook="moodle", feedback="feedback_key")
    assert "Not matched with the class list: 1" in page
    assert points(marked) == expected

    monkeypatch.chdir(tmp_path)
    exam.sheet.write_csv("June exam.csv")
    exam.key.write_csv("key.csv")
    Path("class.csv").write_text(roster)
    Path("last year.json").write_bytes(earlier)
    for name in ("corrections.xlsx", "corrected_key.xlsx"):
        Path(name).write_bytes(marked.download(name))
    run(marked.command.removeprefix("nedelsky "))
    for name in ("gradebook_moodle.csv", "feedback.html"):
        assert Path("results", name).read_bytes() == marked.download(name)
    ours, theirs = (
        sheets_of(marked.download("results.xlsx")),
        sheets_of(Path("results/results.xlsx").read_bytes()),
    )
    assert {"topics", "equated_marks", "copying", "named_scores"} <= ours.keys() == theirs.keys()
    assert all(ours[name].equals(theirs[name]) for name in ours)
    assert json.loads(marked.download("model.json")) == json.loads(Path("results/model.json").read_bytes())
    again = nd.read("June exam.csv", "corrected_key.xlsx")
    assert nd.MarkScheme().apply(again)["points"].to_list() == expected
    assert {item.topic for item in again.items} == {"Cells", "Genes"}


def test_marks_are_tried_and_saved_without_fitting(marked, exam, monkeypatch):
    monkeypatch.setattr("nedelsky.pipeline.steps._fitted", None)
    totals = right_answers(exam).sum(1)
    tried = marked.words("/counts?pass_mark=60%25&grade=A&boundary=8&grade=&boundary=")
    assert f"{(totals >= 6).sum()} of 120 pass" in tried
    assert f"A 8 {(totals >= 8).sum()} ungraded {(totals < 8).sum()}" in tried
    assert "No pass mark" in marked.words("/marks")
    assert "“Pass mark” is lots" in marked.words("/counts?pass_mark=lots")
    assert f"{(totals >= 7).sum()} of 120 pass" in marked.do(
        "marks", pass_mark="7", grade="A", boundary="80%"
    )
    assert "--pass-mark 7 --grades A=80%" in marked.command
    assert "only 10 points" in marked.do("marks", pass_mark="70")
    assert f"{(totals >= 7).sum()} of 120 pass" in marked.words("/downloads")


def test_a_refused_or_stale_change_leaves_the_exam_as_it_was(marked):
    before = marked.desk.exam
    assert "but its options are A-D" in marked.do("edit", **{"key-0": "Z"})
    assert "out of date" in marked.do("edit", revision="earlier", **{"points-0": "3"})
    assert "notes.txt" in marked.do("anchor", anchor=("notes.txt", "not a model"))
    assert marked.desk.exam is before
    assert len(list(marked.desk.folder.iterdir())) == 2


def test_long_work_shows_its_progress_and_can_be_cancelled(marked):
    reached, released, went_on, before = threading.Event(), threading.Event(), [], marked.desk.exam

    def slow(exam):
        progress.report("Fitting", 0.4)
        reached.set()
        released.wait(30)
        progress.report("Fitting", 0.5)
        went_on.append(True)
        return exam

    job = marked.desk.start(before, slow)
    reached.wait(30)
    assert "Fitting" in marked.words("/key")
    assert marked.client.get("/progress").json == {"done": False, "stage": "Fitting", "share": 0.4}
    assert marked.post("demo").status_code == 409
    assert "Cancelled" in marked.words(marked.client.post("/cancel", data={"page": "key"}).location)
    released.set()
    assert job.ended.wait(30)
    assert not went_on
    assert marked.desk.exam is before


def test_a_select_all_key_is_corrected_beside_an_essay(visitor, exam):
    sets = ["AB", "AC", "A", "ABC"] * 30
    sheet = exam.sheet.with_columns(both=pl.Series(sets), essay=pl.Series([0.0, 1.0, 2.5] * 40))
    more = pl.DataFrame({"item": ["both", "essay"], "key": ["A+B", "scored"], "max_score": [None, 3]})
    key = pl.concat([exam.key["item", "key"], more], how="diagonal")
    visitor.do("upload", responses=("a.csv", sheet.write_csv()), key=("k.csv", key.write_csv()))
    visitor.do("mark")
    assert "30 gain points, and 30 lose some" in visitor.do("edit", **{"key-10": "A+C"})
    expected = right_answers(exam).sum(1) + (np.array(sets) == "AC") + sheet["essay"].to_numpy()
    assert points(visitor) == expected.tolist()
    assert "A+C" in sheets_of(visitor.download("corrected_key.xlsx"))["results"]["key"]


@pytest.mark.parametrize(("name", "key"), [("moodle.csv", None), ("scanner.txt", "key.csv")])
def test_an_exports_key_is_edited_and_downloaded(visitor, name, key, tmp_path):
    files = {"responses": name, "key": key}
    visitor.do(
        "upload", **{role: (file, (LAYOUTS / file).read_bytes()) for role, file in files.items() if file}
    )
    visitor.do("mark")
    assert "0 gain points" in visitor.do("edit", **{"treatment-1": "annulled"})
    (path := tmp_path / "key.xlsx").write_bytes(visitor.download("corrected_key.xlsx"))
    assert nd.MarkScheme().apply(nd.read(LAYOUTS / name, path))["points"].to_list() == points(visitor)
