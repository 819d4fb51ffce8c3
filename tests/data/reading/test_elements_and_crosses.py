"""The tables that the signal and subset models need."""

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.cli import app

SHEET = pl.DataFrame({"id": list("abcdefg"), "q": ["B", "A", "AB", None, None, None, None]})
CROSSES = pl.DataFrame({"id": list("gfedcba"), "q": [None, "B", "a;c", "ACD", "D", "C", None]})


@pytest.mark.parametrize(
    ("options", "message"), [("ABCD", "is the key"), ("AC", "distractor D"), ("ACE", "not E")]
)
def test_bad_elements_are_refused(options, message):
    elements = pl.DataFrame({"item": "q", "option": list(options), "element": "x"})
    key = pl.DataFrame({"item": ["q"], "key": "B", "n_options": 4})
    with pytest.raises(nd.InputError, match=message):
        nd.Responses.from_frame(SHEET, key, elements=elements)


def test_crosses_and_their_credit():
    data = nd.Responses.from_frame(SHEET, {"q": "B"}, crossed=CROSSES)
    assert data.crossed[:, 0].tolist() == [0, 4, 8, 13, 5, 2, 0]
    assert data.cells[:, 0].tolist() == [1, 0, -3, 1, -3, -3, -2]
    credit = [1, 0, 0.5, 1, 0.5, 0, 0]
    assert nd.partial_credit(data).cells["q"].to_list() == credit
    reverse = data.as_test((nd.Item("q", tuple("DCBA"), (2,)),))
    assert reverse.crossed[:, 0].tolist() == [0, 2, 1, 11, 10, 4, 0]
    assert nd.partial_credit(reverse).persons["credit"].to_list() == credit
    with pytest.raises(nd.InputError, match="id g is not in"):
        nd.Responses.from_frame(SHEET, {"q": "B"}, crossed=CROSSES[1:])


def test_crosses_alone_fit_as_they_do_with_choices():
    data = nd.simulate(300, 8, seed=2, model="subset").responses
    flags = data.crossed[..., None] >> np.arange(4) & 1 > 0
    choices = np.where(data.crossed > 0, -1, data.cells)
    bare = nd.Responses.from_array(choices, [item.keys for item in data.items], crossed=flags)
    assert nd.fit(bare, "subset").loglik == pytest.approx(nd.fit(data, "subset").loglik, abs=0.01)


@pytest.mark.parametrize(
    ("model", "extra", "table"), [("signal", "elements", "elements"), ("subset", "crossed", "options")]
)
def test_analyze_recovers_what_simulate_wrote(model, extra, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in (
        f"simulate --persons 3000 --items 12 --seed 3 --model {model} --out .",
        f"analyze responses.csv --key key.csv --model {model} --{extra} {extra}.csv --out fit",
        f"score fit/model.json responses.csv --{extra} {extra}.csv --out scores.csv",
    ):
        result = CliRunner().invoke(app, command.split())
        assert result.exit_code == 0, result.output
    found, truth = pl.read_csv(f"fit/{table}.csv"), pl.read_csv(f"true_{table}.csv")
    assert (((found["zeta"] - truth["zeta"]) / found["zeta_se"]).abs() < 2).mean() > 0.85
    assert pl.read_csv("scores.csv").equals(pl.read_csv("fit/scores.csv"))
    assert (tmp_path / "fit/credit_persons.csv").exists() == (model == "subset")
