"""What a tiled table's observed information loses by not knowing the nodes, and the inputs of its sums."""

from collections.abc import Iterator

import numpy as np

from nedelsky import progress
from nedelsky.arrays import Floats, Ints
from nedelsky.engine.circuit import SUM
from nedelsky.engine.patterns import CHUNK_CELLS, PackedPatterns
from nedelsky.engine.polynomials import Monomials
from nedelsky.engine.projections import LeafFunctions
from nedelsky.engine.tiles import TiledTable
from nedelsky.lanes import kernel
from nedelsky.threads import in_parallel

# Vectors whose outer products are taken at once.
BATCH = 1024
# The signs of a sum's two inputs.
CONTRAST = np.array([1.0, -1.0])
# Polynomials have the highest of these degrees that takes at most this many vectors times columns.
# A longer test has more columns, and also narrower posteriors, which need a lower degree.
AFFORDABLE, DEGREES = 5e6, range(2, 9)
# Too low a degree understates the errors however many people there are. So each person may always have this
# many vectors times columns, up to this many vectors.
A_PERSON, AMPLE = 6000, 28


def missing_information(
    table: TiledTable, patterns: PackedPatterns, first: LeafFunctions, everyone: int
) -> Floats:
    """The posterior variance of each person's complete-data gradient, added over the people.

    `everyone` counts those in other processes too, so that all use the same polynomials.
    """
    matrix = np.zeros((first.n_columns,) * 2)
    monomials = _monomials(min(everyone, AFFORDABLE / min(A_PERSON, AMPLE * first.n_columns)), table, first)

    def over_nodes(persons: slice, _: Floats, posteriors: Floats) -> tuple[slice, Floats]:
        rows, masses = patterns.rows(persons), posteriors * patterns.weights[persons, None]
        # People of one group, whose row is the last, have the same columns.
        order = np.argsort(rows[:, -1], kind="stable")
        square = np.zeros((first.n_columns,) * 2)
        for part in _squares(first, rows[order], np.ones(rows.shape[1]), masses[order], monomials, 1):
            _add_among(*part, 1, square)
        return persons, square

    for persons, square in table.posteriors(patterns, over_nodes, jointly=True):
        matrix += square
        progress.report("Standard errors", persons.stop / len(patterns.weights))

    gates = table.circuit.gates
    sums = gates.first + np.flatnonzero(gates.powers == SUM)
    monomials = _monomials(len(sums), table, first)
    for some in np.array_split(sums, len(sums) * table.grid.size // CHUNK_CELLS + 1):
        doubts, inputs = table.doubts(patterns, some), gates.inputs[some - gates.first]
        # A sum that is a divisor has negative counts.
        for sign in (1, -1):
            masses = sign * doubts
            chosen = (masses > 0).any(1)
            for part in _squares(first, inputs[chosen], CONTRAST, masses[chosen], monomials, 0):
                _add_among(*part, sign, matrix)
    return matrix


def _monomials(n_vectors: float, table: TiledTable, first: LeafFunctions) -> Monomials:
    choices = [Monomials.up_to(degree, len(table.grid.axes)) for degree in DEGREES]
    affordable = [
        each for each in choices if len(each.parents) * n_vectors * first.n_columns < AFFORDABLE + 1
    ]
    return (affordable or choices[:1])[-1]


def _squares(
    first: LeafFunctions, rows: Ints, signs: Floats, masses: Floats, monomials: Monomials, lowest: int
) -> Iterator[tuple[Ints, Floats]]:
    """For each batch of `LeafFunctions.roots` from the `lowest`, the columns that it has, and its square."""

    def work(start: int) -> tuple[Ints, Floats]:
        batch = slice(start, start + step)
        roots = first.roots(rows[batch], signs, masses[batch], monomials)
        columns = np.flatnonzero(roots[:, 0].any(0))
        vectors = roots[:, lowest:].take(columns, axis=2).reshape(roots[:, lowest:, 0].size, len(columns))
        return columns, vectors.T @ vectors

    step = BATCH // len(monomials.parents)
    return in_parallel(work, range(0, len(rows), step))


@kernel
def _add_among(columns: Ints, square: Floats, sign: int, matrix: Floats) -> None:
    """NumPy's indexing would make two copies of what may be the whole matrix."""
    for i, row in enumerate(columns):
        for j, column in enumerate(columns):
            matrix[row, column] += sign * square[i, j]
