"""The whole information matrix."""

from functools import partial

import numpy as np

from nedelsky import progress
from nedelsky.arrays import Floats, Ints
from nedelsky.engine.covariance import add_blocks
from nedelsky.engine.derivatives import Derivatives
from nedelsky.engine.entries import RowFunctions
from nedelsky.engine.kernels import FAINT
from nedelsky.engine.likelihood import Evaluation, Table, WholeTable
from nedelsky.engine.patterns import PackedPatterns, Patterns, Shard
from nedelsky.engine.projections import LeafFunctions
from nedelsky.engine.tiled_information import missing_information
from nedelsky.engine.tiles import TiledTable
from nedelsky.lanes import WIDTH
from nedelsky.threads import in_parallel

# People whose gradients are held at once.
BATCH = 1024
# Nodes whose second moments are taken at once.
NODES = 128
# People times nodes, or the same work in a tiled table.
OBSERVED_LIMIT = 3e7
# A thinned sample has at least this many people, and this many with each row, or all who have it. A tiled
# table's gradients cost more, and each of its parameters is informed by more rows.
THINNED: dict[type[Table], tuple[int, int]] = {WholeTable: (150_000, 2000), TiledTable: (50_000, 300)}
# It also has this many people to a parameter.
PEOPLE_A_PARAMETER = 40


def outer_product_serves(table: Table, n_persons: int, n_parameters: int) -> bool:
    """Whether the observed information would cost several fits, and the outer product is close to it."""
    cost = n_persons * (table.grid.size if isinstance(table, WholeTable) else 3 * n_parameters)
    return cost > OBSERVED_LIMIT and n_persons > 20 * n_parameters


def information(here: Evaluation, patterns: Patterns, observed: bool) -> Floats:
    """The observed information (Louis, 1982), or else the outer product of the people's gradients.

    The former is the information with known nodes, less the posterior variance of each person's gradient.
    The latter, on a very large exam, is taken from a sample in which rare answers are all kept.
    """
    derivatives, chances = Derivatives(here), None
    fewest, a_row = THINNED[type(here.table)]
    share = max(fewest, PEOPLE_A_PARAMETER * len(here.table.x)) / len(patterns.weights)
    if not observed and share < 0.5:
        (frequencies,) = patterns.total(partial(_frequencies, here.table.circuit.n_rows))
        chances = (a_row / frequencies.clip(1e-9)).clip(share, 1)
        chances[0] = 0.0
    (matrix,) = patterns.total(partial(_of_people, derivatives, observed, chances, len(patterns.weights)))
    return add_blocks(derivatives.complete, matrix) if observed else matrix


def _frequencies(n_rows: int, patterns: PackedPatterns) -> tuple[Floats]:
    """The weight of the people who have each row."""
    return (patterns.count(np.ones((n_rows, WIDTH)))[1].sum(1),)


def _of_people(
    derivatives: Derivatives, observed: bool, chances: Floats | None, n_persons: int, everyone: PackedPatterns
) -> tuple[Floats]:
    here, size = derivatives.here, len(derivatives.here.table.x)
    patterns = everyone if chances is None else everyone.thinned(chances)
    table, first = here.table, derivatives.first
    if observed and isinstance(table, TiledTable) and isinstance(first, LeafFunctions):
        missing = missing_information(table, patterns, first, n_persons)
        return (np.negative(missing, out=missing),)

    def outer_product(persons: slice, of_persons: Floats, posteriors: Floats) -> tuple[slice, Floats]:
        logliks[persons] = of_persons
        order, total = _by_place(posteriors), np.zeros((size, size))
        rows, roots = patterns.rows(persons), np.sqrt(patterns.weights[persons])
        for batch in np.array_split(order, -(-len(order) // BATCH)):
            # Single precision halves the largest cost. This sum does not cancel, so it keeps six digits.
            scores = derivatives.first.totals(
                rows[batch], posteriors[batch], np.arange(len(batch)), roots[batch], np.float32
            )
            total += scores.T @ scores
        return persons, total

    matrix, logliks = np.zeros((size, size)), np.zeros(len(patterns.weights))
    for persons, total in table.posteriors(patterns, outer_product, jointly=True):
        matrix += total
        progress.report("Standard errors", persons.stop / len(logliks) / (1 + observed))
    if observed and isinstance(table, WholeTable) and isinstance(first, RowFunctions):
        matrix -= _second_moment(table, patterns, first, logliks)
    return (matrix,)


def _second_moment(
    table: WholeTable, patterns: PackedPatterns, first: RowFunctions, logliks: Floats
) -> Floats:
    """Taken a few nodes at a time, since each piece has a fixed cost for each node, whatever its people."""

    def piece(job: tuple[slice, Shard]) -> Floats:
        nodes, shard = job
        within, posteriors = shard.posteriors(np.ascontiguousarray(table.prob[:, nodes]))
        shares = np.exp(within - logliks[shard.persons])
        present = np.flatnonzero(shares > FAINT)
        order = present[_by_place(posteriors[present])]
        posteriors = posteriors[order] * (shares * patterns.weights[shard.persons])[order, None]
        return first.on(nodes).second_moment(
            np.ascontiguousarray(patterns.rows(shard.persons)[order]), posteriors
        )

    jobs = [
        (slice(at, at + NODES), shard) for at in range(0, table.grid.size, NODES) for shard in patterns.shards
    ]
    total = np.zeros((first.n_columns, first.n_columns))
    for done, part in enumerate(in_parallel(piece, jobs), start=1):
        total += part
        progress.report("Standard errors", (1 + done / len(jobs)) / 2)
    return total


def _by_place(posteriors: Floats) -> Ints:
    """Neighbours in this order use the same nodes, which keeps branches predictable and caches warm."""
    return np.argsort(posteriors.argmax(1).astype(np.uint16), kind="stable")
