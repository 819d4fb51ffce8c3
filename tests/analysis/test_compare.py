"""Models side by side: what is ranked with what, and the figures."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import mixed_exam
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.cli import app

EXAM = nd.simulate(240, 6, seed=1, blanks="random")


def sets(*arguments, **options):
    table = nd.compare(*arguments, folds=2, **options).table
    return [{f"{m} {r}" for m, r in rows["model", "missing"].rows()} for rows in table.partition_by("set")]


def held_out(data, model, counted=True):
    fold, found = np.arange(data.n_persons) % 3, np.empty(data.n_persons)
    for k in range(3):
        fit = nd.fit(data.take((fold != k) & counted), model, "ignore", se=False)
        found[fold == k] = fit.scores(data.take(fold == k))["loglik"]
    return found


def test_the_figures_follow_their_definitions():
    data = nd.simulate(300, 8, seed=2, model="nominal", gap=1.0).responses
    best, other = nd.compare(data, ["nedelsky", "nominal"]).table.rows(named=True)
    assert (best["model"], best["difference"], best["difference_se"]) == ("nominal", 0, None)
    fit, differences = (
        nd.fit(data, "nedelsky", se=False),
        held_out(data, "nedelsky") - held_out(data, "nominal"),
    )
    # 24 zetas, sigma, and the second group's mean and SD.
    assert (other["n_parameters"], other["loglik"]) == (27, pytest.approx(fit.loglik))
    assert 24 < other["n_effective"] < 27
    charges = other["n_effective"] * np.array([2, np.log(300)])
    assert [other["aic"], other["bic"]] == pytest.approx(charges - 2 * fit.loglik)
    assert other["held_out"] == pytest.approx(held_out(data, "nedelsky").mean() * 1000 / 8)
    assert other["difference"] == pytest.approx(differences.mean() * 1000 / 8)
    assert other["difference_se"] == pytest.approx(differences.std(ddof=1) / np.sqrt(300) * 1000 / 8)


def test_weights_and_clusters_count():
    data, weights = EXAM.responses, np.resize([1.0, 3.0, 0.0, 2.0], 240)
    weighted = replace(data, persons=data.persons.with_columns(weight=weights))
    wanted = 1000 * weights @ held_out(weighted, "2pl", weights > 0) / (weights @ (data.cells >= 0).sum(1))
    assert nd.compare(weighted, "2pl").table["held_out"][0] == pytest.approx(wanted)

    # Four copies of each person, all in one fold, tell no more than one does.
    copies = data.take(np.tile(np.arange(240), 4))
    clustered = replace(copies, persons=copies.persons.with_columns(cluster=pl.col("id")))
    apart, together = (nd.compare(d, ["rasch", "2pl"]).table["difference_se"][1] for d in (copies, clustered))
    assert together == pytest.approx(2 * apart, rel=0.01)


def test_only_likelihoods_of_the_same_data_share_a_set():
    assert sets(EXAM.responses, ["nedelsky", "2pl"], ["model", "longford", "wrong", "naep", "impute"]) == [
        {"nedelsky model", "nedelsky longford"},
        {"nedelsky model", "nedelsky longford", "2pl model", "2pl longford"},
        *({"nedelsky wrong"}, {"nedelsky wrong", "2pl wrong"}),
        *({"nedelsky naep"}, {"nedelsky naep", "2pl naep"}),
        *({"nedelsky impute"}, {"2pl impute"}),
    ]
    crossed = mixed_exam("subset", 60, seed=1)
    assert sets(crossed, ["subset", "nedelsky", "rasch"]) == [
        {"subset ignore"},
        {"nedelsky ignore"},
        {"nedelsky ignore", "rasch ignore"},
    ]
    true_or_false = nd.simulate(60, 5, seed=1, n_options=2).responses
    assert sets(true_or_false, ["nedelsky", "2pl"]) == [{"nedelsky ignore", "2pl ignore"}]


def test_an_option_model_has_no_aic_for_right_or_wrong():
    table = nd.compare(EXAM.responses, ["nested-2pl", "2pl"]).table.filter(outcome="right/wrong")
    assert table.filter(pl.col("aic").is_null())["model"].to_list() == ["nested-2pl"]
    # Their curves for the key have one form, so they predict alike.
    assert table["difference"][1] > -3


def test_the_defaults_suit_the_sheets():
    options, right_wrong, joint = sets(EXAM.responses)
    assert options > {"nedelsky ignore", "nedelsky-full ignore", "nominal ignore"}
    assert right_wrong == options | {"rasch ignore", "2pl ignore", "3pl ignore"}
    assert joint == {"nedelsky-full model", "nedelsky-full longford", "nedelsky-full independent"}
    scored = nd.Responses.from_array(EXAM.responses.correct.astype(int))
    assert sets(scored) == [right_wrong - options]
    assert "signal ignore" in sets(nd.simulate(5, 2, seed=1, model="signal").responses)[0]


def test_an_item_that_one_person_answered_is_pointed_out():
    right = EXAM.responses.correct.astype(int)
    right[1:, 0] = -1
    data = nd.Responses.from_array(right, blank="not-administered")
    assert "answered i1 is in one fold" in nd.compare(data, "rasch").notes[0]


def test_absentees_are_not_in_the_sample_size_of_bic():
    data = EXAM.responses.take(np.r_[np.arange(240), np.zeros(120, int)])
    answers = np.where(np.arange(360)[:, None] < 240, data.answers, np.int8(nd.Cell.OMITTED))
    with_them, without = (
        nd.compare(each, "2pl", priors=False).table
        for each in (replace(data, answers=answers), EXAM.responses)
    )
    assert_frame_equal(with_them, without, rel_tol=1e-4)


def test_a_shrunken_parameter_counts_for_less_than_a_whole_one():
    data = nd.simulate(300, 15, seed=3).responses
    shrunk = nd.compare(data, "nedelsky-full", folds=2).table.row(0, named=True)
    assert 45 < shrunk["n_effective"] < 0.7 * shrunk["n_parameters"]
    # AIC estimates the same thing as cross-validation, which has fewer sheets to learn from.
    held_out = nd.compare(data, "nedelsky-full", folds=10).table["held_out"][0] * 300 * 15 / 1000
    assert -shrunk["aic"] / 2 == pytest.approx(held_out, abs=15)
    plain = nd.compare(data, "2pl", folds=2, priors=False).table.row(0, named=True)
    assert plain["aic"] == pytest.approx(2 * 30 - 2 * plain["loglik"])


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (9, {"models": ["2pl", "4pl"]}, "no model called '4pl'"),
        (9, {"missing": "drop"}, "no blank rule called 'drop'"),
        (9, {"models": "subset"}, "crossed"),
        (9, {"folds": 1}, "at least 2"),
        (2, {}, "at most the number of people, 2"),
    ],
)
def test_bad_input_is_named(rows, options, message):
    with pytest.raises(nd.InputError, match=message):
        nd.compare(EXAM.responses.take(range(rows)), **options)


def test_the_command_shows_the_sets_and_writes_the_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    EXAM.sheet.write_csv("responses.csv")
    EXAM.key.write_csv("key.csv")
    line = (
        "compare responses.csv --key key.csv --model nedelsky --model 2pl --missing wrong --missing longford"
    )
    shown = CliRunner().invoke(app, f"{line} --folds 2 --out table.csv", catch_exceptions=False).stdout
    data = nd.read("responses.csv", "key.csv")
    table = nd.compare(data, ["nedelsky", "2pl"], ["wrong", "longford"], folds=2).table
    assert_frame_equal(pl.read_csv("table.csv", schema=table.schema), table)
    assert "Set 1: which option was chosen, with blanks wrong" in shown
    assert "Set 4: right or wrong, with blanks modelled" in shown
    assert all(f"{value:,.1f}" in shown for value in table["held_out"])
    assert CliRunner().invoke(app, f"{line} --out key.csv").exit_code == 1
