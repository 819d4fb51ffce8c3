"""Option ratios, against enumeration and planted faults."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from checked_exams import edited, exam, flagged
from scipy import stats
from scipy.special import expit

import nedelsky as nd
from nedelsky.analysis.checks import ratios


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


def test_two_distractors_may_trade_places_but_not_twice():
    data, theta = exam().responses, exam().persons["theta"].to_numpy()
    cells, z = data.cells.copy(), theta / theta.std()
    for item, logit in enumerate([2 * z, -2 * z, 2 * z**2 - 2]):
        one, other, _ = data.items[item].distractors
        cells[:, item] = np.where(np.random.default_rng(item).random(len(z)) < expit(logit), one, other)
    table = nd.option_ratios(edited(data, cells), distractor_pairs=True)
    for item in data.items:
        pairs = table.filter(item=item.name)["option", "against"].rows()
        assert sorted(map(sorted, pairs)) == list(map(list, combinations(item.options, 2)))
    assert flagged(table, "violated") == ["q03"]
