"""The blank rules, against their definitions written out sheet by sheet."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.special import expit, softmax
from scipy.stats import multivariate_normal
from support import mixed_exam, with_model

import nedelsky as nd
from nedelsky import Cell
from nedelsky.analysis.blanks.knowledge import knowledge
from nedelsky.data.items import Section
from nedelsky.fitting.result import internals, model_of
from nedelsky.missing import RULES

JOINT = ("model", "longford", "independent")


@cache
def small_fit(model, missing):
    """Four items in one block, with every effect of the joint model well away from 0.

    The third item is a later part of a question, and the fourth is shifted as a written one.
    """
    data = nd.simulate(3000, 4, seed=1, model=model, n_options=3, blanks="unsure").responses
    fit = nd.fit(data, model, missing, se=False)
    effects = {"hazard_after": 1.1, "hazard_theta": -0.4, "hazard_xi": 0.6}
    effects |= {"item_log_slope": [-0.5, 0.1, 0.4, 0.0], "item_after": [0.3, 0.8, np.nan, -0.6]}
    if missing == "model":
        effects |= {"omit_logit_kept": -0.7, "item_shift": [0.5, -0.9, 0.2, np.nan]}
        effects |= {"omit_logit_hunch": -0.4} if model != "nominal" else {}
    assert effects.keys() <= model_of(fit).parameters.keys()
    effects["part_after"] = [np.nan, np.nan, 3.0, np.nan]
    if missing == "model":
        effects |= {"written_shift": [np.nan, np.nan, np.nan, -1.3], "omit_written_shift": -1.0}
    return with_model(
        fit, parameters=model_of(fit).parameters | {name: np.array(x) for name, x in effects.items()}
    )


def sheets(fit, cells, **fields):
    cells = np.array(cells, np.int8)
    return nd.Responses(
        model_of(fit).test, cells, pl.DataFrame({"id": np.arange(len(cells)).astype(str)}), **fields
    )


def histories(fit, sheet, order=None, marked=None):
    """Every way to arrive at a sheet: (its chance at each node, what was known, how many were reached)."""
    p, (theta, xi), order = model_of(fit).parameters, model_of(fit).grid.nodes, order or range(len(sheet))
    (family,) = model_of(fit).measurement.families
    prob, knowing = family.chances(family.gather(p), theta), model_of(fit).knowing(theta)
    prior = multivariate_normal(cov=np.eye(2) + np.tanh(p["group_fisher_z"][0, 0]) * (1 - np.eye(2)))
    prior = softmax(prior.logpdf(model_of(fit).grid.nodes.T))
    after = np.nan_to_num(p["item_after"]) + np.nan_to_num(p["part_after"])
    shifts = sum(np.nan_to_num(p.get(name, np.zeros(4))) for name in ("item_shift", "written_shift"))
    hunch = expit(p.get("omit_logit_hunch", -np.inf)) * (prob[:, 0] - knowing)
    states = {"knows": knowing, "hunch": hunch, "unsure": 1 - knowing - hunch}
    for state, n_reached in product(product(states, repeat=len(sheet)), range(len(sheet) + 1)):
        chance, omitted = prior.copy(), False
        for position, item in enumerate(order):
            cell, is_sure = sheet[item], state[item] != "unsure"
            blank = cell in (Cell.OMITTED, Cell.NOT_REACHED)
            stop = expit(
                p["hazard"][0, position]
                + p["hazard_theta"] * theta
                + p["hazard_xi"] * xi
                + p["hazard_after"] * omitted
            )
            delta = (np.log(expit(p["omit_logit_kept"])) + shifts[item]) * is_sure
            omit = expit(
                p["omit"][item] + np.exp(p["item_log_slope"][item]) * xi + after[item] * omitted + delta
            )
            chance *= states[state[item]][item]
            if position >= n_reached:
                chance *= blank * (stop if position == n_reached else 1)
                continue
            options = marked if cell == Cell.MULTIPLE and marked else [cell]
            categories = model_of(fit).measurement.option_codes[item, options]
            unsure = states["unsure"][item]
            guess = np.mean([prob[item, c] - (1 - unsure) * (c == 0) for c in categories], axis=0) / unsure
            if blank or (cell == Cell.MULTIPLE and not marked):
                outcome = omit * (blank or not is_sure)
            else:
                outcome = (1 - omit) * (cell in model_of(fit).test[item].keys if is_sure else guess)
            chance, omitted = chance * (1 - stop) * outcome, blank
        yield chance, np.array(state) == "knows", n_reached


def chance_of(*arguments, **options):
    return sum(chance.sum() for chance, _, _ in histories(*arguments, **options))


@pytest.mark.parametrize("missing", JOINT)
@pytest.mark.parametrize("model", ["nedelsky-full", "3pl", "nominal"])
def test_the_chances_of_all_possible_sheets_sum_to_one(model, missing):
    fit = small_fit(model, missing)
    outcomes = [
        [item.keys[0], *item.distractors[: model_of(fit).measurement.sizes[0] - 1], -1]
        for item in model_of(fit).test
    ]
    assert np.exp(fit.scores(sheets(fit, list(product(*outcomes))))["loglik"]).sum() == pytest.approx(
        1, abs=1e-12
    )


SHEETS = [
    (0, 1, 2, 0),
    (-1, -1, 1, 2),
    (1, -1, 0, -2),
    (2, -2, -2, -2),
    (-2, -2, -2, -2),
    (0, -3, -1, -1),
    (-2, 0, 1, -3),
]


@pytest.mark.parametrize("missing", JOINT)
def test_likelihoods_and_knowledge_match_a_sum_over_histories(missing):
    fit = small_fit("nedelsky-full", missing)
    data = sheets(fit, SHEETS)
    logliks, found = fit.scores(data)["loglik"], knowledge(fit, data)
    for person, sheet in enumerate(SHEETS):
        chances, knew, n_reached = map(np.array, zip(*histories(fit, sheet), strict=True))
        assert np.log(chances.sum()) == pytest.approx(logliks[person], abs=1e-10)
        posterior, cells = chances.sum(1) / chances.sum(), found.cells.filter(id=str(person))
        assert_allclose(cells["knew"], posterior @ knew, atol=1e-7)
        assert_allclose(cells["reached"], posterior @ (np.arange(4) < n_reached[:, None]), atol=1e-7)
        stops = found.stops.filter(id=str(person))["abandoned"]
        assert len(stops) == np.argmax([*(cell not in (-1, -2) for cell in sheet[::-1]), True])
        assert_allclose(stops, np.bincount(n_reached, posterior)[4 - len(stops) : 4], atol=1e-7)


def test_a_booklets_order_and_a_recorded_multiple_mark():
    fit, sheet, order = small_fit("nedelsky-full", "model"), (-1, 1, -1, -3), (3, 0, 1, 2)
    data = sheets(fit, [sheet], design=(Section("", "", order),), marks=np.array([[0, 3, 0b101]]))
    expected = chance_of(fit, sheet, order, marked=[0, 2])
    assert fit.scores(data)["loglik"][0] == pytest.approx(np.log(expected), abs=1e-10)


@pytest.mark.parametrize(
    ("missing", "omit", "not_reached"), [("wrong", 0, 0), ("naep", 1 / 3, None), ("ignore", None, None)]
)
def test_fixed_rules_give_each_blank_its_score(missing, omit, not_reached):
    fit = with_model(small_fit("nedelsky-full", "model"), missing=missing)
    one_trait = {
        name: values[:, :-1] for name, values in model_of(fit).parameters.items() if name.startswith("group")
    }
    fit = with_model(
        fit,
        parameters=model_of(fit).parameters | one_trait,
        grid=type(model_of(fit).grid)(model_of(fit).grid.theta),
    )
    (family,), theta = model_of(fit).measurement.families, model_of(fit).grid.theta.nodes
    prob = family.chances(family.gather(model_of(fit).parameters), theta)
    for sheet, loglik in zip(SHEETS, fit.scores(sheets(fit, SHEETS))["loglik"], strict=True):
        chance = softmax(-(theta**2) / 2)
        for item, cell in enumerate(sheet):
            score = not_reached if cell == Cell.NOT_REACHED else omit
            if cell >= 0:
                chance *= prob[item, model_of(fit).measurement.option_codes[item, cell]]
            elif score is not None:
                chance *= prob[item, 0] ** score * (1 - prob[item, 0]) ** (1 - score)
        assert np.log(chance.sum()) == pytest.approx(loglik)


def test_impute_scores_an_omit_at_the_items_own_guessing_chance():
    fit = nd.fit(nd.simulate(3000, 12, seed=2, model="3pl", blanks="unsure").responses, "3pl", "impute")
    assert fit.converged
    assert_allclose(model_of(fit).parameters["imputed_score"], fit.items["guessing"], atol=2e-4)
    # A last blank may be an omit, so it costs something, but less than a certain omit does.
    keys = [item.keys[0] for item in model_of(fit).test]
    cells = [[*keys[:11], last] for last in (Cell.NOT_ADMINISTERED, Cell.NOT_REACHED, Cell.MULTIPLE)]
    unseen, trailing, omitted = fit.scores(sheets(fit, cells))["theta"]
    assert unseen > trailing > omitted


@cache
def survey(blanks, seed=3):
    truth = nd.simulate(20_000, 20, seed=seed, gap=0.3, blanks=blanks)
    return truth, nd.fit(truth.responses, se=seed == 3)


@pytest.mark.parametrize("blanks", ["unsure", "anyone", "random"])
@pytest.mark.slow
def test_the_default_recovers_a_gap_that_fixed_rules_distort(blanks):
    errors = []
    for truth, fit in (survey(blanks), survey(blanks, 4), survey(blanks, 5)):
        means = truth.persons.group_by("group").agg(pl.col("theta").mean()).sort("group")["theta"]
        assert fit.converged
        errors.append(fit.groups["mean"][1] - (means[1] - means[0]))
    assert abs(np.mean(errors)) < 0.02
    assert nd.fit(truth.responses, missing="wrong", se=False).groups["mean"][1] < 0
    assert any("hardly differ" in note for note in fit.notes) == (blanks == "random")


def test_the_chance_of_having_known_is_calibrated():
    truth, fit = survey("anyone")
    found = knowledge(fit)
    knew, blank = found.cells["knew"].to_numpy(), truth.responses.cells.ravel() < 0
    for part in (blank, ~blank):
        bins = (knew[part] * 4.999).astype(int)
        errors = np.bincount(bins, knew[part] - truth.knows.ravel()[part]) / np.bincount(bins)
        assert np.abs(errors).max() < 0.04
    assert_allclose(found.items.select(pl.sum_horizontal("know", "guess", "omit", "abandon")), 1, atol=1e-6)
    assert_allclose(found.items["would_know"], truth.knows.mean(0), atol=0.05)


def test_the_penalty_lowers_only_what_was_known_of_abandoned_items():
    _, fit = survey("anyone")
    usual, wary = knowledge(fit).groups, knowledge(fit, penalty=1.0).groups
    assert_frame_equal(usual.drop("would_know"), wary.drop("would_know"), abs_tol=1e-7)
    loss = usual["would_know"] - wary["would_know"]
    assert 0 < loss[0] < loss[1] < usual["abandon"][1]


@pytest.mark.parametrize("method", ["eap", "map", "wle"])
def test_quitting_never_pays(method):
    _, fit = survey("unsure")
    keys, wrong = (
        [item.keys[0] for item in model_of(fit).test],
        [item.distractors[0] for item in model_of(fit).test],
    )
    quitter, finisher = [*keys[:8], *[Cell.NOT_REACHED] * 12], [*keys[:14], *wrong[14:]]
    data = sheets(fit, [quitter, finisher, quitter])
    scores = fit.scores(
        replace(data, persons=data.persons.with_columns(group=pl.Series(list("AAB")))), method
    )
    assert scores["theta"][0] < scores["theta"][1]
    assert scores["theta_inferred"][0] > scores["theta_inferred"][1]
    assert scores.drop("id", "loglik").row(0) == scores.drop("id", "loglik").row(2)


@pytest.mark.parametrize("missing", RULES)
def test_without_blanks_every_rule_is_ignore(missing):
    data = nd.simulate(500, 12, seed=4).responses
    fit, plain = nd.fit(data, missing=missing), nd.fit(data, missing="ignore")
    assert fit.loglik == pytest.approx(plain.loglik, abs=1e-9 if missing in JOINT else 0.05)
    assert_frame_equal(fit.options, plain.options, abs_tol=1e-9 if missing in JOINT else 0.02)


def test_a_few_blanks_collapse_the_parts_that_they_cannot_support():
    data = nd.simulate(500, 12, seed=4).responses
    data.cells[:9, 3] = Cell.OMITTED
    fit = nd.fit(data)
    assert len(model_of(fit).grid.axes) == 1
    assert sum("too few" in note or "abandoning is left out" in note for note in fit.notes) == 2
    data.cells[0, 5:] = Cell.NOT_REACHED
    assert np.isfinite(
        fit.scores(data.take([0])).select("theta", "theta_inferred", "loglik").to_numpy()
    ).all()


@pytest.mark.parametrize("missing", RULES)
def test_a_saved_model_scores_one_person_as_in_the_batch(missing, tmp_path):
    data = mixed_exam(
        "nedelsky", 600, seed=5, blanks=0.2, booklet=["x", "y"] * 300, group=["a", "b", "c"] * 200
    )
    data.cells[::2, 2] = Cell.NOT_ADMINISTERED
    data.cells[:100, 5:] = Cell.NOT_REACHED
    fit = nd.fit(data, "nedelsky", missing)
    fit.save(tmp_path / "model.json")
    for person in (0, 1, 301):
        alone = nd.load(tmp_path / "model.json").scores(data.take([person]))
        assert_frame_equal(alone, fit.scores()[person], rel_tol=1e-10)


@pytest.mark.parametrize("missing", RULES)
def test_items_drawn_at_random_for_each_person(missing):
    truth = nd.simulate(3000, 30, seed=6, blanks="anyone")
    truth.responses.cells[np.random.default_rng(0).random((3000, 30)) < 0.4] = Cell.NOT_ADMINISTERED
    fit = nd.fit(truth.responses, "nedelsky-slope", missing)
    assert fit.converged
    assert np.corrcoef(fit.items["difficulty"], truth.items["difficulty"])[0, 1] > 0.6


def test_knowledge_needs_a_joint_rule():
    with pytest.raises(nd.InputError, match="does not model why cells are blank"):
        knowledge(nd.fit(nd.simulate(100, 5, seed=1).responses, missing="wrong"))


def test_pisa_gives_sensible_results(real):
    fit = nd.fit(real("pisa09", group="group", booklet="booklet"))
    assert fit.converged
    assert fit.groups["mean_se"].max() < 0.05
    reading = internals(fit).data.persons.with_columns(right=internals(fit).data.correct[:, :7].mean(1))
    shares = reading.group_by("group").agg(pl.col("right").mean()).sort("group")
    assert np.corrcoef(fit.groups["mean"], shares["right"])[0, 1] > 0.9
    # Whoever knows an answer omits it less, and an omit makes the next one likelier.
    assert model_of(fit).parameters["omit_logit_kept"] < -1
    assert model_of(fit).parameters["omit_after"] > 0


def test_swesat_has_a_hazard_for_each_session_that_rises_to_its_end(real):
    fit = nd.fit(real("swesat13_quant"), se=False)
    hazards = model_of(fit).parameters["hazard"]
    assert fit.converged
    assert hazards.shape == (2, 40)
    assert (hazards[:, 30:].mean(1) > hazards[:, 1:20].mean(1) + 1).all()
