"""Information under each scoring, and what it shares with the other tables of precision."""

from collections import defaultdict
from itertools import product

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.special import expit
from small_fits import distractors, fitted, stated
from support import enumerate_nedelsky
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.cli import app
from nedelsky.fitting.result import model_of, sheets_of
from nedelsky.models import MODELS

THETA = [-2.0, 0.0, 1.5]


SCORINGS = ["subset", "option", "right_wrong"]


def fisher(chances, theta):
    rates = (chances(theta + 1e-5) - chances(theta - 1e-5)) / 2e-5
    return (rates**2 / chances(theta)).sum()


def test_the_papers_corrected_formulas_hold_on_the_reported_scale():
    zeta = np.array([-1.0, 0.0, 1.0])
    found = nd.information(stated("nedelsky", 1, zeta=[zeta], log_sigma=0.5), THETA).test
    assert_allclose(found[SCORINGS].row(1), [0.6432, 0.1002, 0.0836], atol=5e-5)
    for theta, subset, option, right_wrong in found["theta", *SCORINGS].rows():
        prob, q = enumerate_nedelsky(theta, 1, zeta, 1)[0], np.r_[1, expit(zeta - theta)]
        assert subset == pytest.approx(q @ (1 - q))
        assert option == pytest.approx((q**2 / prob).sum() - q.sum() ** 2)
        assert right_wrong == pytest.approx((q.sum() * prob[0] - 1) ** 2 / (prob[0] * (1 - prob[0])))


def test_the_full_model_matches_enumeration():
    fit = fitted("nedelsky-full")
    for item, theta, *found in nd.information(fit, THETA).items["item", "theta", *SCORINGS].rows():
        slope, zeta, tau = distractors(fit, item)
        signs = np.array(list(product([-1, 1], repeat=len(zeta))))

        def options(t, slope=slope, zeta=zeta, tau=tau):
            return enumerate_nedelsky(t, slope, zeta, tau)[0]

        outcomes = (
            lambda t, slope=slope, zeta=zeta, signs=signs: expit(signs * (slope * t - zeta)).prod(1),
            options,
            lambda t: np.array([options(t)[0], 1 - options(t)[0]]),
        )
        assert found == pytest.approx([fisher(chances, theta) for chances in outcomes])


def test_a_signal_item_shows_its_set_of_distractors_and_not_its_elements():
    fit, hidden = fitted("signal"), []
    for item, found in zip(model_of(fit).test, nd.information(fit, 0.3).items["subset"], strict=True):
        zeta = fit.elements.filter(item=item.name)["zeta"].to_numpy()

        def sets(theta, item=item, zeta=zeta):
            chances = defaultdict(float)
            for seen in map(np.array, product([False, True], repeat=len(zeta))):
                gone = tuple(bool({*np.array(item.elements)[seen]} & {*lacks}) for lacks in item.lacks)
                chances[gone] += expit(np.where(seen, 1, -1) * (theta - zeta)).prod()
            return np.array(list(chances.values()))

        assert found == pytest.approx(fisher(sets, 0.3))
        hidden.append(expit(0.3 - zeta) @ expit(zeta - 0.3) - found)
    assert max(hidden) > 0.01


def test_the_subset_model_also_learns_from_a_crossed_out_key():
    fit = fitted("subset")
    found, key = nd.information(fit, 0.3).items, expit(0.3 + fit.items["key_zeta"].to_numpy())
    for (item, subset, option), spared in zip(found["item", "subset", "option"].rows(), key, strict=True):
        zeta = distractors(fit, item)[1]
        assert subset == pytest.approx(expit(0.3 - zeta) @ expit(zeta - 0.3) + spared * (1 - spared))
        assert option == pytest.approx(fisher(lambda t, zeta=zeta: enumerate_nedelsky(t, 1, zeta, 1)[0], 0.3))


@pytest.mark.parametrize("model", MODELS)
def test_every_model_has_its_scorings_in_order_and_needs_no_sheets(model, tmp_path):
    fit = fitted(model)
    found = nd.information(fit)
    eliminates = model.startswith("nedelsky") or model in ("signal", "subset")
    defined = SCORINGS[0 if eliminates else 2 if model in ("rasch", "2pl", "3pl") else 1 :]
    for table in (found.items, found.test):
        assert [name for name in SCORINGS if table[name].null_count() < table.height] == defined
        assert (np.diff(table[defined].to_numpy(), axis=1) < 1e-9).all()
    assert_frame_equal(
        found.items.drop("item").group_by("theta").sum().sort("theta")[defined], found.test[defined]
    )

    fit.save(tmp_path / "model.json")
    loaded = nd.load(tmp_path / "model.json")
    assert_frame_equal(nd.information(loaded).items, found.items)
    assert_frame_equal(nd.expected_scores(loaded).items, nd.expected_scores(fit).items)
    assert_frame_equal(table := nd.number_correct(loaded), nd.number_correct(fit))
    assert (table["share"] * table["theta"]).sum() == pytest.approx(0, abs=1e-9)
    assert_frame_equal(
        nd.reliability(loaded), nd.reliability(fit).with_columns(empirical=pl.lit(None, float))
    )
    assert_frame_equal(nd.reliability(loaded, sheets_of(fit)), nd.reliability(fit, eap=fit.scores()))
    fitted_scoring = "subset" if model == "subset" else "option" if "option" in defined else "right_wrong"
    assert nd.reliability(fit).drop_nulls("empirical")["scoring"].to_list() == [fitted_scoring]


def test_that_many_extra_items_scored_right_or_wrong_would_give_as_much():
    fit = fitted("nedelsky-full")
    found, means = nd.information(fit, THETA), nd.reliability(fit)
    for name in SCORINGS[:2]:
        gains = found.test[f"{name}_extra_items"]
        assert_allclose(found.test["right_wrong"] * (8 + gains) / 8, found.test[name])
        assert_allclose(found.items[f"{name}_extra_items"].to_numpy().reshape(8, -1).sum(0), gains)
    assert_allclose(means["information"][-1] * (8 + means["extra_items"]) / 8, means["information"])


def test_an_item_already_scored_adds_its_information_to_every_scoring():
    choices = nd.simulate(300, 4, seed=1).responses.cells.copy()
    choices[:, 0] = choices[:, 0] > 1
    fit = nd.fit(nd.Responses.from_array(choices, ["scored", 0, 1, 2]), "nedelsky", se=False)
    found = nd.information(fit, 0.0)
    assert found.items["option"].is_null().to_list() == [True, False, False, False]
    assert found.test["option"][0] == pytest.approx(
        found.items["option"].sum() + found.items["right_wrong"][0]
    )


# R mirt 1.46.1, at THETA: testinfo(mod, theta), expected.test(mod, theta) and marginal_rxx(mod).
def test_stated_nominal_items_agree_with_mirt():
    """`mod` is mirt(data, 1, "nominal", pars = these, TOL = NaN). It scores the options 0 to 3."""
    slope = [[-1.2, -0.4, -2], [-0.7, -1.5, 0.2], [-1, -1, -1]]
    fit = stated("nominal", 3, slope=slope, intercept=[[-0.5, -1, -2], [0.3, -1.4, -0.8], [-1, 0, 0.5]])
    expected = nd.expected_scores(fit, THETA, weights=fit.options.with_columns(weight=np.arange(12) % 4))
    assert_allclose(nd.information(fit, THETA).test["option"], [0.66488188, 0.83406290, 0.50451319], 1e-6)
    assert_allclose(expected.test["score"], [5.6273146, 3.6973200, 2.4895395], 1e-6)
    assert nd.reliability(fit)["marginal"][1] == pytest.approx(0.42633393, abs=1e-6)


def test_a_real_exam_agrees_with_mirt(real):
    """`mod` is mirt(scored, 1, "2PL", quadpts = 121, theta_lim = c(-7, 7), TOL = 1e-7)."""
    fit = nd.fit(real("spm_ls"), "2pl", priors=False, se=False)
    assert_allclose(nd.information(fit, THETA).test["right_wrong"], [3.23020, 4.66210, 1.36755], atol=2e-3)
    assert_allclose(nd.expected_scores(fit, THETA).test["score"], [1.46382, 8.44053, 11.17625], atol=2e-3)
    # The second is empirical_rxx(fscores(mod, full.scores.SE = TRUE)).
    assert nd.reliability(fit)["marginal", "empirical"].row(-1) == pytest.approx((0.79225, 0.80491), abs=1e-4)
    # fscores(mod, method = "EAPsum", full.scores = FALSE), for 0, 3, 6, 9 and 12 right.
    table = nd.number_correct(fit)[::3]
    assert_allclose(table["theta"], [-2.21506, -1.31942, -0.58137, 0.22699, 1.47186], atol=1e-3)
    assert_allclose(table["theta_se"], [0.51916, 0.34659, 0.36027, 0.45455, 0.63374], atol=1e-3)
    assert_allclose(499 * table["share"], [6.13867, 19.44932, 37.73681, 68.65917, 41.47235], rtol=1e-3)


@pytest.mark.parametrize("priors", [True, False])
@pytest.mark.parametrize("model", ["nedelsky", "nedelsky-full", "3pl"])
def test_five_people_and_two_items_give_numbers_or_nulls(model, priors):
    fit = nd.fit(nd.simulate(5, 2, seed=1).responses, model, priors=priors, se=False)
    tables = [*nd.information(fit).tables().values(), *nd.expected_scores(fit).tables().values()]
    for table in (*tables, nd.number_correct(fit), nd.reliability(fit)):
        assert all(column.is_finite().all() for column in table.select(pl.col(float)))


def test_analyze_writes_what_the_library_gives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exam = nd.simulate(200, 6, seed=1, blanks="unsure")
    exam.sheet.write_csv("responses.csv")
    exam.key.write_csv("key.csv")
    (tmp_path / "weights.csv").write_text("Item;Option;Weight\nq1;a;-0,5\n\n")
    line = "analyze responses.csv --key key.csv --out . --information --option-weights "
    assert "Reliability" in CliRunner().invoke(app, line + "weights.csv", catch_exceptions=False).stdout

    fit = nd.fit(nd.read("responses.csv", "key.csv"))
    weights = pl.DataFrame({"item": ["q1"], "option": ["A"], "weight": [-0.5]})
    tables = nd.information(fit).tables() | nd.expected_scores(fit, weights=weights).tables()
    tables |= {"number_correct": nd.number_correct(fit), "reliability": nd.reliability(fit)}
    for stem, table in tables.items():
        assert_frame_equal(pl.read_csv(f"{stem}.csv", schema=table.schema), table)
    (tmp_path / "weights.csv").replace("expected_items.csv")
    assert CliRunner().invoke(app, line + "expected_items.csv").exit_code == 1
    assert "-0,5" in (tmp_path / "expected_items.csv").read_text()
