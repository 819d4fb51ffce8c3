"""The regression and the plausible values of topics, against simulated abilities."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from surveys import rows

import nedelsky as nd

NAMES = ["A", "B", "ability"]
GAPS = np.array([0.6, 0.0, -0.4])


def survey(seed, *, blanks=0.0, size=2000, hide=False):
    """Rasch items. Sex has its own effect on each topic, and so has each school of 20."""
    rng = np.random.default_rng(seed)
    boy, school = rng.random(size) < 0.5, np.arange(size) // 20
    theta = rng.multivariate_normal(np.zeros(3), 0.7 + 0.3 * np.eye(3), size)
    theta += boy[:, None] * GAPS + 0.5 * rng.standard_normal((size // 20, 3))[school]
    topic = np.arange(24) % 3
    marks = theta[:, topic] + rng.logistic(size=(size, 24)) > np.linspace(-1, 1, 24)
    cells = np.where(rng.random(marks.shape) < blanks, "9", marks.astype(int).astype(str))
    is_second = school % 2 == 1
    cells[np.ix_(is_second & hide, topic == 0)] = "8"
    items = [f"q{k}" for k in range(24)]
    sheet = pl.DataFrame(cells, items, orient="row").with_columns(
        sex=np.where(boy, "m", "f"), school=school, land=np.where(is_second, "y", "x")
    )
    key = pl.DataFrame({"item": items, "key": "scored", "topic": np.array(NAMES)[topic]})
    roles = {"group": "land", "cluster": "school", "covariates": "sex"}
    return nd.Responses.from_frame(sheet, key, omitted=9, not_administered=8, **roles), theta


@pytest.fixture(scope="module", params=[0.0, 0.1], ids=["complete", "with blanks"])
def drawn(request):
    data, theta = survey(0, blanks=request.param)
    return nd.plausible_values(nd.regress(nd.fit(data, "rasch")), 5), theta


def test_each_topic_has_its_own_slope(drawn):
    values, theta = drawn
    boy = (values.regression.data.covariates["sex"] == "m").to_numpy()
    for name, trait, truth in zip(NAMES, ["A", "B", "ability (topic)"], theta.T, strict=True):
        found, errors = (rows(values.regression, column, trait) for column in ("estimate", "estimate_se"))
        assert found["sex=m"] == pytest.approx(truth[boy].mean() - truth[~boy].mean(), abs=0.12)
        assert found["residual_sd"] == pytest.approx(truth[boy].std(), abs=0.1)
        # An SD of 1.1, an error of 0.8 and 1,000 of each sex.
        assert errors["sex=m"] == pytest.approx(np.hypot(1.1, 0.8) / np.sqrt(500), rel=0.25)
        assert values.differences("sex", topic=name)["mean"].item() == pytest.approx(found["sex=m"], abs=0.07)


def test_values_vary_together_and_between_schools_as_the_abilities_do(drawn):
    values, theta = drawn
    draws = np.array(list(values.topics.values())).T
    assert np.mean([np.corrcoef(each.T) for each in draws], 0) == pytest.approx(
        np.corrcoef(theta.T), abs=0.07
    )
    between = draws.reshape(5, -1, 20, 3).mean(2).std(1).mean(0)
    assert between == pytest.approx(theta.reshape(-1, 20, 3).mean(1).std(0), rel=0.12)


def test_a_group_that_saw_nothing_of_a_topic_has_no_figures_in_it():
    regression = nd.regress(nd.fit(survey(1, size=400, hide=True)[0], "rasch"))
    assert rows(regression, trait="A")["group=y"] is None
    assert rows(regression, trait="B")["group=y"] is not None
    values = nd.plausible_values(regression, 2)
    assert values.table.select("pv2_A", "pv2_B").null_count().row(0) == (200, 0)
    assert values.means("group", topic="A")["mean"].is_null().to_list() == [False, True]
    with pytest.raises(nd.InputError, match="topic"):
        values.means(topic="C")


def test_a_category_that_saw_nothing_of_a_topic_has_no_figures_in_it():
    data = survey(1, size=400, hide=True)[0]
    data = replace(data, covariates=data.persons.select(form="group"), persons=data.persons.drop("group"))
    regression = nd.regress(nd.fit(data, "rasch"))
    assert [rows(regression, trait=name)["form=y"] is None for name in "AB"] == [True, False]
    values = nd.plausible_values(regression, 2)
    assert values.means("form", topic="A")["mean"].is_null().to_list() == [False, True]
    assert values.means(topic="A")["sd"].item() == pytest.approx(
        regression.fit.topic_groups["sd"][0], abs=0.15
    )


def test_values_repeat_and_follow_the_reporting_scale():
    fit = nd.fit(nd.simulate(300, 12, seed=1, topics=2).responses, "2pl")
    plain, scaled = nd.regress(fit), nd.regress(fit.scaled(500, 100))
    first, second, shown = (nd.plausible_values(each, 2).table.drop("id") for each in (plain, plain, scaled))
    assert first.columns == ["pv1", "pv2", "pv1_T1", "pv2_T1", "pv1_T2", "pv2_T2"]
    assert first.equals(second)
    assert shown.to_numpy() == pytest.approx(500 + 100 * first.to_numpy())
    for trait in ("ability", "T2"):
        intercept, sd, r_squared = rows(plain, trait=trait).values()
        assert list(rows(scaled, trait=trait).values()) == pytest.approx(
            [500 + 100 * intercept, 100 * sd, r_squared]
        )
