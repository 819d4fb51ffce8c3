"""Items on one scale across sittings, and the errors of the links between those."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nedelsky as nd
from nedelsky.fitting.result import error_from_anchor, model_of
from nedelsky.models import MODELS
from nedelsky.models.measurement import MeasurementModel
from nedelsky.simulation.draws import draw_answers, draw_parameters
from tests.commands import read_summary, refusal, run

ITEMS = tuple(nd.Item(f"q{number}", tuple("ABCD"), (number % 4,)) for number in range(32))
SAVED = Path(__file__).parents[1] / "saved"


def sheets(form, seed, mean=0.0, n_persons=400):
    measurement, rng = MeasurementModel(MODELS["2pl"], ITEMS), np.random.default_rng(seed)
    parameters = draw_parameters(measurement, np.random.default_rng(99))
    cells = draw_answers(measurement, parameters, rng.normal(mean, 1, n_persons), rng)[0]
    persons = pl.DataFrame({"id": [f"person{number}" for number in range(n_persons)]})
    return nd.Responses(tuple(ITEMS[at] for at in form), cells[:, list(form)].copy(), persons)


def fitted(data, anchor=None):
    return nd.fit(data, "2pl", "ignore", anchor=anchor)


@pytest.fixture(scope="module")
def first():
    data = sheets(range(16), 1)
    groups = pl.Series("group", ["Ms Okafor", "Mr Lindqvist"] * 200)
    return (
        fitted(replace(data, persons=data.persons.with_columns(groups))).scaled(500, 100).marked(pass_mark=9)
    )


@pytest.fixture(scope="module")
def second(first):
    return fitted(sheets(range(8, 24), 2, 0.3), first)


@pytest.fixture(scope="module")
def bank(first, second):
    return nd.Bank().added(first, "one").added(second, "two")


def test_a_third_year_reuses_the_first_years_items_and_standard(first, second, bank):
    data = sheets([*range(8), *range(24, 32)], 3, 0.6)
    third = fitted(data, bank)
    assert third.anchors["status"].to_list() == ["anchor"] * 8
    origin, later = (
        np.random.default_rng(1).normal(0, 1, 400)[1::2],
        np.random.default_rng(3).normal(0.6, 1, 400),
    )
    truth = 500 + 100 * (later.mean() - origin.mean()) / origin.std()
    assert third.summary["mean"] == pytest.approx(truth, abs=2 * third.summary["mean_se"])
    assert third.items["slope"][:8].equals(first.items["slope"][:8])
    direct = nd.equate(fitted(data, first)).figures["equated_pass_mark"]
    assert nd.equate(third).figures["equated_pass_mark"] == pytest.approx(direct, abs=1e-3)
    assert_frame_equal(fitted(data, [second, first]).items, third.items)


def test_errors_add_up_along_a_chain_but_not_when_anchors_serve_again(second):
    chained, again = (fitted(sheets(form, 4), second) for form in (range(16, 32), range(8, 16)))
    step = second.summary["link_error"]
    assert chained.summary["link_error"] ** 2 == pytest.approx(
        step**2 + (100 * error_from_anchor(chained)) ** 2, rel=0.05
    )
    assert again.summary["link_error"] < chained.summary["link_error"]


def test_drifted_and_changed_items_get_new_versions(bank):
    data = sheets(range(16), 5)
    hardest = int(data.correct[:, :15].mean(0).argmin())
    data.answers[:300, hardest] = ITEMS[hardest].keys[0]
    data = replace(data, items=(*data.items[:15], replace(ITEMS[15], keys=(0, 3))))
    larger = bank.added(fitted(data, bank))
    renewed = larger.history.filter(version=2)["item", "sitting", "status"].rows()
    assert renewed == [(f"q{hardest}", "3", "drifted"), ("q15", "3", "changed")]
    assert larger.items["version"].sum() == 24 + 2
    assert larger.items["difficulty_se"].min() > 0


def test_the_file_holds_no_people_and_a_sitting_only_once(first, second, bank, tmp_path):
    path = tmp_path / "bank.json"
    assert nd.add_to_bank(path, second, "two")
    assert nd.add_to_bank(path, first, "one")
    text = path.read_text()
    assert not any(word in text for word in ("person1", "Okafor", "Lindqvist"))
    assert not nd.add_to_bank(path, second, "again")
    assert not nd.add_to_bank(path, fitted(sheets(range(8, 24), 2, 0.3), bank))
    with pytest.raises(nd.InputError, match="not on the scale of sitting one"):
        nd.add_to_bank(path, stranger := fitted(sheets(range(16), 6)))
    with pytest.raises(nd.InputError, match="number 2 cannot be combined"):
        fitted(sheets(range(16), 7), [first, stranger])
    assert path.read_text() == text
    assert_frame_equal(nd.load_bank(path).items, bank.items)
    assert nd.add_to_bank(path, first.marked(pass_mark=10))
    assert nd.load_bank(path).sittings["pass_mark"].to_list() == ["10", None]


def test_writers_at_once_lose_nothing(first, second, tmp_path):
    fits = [first, second, *(fitted(sheets(range(8), seed), first) for seed in (8, 9))]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda fit: nd.add_to_bank(tmp_path / "bank.json", fit), fits))
    assert len(nd.load_bank(tmp_path / "bank.json").sittings) == 4


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.update(bank_version=2), "later release"),
        (lambda file: file["sittings"][0]["model"].update(format_version=99), "later release"),
        (lambda file: file.pop("bank_version"), "not an item bank"),
        (lambda file: file["sittings"][0]["lineage"]["items"].pop(), "`lineage` is of other items"),
        (lambda file: file["sittings"][0]["model"]["parameters"].clear(), "is damaged"),
        (lambda file: file["sittings"].append(file["sittings"][0]), "the same name"),
    ],
)
def test_damage_is_refused(damage, message, tmp_path):
    damage(file := json.loads((SAVED / "bank_1.json").read_text()))
    (tmp_path / "bank.json").write_text(json.dumps(file))
    with pytest.raises(nd.InputError, match=message):
        nd.load_bank(tmp_path / "bank.json")


def test_a_stored_bank_of_a_mixed_exam_anchors_as_its_model_does():
    model, stored = nd.load(SAVED / "model_2_mixed.json"), nd.load_bank(SAVED / "bank_1.json")
    data = nd.read(SAVED / "mixed.csv", key=model)
    settings = {"scored_model": model_of(model).scored_model, "se": False}
    ours, theirs = (nd.fit(data, model.model, "ignore", anchor=each, **settings) for each in (stored, model))
    assert_frame_equal(ours.scores(), theirs.scores())


def test_the_commands(first, second, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first.save("one.json")
    second.save("two.json")
    run("bank add bank.json one.json --sitting June")
    run("bank add bank.json two.json")
    assert "Nothing changed" in run("bank add bank.json two.json").stdout
    assert "not an item bank" in refusal("bank add one.json two.json")
    assert "June" in run("bank show bank.json --history --out history.csv").stdout
    assert len(pl.read_csv("history.csv", infer_schema=False)) == 32
    data = sheets([*range(4), *range(20, 28)], 10)
    names = [item.name for item in data.items]
    pl.DataFrame(np.array(list("ABCD"))[data.cells], names, orient="row").write_csv("responses.csv")
    key = {"item": names, "key": [item.options[item.keys[0]] for item in data.items], "n_options": 4}
    pl.DataFrame(key).write_csv("key.csv")
    for anchors in ("--anchor bank.json", "--anchor one.json --anchor two.json"):
        run(f"analyze responses.csv --key key.csv --out results --model 2pl --no-report {anchors}")
        assert pl.read_csv("results/anchors.csv")["status"].to_list() == ["anchor"] * 8
        assert 0 < read_summary()["equated_pass_mark"] < 12
