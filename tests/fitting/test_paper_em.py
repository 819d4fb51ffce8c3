"""The paper's EM, against enumeration and against the engine."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.special import expit, logsumexp
from scipy.stats import norm
from support import central_difference, enumerate_nedelsky, mixed_exam, with_model
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.cli import app
from nedelsky.fitting import paper_em
from nedelsky.fitting.paper_em import PaperEM, by_laplace, by_quadrature
from nedelsky.fitting.result import model_of

SIZES = np.array([2, 3, 2])
TRUTH = np.array([-1.5, 0.5, -1, 0, 1.2, -0.4, 2, 0, np.log(1.2)])
SHEETS = np.array(list(product(*(range(size + 1) for size in SIZES))))


def plain(data, estimator="direct", **options):
    return nd.fit(data, "nedelsky", "ignore", priors=False, estimator=estimator, **options)


def chances(x, sheets):
    """Each sheet's marginal chance, by enumerating each item's subsets at each ability."""
    z = np.linspace(-7, 7, 41)
    prob = norm.pdf(z) * (z[1] - z[0])
    for zeta, chosen in zip(np.split(x[:-2], SIZES.cumsum()[:-1]), sheets.T, strict=True):
        options = [[*enumerate_nedelsky(t, 1, zeta, 1)[0], 1] for t in x[-2] + np.exp(x[-1]) * z]
        prob = prob * np.transpose(options)[chosen]
    return prob.sum(1)


def test_a_step_has_the_marginal_likelihood_and_its_gradient():
    sheets = np.vstack([SHEETS, [[-1, 2, 0], [-1, -1, -1]]])
    weights = np.random.default_rng(0).random(len(sheets))
    step = PaperEM(SIZES, sheets, np.zeros(len(sheets), int), weights, by_quadrature).step(TRUTH)
    assert step.loglik == pytest.approx(weights @ np.log(chances(TRUTH, sheets)))
    gradient = central_difference(lambda x: weights @ np.log(chances(x, sheets)), TRUTH)
    assert_allclose(step.gradient[:7], gradient[:7], atol=1e-7)
    assert weights @ np.log(chances(step.x, sheets)) > step.loglik


def test_it_finds_the_truth_from_the_populations_own_frequencies():
    em = PaperEM(SIZES, SHEETS, np.zeros(len(SHEETS), int), 1e4 * chances(TRUTH, SHEETS), by_quadrature)
    assert_allclose(em.step(TRUTH).x, TRUTH, atol=1e-8)
    # From here an unbounded Newton step would leap far past the truth.
    x, converged = em.solve(np.r_[np.full(7, -7.0), 0, 0])
    assert converged
    assert_allclose(x, TRUTH, atol=2e-3)


def test_laplaces_error_falls_as_the_test_grows():
    def errors(size):
        zeta = np.resize([-4.5, -3.0, -1.5], size)
        both = [integrate(zeta, -3.0, 1.0) for integrate in (by_quadrature, by_laplace)]
        middle = slice(size // 5, -size // 5)
        exact, rough = (np.c_[i.log_ratio, i.posterior @ expit(i.nodes - zeta[0])][middle] for i in both)
        # Over all totals, P(r | centre) times the ratio is a distribution.
        at_centre = np.log(np.poly(-np.exp(-zeta))) + np.log(expit(zeta)).sum()
        assert logsumexp(at_centre + both[0].log_ratio) == pytest.approx(0, abs=1e-9)
        return np.abs(rough - exact).max(0)

    assert (errors(30) < 0.02).all()
    assert (errors(120) < errors(30) / 2).all()


def test_it_reaches_the_engines_optimum_and_is_an_ordinary_fit(tmp_path):
    columns = {"group": np.resize(["a", "b", "b"], 400), "weight": np.resize([0.0, 1.0, 2.0, 0.5], 400)}
    data = mixed_exam("nedelsky", 400, seed=2, **columns)
    engine, em = plain(data), plain(data, "em")
    assert em.converged
    assert em.loglik == pytest.approx(engine.loglik, abs=1e-4)
    assert (em.n_parameters, em.summary["se"], em.notes) == (engine.n_parameters, "sandwich", engine.notes)
    for ours, theirs in [
        (em.options, engine.options),
        (em.groups, engine.groups),
        (em.scores(), engine.scores()),
    ]:
        assert_frame_equal(ours, theirs, abs_tol=2e-3)
    em.save(tmp_path / "model.json")
    loaded = nd.load(tmp_path / "model.json")
    assert loaded.summary["estimator"] == "em"
    assert_frame_equal(loaded.scores(data), em.scores())


def test_it_reaches_the_reference_optimum_and_laplace_says_that_it_does_not(real):
    em, laplace = (plain(real("irtoys_unscored"), name, se=False) for name in ("em", "em-laplace"))
    assert (em.loglik, em.summary["sigma"]) == pytest.approx((-7134.314, 1.654), abs=1e-3)
    assert laplace.converged
    assert em.loglik - 7 < laplace.loglik < em.loglik - 1
    assert laplace.scores()["loglik"].sum() == pytest.approx(laplace.loglik)
    assert "Laplace" in laplace.notes[-1]


def test_the_longest_test_that_it_takes_does_not_underflow():
    exam = nd.simulate(6, paper_em.MOST_DISTRACTORS // 3, seed=1, model="nedelsky")
    fit = nd.fit(exam.responses, "nedelsky", se=False)
    fit = with_model(fit, parameters=model_of(fit).parameters | exam.parameters)
    slots = model_of(fit).measurement.option_codes[:, :4]
    # The best and the worst sheet, and four ordinary ones.
    cells = np.vstack([slots.argmin(1), slots.argmax(1), exam.responses.cells[2:]]).astype(np.int8)
    em = PaperEM(
        model_of(fit).measurement.sizes - 1,
        slots[np.arange(len(slots)), cells],
        np.zeros(6, int),
        np.ones(6),
        by_quadrature,
    )
    step = em.step(np.r_[exam.parameters["zeta"].ravel(), 0, exam.parameters["log_sigma"]])
    theta = np.linspace(-8, 8, 801)
    logs = norm.logpdf(theta) + np.log(0.02)
    for family in model_of(fit).measurement.families:
        own = np.log(family.chances(family.gather(model_of(fit).parameters), theta))
        logs = logs + own[np.arange(len(own)), em.choices[:, family.items]].sum(1)
    assert step.loglik == pytest.approx(logsumexp(logs, axis=1).sum(), abs=1e-4)


@pytest.mark.parametrize("estimator", ["em", "em-laplace"])
def test_five_people_and_two_items_get_an_answer(estimator):
    data = nd.simulate(5, 2, seed=1).responses
    fit = plain(data, estimator)
    assert fit.scores()["theta"].is_finite().all()
    assert fit.loglik > plain(data).loglik - (0.05 if estimator == "em" else 1)


def test_an_unfinished_search_says_so(monkeypatch):
    monkeypatch.setattr(paper_em, "MOST_CYCLES", 1)
    assert not plain(nd.simulate(100, 5, seed=1).responses, "em").converged


def test_what_it_cannot_do_is_refused():
    data = nd.simulate(20, 3, seed=1).responses
    wanted = {"model": "nedelsky", "missing": "ignore", "priors": False, "estimator": "em"}
    for other in ({"model": "2pl"}, {"missing": "wrong"}, {"priors": True}):
        with pytest.raises(nd.InputError, match='`missing="ignore"` `priors=False`'):
            nd.fit(data, **wanted | other)
    for sheets, estimator, message in [
        (data, "gibbs", "Choose from direct, em, em-laplace"),
        (nd.Responses.from_array(data.correct.astype(int)), "em", "i1, i2, i3 came scored"),
        (nd.simulate(5, 201, seed=1).responses, "em-laplace", "this test has 603"),
    ]:
        with pytest.raises(nd.InputError, match=message):
            plain(sheets, estimator)


def test_the_command_line_selects_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exam = nd.simulate(200, 6, seed=1, model="nedelsky")
    exam.sheet.write_csv("responses.csv")
    exam.key.write_csv("key.csv")
    line = "analyze responses.csv --key key.csv --out out --model nedelsky --missing ignore --no-priors"
    assert CliRunner().invoke(app, f"{line} --estimator em-laplace", catch_exceptions=False).exit_code == 0
    assert_allclose(
        pl.read_csv("out/options.csv")["zeta"], plain(exam.responses, "em-laplace").options["zeta"]
    )
