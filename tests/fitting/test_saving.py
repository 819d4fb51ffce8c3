"""Saved models."""

import json
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import mixed_exam

import nedelsky as nd
from nedelsky.fitting.result import model_of
from nedelsky.fitting.saving import FORMAT_VERSION
from nedelsky.models import MODELS

SAVED = Path(__file__).parents[1] / "saved"


@pytest.mark.parametrize("model", MODELS)
def test_a_model_opens_whole(model, tmp_path):
    data = mixed_exam(model, 300, seed=1, group=["b", "a", "c"] * 100)
    fit = nd.fit(data, model)
    fit.save(tmp_path / "model.json")
    loaded = nd.load(tmp_path / "model.json")
    assert (loaded.summary, model_of(loaded).test, model_of(loaded).codes) == (
        fit.summary,
        model_of(fit).test,
        model_of(fit).codes,
    )
    for name in ("items", "options", "groups"):
        assert_frame_equal(getattr(loaded, name), getattr(fit, name), check_exact=True)
    assert_frame_equal(loaded.scores(data), fit.scores(), check_exact=True)
    with pytest.raises(nd.InputError, match="holds no answer sheets"):
        loaded.scores()


@pytest.fixture
def saved(tmp_path):
    data = mixed_exam("nedelsky", 200, seed=1, id=["Candidate-X"] * 200)
    nd.fit(replace(data, notes=("repeated id Candidate-X",))).save(tmp_path / "model.json")
    return tmp_path / "model.json"


def test_nothing_personal_is_saved(saved):
    assert "Candidate-X" not in saved.read_text()


def changed(*path, to):
    """Damage that sets the value at this path of a record, or with `...` deletes it."""

    def damage(record):
        *parents, last = path
        parent = reduce(getitem, parents, record)
        if to is ...:
            del parent[last]
        else:
            parent[last] = to
        return record

    return damage


def renamed(old, new):
    return lambda record: json.loads(json.dumps(record).replace(f'"{old}":', f'"{new}":'))


DAMAGE = {
    "negative key": (changed("test", 1, "keys", to=[-2]), r"test\[1\].keys"),
    "key past the options": (changed("test", 1, "keys", to=[7]), "impossible key"),
    "every option a key": (changed("test", 1, "keys", to=[0, 1, 2, 3]), "impossible key"),
    "another key": (changed("test", 0, "keys", to=[0]), "`test` and `options` disagree"),
    "negative points": (changed("test", 0, "points", to=-1), "points"),
    "misspelt scheme": (renamed("scheme", "sceme"), "unknown field `sceme`"),
    "misspelt pass mark": (renamed("pass_mark", "passmark"), "unknown field `passmark`"),
    "misspelt parameter": (renamed("omit_after", "omit_afer"), "no parameter omit_afer"),
    "no scheme": (changed("scheme", to=...), "missing required field `scheme`"),
    "impossible pass mark": (changed("scheme", "pass_mark", to="150%"), "pass_mark"),
    "no parameters": (changed("parameters", to={}), "does not suit the items"),
    "a parameter cut short": (changed("parameters", "zeta", 3, to=...), "zeta does not suit"),
    "a parameter as text": (changed("parameters", "zeta", 0, 0, to="1"), "got `str`"),
    "a null parameter": (changed("parameters", "zeta", 0, 0, to=None), "zeta does not suit"),
    "omits cut short": (changed("parameters", "omit", 0, to=...), "damaged"),
    "another model": (changed("model", to="other"), "no model called"),
    "shares": (changed("group_shares", to=[0.9, 0.9]), "add up to 1"),
    "a group too few": (changed("group_names", to=["A"]), "`group_names` disagree"),
    "a reversed grid": (changed("grid", "theta", "high", to=-20), "no width"),
    "a ragged table": (changed("options", 0, "values", 0, to=...), "damaged"),
    "items reversed": (lambda record: record | {"test": record["test"][::-1]}, "other items"),
    "version 0": (changed("format_version", to=0), "damaged"),
    "a later version": (changed("format_version", to=99), "format version 99"),
    "a list": (lambda record: [record], "not a saved model"),
}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize(("damage", "message"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_is_refused(version, damage, message, tmp_path):
    record = json.loads((SAVED / f"model_{version}.json").read_text())
    record["parameters"].setdefault("omit_after", 0.0)
    (tmp_path / "model.json").write_text(json.dumps(damage(record)))
    with pytest.raises(nd.InputError, match=message):
        nd.load(tmp_path / "model.json")


MIXED_DAMAGE = {
    "scores out of order": (changed("test", 5, "scores", 1, to=2.9), "impossible scores"),
    "a score changed": (changed("test", 5, "scores", 1, to=0.6), "not its options"),
    "scores for a choice": (changed("test", 0, "scores", to=[0, 1, 2, 3]), "impossible scores"),
    "pooled out of order": (changed("test", 5, "modelled_as", 0, to=6), "pooled"),
    "a set's key is no option": (changed("test", 7, "select_all", 1, to=["A", "Z"]), "select-all key"),
    "a set with no key": (changed("test", 7, "select_all", 1, to=[]), "select-all key"),
    "an unknown rule": (changed("test", 7, "select_all", 2, to="some"), "select-all key"),
    "an unknown status": (changed("test", 9, "status", to="extra"), "status"),
    "credited and keyed": (changed("codes", "credited", 0, 0, to="q1"), "same name"),
    "negative credit": (changed("codes", "credited", 0, 1, to=-1), "credited"),
}


@pytest.mark.parametrize(("damage", "message"), MIXED_DAMAGE.values(), ids=MIXED_DAMAGE)
def test_damage_to_any_kind_of_item_is_refused(damage, message, tmp_path):
    record = json.loads((SAVED / "model_2_mixed.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(damage(record)))
    with pytest.raises(nd.InputError, match=message):
        nd.load(tmp_path / "model.json")


@pytest.mark.parametrize("name", [path.stem.removeprefix("model_") for path in sorted(SAVED.glob("model_*"))])
def test_an_earlier_model_gives_its_scores(name):
    fit = nd.load(SAVED / f"model_{name}.json")
    scores = fit.scores(nd.read(SAVED / f"{name.partition('_')[2] or 'sheets'}.csv", fit))
    stored = pl.read_csv(SAVED / f"scores_{name}.csv", schema_overrides=scores.schema)
    assert_frame_equal(scores.select(stored.columns), stored)


def test_a_fit_shows_only_its_documented_names(saved):
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    assert [name for name in dir(nd.load(saved)) if not name.startswith("_") and f"`{name}" not in page] == []
