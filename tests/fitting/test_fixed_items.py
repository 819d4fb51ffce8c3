"""Items held at published parameters, against sheets simulated from the published formulas."""

import numpy as np
import polars as pl
import pytest
from commands import refusal, run
from scipy.special import expit, softmax

import nedelsky as nd

# As TIMSS prints them: 3PL, 2PL, a row with no slope, and partial credit with two and three marks.
TABLE = pl.DataFrame(
    [
        ("m1", 1.1, -0.4, 0.2, None, None, None),
        ("m2", 0.8, 0.6, 0.15, None, None, None),
        ("m3", 0.9, 0.1, 0.0, None, None, None),
        ("m4", 0.6, 1.2, None, None, None, None),
        ("m5", None, 0.5, None, None, None, None),
        ("m6", 0.7, 0.3, None, 0.6, -0.6, None),
        ("m7", 0.5, 0.8, None, -0.3, 0.9, -0.6),
        ("m8", 1.2, 0.9, None, None, None, None),
    ],
    ["Item", "Slope (aj)", "Location (bj)", "Guessing (cj)", "d1", "d2", "d3"],
    orient="row",
)
TIMSS = {"scaling_constant": 1.7, "step_sign": "minus"}
MAX_SCORES = [1, 1, 1, 1, 1, 2, 3, 1]


def chances(row, theta):
    """Abilities by scores."""
    _, a, b, c, *steps = row
    a, c, steps = 1.7 * (a or 1), c or 0, [d for d in steps if d is not None]
    if not steps:
        right = c + (1 - c) * expit(a * (theta - b))
        return np.column_stack([1 - right, right])
    return softmax(np.column_stack([0 * theta, *(a * (theta - b + d) for d in steps)]).cumsum(1), axis=1)


def simulated(n_persons):
    rng = np.random.default_rng(1)
    group = np.arange(n_persons) % 2
    theta = rng.normal(0.3 + 0.6 * group, 0.8)
    scores = {
        row[0]: (rng.random((n_persons, 1)) > chances(row, theta).cumsum(1)).sum(1) for row in TABLE.rows()
    }
    return pl.DataFrame({"id": np.arange(n_persons), "school": group, **scores})


KEY = pl.DataFrame({"item": TABLE["Item"], "key": ["scored"] * 8, "max_score": MAX_SCORES})
SHEET = simulated(1500)


def read(sheet=SHEET, key=KEY, **options):
    return nd.Responses.from_frame(sheet, key, group="school", **options)


def eap(sheet, groups):
    mean = np.average(groups["mean"], weights=groups["n"])
    variance = np.average(groups["sd"] ** 2 + (groups["mean"] - mean) ** 2, weights=groups["n"])
    theta = np.linspace(-8, 8, 401)
    posterior = np.exp(-((theta - mean) ** 2) / (2 * variance))
    for row in TABLE.rows():
        posterior = posterior * chances(row, theta).T[sheet[row[0]].to_numpy()]
    return posterior @ theta / posterior.sum(1)


@pytest.mark.parametrize("sheet", [SHEET, simulated(12)], ids=["survey", "rare scores"])
def test_scores_are_those_of_the_published_formulas_and_survive_saving(sheet, tmp_path):
    fit = nd.fit(data := read(sheet), fixed_items=TABLE, **TIMSS)
    assert fit.converged
    assert fit.n_parameters == 4
    assert fit.anchors["model"].to_list() == ["3pl", "3pl", "2pl", "2pl", "2pl", "gpcm", "gpcm", "2pl"]
    np.testing.assert_allclose(fit.scores()["theta"], eap(sheet, fit.groups), atol=1e-3)
    fit.save(tmp_path / "model.json")
    np.testing.assert_allclose(nd.load(tmp_path / "model.json").scores(data)["theta"], fit.scores()["theta"])


def test_the_other_items_the_groups_the_topics_and_a_regression_are_on_the_tables_scale():
    sheet = SHEET.with_columns(x=pl.col("school"), m2=pl.when(pl.col("id") % 9 > 0).then("m2"))
    data = read(sheet, KEY.with_columns(topic=pl.Series(["a", "b"] * 4)), covariates=["x"])
    fit = nd.fit(data, "2pl", fixed_items=TABLE[:7], **TIMSS)
    np.testing.assert_allclose(fit.groups["mean", "sd"], [[0.3, 0.8], [0.9, 0.8]], atol=0.1)
    np.testing.assert_allclose(fit.items["slope", "difficulty"][7], [[1.7 * 1.2, 0.9]], rtol=0.15)
    np.testing.assert_allclose(fit.items["difficulty"][:7], TABLE["Location (bj)"][:7], atol=1e-12)
    np.testing.assert_allclose(fit.topic_groups.sort("group")["mean"], [0.3, 0.3, 0.9, 0.9], atol=0.12)
    ignoring = nd.groups_by_rule(fit, se=False).filter(missing="ignore")
    np.testing.assert_allclose(ignoring["mean"], [0.3, 0.9], atol=0.1)
    assert any("no parameters for them: m8" in note for note in fit.notes)
    assert not any("poorly" in note for note in fit.notes)


def test_an_item_that_has_drifted_is_held_and_named():
    table = TABLE.with_columns(TABLE["Location (bj)"].clone().scatter(2, 1.3))
    fit = nd.fit(read(), fixed_items=table, **TIMSS)
    assert fit.items["difficulty"][2] == pytest.approx(1.3)
    assert fit.anchors["easier_by"][2] > 0.15
    assert any("m3 poorly" in note for note in fit.notes)


def test_a_later_exam_can_be_anchored_on_the_result():
    fit = nd.fit(read(), fixed_items=TABLE, se=False, **TIMSS)
    later = nd.fit(read(), fit.model, anchor=fit, se=False)
    assert later.anchors["status"].to_list() == ["anchor"] * 8
    np.testing.assert_allclose(later.groups["mean"], fit.groups["mean"], atol=1e-3)


def test_thresholds_and_steps_of_either_sign_agree():
    b, steps = pl.col("Location (bj)"), ["d1", "d2", "d3"]
    thresholds = TABLE.with_columns((b - pl.col(d)).alias(f"threshold_{d[1]}") for d in steps).drop(steps)
    logliks = [
        nd.fit(read(), fixed_items=table, scaling_constant=1.7, step_sign=sign, se=False).loglik
        for table, sign in [
            (TABLE, "minus"),
            (TABLE.with_columns(-pl.col(steps)), "plus"),
            (thresholds, None),
        ]
    ]
    assert logliks == pytest.approx([logliks[0]] * 3)


@pytest.mark.parametrize(("model", "scored_model"), [("rasch", None), ("2pl", "graded"), ("2pl", "gpcm")])
def test_a_fits_own_figures_give_it_back(model, scored_model):
    settings = {"scored_model": scored_model, "priors": False, "se": False}
    free = nd.fit(read(), model, **settings)
    steps = free.options.drop_nulls("threshold").pivot("option", index="item", values="threshold")
    table = free.items.select("item", "^(slope|difficulty)$").join(
        steps.rename({k: f"b{k}" for k in "123"}), on="item", how="left", maintain_order="left"
    )
    fit = nd.fit(read(), model, fixed_items=table[1:], scaling_constant=1, **settings)
    assert fit.loglik == pytest.approx(free.loglik, abs=0.01)
    np.testing.assert_allclose(fit.scores()["theta"], free.scores()["theta"], atol=5e-3)


def test_mirts_parameters_give_mirts_scores(real, shared):
    table = shared / "reference" / "sat12_2pl_items.csv"
    fit = nd.fit(real("sat12"), missing="ignore", priors=False, fixed_items=table, scaling_constant=1)
    expected = pl.read_csv(shared / "reference" / "sat12_2pl_scores.csv")
    assert fit.loglik == pytest.approx(-9455.849, abs=0.02)
    np.testing.assert_allclose(fit.scores()["theta", "theta_se"][:200], expected["eap", "eap_se"], atol=1e-3)


@pytest.mark.parametrize(
    ("table", "changes", "message"),
    [
        (TABLE, {"scaling_constant": None}, "State the constant"),
        (TABLE, {"scaling_constant": 17}, "State the constant"),
        (TABLE, {"step_sign": None}, "how the table's steps are signed"),
        (TABLE[:7], {"model": "rasch"}, "every slope is 1"),
        (TABLE.drop("d3"), {}, "m7 has parameters for the whole marks from 0 to 2"),
        (TABLE.rename({"Slope (aj)": "steepness"}), {}, "steepness could be the slope"),
        (TABLE.rename({f"d{k}": f"b{k}" for k in "123"}), {}, "whose mean is not its difficulty"),
        (pl.concat([TABLE, TABLE[:1]]), {}, "m1 is listed twice"),
        (TABLE.with_columns(pl.col("Item") + "x"), {}, "none of the test's items"),
        (TABLE.with_columns(pl.col("Guessing (cj)") * 100), {}, "from 0 to under 1"),
        (TABLE.with_columns(pl.col("Location (bj)") * 100 + 500), {}, "reporting scale"),
        (TABLE.with_columns(pl.lit("1.2*").alias("Slope (aj)")), {}, "not a plain number"),
        (None, {}, "Give it with `fixed_items`"),
    ],
)
def test_a_table_that_could_mean_two_things_is_refused(table, changes, message):
    with pytest.raises(nd.InputError, match=message):
        nd.fit(read(), fixed_items=table, **TIMSS | changes)


def test_the_command_holds_an_earlier_items_csv_beside_a_model_of_the_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exam = nd.simulate(400, 8, seed=1)
    exam.sheet.write_csv("responses.csv")
    exam.key.write_csv("key.csv")
    earlier = nd.fit(exam.responses, "3pl", se=False).items
    earlier[:6].write_csv("items.csv", separator=";", decimal_comma=True)
    command = "analyze responses.csv --key key.csv --out results --fixed-items items.csv"
    assert "--scaling-constant 1" in refusal(command)
    assert "written in logits" in refusal(f"{command} --scaling-constant 1.7")
    run(f"{command} --scaling-constant 1 --fit-tests")
    columns = ["slope", "intercept", "guessing"]
    np.testing.assert_allclose(pl.read_csv("results/items.csv")[:6, columns], earlier[:6, columns], atol=1e-4)
    assert pl.read_csv("results/anchors.csv").height == 6
    with pytest.raises(nd.InputError, match="`anchor`"):
        nd.fit(exam.responses, fixed_items=nd.fit(exam.responses, se=False).items, scaling_constant=1)
