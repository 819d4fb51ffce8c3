"""The exact tails, against enumeration and SciPy; and the search, against trying every pair."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import poisson_binom

from nedelsky.inference import matches
from nedelsky.inference.matches import Choices, may_reach, similar_pairs


def random_choices(n_persons, n_items, seed):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([2.0, 0.5, 0.5], (n_persons, n_items))
    answers = (rng.random((n_persons, n_items, 1)) > chances.cumsum(2)[..., :2]).sum(2).astype(np.int8)
    answers[1:12:2, : n_items // 2] = answers[:12:2, : n_items // 2][: n_persons // 2]
    answers[rng.random(answers.shape) < 0.15] = -1
    return Choices(answers, (chances * (answers >= 0)[..., None]).astype(np.float32))


@pytest.mark.parametrize("seed", range(4))
def test_a_tail_is_the_chance_of_all_sheets_that_match_as_often(seed):
    choices = random_choices(2, 6, seed)
    items = np.flatnonzero((choices.answers >= 0).all(0))
    own, source = choices.answers[:, items]
    expected = sum(
        choices.chances[0, items, list(sheet)].prod()
        for sheet in product(range(3), repeat=len(items))
        if (source == sheet).sum() >= (source == own).sum()
    )
    assert choices.tails(np.array([0]), np.array([1])) == pytest.approx(expected, rel=1e-5)


def test_the_screen_passes_every_count_at_its_own_tail_chance():
    rng = np.random.default_rng(1)
    for _ in range(60):
        chances = rng.beta(*rng.lognormal(0, 1.2, 2), rng.integers(1, 60)).clip(1e-3, 1 - 1e-3)
        counts = np.arange(len(chances) + 1)
        tails = poisson_binom.pmf(counts, chances)[::-1].cumsum()[::-1]
        for count in counts[tails < 0.25]:
            assert may_reach(count - chances.sum(), (chances * (1 - chances)).sum(), tails[count])
    assert not may_reach(np.array(8.0), np.array(16.0), 1e-6)


@pytest.mark.parametrize(("level", "least"), [(1e-3, 0), (1e-9, 10), (0.02, 3)])
def test_the_search_finds_what_trying_every_pair_finds(level, least, monkeypatch):
    monkeypatch.setattr(matches, "BLOCK", 16)
    choices, rooms = random_choices(90, 50, 2), [np.arange(50), np.arange(50, 90)]
    first, second = np.array([pair for room in rooms for pair in combinations(room, 2)]).T
    tails = np.maximum(choices.tails(first, second), choices.tails(second, first))
    best = tails.argsort()[: max(least, (tails <= level).sum())]
    found = similar_pairs(choices, rooms, level, least)
    assert len(best) > 2
    assert (found.first.tolist(), found.second.tolist()) == (first[best].tolist(), second[best].tolist())
