"""Scored items, content elements, crosses and partial credit."""

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.cli import app

SHEET = pl.DataFrame({"id": list("abcdefg"), "q": ["B", "A", "AB", None, None, None, None]})
CROSSES = pl.DataFrame({"id": list("gfedcba"), "q": [None, "B", "a;c", "ACD", "D", "C", None]})


def test_a_file_without_a_key_says_what_it_took():
    frame = pl.DataFrame({"sex": [0, 1], "q1": [1, 0], "q2": [None, 1], "q3": [0, 1]})
    for name in ("sex", "urban"):
        with pytest.raises(nd.InputError, match=f"column {name} holds 0 and 1.*`ignore`.*`key`"):
            nd.Responses.from_frame(frame.rename({"sex": name}))
    for names in ("fractions q1 q2 q3", "boy girl cat dog", "gender tense case number"):
        assert (
            nd.Responses.from_frame(
                frame.rename(dict(zip(frame.columns, names.split(), strict=True)))
            ).n_items
            == 4
        )
    data = nd.Responses.from_frame(frame, ignore="sex")
    assert "q1 to q3" in data.notes[0]
    assert data.correct.tolist() == [[True, False, False], [False, True, True]]
    with pytest.raises(nd.InputError, match="row 1, column age: 17"):
        nd.Responses.from_frame(frame.with_columns(age=17))


def test_a_key_of_ones_is_scored_unless_it_says_otherwise():
    frame = pl.DataFrame({"a": [0, 1], "b": [1, 1]})
    raw = pl.DataFrame({"item": ["a", "b"], "key": 1, "options": "0/1"})
    assert nd.Responses.from_frame(frame, [1, 1]).items[0].scored
    assert nd.Responses.from_array(frame.to_numpy(), [1, 1]).items[0].scored
    assert not nd.Responses.from_frame(frame, raw).items[0].scored
    assert not nd.Responses.from_array(frame.to_numpy(), [1, 1], 4).items[0].scored


@pytest.mark.parametrize(("n_scored", "missing"), [(3, "model"), (3, "longford"), (8, "model")])
def test_scored_items_fit_beside_an_option_model(n_scored, missing, tmp_path):
    exam = nd.simulate(200, 8, seed=1, blanks="unsure")
    key = dict(exam.key.select("item", "key").iter_rows())
    scored = list(key)[:n_scored]
    sheet = exam.sheet.with_columns((pl.col(name) == key[name]).cast(int) for name in scored)
    data = nd.Responses.from_frame(sheet, key | dict.fromkeys(scored, "scored"), blank="unanswered")
    assert (data.correct == exam.responses.correct).all()
    fit = nd.fit(data, "nedelsky", missing)
    assert fit.converged
    assert any("took the 2pl" in note for note in fit.notes)
    fit.save(tmp_path / "model.json")
    saved = nd.load(tmp_path / "model.json")
    again = nd.Responses.from_frame(sheet, saved.test, blank="unanswered")
    assert again.items == data.items
    assert saved.scores(again).equals(fit.scores())
    if n_scored < data.n_items:
        assert set(fit.eliminations()["item"]) == set(key) - set(scored)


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
