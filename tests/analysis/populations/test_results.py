"""A survey's table: against direct computation, repeated samples and published figures."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from commands import run
from surveys import replicated, schools

import nedelsky as nd
from nedelsky.analysis.populations.moments import Moments
from nedelsky.analysis.populations.statistics import Statistics
from nedelsky.fitting.survey import Survey


def figures(table, column="estimate", trait="ability", **where):
    table = table.filter(trait=trait, **where) if where else table.filter(pl.col("by").is_null(), trait=trait)
    return dict(table.select("statistic", column).rows())


@pytest.fixture(scope="module")
def values():
    data = replicated(schools(0, 40, 10), "fay")
    return nd.plausible_values(nd.regress(nd.fit(data, "2pl", se=False), se=False, replication="fay"), 3)


def test_differences_are_those_of_a_loop_over_draws_and_replicates(values):
    data = values.regression.data
    second = (data.persons["group"] == "B").to_numpy()

    def described(y, w):
        shares = (np.average(each, weights=w) for each in (y >= -1, y >= 0.5, y < -1, (y >= -1) & (y < 0.5)))
        return np.array([np.average(y, weights=w), np.cov(y, aweights=w, ddof=0) ** 0.5, *shares])

    def gaps(w):
        return np.array([described(y, w * second) - described(y, w * ~second) for y in values.values.T])

    full = gaps(data.persons["weight"].to_numpy())
    sampling = 4 * np.mean([(gaps(w) - full) ** 2 for w in data.replicates.T], axis=(0, 1))
    found = nd.survey_results(values, levels="-1,0.5", percentiles=[]).differences
    assert found["statistic"][2:].to_list() == ["reaching_-1", "reaching_0.5", "below_-1", "from_-1_to_0.5"]
    assert found["estimate"].to_numpy() == pytest.approx(full.mean(0))
    assert found["estimate_se"].to_numpy() == pytest.approx(np.sqrt(sampling + 4 / 3 * full.var(0, ddof=1)))


@pytest.mark.parametrize("scheme", [None, "jk2"])
@pytest.mark.slow
def test_errors_match_the_scatter_of_clustered_samples(scheme):
    data, rng = schools(0), np.random.default_rng(1)
    survey = Survey.of(replicated(data, scheme) if scheme else data, replication=scheme)
    moments = Moments(survey, np.zeros(1200, int), np.ones(1200, bool), None, Statistics((5, 50, 90), (1.0,)))
    samples = 0.5 * rng.standard_normal((300, 80)).repeat(15, 1) + rng.standard_normal((300, 1200))
    estimates, variances = np.array([moments.of(each) for each in samples])[..., 0].swapaxes(0, 1)
    assert estimates.mean(0)[2:5] == pytest.approx(np.array([-1.645, 0, 1.282]) * np.sqrt(1.25), abs=0.02)
    assert np.sqrt(variances.mean(0)) == pytest.approx(estimates.std(0), rel=0.15)


def test_people_without_a_value_are_a_category(values):
    data = values.regression.data
    covariates = pl.DataFrame({"pv1": [1.0, 2.0, 2.0, None] * 100})
    fit = nd.fit(replace(data, covariates=covariates, replicates=None), "2pl")
    drawn = nd.plausible_values(fit, 2)
    table = nd.survey_results(drawn, "pv1").estimates.filter(by="pv1", statistic="mean")
    assert table.select("category", "n").rows() == [("1", 100), ("2", 200), (None, 100)]
    assert drawn.table.columns[-3:] == ["pv1_covariate", "pv1", "pv2"]


def test_the_values_table_has_what_other_programs_need(values):
    data = values.regression.data
    assert values.table["wealth"].equals(data.covariates["wealth"])
    assert np.array_equal(values.table.select("^replicate.*$"), data.replicates)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": [400, 475]}, "another scale"),
        ({"levels": "low,high"}, "rising scores"),
        ({"percentiles": [100]}, "between 0 and 100"),
        ({"by": "id"}, "id has 400"),
        ({"by": "sex"}, "sex"),
    ],
)
def test_what_cannot_be_tabled_is_refused(values, options, message):
    with pytest.raises(nd.InputError, match=message):
        nd.survey_results(values, **options)


def test_one_command_gives_the_timss_table(shared, tmp_path):
    """The expected figures are TAM 4.3-25's, on the mean and SD of IEA's plausible values."""
    folder = shared / "data" / "timss11_aut"
    sheet = pl.read_csv(folder / "responses.csv")
    theirs, weights = sheet.select("^ASMMAT.*$").to_numpy().ravel(), sheet["TOTWGT"].to_numpy().repeat(5)
    mean, sd = np.average(theirs, weights=weights), np.cov(theirs, aweights=weights) ** 0.5
    run(
        f"analyze '{folder}/responses.csv' --key '{folder}/key.csv' --blank not-administered --weight TOTWGT "
        f"--zone JKCZONE --zone-half JKCREP --model rasch --scale {mean:.2f}/{sd:.2f} --by female "
        f"--levels 400,475,550,625 --no-report --out '{tmp_path}'"
    )
    table, gaps, drawn = (
        pl.read_csv(tmp_path / f"{name}.csv")
        for name in ("survey_estimates", "survey_differences", "plausible_values")
    )
    found, errors = figures(table), figures(table, "estimate_se")
    expected = {"reaching_400": 0.961, "reaching_475": 0.693, "reaching_550": 0.257, "reaching_625": 0.032}
    expected |= {"percentile_5": 407, "percentile_50": 508, "percentile_95": 613}
    for name, value in expected.items():
        assert found[name] == pytest.approx(value, abs=2 * errors[name]), name
    assert figures(gaps, by="female")["mean"] == pytest.approx(-9.0, abs=2.4)
    assert figures(gaps, "estimate_se", by="female")["mean"] == pytest.approx(2.4, abs=0.5)
    topics = {"Data": -0.10, "Geometry": -0.11, "Number": -0.16}
    for topic, gap in topics.items():
        in_sds = figures(gaps, trait=topic, by="female")["mean"] / figures(table, trait=topic)["sd"]
        assert in_sds == pytest.approx(gap, abs=0.04)
    for one, other, fitted, error in pl.read_csv(tmp_path / "topic_correlations.csv").rows():
        each = [drawn.select(pl.corr(f"pv{k}_{one}", f"pv{k}_{other}")).item() for k in range(1, 11)]
        assert np.mean(each) == pytest.approx(fitted, abs=0.01)
        assert 0.88 - 2 * error < np.mean(each) < 0.90 + 2 * error


@pytest.mark.parametrize(
    ("rule", "published"), [("wrong", [537.5, 488.7, 540.3]), ("ignore", [534.2, 492.4, 523.4])]
)
def test_pirls_has_its_published_means(real, rule, published):
    """Germany, France and the Netherlands, from table 1 of Robitzsch (2023)."""
    data = real("pirls11", omitted=9, group="country", weight="studwgt")
    fit = nd.fit(data, "rasch", missing=rule, se=False).scaled(500, 100)
    gaps = nd.survey_results(fit).differences.filter(statistic="mean")
    assert gaps["reference"].to_list() == ["AUT"] * 3
    assert (500 + gaps["estimate"]).to_list() == pytest.approx(published, abs=2.5)


def test_groups_by_rule_are_on_the_reporting_scale():
    data = nd.simulate(200, 6, seed=1, gap=0.3, blanks="random").responses
    table = nd.groups_by_rule(nd.fit(data, "rasch", se=False).scaled(500, 100))
    alone = nd.fit(data, "rasch", missing="wrong", se=False).scaled(500, 100).groups
    assert table.filter(missing="wrong")["mean"].to_list() == pytest.approx(alone["mean"].to_list())
