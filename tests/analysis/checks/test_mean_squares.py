"""Infit and outfit, against TAM and against sums over each answer."""

import numpy as np
import polars as pl
import pytest
from commands import run
from scipy.special import expit, softmax

import nedelsky as nd

FIGURES = ["infit", "infit_t", "outfit", "outfit_t"]
MAX_SCORES = [1, 1, 1, 1, 1, 1, 2, 3]


def simulated_scores():
    """Partial credit in two booklets. The third item's slope is 0.2, and the others' is 1."""
    rng = np.random.default_rng(3)
    theta, columns = rng.normal(0, 1.2, (300, 1)), []
    for at, most in enumerate(MAX_SCORES):
        logits = np.arange(most + 1) * ((0.2 if at == 2 else 1) * theta - (at - 4) / 4)
        columns.append((rng.random((300, 1)) > softmax(logits, axis=1).cumsum(1)).sum(1))
    scores = np.column_stack(columns).astype(float)
    scores[::2, 0] = scores[1::2, 1] = np.nan
    return pl.DataFrame(scores, [f"q{n}" for n in range(8)], nan_to_null=True).cast(pl.Int64)


def read(sheet, max_scores=MAX_SCORES, **options):
    key = pl.DataFrame({"item": [f"q{n}" for n in range(8)], "key": "scored", "max_score": max_scores})
    return nd.Responses.from_frame(sheet, key, **{"blank": "not-administered"} | options)


@pytest.fixture(scope="module")
def fit():
    return nd.fit(read(simulated_scores()), "rasch", "ignore", priors=False, se=False)


def test_the_figures_are_tams(fit):
    # With the sheets in `resp`, TAM gives these:
    # m <- tam.mml(resp, control = list(nodes = seq(-8, 8, len = 81), conv = 1e-7, convD = 1e-7))
    # msq.itemfit(m); tam.personfit(m)
    items = [
        [0.991, -0.085, 0.956, -0.292],
        [1.161, 2.6, 1.304, 2.757],
        [0.976, -0.313, 0.957, -0.335],
        [0.966, -0.381, 0.981, -0.099],
    ]
    persons = [
        [0.096, -0.517, 0.073, -0.547],
        [0.607, -0.346, 0.477, -0.422],
        [0.795, -0.167, 0.929, -0.067],
        [0.673, -0.547, 0.682, -1.107],
    ]
    found = nd.mean_squares(fit)
    np.testing.assert_allclose(found.items[[0, 2, 6, 7], FIGURES], items, atol=5e-3)
    np.testing.assert_allclose(found.persons[:4, FIGURES], persons, atol=5e-3)
    assert found.items["n"].to_list() == [150, 150, *[300] * 6]


def test_weighted_figures_are_sums_over_the_answers_at_the_fixed_parameters():
    weights = np.arange(300) % 4
    sheet = simulated_scores().select(pl.all().clip(0, 1))
    difficulty = np.linspace(-1, 1, 8)
    table = pl.DataFrame({"item": sheet.columns, "difficulty": difficulty})
    data = read(sheet.with_columns(w=weights), 1, weight="w")
    fit = nd.fit(data, fixed_items=table, scaling_constant=1, se=False)

    theta = np.linspace(-9, 9, 181)
    x, p = sheet.to_numpy()[..., None], expit(theta - difficulty[:, None])
    posterior = np.nanprod(x * p + (1 - x) * (1 - p), axis=1)
    posterior *= np.exp(-(((theta - fit.summary["mean"]) / fit.summary["sd"]) ** 2) / 2)
    posterior /= posterior.sum(1, keepdims=True)

    def total(terms, power=1):
        return np.nansum((terms + 0 * x) * posterior[:, None] * weights[:, None, None] ** power, (0, 2))

    variance = p * (1 - p)
    infit, outfit = total((x - p) ** 2) / total(variance), total((x - p) ** 2 / variance) / total(1)
    sd = np.sqrt(total(variance * (1 - 4 * variance), 2)) / total(variance)
    expected = np.column_stack([infit, (np.cbrt(infit) - 1) * 3 / sd + sd / 3, outfit])
    np.testing.assert_allclose(nd.mean_squares(fit).items[FIGURES[:3]], expected, atol=2e-3)


def test_the_command_writes_them_under_rasch_with_nulls_where_nothing_was_answered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exam = nd.simulate(120, 8, seed=1, scored=1, blanks="random")
    names = exam.key["item"].to_list()
    sheet = exam.sheet.with_columns(pl.when(pl.int_range(pl.len()) > 0).then(pl.col(names)))
    sheet.with_columns(pl.lit(None).alias(names[1])).write_csv("responses.csv")
    exam.key.write_csv("key.csv")
    run("analyze responses.csv --key key.csv --out results --model rasch")
    items, persons, places = (
        pl.read_csv(f"results/{name}.csv")
        for name in ("mean_squares_items", "mean_squares_persons", "wright_map")
    )
    assert items.filter(pl.col("infit").is_null())["item"].to_list() == [names[1]]
    assert places.filter(pl.col("threshold").is_null())["item"].to_list() == [names[1]]
    assert persons.height == 120
    assert persons[0, FIGURES].row(0) == (None,) * 4
    assert "<h2>Wright map</h2>" in (tmp_path / "results/report.html").read_text(encoding="utf-8")
