import json
import os
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.cli import app
from nedelsky.cli.options import Fitting
from nedelsky.missing import DEFAULT_RULE, RULES
from nedelsky.models import DEFAULT_MODEL, MODELS
from nedelsky.pipeline.tables import outputs_of

ANALYZE = "analyze responses.csv --key key.csv --out results"
SCORE = "score results/model.json responses.csv --out new.csv"
RESULTS = {"items.csv", "options.csv", "scores.csv", "report.html", "model.json", "summary.json"}
OF_GROUPS = {"groups.csv", "dif_items.csv", "dif_distractors.csv", "dif_omits.csv"}


def run(line, status=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def refusal(line):
    """The one message, and nothing else, that a failing command prints."""
    result = run(line, status=1)
    assert result.stdout == ""
    assert result.stderr.startswith("Error: ")
    return result.stderr


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def read_summary(folder="results"):
    return json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def exam(tmp_path, monkeypatch):
    """A small exam with two groups, as responses.csv and key.csv in the working folder."""
    monkeypatch.chdir(tmp_path)
    exam = nd.simulate(300, 8, seed=3)
    exam.sheet.with_columns(school=pl.Series(["north", "south"] * 150)).write_csv("responses.csv")
    exam.key.write_csv("key.csv")
    return exam


def mark_first_item(exam, code):
    first = exam.key["item"][0]
    exam.sheet.with_columns(exam.sheet[first].clone().scatter(range(10), code)).write_csv("responses.csv")


def test_version():
    assert run("--version").stdout == f"nedelsky {version('nedelsky')}\n"


def test_help_does_not_import_the_numerical_code():
    command = [sys.executable, "-X", "importtime", "-m", "nedelsky", "analyze", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "polars", "scipy"}


def test_help_keeps_up_with_the_models_and_rules():
    words = {word.strip(",.") for word in run("analyze --help").stdout.split()}
    assert words >= {*MODELS, *RULES}
    assert Fitting() == Fitting(model=DEFAULT_MODEL, missing=DEFAULT_RULE)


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
    assert ("(SE)" in shown) == bool(fitting.get("se", True))
    assert all(name in shown for name in [*fit.items["item"], *written])


def test_analyze_a_real_exam(shared):
    for name in ("responses.csv", "key.csv"):
        shutil.copyfile(shared / "data" / "sat12" / name, name)
    run(f"{ANALYZE} --omitted 8")
    assert read_summary().items() >= {"n_persons": 600, "n_items": 32, "converged": True}.items()


def test_a_long_test_is_cut_short_on_screen_but_its_flags_and_notes_are_not():
    exam = nd.simulate(100, 60, seed=1)
    keys = dict(exam.key.select("item", "key").tail(12).rows())
    exam.sheet.with_columns(**{item: pl.lit(key) for item, key in keys.items()}).write_csv("responses.csv")
    exam.key.write_csv("key.csv")
    shown = run(f"{ANALYZE} --model nedelsky").stdout
    notes = read_summary()["notes"]
    assert "Items (the first 50 of 60)" in shown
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


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("analyze scores.csv --key key.csv --out .", "scores.csv: it is an input"),
        ("analyze responses.csv --key key.csv --out key.csv", "key.csv is not a folder"),
        ("score model.json scores.csv --out scores.csv", "scores.csv: it is an input"),
    ],
)
def test_a_bad_destination_is_refused_before_any_work(monkeypatch, line, reason):
    shutil.copy("responses.csv", "scores.csv")
    monkeypatch.setattr(nd, "read", lambda *_, **__: pytest.fail("The work began."))
    assert reason in refusal(line)


@pytest.mark.parametrize(
    ("line", "culprit"),
    [
        ("analyze absent.csv --key key.csv --out results", "absent.csv"),
        (f"{ANALYZE} --model rash", "rash"),
        (f"{ANALYZE} --missing forget", "forget"),
        (f"{ANALYZE} --group [/class]", "[/class]"),
        (f"{ANALYZE} --all-rules", "--group"),
        (f"{ANALYZE} --abandoned-penalty 1", "--blanks"),
        (f"{ANALYZE} --group school --covariate school", "follows exactly from the group"),
        ("score key.csv responses.csv --out results", "key.csv"),
        ("simulate --persons 0 --items 5 --seed 1 --out results", "0"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(line, culprit):
    assert culprit in refusal(line)
    assert not Path("results").exists()


def test_users_text_is_not_markup_a_control_sequence_or_a_formula(exam):
    names = dict(zip(exam.key["item"], ["[/bold]:smile:", "Q\x1b[2J", "=1+1"], strict=False))
    exam.sheet.rename(names).write_csv("responses.csv")
    exam.key.with_columns(pl.col("item").replace(names)).write_csv("key.csv")
    shown = run(ANALYZE).stdout
    assert "[/bold]:smile:" in shown
    assert r"Q\x1b[2J" in shown
    assert pl.read_csv("results/items.csv")["item"][2] == "'=1+1"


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


def test_simulate_writes_the_exam_and_its_true_values():
    run("simulate --persons 20 --items 3 --seed 5 --model nedelsky --n-options 5 --out exam")
    exam = nd.simulate(20, 3, seed=5, model="nedelsky", n_options=5)
    assert contents("exam") == {
        "responses.csv": exam.sheet.write_csv().encode(),
        "key.csv": exam.key.write_csv().encode(),
        "true_items.csv": exam.items.write_csv().encode(),
        "true_options.csv": exam.options.write_csv().encode(),
        "true_persons.csv": exam.persons.write_csv().encode(),
    }


def test_demo_prints_a_command_that_repeats_it():
    command = run("demo").stdout.strip().splitlines()[-1].strip()
    summary = read_summary("demo")
    assert summary["converged"]
    Path("demo/summary.json").unlink()
    run(command.removeprefix("nedelsky "))
    assert read_summary("demo") == summary


def test_a_terminal_gets_a_progress_bar_even_in_ascii():
    environment = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm", "PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-m", "nedelsky", "demo", "--out", "é"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "0:00:" in result.stderr
    assert "Log-likelihood" in result.stdout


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
    assert set(contents("results")) == RESULTS | declared
    expected = nd.knowledge(nd.fit(nd.read("responses.csv", "key.csv", group="group")), penalty=0.5).items
    assert_frame_equal(pl.read_csv("results/knowledge_items.csv"), expected)
    run(f"{ANALYZE} --group group --blanks --missing wrong")
    assert set(contents("results")) == RESULTS | {name for name in declared if "knowledge" not in name}


def test_score_takes_a_design_and_the_saved_meaning_of_a_blank(exam):
    mark_first_item(exam, None)
    order = [("north", "all", place, item) for place, item in enumerate(exam.key["item"], start=1)]
    pl.DataFrame(order, ["booklet", "block", "position", "item"], orient="row").write_csv("design.csv")
    pl.read_csv("responses.csv").with_columns(form=pl.lit("north")).write_csv("responses.csv")
    run(f"{ANALYZE} --blank not-administered --booklet form --design design.csv")
    assert "10 not administered" in run(SCORE).stdout
    assert "10 omitted" in run(f"{SCORE} --blank unanswered --booklet form --design design.csv").stdout
    assert "it is an input" in refusal(f"{SCORE} --booklet form --design design.csv --out design.csv")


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


def test_a_pass_mark_travels_with_the_model(exam):
    run(f"{ANALYZE} --pass-mark 50% --negative-marking guessing")
    run(SCORE)
    right = exam.responses.correct.sum(1)
    assert pl.read_csv("new.csv")["passed"].to_list() == (right - (8 - right) / 3 >= 4).tolist()


def test_rescore_lists_whose_results_change(exam):
    item = exam.responses.items[0]
    new = item.options[item.distractors[0]]
    run(f"rescore responses.csv --key key.csv --correct {item.name}={new} --pass-mark 4 --out changes.csv")
    moved = exam.sheet[item.name].is_in([new, item.options[item.keys[0]]])
    assert pl.read_csv("changes.csv")["changed"].equals(moved)


def test_standard_places_a_mark_with_a_saved_model(exam):
    ratings = {item.name: ["", item.options[item.distractors[0]]] for item in exam.responses.items}
    pl.DataFrame({"judge": ["1", "2"], **ratings}).write_csv("ratings.csv")
    run(ANALYZE)
    shown = run("standard ratings.csv --model results/model.json --responses responses.csv --out mark").stdout
    assert f"{8 * (1 / 4 + 1 / 3) / 2:.2f} of 8 points" in shown
    assert "of these sheets pass" in shown
    assert "standard_judges.csv" in contents("mark")
    both = "standard ratings.csv --model results/model.json --key key.csv"
    run(both)
    exam.key.with_columns(n_options=pl.Series([5] + [4] * 7)).write_csv("key.csv")
    assert "differ on q1," in refusal(both)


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
