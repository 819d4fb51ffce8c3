"""The exact tails, against enumeration; and the search, against trying every pair."""

from itertools import combinations, product

import numpy as np
import pytest

from nedelsky.inference import matches
from nedelsky.inference.matches import Choices, similar_pairs


def random_choices(n_persons, n_items, seed):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([2.0, 0.5, 0.5], (n_persons, n_items))
    answers = (rng.random((n_persons, n_items, 1)) > chances.cumsum(2)[..., :2]).sum(2).astype(np.int8)
    answers[1:12:2, : n_items // 2] = answers[:12:2, : n_items // 2][: n_persons // 2]
    answers[rng.random(answers.shape) < 0.15] = -1
    keys = rng.choice(3, answers.shape, p=[0.8, 0.1, 0.1]).astype(np.int8)
    return Choices(answers, (chances * (answers >= 0)[..., None]).astype(np.float32), keys)


@pytest.mark.parametrize("seed", range(4))
def test_a_tail_is_the_share_that_match_as_often_of_all_sheets_with_as_many_right(seed):
    choices = random_choices(12, 7, seed)
    copiers, sources = np.arange(11), np.arange(1, 12)
    for copier, tail in enumerate(choices.tails(copiers, sources)):
        items = np.flatnonzero((choices.answers[copier : copier + 2] >= 0).all(0))
        (own, source), key = choices.answers[copier : copier + 2, items], choices.keys[copier, items]
        sheets = np.array(list(product(range(3), repeat=len(items))))
        sheets = sheets[(sheets == key).sum(1) == (own == key).sum()]
        chances = choices.chances[copier, items, sheets].astype(float).prod(1)
        as_often = (sheets == source).sum(1) >= (own == source).sum()
        assert tail == pytest.approx(chances[as_often].sum() / chances.sum(), rel=1e-3)


@pytest.mark.parametrize("n_items", [15, 50, 120])
@pytest.mark.parametrize(("level", "least"), [(0.1, 0), (1e-9, 10), (0.02, 3)])
def test_the_search_finds_what_trying_every_pair_finds(level, least, n_items, monkeypatch):
    monkeypatch.setattr(matches, "BLOCK", 16)
    choices, rooms = random_choices(90, n_items, 2), [np.arange(50), np.arange(50, 90)]
    first, second = np.array([pair for room in rooms for pair in combinations(room, 2)]).T
    tails = np.maximum(choices.tails(first, second), choices.tails(second, first))
    best = tails.argsort()[: max(least, (tails <= level).sum())]
    found = similar_pairs(choices, rooms, level, least)
    assert len(best) > 2
    assert (found.first.tolist(), found.second.tolist()) == (first[best].tolist(), second[best].tolist())
