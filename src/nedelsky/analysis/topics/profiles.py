"""Whether a topic is a person's strength or weakness beyond chance.

The null hypothesis is the fit's one ability. Given the sheet's total, a topic's score then hardly depends on
how able the person is, so the test suits people of any ability.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nedelsky.analysis.precision.subtest import Subtest
from nedelsky.arrays import Floats, Ints
from nedelsky.classical.weights import is_pretest
from nedelsky.data import Responses
from nedelsky.data.matrix import KINDS, CellMatrix
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.topics.model import topic_numbers
from nedelsky.inference.choices import choice_model
from nedelsky.inference.topic_tails import topic_tails
from nedelsky.lanes import WIDTH
from nedelsky.threads import serial_blas

LEVEL = 0.05
VERDICTS = ("neither", "strength", "weakness")
# Nodes are picked from a grid with this step, in SDs. One in `COARSE` serves to find where they are needed.
STEP, COARSE = 0.05, 4
# People are taken this many cells at a time. Among those, equal items and totals share their work.
CELLS = 2**20


@serial_blas()
def profiles(model: FittedModel, topics: Sequence[str], data: Responses) -> pl.DataFrame:
    """A row for each person and each of the `topics`, which begin with the model's own."""
    data = data.as_test(model.test)
    test = ProfileTest(choice_model(model), len(topics))
    figures = np.concatenate(list(data.matrix.each_chunk(lambda _, part: test.of(part), CELLS)))
    figures[~data.present] = 0.0
    score, most, expected, p, least = figures.reshape(-1, figures.shape[2]).T
    is_tested = (most > 0) & (least <= LEVEL)
    verdicts = pl.Series(VERDICTS).gather(np.where(p > LEVEL, 0, np.where(score > expected, 1, 2)))
    table = pl.DataFrame(
        {
            "id": data.persons["id"].gather(np.arange(data.n_persons).repeat(len(topics))),
            "topic": pl.Series(topics).gather(np.tile(np.arange(len(topics)), data.n_persons)),
            "score": score.astype(int),
            "max_score": most.astype(int),
            "expected_score": np.where(most > 0, expected, np.nan),
            "p_adjusted": np.where(is_tested, p, np.nan),
        },
        nan_to_null=True,
    )
    return table.with_columns(verdict=pl.when(pl.Series(is_tested)).then(verdicts))


@dataclass(frozen=True, eq=False)
class ProfileTest:
    """An item scores 1 for each level of credit above its lowest.

    Blanks are left out. They come in runs, which would pass for a weakness in the last topic.
    """

    model: FittedModel
    n_topics: int

    def of(self, matrix: CellMatrix) -> Floats:
        """Persons by topics by: the score, its maximum, its expectation, and the adjusted p and its least."""
        scores, sizes = self._cell_scores.take(matrix.places()), self._category_scores.max(1) + 1
        is_counted = scores >= 0
        topics = np.where(is_counted, topic_numbers(self.model.test)[matrix.items], self.n_topics)
        places = (topics + (self.n_topics + 1) * np.arange(len(topics))[:, None]).ravel()

        def by_topic(values: Ints | None) -> Ints:
            sums = np.bincount(places, values, len(topics) * (self.n_topics + 1))
            return sums.reshape(len(topics), -1)[:, :-1].astype(int)

        earned, counts = by_topic(scores.ravel()), by_topic(None)
        items = np.broadcast_to(matrix.items, scores.shape)
        most = counts if sizes.max() == 2 == sizes.min() else by_topic(sizes[items].ravel() - 1)
        given, sets = matrix.item_sets(is_counted, len(sizes))
        totals = earned.sum(1)
        order = np.lexsort((totals, sets))
        is_new = np.r_[True, (np.diff(sets[order]) != 0) | (np.diff(totals[order]) != 0)]
        firsts = order[is_new]
        nodes = self._nodes(given[sets[firsts]] @ self._moments, totals[firsts])[is_new.cumsum() - 1]
        in_turn = topics[order].astype(np.uint16).argsort(1, kind="stable")
        listed = in_turn if matrix.shown is None else items[order[:, None], in_turn].astype(int)
        found, ends = np.empty((*earned.shape, 3)), counts[order].cumsum(1)
        topic_tails(self._chances, sizes, self._grid[1], listed, ends, nodes, earned[order], is_new, found)
        return np.dstack([earned, most, found[order.argsort()]])

    def _nodes(self, moments: Floats, totals: Ints) -> Ints:
        """Nodes one SD apart across the posterior given each total, as a normal approximation has it."""
        means, variances = np.hsplit(moments, 2)
        variances, size = variances + 1 / 12, len(self._grid[1])
        logs = -((totals[:, None] - means) ** 2) / (2 * variances)
        posteriors = np.exp(logs - logs.max(1, keepdims=True)) * self._grid[1][::COARSE] / np.sqrt(variances)
        mass, first, second = (posteriors @ np.vander(np.arange(0.0, size, COARSE), 3, increasing=True)).T
        steps = np.sqrt((second / mass - (first / mass) ** 2).clip(0)).round().clip(2, size // WIDTH)
        lowest = (first / mass - steps * (WIDTH - 1) / 2).round().clip(0, size - 1 - steps * (WIDTH - 1))
        return np.asarray(lowest[:, None] + steps[:, None] * np.arange(WIDTH), int)

    @cached_property
    def _grid(self) -> tuple[Floats, Floats]:
        return Subtest.of(self.model, None).quadrature(STEP)

    @cached_property
    def _category_scores(self) -> Ints:
        """Items by categories."""
        scores = np.zeros(self.model.credit.shape, int)
        for row, credit, last in zip(scores, self.model.credit, self.model.categories.max(1), strict=True):
            row[: last + 1] = np.unique(credit[: last + 1], return_inverse=True)[1]
        return scores

    @cached_property
    def _cell_scores(self) -> Ints:
        """Items by kinds of cell, with -1 for one that is left out."""
        categories, scores = self.model.categories, np.full((len(self.model.test), KINDS), -1, np.int8)
        scores[:, : categories.shape[1]] = np.take_along_axis(self._category_scores, categories.clip(0), 1)
        scores[is_pretest(self.model.test)] = -1
        return scores

    @cached_property
    def _chances(self) -> Floats:
        """Items by scores by abilities."""
        has_score = self._category_scores[:, None] == np.arange(self._category_scores.max() + 1)[:, None]
        return np.asarray(has_score @ self.model.probabilities(self._grid[0]))

    @cached_property
    def _moments(self) -> Floats:
        """For each item, its score's means on the coarse grid, and then its variances."""
        scores, chances = np.arange(self._chances.shape[1]), self._chances[..., ::COARSE]
        return np.hstack([means := scores @ chances, scores**2 @ chances - means**2])
