"""Sheets by topic, under a rule for blanks that ties a person's cells together.

Each cell's chance is taken at the person's likeliest propensity, and goes to its item's topic. That misses
some of the sheet's likelihood under the overall model: abandoning, and the doubt about the propensity. This
*remainder* is one more curve, of the mean of the person's topics. If the topics correlate perfectly, the
result is the overall model exactly.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.engine.circuit import SMALLEST
from nedelsky.engine.grid import POINT, Axis, Grid
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.unpacked import RowLists
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.passes import Passes
from nedelsky.fitting.topics.model import item_parameters, topic_numbers
from nedelsky.fitting.topics.sheets import TopicSheets
from nedelsky.missing.base import Rule
from nedelsky.missing.effects import OMIT
from nedelsky.missing.fixed import Fixed
from nedelsky.threads import in_parallel, pieces

# Propensities are rounded to this many levels.
LEVELS = 16
# Beyond where the overall posterior has this share of its peak, the remainder may not rise further.
CORE = 1e-4
BLANKS = [Cell.OMITTED, Cell.NOT_REACHED, Cell.MULTIPLE]


def is_tied(overall: FittedModel, rule: Rule, data: Responses) -> bool:
    """Whether this rule makes more of these sheets than a fixed one could."""
    return not isinstance(rule, Fixed) and (
        OMIT in overall.parameters or bool(data.counts()[:, BLANKS].any())
    )


def by_topic(
    overall: FittedModel, data: Responses, rule: Rule, layout: Layout, x: Floats, axis: Axis
) -> TopicSheets:
    """The sheets under this rule. If it ties their cells together, the items must stay as they are in `x`."""
    if not is_tied(overall, rule, data):
        return TopicSheets(overall, data, rule, layout, axis)
    named = layout.named(x)
    return TiedSheets(
        overall, data, rule, layout, axis, {name: named[name] for name in item_parameters(overall)}
    )


@dataclass(frozen=True, eq=False)
class TiedSheets(TopicSheets):
    """The rule is the overall model's, and the items are held at these parameters."""

    items: Parameters

    @cached_property
    def by_topic(self) -> list[RowLists]:
        used, places = self._cell_rows
        rows = np.where(places > 0, places + len(used) * self._overall[2][:, None], 0).astype(np.uint32)
        topics = np.broadcast_to(topic_numbers(self.overall.test)[self.data.matrix.items], rows.shape)
        return [RowLists.compacted(rows * (topics == topic)) for topic in range(self.composite.shape[1])]

    @cached_property
    def composite(self) -> Floats:
        matrix, topics = self.data.matrix, topic_numbers(self.overall.test)
        members, administered = np.eye(topics.max() + 1)[:, topics], matrix.administered
        given = 1e-9 + np.column_stack([matrix.sum_by_person(administered, each) for each in members])
        return np.asarray(given / given.sum(1, keepdims=True))

    @cached_property
    def remainders(self) -> Floats | None:
        overall, posteriors, prob = self.overall, self._overall[0], self._prob_under({})
        priors = zip(overall.group_priors, overall.prior, strict=True)
        means, sds = (np.append(*each)[self._groups, None] / overall.scale for each in priors)
        lists = self.by_topic

        def work(who: slice) -> Floats:
            without = np.exp(-(((self.axis.nodes - means[who]) / sds[who]) ** 2) / 2)
            curve = np.empty(without.shape)
            for rows in lists:
                rows.multiply(prob, who, curve)
                without *= curve
            ratios = posteriors[who] / (without / without.max(1, keepdims=True) + SMALLEST)
            is_core = posteriors[who] > CORE * posteriors[who].max(1, keepdims=True)
            return np.asarray(np.minimum(ratios / (ratios * is_core).max(1, keepdims=True), 1.0))

        return np.concatenate(list(in_parallel(work, pieces(slice(0, len(means)), self.axis.size))))

    def prob(self, x: Floats) -> Floats:
        return self._prob

    @cached_property
    def _prob(self) -> Floats:
        return self._prob_under(self.items)

    def _prob_under(self, items: Parameters) -> Floats:
        """The cells' rows at each level of the propensity in turn, by abilities."""
        marginal, grid, used = self._marginal, Grid(self.axis, self._overall[1]), self._cell_rows[0]
        table = marginal.table(grid, marginal.layout.vector(marginal.parameters | items))
        nodes, rows = np.broadcast_arrays(np.arange(grid.size).reshape(grid.xi.size, 1, -1), used[:, None])
        prob = np.maximum(table.values(rows.ravel(), nodes.ravel()), SMALLEST).reshape(-1, self.axis.size)
        prob[0] = 1.0
        return prob

    @cached_property
    def _marginal(self) -> MarginalModel:
        return self.overall.marginal(self.data)

    @cached_property
    def _groups(self) -> Ints:
        return group_numbers(self.data, self.overall.group_names)

    @cached_property
    def _cell_rows(self) -> tuple[Ints, Ints]:
        """The table rows that the cells have, from 0 up, and each cell's place among those."""
        rows = self._marginal.encoding.rows(slice(0, self.data.n_persons))[:, : self.data.answers.shape[1]]
        is_used = np.zeros(int(rows.max()) + 1, bool)
        is_used[rows], is_used[0] = True, True
        return np.flatnonzero(is_used), (is_used.cumsum() - 1).astype(np.uint32)[rows]

    @cached_property
    def _overall(self) -> tuple[Floats, Axis, Ints]:
        """Everyone's overall posterior of ability, the levels of the propensity, and each person's level."""
        grid = replace(self.overall.grid, theta=self.axis)

        def margins(_: slice, __: Floats, posteriors: Floats) -> tuple[Floats, Floats]:
            return posteriors.reshape(-1, *grid.shape).sum(1), posteriors @ grid.nodes[1]

        runs = Passes(self._marginal, self._groups).posteriors(grid, margins, jointly=True)
        posteriors, means = map(np.concatenate, zip(*runs, strict=True))
        if grid.xi == POINT:
            return posteriors, POINT, np.zeros(len(means), int)
        levels = Axis(float(means.min()), float(means.max()) + 1e-6, LEVELS)
        return posteriors, levels, ((means - levels.low) / levels.step).round().astype(int)
