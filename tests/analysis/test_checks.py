"""The tests of fit, against enumeration, direct calculation and simulated truth."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy import stats
from scipy.special import expit
from support import mixed_exam
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.analysis.checks import ratios, slopes
from nedelsky.cli import app
from nedelsky.missing import RULES
from nedelsky.models import MODELS
from nedelsky.significance import holm, upper_tail

THETA = np.linspace(-7, 7, 281)
PRIOR = stats.norm.pdf(THETA) / stats.norm.pdf(THETA).sum()


@cache
def exam(n_persons=1500, n_items=12, model="nedelsky"):
    return nd.simulate(n_persons, n_items, seed=3, model=model)


@cache
def fitted(n_persons=1500, n_items=12, model="nedelsky"):
    return nd.fit(exam(n_persons, n_items, model).responses, model, se=False)


def edited(data, cells, **columns):
    return nd.Responses(data.items, cells.astype(np.int8), data.persons.with_columns(**columns))


def curves(fit):
    """Items by categories by `THETA`."""
    (family,) = fit.measurement.families
    return family.chances(family.gather(fit.parameters), THETA)


def categories(fit):
    return fit.measurement.option_codes[np.arange(len(fit.test)), fit.data.cells]


def flagged(table, flag):
    return table.filter(flag)["item"].unique().to_list()


def test_holm_steps_down_and_passes_over_missing_tests():
    assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9])), [0.09, np.nan, 0.04, 0.09, 0.9])


def test_the_tail_is_exact_for_chi_square_and_nearly_so_for_the_normal():
    x = np.array([1.0, 8.0, 30.0])
    assert_allclose(upper_tail((x - 8) / 4, np.ones(3)), stats.chi2.sf(x, 8))
    assert upper_tail(np.array(3.0), np.array(-1.0)) == pytest.approx(stats.norm.sf(3), rel=0.06)


def test_the_isotonic_p_value_is_that_of_enumerating_every_table():
    sizes, chose = np.array([6, 9, 5]), np.array([5, 3, 2])

    def deviance(counts):
        def pooled(low, high):
            return counts[low : high + 1].sum() / sizes[low : high + 1].sum()

        rising = [
            max(min(pooled(low, high) for high in range(k, 3)) for low in range(k + 1)) for k in range(3)
        ]
        return (
            2
            * (
                stats.binom.logpmf(counts, sizes, counts / sizes) - stats.binom.logpmf(counts, sizes, rising)
            ).sum()
        )

    tables = [np.array(each) for each in product(*map(range, sizes + 1)) if sum(each) == chose.sum()]
    null = stats.multivariate_hypergeom(sizes, chose.sum())
    exact = sum(null.pmf(table) for table in tables if deviance(table) >= deviance(chose) - 1e-9)
    correlation, g2, p = ratios._test(chose, sizes, True, np.random.default_rng(1))
    assert correlation == pytest.approx(stats.spearmanr(chose / sizes, range(3)).statistic)
    assert g2 == pytest.approx(deviance(chose), abs=1e-5)
    assert p == pytest.approx(exact, abs=0.02)


def test_flat_ratios_are_rejected_at_the_nominal_rate():
    choices = np.random.default_rng(0).integers(2, size=(300, 400))
    table = nd.option_ratios(nd.Responses.from_array(choices, [0] * 400, 2))
    assert 0.025 < (table["p"] < 0.05).mean() < 0.08
    assert not table["violated"].any()


def test_a_swapped_key_is_found():
    data = exam().responses
    first, *others = data.items
    swapped = replace(data, items=(replace(first, keys=first.distractors[:1]), *others))
    checks = nd.check(nd.fit(swapped, "nedelsky-slope", se=False))
    violation = checks.option_ratios.sort("p").row(0, named=True)
    assert (violation["item"], violation["option"]) == (first.name, first.options[first.keys[0]])
    assert violation["violated"]
    assert violation["rank_correlation"] < -0.7
    assert flagged(checks.item_fit.items, "misfit") == [first.name]


def test_a_u_shaped_distractor_is_found():
    data, theta = exam().responses, exam().persons["theta"].to_numpy()
    first, cells = data.items[0], data.cells.copy()
    lured = np.random.default_rng(0).random(len(theta)) < 0.2 * (theta / theta.std()) ** 2
    cells[lured, 0] = first.distractors[0]
    fit = nd.fit(edited(data, cells), se=False)
    misfits = nd.item_fit(fit).items.filter("misfit")
    assert misfits["item"].to_list() == [first.name]
    assert flagged(nd.option_ratios(fit), "violated") == [first.name]


def test_two_distractors_may_trade_places_but_not_twice():
    data, theta = exam().responses, exam().persons["theta"].to_numpy()
    cells, z = data.cells.copy(), theta / theta.std()
    for item, logit in enumerate([2 * z, -2 * z, 2 * z**2 - 2]):
        one, other, _ = data.items[item].distractors
        cells[:, item] = np.where(np.random.default_rng(item).random(len(z)) < expit(logit), one, other)
    table = nd.option_ratios(edited(data, cells), distractor_pairs=True)
    assert table.height == 12 * 6
    assert flagged(table, "violated") == ["q03"]


def test_expected_shares_are_orlando_and_thissens_on_exact_frequencies():
    """Every possible sheet, weighted by its chance, has the shares of Lord and Wingersky's recursion."""
    fit = fitted(1500, 4)
    prob, sheets = curves(fit), np.array(list(product(range(4), repeat=4)))
    chances = prob[np.arange(4), fit.measurement.option_codes[np.arange(4), sheets]].prod(1) @ PRIOR
    everyone = nd.Responses(
        fit.test, sheets.astype(np.int8), pl.DataFrame({"id": range(256), "weight": chances})
    )
    shares = nd.item_fit(replace(fit, data=everyone)).shares.filter(item=fit.test[0].name)
    rest = np.ones((1, len(THETA)))
    for right in prob[1:, 0]:
        rest = np.pad(rest * (1 - right), ((0, 1), (0, 0))) + np.pad(rest * right, ((1, 0), (0, 0)))
    assert shares["band"].max() > 1
    for (low, high), band in shares.group_by("rest_low", "rest_high"):
        people = rest[low : high + 1].sum(0) * PRIOR
        assert_allclose(band["expected"], prob[0] @ people / people.sum(), atol=1e-6)
        assert_allclose(band["observed"], band["expected"], atol=1e-6)


def test_observed_shares_are_those_of_the_rest_score():
    data = exam().responses
    rest, item = data.correct[:, 1:].sum(1), data.items[0]
    for row in nd.item_fit(fitted()).shares.filter(item=item.name).iter_rows(named=True):
        chosen = data.cells[(row["rest_low"] <= rest) & (rest <= row["rest_high"]), 0]
        assert row["n"] == len(chosen)
        assert row["observed"] == pytest.approx(np.mean(chosen == item.options.index(row["option"])))


def test_a_significant_but_small_misfit_is_not_flagged():
    items = nd.item_fit(nd.fit(exam(30_000, 8, "nedelsky-full").responses, "nedelsky-slope", se=False)).items
    small = items.filter(pl.col("p_adjusted") < 0.05, pl.col("rmsd") < 0.03)
    assert small.height
    assert not small["misfit"].any()


def booklets(data, rng):
    """Abler people are mostly given the longer of two booklets."""
    is_long = data.correct[:, -6:].sum(1) + rng.normal(0, 1, data.n_persons) > 3.5
    cells = np.where(is_long[:, None] | (np.arange(data.n_items) >= 40), data.cells, nd.Cell.NOT_ADMINISTERED)
    cells[:, -6:] = nd.Cell.NOT_ADMINISTERED
    return edited(data, cells, group=pl.Series(np.where(is_long, "long", "short")))


def sparse(data, rng):
    given = rng.random(data.cells.shape).argsort(1) < 7
    choices = np.where(given, data.cells, -1)
    return nd.Responses.from_array(choices, [item.keys for item in data.items], blank="not-administered")


def weighted(data, rng):
    return edited(data, data.cells, weight=pl.Series(rng.lognormal(0, 0.8, data.n_persons)))


@pytest.mark.parametrize("design", [booklets, sparse, weighted])
def test_the_true_model_is_rejected_at_about_the_nominal_rate(design):
    data = design(exam(4000, 60).responses, np.random.default_rng(0))
    checks = nd.check(nd.fit(data, "nedelsky", se=False))
    items = checks.item_fit.items
    assert 0.8 < items["chi_square"].sum() / items["df"].sum() < 1.1
    assert checks.slope_tests.items["z"].std() == pytest.approx(1, abs=0.25)
    assert checks.slope_tests.overall["p"].item() > 0.005
    assert 0.025 < (checks.person_fit["p"] < 0.05).mean() < 0.065
    assert 0.025 < (checks.item_dependence["p"] < 0.05).mean() < 0.07
    assert checks.summary.filter(pl.col("test") != "person_fit")["flagged"].sum() == 0


def test_item_fit_is_calibrated_in_a_class():
    fits = (nd.fit(nd.simulate(40, 30, seed=seed).responses, se=False) for seed in range(12))
    items = pl.concat(nd.item_fit(fit).items for fit in fits)
    assert items["chi_square"].sum() / items["df"].sum() == pytest.approx(1, abs=0.15)
    assert 0.01 < (items["p"] < 0.05).mean() < 0.07


@pytest.mark.parametrize(("plain", "sloped"), [("nedelsky", "nedelsky-slope"), ("rasch", "2pl")])
def test_the_multiplier_test_agrees_with_the_likelihood_ratio(plain, sloped):
    data = exam(3000, 12, plain).responses
    data = nd.Responses.from_array(data.correct) if plain == "rasch" else data
    small, large = (nd.fit(data, model, priors=False) for model in (plain, sloped))
    tests = nd.slope_tests(data)
    assert tests.overall["df"].item() == large.n_parameters - small.n_parameters
    assert tests.overall["chi_square"].item() == pytest.approx(2 * (large.loglik - small.loglik), rel=0.12)
    assert np.corrcoef(tests.items["slope_ratio"], large.items["slope"])[0, 1] > 0.99
    assert_allclose(tests.items["slope_ratio_se"], large.items["slope_se"] / large.items["slope"], rtol=0.2)


def test_the_block_form_of_the_multiplier_test_is_a_little_cautious(monkeypatch):
    data = exam(1000, 40, "nedelsky-slope").responses
    whole = nd.slope_tests(data)
    monkeypatch.setattr(slopes, "DENSE_LIMIT", 0)
    blocks = nd.slope_tests(data)
    assert whole.overall["p"].item() < 1e-10
    assert np.corrcoef(whole.items["z"], blocks.items["z"])[0, 1] > 0.99
    assert 0.7 < blocks.overall["chi_square"].item() / whole.overall["chi_square"].item() < 1.02


def test_person_fit_is_snijders_statistic():
    fit = fitted(500, 30, "2pl")
    slope, intercept = (fit.items[name].to_numpy() for name in ("slope", "intercept"))
    logit = fit.scores()["theta"].to_numpy()[:, None] * slope + intercept
    spread = expit(logit) * expit(-logit)
    weights = logit - slope * (spread * logit @ slope / (spread @ slope**2))[:, None]
    lz = ((fit.data.correct - expit(logit)) * weights).sum(1) / np.sqrt((spread * weights**2).sum(1))
    assert_allclose(nd.person_fit(fit)["lz"], lz, atol=0.03)


def test_weak_people_who_get_the_hard_items_right_are_found():
    data = exam(400, 60).responses
    is_hard = data.correct.mean(0) < np.median(data.correct.mean(0))
    cells, guesses = data.cells.copy(), np.random.default_rng(0).integers(4, size=(20, 60))
    cells[:20] = np.where(is_hard, [item.keys[0] for item in data.items], guesses)
    p = nd.person_fit(nd.fit(edited(data, cells), se=False))["p"]
    assert p[:20].median() < 0.05 < 0.4 < p[20:].median()


def test_a_saved_model_finds_an_aberrant_new_sheet(tmp_path):
    fit = fitted(500, 30, "2pl")
    fit.save(tmp_path / "model.json")
    is_hard = fit.items["p_correct"].to_numpy() < fit.items["p_correct"].median()
    odd = [
        item.keys[0] if hard else item.distractors[0] for item, hard in zip(fit.test, is_hard, strict=True)
    ]
    sheets = edited(fit.data.take([0, 1, 2]), np.array([fit.data.cells[0], odd, [-1] * 30]))
    saved = nd.load(tmp_path / "model.json")
    table = nd.person_fit(saved, sheets)
    assert table["aberrant"].to_list() == [False, True, None]
    assert table["lz"].to_list()[::2] == [pytest.approx(nd.person_fit(fit)["lz"][0]), None]
    with pytest.raises(nd.InputError, match="holds no answer sheets"):
        nd.check(saved)


def test_q3_is_the_posterior_mean_of_the_residuals_product():
    fit = fitted(1500, 4)
    prob, right = curves(fit), fit.data.correct
    posteriors = prob[np.arange(4), categories(fit)].prod(1) * PRIOR
    posteriors /= posteriors.sum(1, keepdims=True)
    residuals = right[..., None] - prob[:, 0]
    products = np.einsum("nq,niq,njq->ij", posteriors, residuals, residuals, optimize=True)
    norms = np.linalg.norm(np.einsum("nq,niq->ni", posteriors, residuals), axis=0)
    assert_allclose(
        nd.item_dependence(fit)["q3"], (products / np.outer(norms, norms))[np.triu_indices(4, 1)], atol=5e-4
    )


def test_a_dependent_pair_is_found():
    data = exam().responses
    cells, other = data.cells.copy(), data.items[5]
    cells[:500, 5] = np.where(data.correct[:500, 2], other.keys[0], other.distractors[0])
    pairs = nd.item_dependence(nd.fit(edited(data, cells), se=False))
    assert pairs.filter("dependent").select("item", "other_item").rows() == [("q03", "q06")]


def test_the_blank_rule_does_not_change_the_verdicts():
    data = nd.simulate(400, 8, seed=1, gap=0.5, blanks="unsure").responses
    first, *others = (nd.item_fit(nd.fit(data, "nedelsky", rule, se=False)).items for rule in RULES)
    assert first["n"].to_list() == (data.cells >= 0).sum(0).tolist()
    assert not first["misfit"].any()
    for other in others:
        assert_frame_equal(first, other)


def test_people_of_no_weight_change_nothing():
    data = exam().responses.take(range(400))
    cells = np.vstack([data.cells[:300], np.zeros((100, data.n_items))])
    padded = edited(data, cells, weight=pl.Series(np.arange(400) < 300, dtype=pl.Float64))
    with_them, without = (
        nd.check(nd.fit(each, "nedelsky", se=False)) for each in (padded, data.take(range(300)))
    )
    for stem in ("fit_ratios", "fit_slopes", "fit_items", "fit_shares", "fit_pairs"):
        assert_frame_equal(with_them.tables()[stem], without.tables()[stem], abs_tol=0.01)


def assert_well_formed(checks):
    for table in checks.tables().values():
        assert all(column.is_finite().all() for column in table if column.dtype.is_float())
        assert "p" not in table.columns or table["p"].is_between(0, 1).all()
    totals = checks.item_fit.shares.group_by("item", "band").agg(pl.sum("observed", "expected"))
    assert_allclose(totals["observed", "expected"], 1.0)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_with_mixed_items_groups_and_blanks(model):
    data = mixed_exam(model, 600, seed=2, group=np.arange(600) % 2)
    checks = nd.check(nd.fit(data, model, "ignore", se=False))
    assert_well_formed(checks)
    assert checks.item_fit.shares.filter(item="q0", is_key=True)["option"][0] == "A;C"
    assert checks.item_fit.items["p"].count() == 8
    assert not checks.item_fit.items["misfit"].any()


@pytest.mark.parametrize("priors", [True, False])
@pytest.mark.parametrize(("n_persons", "n_items"), [(5, 6), (200, 2), (60, 1), (1, 3)])
def test_tiny_exams(n_persons, n_items, priors):
    data = nd.simulate(n_persons, n_items, seed=1).responses
    checks = nd.check(nd.fit(data, "nedelsky-slope", priors=priors, se=False))
    assert_well_formed(checks)
    assert checks.summary["flagged"].sum() == 0


def test_scored_unanswered_and_trivial_items():
    data = exam().responses.take(range(300))
    choices, key = data.cells.copy(), [item.keys for item in data.items]
    choices[:, 0], key[0] = data.correct[:, 0], "scored"
    choices[:, 1], choices[:, 2], choices[0] = -1, key[2][0], -1
    checks = nd.check(nd.fit(nd.Responses.from_array(choices, key), missing="ignore", se=False))
    assert_well_formed(checks)
    assert checks.slope_tests.items["p"].is_null().arg_true().to_list() == [0, 1]
    assert checks.item_fit.items["p"].is_null()[:2].to_list() == [False, True]
    assert not checks.item_fit.items["misfit"].any()


def test_analyze_writes_the_tables(tmp_path):
    exam().sheet.write_csv(tmp_path / "responses.csv")
    exam().key.write_csv(tmp_path / "key.csv")
    files = [
        str(tmp_path / "responses.csv"),
        "--key",
        str(tmp_path / "key.csv"),
        "--out",
        str(tmp_path / "out"),
    ]
    result = CliRunner().invoke(app, ["analyze", *files, "--model", "nedelsky", "--fit-tests", "--no-report"])
    assert result.exit_code == 0
    assert "Tests of fit" in result.output
    for stem, table in nd.check(fitted()).tables().items():
        assert pl.read_csv(tmp_path / "out" / f"{stem}.csv").shape == table.shape


def test_a_real_exam(real):
    checks = nd.check(nd.fit(real("swesat13_quant"), missing="ignore", se=False))
    assert "q39" in flagged(checks.option_ratios, "violated")
    assert checks.item_fit.items.sort("p")["item", "misfit"].row(0) == ("q39", True)
    assert checks.item_fit.items["misfit"].sum() < 5
    assert checks.slope_tests.overall["p"].item() < 1e-10
