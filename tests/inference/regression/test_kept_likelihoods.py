from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import nedelsky as nd
from nedelsky.inference.regression import estimation


@pytest.mark.parametrize("blanks", [None, "unsure"])
def test_keeping_the_likelihoods_changes_no_draw(blanks, monkeypatch):
    exam = nd.simulate(300, 6, seed=1, gap=0.3, blanks=blanks)
    hours = pl.DataFrame({"hours": np.random.default_rng(0).normal(size=300) + exam.responses.n_correct / 2})
    fit = nd.fit(replace(exam.responses, covariates=hours), se=False)
    kept = nd.plausible_values(fit, 2)
    monkeypatch.setattr(estimation, "KEPT", 0)
    afresh = nd.plausible_values(fit, 2)
    assert kept.regression.point.problem.kept
    assert not afresh.regression.point.problem.kept
    assert kept.values == pytest.approx(afresh.values, abs=1e-9)
