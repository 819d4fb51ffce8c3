import json
from dataclasses import FrozenInstanceError, replace
from pathlib import Path

import polars as pl
import pytest
from commands import ANALYZE, contents, run
from polars.testing import assert_frame_equal

import nedelsky as nd
from nedelsky.fitting.result import with_internals

RESULTS = [
    "items.csv",
    "options.csv",
    "scores.csv",
    "statistics.csv",
    "report.html",
    "model.json",
    "summary.json",
]


@pytest.fixture(autouse=True)
def exam(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exam = nd.simulate(300, 8, seed=3)
    exam.sheet.write_csv("responses.csv")
    exam.key.write_csv("key.csv")
    return exam


def test_it_gives_what_the_separate_steps_give_and_writes_nothing(exam):
    scheme = nd.MarkScheme(pass_mark=4)
    request = nd.Request("responses.csv", exam.key, settings=nd.Settings("2pl"), scheme=scheme, method="wle")
    analysis = nd.analyze(request)
    fit = nd.fit(exam.responses, "2pl").marked(pass_mark=4)
    assert_frame_equal(analysis.tables["scores"], fit.scores(method="wle"))
    assert_frame_equal(analysis.tables["items"], nd.review(fit).items)
    assert analysis.summary["n_passed"] == (exam.responses.correct.sum(1) >= 4).sum()
    assert set(contents(".")) == {"responses.csv", "key.csv"}
    for record, field in ((request, "method"), (analysis, "notes")):
        with pytest.raises(FrozenInstanceError):
            setattr(record, field, None)


def test_it_writes_the_commands_files():
    assert nd.analyze(nd.Request("responses.csv", "key.csv")).write("library") == RESULTS
    run(ANALYZE)
    assert contents("library") == contents("results")


def test_notes_name_arguments_in_python_and_flags_in_a_commands_files(monkeypatch):
    fit = with_internals(nd.fit(nd.read("responses.csv", "key.csv")), caveats=("Drop `priors=False`.",))
    monkeypatch.setattr("nedelsky.pipeline.steps.fit", lambda *_, **__: fit)
    analysis = nd.analyze(nd.Request("responses.csv", "key.csv"))
    assert analysis.notes[-1] == "Drop `priors=False`."
    assert "Drop `priors=False`." in analysis.report.html

    shown = run(ANALYZE).stdout
    files = contents("results")
    assert json.loads(files["summary.json"])["notes"][-1] == "Drop --no-priors."
    assert "Drop --no-priors." in shown
    assert b"Drop --no-priors." in files["report.html"]


def test_an_input_is_not_overwritten():
    Path("responses.csv").rename("scores.csv")
    before = contents(".")
    with pytest.raises(nd.InputError, match="it is an input"):
        nd.analyze(nd.Request("scores.csv", "key.csv", report=False)).write(".")
    assert contents(".") == before


def test_the_anchor_and_the_weights_can_be_objects(exam):
    request = nd.Request("responses.csv", "key.csv", report=False)
    first = exam.responses.items[0]
    weights = pl.DataFrame({"item": first.name, "option": first.options, "weight": [1.0, 0.5, 0.2, 0.0]})
    anchor = nd.analyze(request).fit
    analysis = nd.analyze(replace(request, anchor=anchor, information=True, option_weights=weights))
    assert analysis.tables["anchors"]["status"].to_list() == ["anchor"] * 8
    assert_frame_equal(
        analysis.tables["expected_test"], nd.expected_scores(analysis.fit, weights=weights).test
    )
    assert "report.html" not in analysis.write("results")


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"all_rules": True}, "Name the groups with `group`"),
        ({"reference": "A"}, "Name their column with `group`"),
        ({"abandoned_penalty": 1}, "needs `blanks`"),
        ({"option_weights": "weights.csv"}, "that `information` writes"),
        ({"scheduler": "unused", "fit_tests": True}, "written with `scheduler`"),
        ({"format": "xls"}, "no format called 'xls'"),
        ({"reading": {"omited": 9}}, "no reading option called 'omited'"),
    ],
)
def test_a_senseless_request_is_refused(choices, message):
    with pytest.raises(nd.InputError, match=message):
        nd.Request("responses.csv", "key.csv", **choices)
