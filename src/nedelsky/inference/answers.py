"""The answers that were given, listed person by person, so that blanks cost neither time nor memory."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.matrix import KINDS
from nedelsky.engine.unpacked import listed
from nedelsky.fitting.groups import person_weights
from nedelsky.inference.clusters import tested_clusters
from nedelsky.lanes import WIDTH, kernel, load, splat, store
from nedelsky.threads import in_parallel, runs

# No answer is taken to be rarer than this, so that reciprocals and logarithms stay moderate.
RAREST = 1e-30


@dataclass(frozen=True, eq=False)
class AnswerLists:
    """Each person's answers, as rows of a table that has one for each item and category.

    A category is an item's keys together, or a distractor, or all that a right/wrong model calls wrong.

    Attributes:
        data: The sheets.
        categories: Items by options, as `FittedModel.categories` gives them.
        weights: One for each person.
        width: The most categories that an item has.
        lengths: How many items each person answered.
        rows: For each person, `item * width + category` for each answer in the test's order, padded at the
            end with `n_rows`.
    """

    data: Responses
    categories: Ints
    weights: Floats
    width: int
    lengths: Ints
    rows: Ints

    @classmethod
    def of(cls, data: Responses, categories: Ints) -> AnswerLists:
        width, parts = int(categories.max()) + 1, runs(*data.answers.shape)
        n_rows = data.n_items * width
        row_of = np.full((data.n_items, KINDS), n_rows, np.uint32)
        row_of[:, :MAX_OPTIONS] = categories.clip(0) + width * np.arange(data.n_items)[:, None]
        rows = np.empty(data.answers.shape, np.promote_types(np.uint16, np.min_scalar_type(n_rows)))
        lengths = np.empty(data.n_persons, int)

        def fill(who: slice) -> None:
            matrix = data.matrix.take(who)
            rows[who], lengths[who] = listed(matrix.answers, matrix.items, row_of, n_rows)

        list(in_parallel(fill, parts))
        rows = np.ascontiguousarray(rows[:, : max(lengths.max(), 1)])
        return cls(data, categories, person_weights(data), width, lengths, rows)

    @property
    def n_rows(self) -> int:
        return self.data.n_items * self.width

    @property
    def n_categories(self) -> Ints:
        """How many each item has."""
        return np.asarray(self.categories.max(1) + 1)

    @property
    def exists(self) -> Bools:
        """Items by categories: whether the item has that many."""
        return np.asarray(np.arange(self.width) < self.n_categories[:, None])

    @cached_property
    def credit(self) -> Floats:
        """Items by categories: what each earns."""
        credit, (item, option) = np.zeros((self.data.n_items, self.width)), np.nonzero(self.categories >= 0)
        credit[item, self.categories[item, option]] = self.data.credit[item, option]
        return credit

    @cached_property
    def clusters(self) -> Ints | None:
        """Each person's cluster, if they were sampled in clusters."""
        return tested_clusters(self.data)

    @cached_property
    def names(self) -> pl.Series:
        """The items' names."""
        return pl.Series([item.name for item in self.data.items])

    def labels(self, items: Ints, categories: Ints) -> pl.Series:
        """The labels of each category's options, joined by `;`."""
        return self._labels.gather(items * self.width + categories)

    @cached_property
    def _labels(self) -> pl.Series:
        labels = [
            ";".join(label for label, code in zip(item.options, codes, strict=False) if code == category)
            for item, codes in zip(self.data.items, self.categories.tolist(), strict=True)
            for category in range(self.width)
        ]
        return pl.Series(labels)

    def floored(self, probabilities: Floats) -> Floats:
        """`FittedModel.probabilities`, with at least `RAREST` for every category that an item has."""
        return probabilities.clip(RAREST * self.exists[..., None])

    def interpolated_sums(self, who: slice, values: Floats, nodes: Floats, theta: Floats) -> Floats:
        """Add up functions of ability over each person's answers, at an ability of that person's.

        Args:
            who: The people.
            values: Nodes by items by categories by functions, of which there are eight or more.
            nodes: The evenly spaced abilities at which `values` are given. Interpolation is linear.
            theta: The ability of each of the people.

        Returns:
            People by functions.
        """
        position = ((theta - nodes[0]) / (nodes[1] - nodes[0])).clip(0, len(nodes) - 1)
        below = position.astype(np.intp).clip(0, len(nodes) - 2)
        sums = np.empty((len(theta), values.shape[3]))
        table = values.reshape(-1, values.shape[3])
        _sum_interpolated(self.rows[who], self.lengths[who], below, position - below, table, len(nodes), sums)
        return sums


@kernel
def _sum_interpolated(
    rows: Ints, lengths: Ints, below: Ints, fractions: Floats, table: Floats, n_nodes: int, sums: Floats
) -> None:
    n_rows = len(table) // n_nodes
    for n in range(len(rows)):
        for run in range(0, sums.shape[1], WIDTH):
            # The last run of functions overlaps the one before.
            k, low, high = min(run, sums.shape[1] - WIDTH), splat(0.0), splat(0.0)
            for row in rows[n, : lengths[n]]:
                low = low + load(table, below[n] * n_rows + row, k)
                high = high + load(table, (below[n] + 1) * n_rows + row, k)
            store(sums, n, k, splat(1 - fractions[n]) * low + splat(fractions[n]) * high)
