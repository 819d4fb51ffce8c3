"""The answers that were given, listed person by person, so that blanks cost neither time nor memory."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.fitting.groups import person_weights
from nedelsky.inference.clusters import tested_clusters
from nedelsky.lanes import kernel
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
    def of(cls, data: Responses, categories: Ints) -> "AnswerLists":
        width, parts = int(categories.max()) + 1, runs(*data.answers.shape)
        lengths = np.concatenate([np.count_nonzero(data.answers[who] >= 0, axis=1) for who in parts])
        n_rows = data.n_items * width
        kind = np.promote_types(np.uint16, np.min_scalar_type(n_rows))
        rows = np.full((data.n_persons, max(lengths.max(), 1)), n_rows, kind)
        row_of = (categories + width * np.arange(data.n_items)[:, None]).astype(kind)

        def fill(who: slice) -> None:
            matrix, is_used = data.matrix.take(who), np.arange(rows.shape[1]) < lengths[who, None]
            rows[who][is_used] = matrix.look_up(row_of)[matrix.answers >= 0]

        list(in_parallel(fill, parts))
        return cls(data, categories, person_weights(data), width, lengths, rows)

    @property
    def n_rows(self) -> int:
        return self.data.n_items * self.width

    @property
    def n_categories(self) -> Ints:
        """How many each item has."""
        return np.asarray(self.categories.max(1) + 1)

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
        labels = [
            ";".join(label for label, code in zip(item.options, codes, strict=False) if code == category)
            for item, codes in zip(self.data.items, self.categories.tolist(), strict=True)
            for category in range(self.width)
        ]
        return pl.Series(labels).gather(items * self.width + categories)

    def floored(self, probabilities: Floats) -> Floats:
        """`FittedModel.probabilities`, with at least `RAREST` for every category that an item has."""
        exists = np.arange(self.width) < self.n_categories[:, None]
        return probabilities.clip(RAREST * exists[..., None])

    def interpolated_sums(self, who: slice, values: Floats, nodes: Floats, theta: Floats) -> Floats:
        """Add up functions of ability over each person's answers, at an ability of that person's.

        Args:
            who: The people.
            values: The functions: items by categories by nodes by functions.
            nodes: The abilities at which `values` are given. Between them the interpolation is linear.
            theta: The ability of each of the people.

        Returns:
            People by functions.
        """
        position = np.interp(theta, nodes, np.arange(len(nodes)))
        below = position.astype(np.intp).clip(0, len(nodes) - 2)
        table, sums = values.reshape(self.n_rows, len(nodes), -1), np.zeros((len(theta), values.shape[3]))
        _add_interpolated(self.rows[who], self.lengths[who], below, position - below, table, sums)
        return sums


@kernel
def _add_interpolated(
    rows: Ints, lengths: Ints, below: Ints, fractions: Floats, table: Floats, sums: Floats
) -> None:
    for n in range(len(rows)):
        node, fraction = below[n], fractions[n]
        for place in range(lengths[n]):
            row = rows[n, place]
            for k in range(sums.shape[1]):
                sums[n, k] += (1 - fraction) * table[row, node, k] + fraction * table[row, node + 1, k]
