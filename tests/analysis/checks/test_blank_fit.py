"""The test of fit for the blanks, on sheets from truths that are written apart from the model."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from support import mixed_exam
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.cli import app
from nedelsky.data.reading.blanks import classify_blanks


@cache
def exam(blanks, size=3000):
    return nd.simulate(size, 16, seed=1, gap=0.3, blanks=blanks)


def result(data, *model):
    return nd.blank_fit(nd.fit(data, *model, se=False))


def changed(data, cells=None, **columns):
    cells = data.cells if cells is None else cells.astype(np.int8)
    blank = np.isin(cells, [nd.Cell.OMITTED, nd.Cell.NOT_REACHED])
    cells = np.where(blank, np.int8(nd.Cell.OMITTED), cells)
    classify_blanks(cells, blank, data.items, None)
    return nd.Responses(data.items, cells, data.persons.with_columns(**columns))


def missed(found):
    return found.patterns.filter("misfit")["pattern"].to_list()


@pytest.mark.parametrize("truth", ["unsure", "anyone"])
def test_the_models_own_truths_are_cleared(truth):
    found = result(exam(truth, 10_000).responses)
    assert found.patterns["misfit"].to_list() == [False] * 7
    assert "predicts all 7" in found.sentence


def test_the_observed_shares_are_those_of_the_sheets():
    data = exam("unsure").responses
    weights = 1.0 + np.arange(data.n_persons) % 3
    shares = result(changed(data, weight=weights)).shares
    of_item = shares.filter(pattern="omits_by_ability", row="q03")
    omitted = data.cells == nd.Cell.OMITTED
    assert np.average(of_item["observed"], weights=of_item["n"]) == pytest.approx(
        np.average(omitted[:, 2], weights=weights)
    )
    assert shares.filter(pattern="neighbouring_omits", row="q03")["observed"].item() == pytest.approx(
        np.average(omitted[:, 1:3].all(1), weights=weights)
    )
    last_fifth = (data.cells[1::2, 13:] == nd.Cell.NOT_REACHED).mean(1)
    assert shares.filter(pattern="stops_by_group", row="B", band=5)["observed"].item() == pytest.approx(
        np.average(last_fifth, weights=weights[1::2])
    )
    assert shares.filter(pattern="number_of_blanks")["expected"].sum() == pytest.approx(1)


def test_working_in_two_rounds_is_found():
    found = result(exam("rounds").responses)
    assert "number_of_blanks" in missed(found)
    assert "The model of the blanks misses" in found.sentence


def test_a_group_that_is_stopped_early_is_found():
    data = exam("unsure").responses
    cells = data.cells.copy()
    cells[1::4, 9:] = nd.Cell.NOT_REACHED
    cells[0::8, 3:] = nd.Cell.NOT_REACHED
    assert "stops_by_group" in missed(result(changed(data, cells)))


@pytest.mark.slow
def test_copies_of_a_sheet_are_no_evidence_once_they_are_named_as_a_cluster():
    copies = np.repeat(np.arange(150), 40)
    data = exam("unsure").responses
    data = nd.Responses(data.items, data.cells[copies], pl.DataFrame({"id": np.arange(6000).astype(str)}))
    assert missed(result(data))
    assert not missed(result(changed(data, cluster=copies.astype(str))))


def test_booklets_raise_no_alarm():
    data = exam("unsure").responses
    lengths = 16 - 3 * (np.arange(data.n_persons)[:, None] % 3)
    found = result(changed(data, np.where(np.arange(16) < lengths, data.cells, nd.Cell.NOT_ADMINISTERED)))
    assert found.patterns["p"].min() > 0.01


@pytest.mark.parametrize("n_items", [24, 100])
def test_items_drawn_at_random_raise_no_alarm(n_items):
    data = nd.simulate(2000, n_items, seed=1).responses
    rng = np.random.default_rng(0)
    given = rng.random(data.cells.shape).argsort(1) < 12
    cells = np.where(rng.random(given.shape) < 0.03, nd.Cell.OMITTED, data.cells)
    found = result(changed(data, np.where(given, cells, nd.Cell.NOT_ADMINISTERED)), "2pl")
    assert found.patterns["p"].count() >= 5
    assert not missed(found)


@pytest.mark.parametrize("model", ["nedelsky", "subset", "3pl"])
def test_mixed_items_and_multiple_marks(model):
    shares = result(mixed_exam(model, 600, seed=2, group=np.arange(600) % 2), model).shares
    assert (shares["observed"] - shares["expected"]).abs().mean() < 0.03


def test_a_weak_test_clears_nothing():
    few = result(exam("unsure", 6).responses)
    assert few.patterns["p"].is_null().all()
    assert few.patterns["misfit"].is_null().all()
    assert "could not have shown" in result(exam("unsure", 300).responses).sentence
    in_five = changed(exam("rounds").responses, cluster=(np.arange(3000) % 5).astype(str))
    assert result(in_five).patterns["misfit"].is_null().all()


def test_a_fit_without_a_model_of_the_blanks_is_refused_and_left_out_of_the_battery():
    for fit in (nd.fit(exam(None, 200).responses), nd.fit(exam("unsure", 200).responses, missing="wrong")):
        with pytest.raises(nd.InputError, match="no model of the blanks"):
            nd.blank_fit(fit)
        assert "blank_fit" not in nd.check(fit).summary["test"]


def test_analyze_writes_the_tables_and_says_the_result(tmp_path):
    exam("rounds").sheet.write_csv(sheets := tmp_path / "responses.csv")
    exam("rounds").key.write_csv(key := tmp_path / "key.csv")
    options = ["--key", str(key), "--out", str(tmp_path / "out"), "--group", "group", "--no-report"]
    output = CliRunner().invoke(app, ["analyze", str(sheets), *options, "--fit-tests"]).output
    assert "The model of the blanks misses" in output
    assert "Range over blanks" in output
    assert pl.read_csv(tmp_path / "out" / "fit_blanks.csv")["misfit"].any()
    assert pl.read_csv(tmp_path / "out" / "fit_summary.csv").filter(test="blank_fit")["tested"].item() == 7
