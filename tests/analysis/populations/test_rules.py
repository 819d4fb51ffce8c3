"""The joint model's estimates, and the groups under every blank rule."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal
from surveys import with_persons

import nedelsky as nd
from nedelsky.missing import RULES


def test_the_joint_models_estimates_are_in_the_tables():
    data = nd.simulate(8000, 20, seed=3, blanks="anyone").responses
    fit = nd.fit(data, "nedelsky-slope")
    # The values in simulation/blanks.py.
    truth = {
        "delta": 0.0,
        "omit_propensity": 1.2,
        "omit_after_omit": 0.0,
        "abandon_ability": -0.3,
        "abandon_propensity": 0.7,
        "abandon_after_omit": 0.0,
        "propensity_correlation": -0.3,
    }
    assert all(
        abs(fit.summary[name] - true) < 3.5 * fit.summary[f"{name}_se"] for name, true in truth.items()
    )
    assert fit.items["omit"].mean() == pytest.approx(-1.9, abs=0.35)
    assert fit.items["omit_se"].is_between(0.02, 0.2).all()
    simpler = nd.fit(data, "nedelsky-slope", "independent", se=False, after_omit=False)
    assert set(truth) - set(simpler.summary) == {"delta", "omit_after_omit", "abandon_after_omit"}


def test_groups_by_rule_are_those_of_each_fit():
    data = with_persons(
        nd.simulate(600, 8, seed=1, gap=0.3, blanks="unsure").responses, weight=np.arange(600.0)
    )
    table = nd.groups_by_rule(nd.fit(data, "2pl", "naep", after_omit=False))
    assert table["missing"].unique(maintain_order=True).to_list() == list(RULES)
    for rule in ("model", "naep", "wrong"):
        groups = nd.fit(data, "2pl", rule, after_omit=False).groups.drop(
            "^(propensity.*|mean_low|mean_high)$"
        )
        assert_frame_equal(table.filter(missing=rule).drop("missing", "converged"), groups)
    with pytest.raises(nd.InputError, match="`group`"):
        nd.groups_by_rule(nd.fit(with_persons(data, "group"), "2pl", "wrong"))


def test_without_blanks_each_rule_has_the_figures_of_its_own_fit():
    data = nd.simulate(400, 6, seed=2, gap=0.4).responses
    table = nd.groups_by_rule(nd.fit(data))
    for rule, *figures in table.filter(group="B")["missing", "mean", "mean_se", "sd"].rows():
        own = nd.fit(data, missing=rule).groups["mean", "mean_se", "sd"].row(1)
        assert figures == pytest.approx(own, abs=2e-3)
