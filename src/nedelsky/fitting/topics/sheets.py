"""Answer sheets as one likelihood curve for each topic, and the pass over them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.data import Responses
from nedelsky.engine.circuit import Circuit
from nedelsky.engine.grid import Axis, Grid
from nedelsky.engine.layout import Layout
from nedelsky.engine.likelihood import Evaluation, WholeTable
from nedelsky.engine.patterns import aligned
from nedelsky.engine.propagation import Integrals, Normals, integrate
from nedelsky.engine.unpacked import RowLists
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.passes import Passes
from nedelsky.fitting.topics.model import topic_numbers
from nedelsky.missing.base import Rule
from nedelsky.missing.fixed import Fixed, Scored
from nedelsky.threads import in_parallel, pieces, shares


@dataclass(frozen=True, eq=False)
class TopicSheets:
    """Sheets under a fixed rule for blanks, so that each cell belongs to its item's topic.

    Attributes:
        rule: The overall model's, or the one that gives its scores. With no blanks, any is a fixed one.
        layout: It has the `item_parameters`, and may have others.
    """

    overall: FittedModel
    data: Responses
    rule: Rule
    layout: Layout
    axis: Axis

    @cached_property
    def by_topic(self) -> list[RowLists]:
        """Everyone's table rows in each topic."""
        encoding, topics = self._wiring[1], topic_numbers(self.overall.test)
        cells, lookup = encoding.codes, encoding.lookup

        def of_topic(topic: int) -> RowLists:
            columns = topics == topic if cells.shown is None else slice(None)
            own = lookup * (topics == topic)[:, None]
            return RowLists.of(cells.answers[:, columns], cells.items[:, columns], own)

        return list(in_parallel(of_topic, range(topics.max() + 1)))

    @cached_property
    def remainders(self) -> Floats | None:
        """Persons by nodes: any curve that belongs to no one topic. See `TiedSheets`."""
        return None

    @cached_property
    def composite(self) -> Floats:
        """Persons by topics: each topic's weight in the ability that the `remainders` tell of."""
        return np.zeros((self.data.n_persons, 0))

    def table(self, x: Floats) -> WholeTable:
        circuit, encoding = self._wiring
        return WholeTable(encoding.factors, circuit, x, Grid(self.axis))

    def prob(self, x: Floats) -> Floats:
        """The rows that `by_topic` lists, by nodes."""
        return self.table(x).prob

    def curves(self, prob: Floats, who: slice) -> tuple[Floats, Floats]:
        """These people's curves, each scaled to add up to 1, and the logarithm of what was divided out."""
        curves = aligned(self._n_curves, who.stop - who.start, self.axis.size, make=np.empty)
        logs = sum(rows.multiply(prob, who, out) for rows, out in zip(self.by_topic, curves, strict=False))
        if self.remainders is not None:
            curves[-1] = self.remainders[who]
        return curves, np.asarray(logs)

    def new_sites(self) -> Floats:
        """Where `integrals` starts, and leaves what it found for the next time."""
        return np.zeros((self.data.n_persons, self._n_curves, 2))

    def integrals[Result](
        self,
        prob: Floats,
        priors: Normals,
        use: Callable[[slice, Integrals], Result],
        sites: Floats | None = None,
        weights: Floats | None = None,
    ) -> tuple[list[Result], Floats]:
        """One pass. Returns what `use` makes of a few people at a time and, given `weights`, the counts."""
        composite, sites = self.composite, self.new_sites() if sites is None else sites

        def work(who: slice, counts: Floats) -> Result:
            curves, logs = self.curves(prob, who)
            own = Normals(priors.means[who], priors.covariance, priors.stretches[who], composite[who])
            found = integrate(curves, self.axis, own, sites[who])
            if weights is not None:
                for rows, posteriors in zip(self.by_topic, curves, strict=True):
                    rows.add_counts(who, weights[who], posteriors, counts)
            return use(who, found._replace(logliks=found.logliks + logs))

        return self._pass(work, 0 if weights is None else len(prob))

    def overall_gradient(self, x: Floats, weights: Floats) -> Floats:
        """The log-likelihood's gradient in the items, if every topic were the overall ability."""
        passes = Passes(self.overall.marginal(self.data), group_numbers(self.data, self.overall.group_names))
        posteriors = np.concatenate(list(passes.posteriors(Grid(self.axis), lambda *run: run[2])))

        def work(who: slice, counts: Floats) -> None:
            for rows in self.by_topic:
                rows.add_counts(who, weights[who], posteriors[who], counts)

        table = self.table(x)
        return Evaluation(table, 0.0, (self._pass(work, len(table.prob))[1],)).gradient

    def _pass[Result](
        self, work: Callable[[slice, Floats], Result], n_rows: int
    ) -> tuple[list[Result], Floats]:
        width = len(self.by_topic) * self.axis.size

        def of_share(share: slice) -> tuple[list[Result], Floats]:
            counts = aligned(n_rows, self.axis.size)
            return [work(who, counts) for who in pieces(share, width // 2)], counts

        results, counts = [], np.zeros((n_rows, self.axis.size))
        for more, more_counts in in_parallel(of_share, shares(self.data.n_persons, width)):
            results += more
            counts += more_counts
        return results, counts

    @property
    def _n_curves(self) -> int:
        return len(self.by_topic) + (self.remainders is not None)

    @cached_property
    def _wiring(self) -> tuple[Circuit, Scored]:
        circuit, fixed = Circuit(), self.rule if isinstance(self.rule, Fixed) else Fixed(None, None)
        encoding = fixed.encoding(self.overall.measurement, self.data, self.layout, {}, circuit)
        assert isinstance(encoding, Scored)
        return circuit, encoding
