"""A reporting scale moves every ability in the results by one linear map, and nothing else."""

import re
from dataclasses import replace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nedelsky as nd
from tests.commands import ANALYZE, SCORE, read_summary, refusal, run

MEAN, SD = 480.5, 90.0
# A column is known by its name, so that a table which is added later is checked as well.
LOCATION = r"theta|theta_inferred|mean|mean_low|mean_high|difficulty|threshold"
DISTANCE = rf"({LOCATION}|sd)_se|sd"
INFORMATION = r"subset|option|right_wrong|information"


def converted(name, table, unit):
    """The table as it should be on the scale. The `sd` of an expected score is in points."""
    columns = []
    for column in table.select(pl.col(pl.Float64)):
        if re.fullmatch(LOCATION, column.name):
            columns.append(MEAN + unit * column)
        elif re.fullmatch(DISTANCE, column.name) and not name.startswith("expected"):
            columns.append(unit * column)
        elif re.fullmatch(INFORMATION, column.name):
            columns.append(column / unit**2)
    return table.with_columns(columns)


def write(exam, folder):
    """With the first item miskeyed, so that there is something to flag."""
    first = exam.responses.items[0]
    wrong = exam.key["key"].clone().scatter(0, first.options[first.distractors[0]])
    exam.sheet.write_csv(folder / "responses.csv")
    exam.key.with_columns(wrong).write_csv(folder / "key.csv")


@pytest.fixture(scope="module")
def analyses(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scale")
    write(nd.simulate(300, 8, seed=2, gap=0.4, blanks="unsure", scored=1, topics=2), folder)
    request = nd.Request(
        folder / "responses.csv",
        folder / "key.csv",
        reading={"group": "group"},
        settings=nd.Settings("nedelsky"),
        scheme=nd.MarkScheme(pass_mark="50%"),
        blanks=True,
        fit_tests=True,
        information=True,
        report=False,
    )
    return nd.analyze(request), nd.analyze(replace(request, scale=f"{MEAN}/{SD}"))


def test_every_table_agrees_after_the_linear_map(analyses):
    plain, scaled = analyses
    unit = SD / plain.tables["groups"]["sd"][0]
    assert list(scaled.tables) == list(plain.tables)
    assert {"topic_scores", "topic_groups", "number_correct", "fit_persons"} <= plain.tables.keys()
    assert "threshold" in plain.tables["options"].columns
    assert "theta_inferred" in plain.tables["scores"].columns
    faults = {}
    for name, table in plain.tables.items():
        try:
            assert_frame_equal(scaled.tables[name], converted(name, table, unit), rel_tol=1e-9, abs_tol=1e-12)
        except AssertionError as error:
            faults[name] = str(error).splitlines()[0]
    assert not faults


def test_no_finding_verdict_or_note_changes(analyses):
    plain, scaled = analyses
    assert plain.review.findings
    assert scaled.review.findings == plain.review.findings
    unit = pytest.approx(SD / plain.summary["sigma"])
    assert scaled.summary == plain.summary | {"scale": "480.5/90", "scale_unit": unit}


def test_the_report_is_on_the_scale():
    plain = nd.fit(nd.simulate(200, 8, seed=2, gap=0.4).responses, "2pl")
    scaled = plain.scaled(MEAN, SD)
    html = nd.report(scaled).html
    assert "<b>480.5/90</b>: the mean and the SD of the group A." in html
    assert "sets the scale, so its mean is 480.5." in html
    assert f"<td>{scaled.groups['mean'][1]:.1f}</td>" in html
    average = float(re.search(r"average candidate is at (\d+),", html)[1])
    assert average == pytest.approx(scaled.groups["mean"].mean(), abs=2)
    assert "sets the scale, so its mean is 0." in nd.report(plain).html


def test_the_commands_use_the_scale_and_keep_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(nd.simulate(200, 8, seed=2, gap=0.4), tmp_path)
    options = "--model 2pl --group group --no-report"
    shown = run(f"{ANALYZE} {options} --information --scale 1000/200").stdout
    assert "on the scale 1000/200" in shown
    assert "1000.00" in shown
    assert (read_summary()["scale"], read_summary()["scale_unit"]) == ("1000/200", 200)
    assert "on the scale 1000/200" in run(SCORE).stdout
    new, old = (pl.read_csv(path)["theta", "theta_se"] for path in ("new.csv", "results/scores.csv"))
    assert_frame_equal(new, old)

    anchored = f"analyze responses.csv --key key.csv --out later {options} --anchor results/model.json"
    assert "Leave out --scale" in refusal(f"{anchored} --scale 500/100")
    run(anchored)
    assert read_summary("later")["scale"] == "1000/200"
    assert "--scale is '500'" in refusal(f"{ANALYZE} --scale 500")
