"""`nedelsky analyze`."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from commands import ANALYZE, OF_GROUPS, RESULTS, SCORE, contents, read_summary, refusal, run
from polars.testing import assert_frame_equal

import nedelsky as nd
from nedelsky.pipeline.tables import outputs_of


@pytest.mark.parametrize(
    ("options", "fitting", "method"),
    [
        ("", {}, "eap"),
        ("--no-report --se none --method map", {"se": False}, "map"),
        (
            "--model nedelsky --missing ignore --no-priors --se outer-product --method wle",
            {"model": "nedelsky", "missing": "ignore", "priors": False, "se": "outer-product"},
            "wle",
        ),
    ],
)
def test_analyze_writes_what_the_library_gives(options, fitting, method):
    shown = run(f"{ANALYZE} {options}").stdout
    fit = nd.fit(nd.read("responses.csv", "key.csv"), **fitting)
    written = RESULTS - {"report.html"} if "--no-report" in options else RESULTS
    assert set(contents("results")) == written
    assert read_summary().items() >= fit.summary.items()
    for name, frame in {
        "items": nd.review(fit).items,
        "options": nd.review(fit).options,
        "scores": fit.scores(method=method),
    }.items():
        assert_frame_equal(pl.read_csv(f"results/{name}.csv", schema=frame.schema), frame)
    assert f"{fit.loglik:,.2f}; converged" in shown
    assert all(name in shown for name in written)


def test_the_screen_leads_with_the_verdict_and_leaves_the_items_to_the_files(exam):
    exam.sheet.with_columns(q1=pl.lit(exam.key["key"][0])).write_csv("responses.csv")
    lines = run(f"{ANALYZE} --pass-mark 4 --no-report").stdout.splitlines()
    titles = [line.split()[0] for line in lines if line[:1].strip()]
    assert titles[:4] == ["Read", "Verdict", "Passed", "Flagged"]
    assert not any(line.split()[:1] in (["item"], ["q2"]) for line in lines)


def test_analyze_a_real_exam(shared):
    for name in ("responses.csv", "key.csv"):
        shutil.copyfile(shared / "data" / "sat12" / name, name)
    run(f"{ANALYZE} --omitted 8")
    assert read_summary().items() >= {"n_persons": 600, "n_items": 32, "converged": True}.items()


def test_a_long_test_shows_its_worst_flags_and_all_its_notes():
    exam = nd.simulate(100, 60, seed=1)
    keys = dict(exam.key.select("item", "key").tail(12).rows())
    exam.sheet.with_columns(**{item: pl.lit(key) for item, key in keys.items()}).write_csv("responses.csv")
    exam.key.write_csv("key.csv")
    shown = run(f"{ANALYZE} --model nedelsky").stdout
    notes = read_summary()["notes"]
    assert "q49 (all_correct)" in shown
    assert "more are in the items' flags" in shown
    assert notes
    assert all(note in shown for note in notes)


def test_a_rerun_removes_its_stale_files_and_no_others():
    run(f"{ANALYZE} --group school --eliminations")
    assert set(contents("results")) == RESULTS | OF_GROUPS | {"eliminations.csv"}
    run(ANALYZE)
    assert set(contents("results")) == RESULTS
    Path("results/groups.csv").write_text("the user's own")
    run(ANALYZE)
    assert contents("results")["groups.csv"] == b"the user's own"


def test_an_input_is_not_removed_as_stale():
    run(f"{ANALYZE} --group school")
    shutil.copy("responses.csv", "results/groups.csv")
    run("analyze results/groups.csv --key key.csv --out results")
    assert Path("results/groups.csv").exists()


def test_a_failed_rerun_leaves_the_earlier_results(monkeypatch):
    def disk_full(_fit, _path):
        raise OSError(28, "No space left on device")

    run(f"{ANALYZE} --group school")
    earlier = contents("results")
    monkeypatch.setattr(nd.Fit, "save", disk_full)
    assert refusal(f"{ANALYZE} --model nedelsky") == "Error: results: No space left on device.\n"
    assert contents("results") == earlier


def test_a_survey_gets_what_the_library_gives():
    run("simulate --persons 600 --items 8 --seed 1 --gap 0.5 --blanks unsure --out .")
    row = pl.int_range(pl.len())
    weights = {f"rep{k}": (1 + row % 3) * (row // 2 % 4 != k) for k in range(4)}
    sheet = pl.read_csv("responses.csv").with_columns(school=row // 10, age=row % 7, w=1 + row % 3, **weights)
    sheet.write_csv("responses.csv")
    survey = "--group group --weight w --cluster school --covariate age --replicates rep --model 2pl"
    assert "--replication" in refusal(f"{ANALYZE} {survey}")
    run(f"{ANALYZE} {survey} --replication jk1 --no-after-omit --all-rules --plausible-values 3 --seed 4")

    columns = {"group": "group", "weight": "w", "cluster": "school", "covariates": "age", "replicates": "rep"}
    fit = nd.fit(nd.read("responses.csv", "key.csv", **columns), "2pl", replication="jk1", after_omit=False)
    assert read_summary().items() >= fit.summary.items()
    for name, frame in {
        "regression": nd.regress(fit).table,
        "plausible_values": nd.plausible_values(fit, 3, seed=4).table,
        "groups_by_rule": nd.groups_by_rule(fit),
    }.items():
        assert_frame_equal(pl.read_csv(f"results/{name}.csv", schema=frame.schema), frame)


def test_blanks_writes_the_files_that_it_declares():
    run("simulate --persons 400 --items 8 --seed 1 --gap 0.5 --blanks unsure --out .")
    run(f"{ANALYZE} --group group --blanks --abandoned-penalty 0.5")
    request = nd.Request("responses.csv", reading={"group": "group"}, blanks=True)
    declared = {f"{name}.csv" for output in outputs_of(request) for name in output.names}
    # This exam has no topics and no pass mark.
    declared = {name for name in declared if not name.startswith(("topic", "borderline"))}
    assert set(contents("results")) == RESULTS | declared
    expected = nd.knowledge(nd.fit(nd.read("responses.csv", "key.csv", group="group")), penalty=0.5).items
    assert_frame_equal(pl.read_csv("results/knowledge_items.csv"), expected)
    run(f"{ANALYZE} --group group --blanks --missing wrong")
    assert set(contents("results")) == RESULTS | {name for name in declared if "knowledge" not in name}


def test_every_format_holds_the_same_tables():
    run(ANALYZE)
    expected = pl.read_csv("results/scores.csv")["theta"]
    run(f"{ANALYZE} --format parquet")
    assert pl.read_parquet("results/scores.parquet")["theta"].equals(expected)
    run(f"{ANALYZE} --format xlsx")
    assert not list(Path("results").glob("scores.*")), "the earlier run's tables are gone"
    assert (
        pl.read_excel("results/results.xlsx", sheet_name="scores")["theta"] - expected
    ).abs().max() < 1e-12


def test_an_exam_anchored_on_itself_keeps_its_scale():
    run(ANALYZE)
    run("analyze responses.csv --key key.csv --anchor results/model.json --out next")
    assert set(pl.read_csv("next/anchors.csv")["status"]) == {"anchor"}
    assert read_summary("next")["mean"] == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("option", ["", "--omitted 9", "--not-reached 9", "--not-administered 9"])
def test_absentees_neither_pass_nor_fail_anywhere(exam, option):
    line = f"{ANALYZE} --pass-mark 50% --model 2pl {option}"
    run(line)
    before = read_summary()
    blank = pl.lit("9" if option else None, pl.String)
    absent = exam.sheet[:30].with_columns(id="x" + pl.col("id"), **dict.fromkeys(exam.key["item"], blank))
    pl.concat([absent, exam.sheet]).write_csv("responses.csv")

    shown, passed = run(line).stdout, (exam.responses.correct.sum(1) >= 4).sum()
    page = Path("results/report.html").read_text(encoding="utf-8")
    assert "300 sat the exam, and 30 absent" in shown
    assert all(f"{passed} of 300; 30 absent" in each for each in (shown, run(SCORE).stdout))
    assert all(text in page for text in (f"{passed} of 300", "<b>300</b> on 8 items", "at all: 30."))
    assert before["verdict"]["headline"] in shown
    assert read_summary().items() >= {"n_absent": 30, "reliability": before["reliability"]}.items()
    for name in ("results/scores.csv", "new.csv"):
        assert pl.read_csv(name)["passed"].is_null().to_list() == [True] * 30 + [False] * 300
