"""Saved models."""

import json
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import mixed_exam

import nedelsky as nd
from nedelsky.fitting.saving import FORMAT_VERSION
from nedelsky.models import MODELS


@pytest.mark.parametrize("model", MODELS)
def test_a_model_opens_whole(model, tmp_path):
    data = mixed_exam(model, 300, seed=1, group=["b", "a", "c"] * 100)
    fit = nd.fit(data, model)
    fit.save(tmp_path / "model.json")
    loaded = nd.load(tmp_path / "model.json")
    assert (loaded.summary, loaded.test, loaded.codes) == (fit.summary, fit.test, fit.codes)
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


def test_a_file_without_the_later_fields_opens(saved):
    record = json.loads(saved.read_text())
    saved.write_text(json.dumps({name: record[name] for name in record.keys() - {"se", "replication"}}))
    assert nd.load(saved).se is None


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda record: record | {"format_version": 99}, "format version 99"),
        (lambda record: [record], "not a saved model"),
        (lambda record: record | {"model": "other"}, "damaged"),
        (lambda record: record | {"test": record["test"][::-1]}, "damaged"),
        (lambda record: record | {"parameters": {}}, "damaged"),
    ],
)
def test_a_damaged_file_is_refused(saved, damage, message):
    saved.write_text(json.dumps(damage(json.loads(saved.read_text()))))
    with pytest.raises(nd.InputError, match=message):
        nd.load(saved)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_an_earlier_model_gives_its_scores(version):
    saved = Path(__file__).parents[1] / "saved"
    fit = nd.load(saved / f"model_{version}.json")
    scores = fit.scores(nd.read(saved / "sheets.csv", fit))
    assert_frame_equal(scores, pl.read_csv(saved / f"scores_{version}.csv", schema=scores.schema))
