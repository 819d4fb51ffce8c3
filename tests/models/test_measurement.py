"""Tests whose items have different models."""

from dataclasses import replace

import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import nedelsky as nd
from nedelsky.missing import RULES
from nedelsky.models import MODELS


def naming(data, models):
    items = tuple(replace(item, model=model) for item, model in zip(data.items, models, strict=True))
    return replace(data, items=items)


def test_items_that_all_name_a_model_get_that_models_fit():
    data = nd.simulate(600, 8, seed=1, model="nominal").responses
    named = nd.fit(naming(data, ["nominal"] * 8), "2pl", priors=False)
    plain = nd.fit(data, "nominal", priors=False)
    assert named.loglik == pytest.approx(plain.loglik, abs=1e-4)
    assert_allclose(named.items["slope"], plain.items["slope"], atol=2e-3)


def test_a_mixture_recovers_its_items_and_opens_whole(tmp_path):
    exam = nd.simulate(8000, 12, seed=2, model="2pl")
    fit = nd.fit(naming(exam.responses, ["2pl", "nested-2pl", None] * 4), "nominal")
    logistic = [item for item in range(12) if item % 3 < 2]
    assert_allclose(fit.items["slope"][logistic], exam.items["slope"][logistic], atol=0.15)
    assert not any("took the" in note for note in fit.notes)
    fit.save(tmp_path / "model.json")
    assert_frame_equal(nd.load(tmp_path / "model.json").scores(exam.responses), fit.scores())


def test_help_lists_every_model_and_rule():
    assert [name for name in (*MODELS, *RULES) if f'"{name}"' not in nd.fit.__doc__] == []
