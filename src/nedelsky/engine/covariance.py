"""How uncertain the estimates are."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nedelsky import progress
from nedelsky.arrays import Floats, Ints
from nedelsky.engine.arrow import RIDGE, Arrow, Blocks, Pattern
from nedelsky.engine.derivatives import STEP, Derivatives
from nedelsky.engine.entries import RowFunctions
from nedelsky.engine.kernels import FAINT
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.priors import Prior, penalty
from nedelsky.engine.sheets import Shard, Sheets
from nedelsky.engine.threads import in_parallel

# People whose gradients are held at once.
BATCH = 1024
NODES = 128
# The directions in which `Corrected` replaces the block form by the observed information.
DIRECTIONS = 40


class Covariance(Protocol):
    def covariance(self, index: Ints) -> Floats:
        """Among each row of `index`, which may hold one item's parameters and shared ones."""


@dataclass(frozen=True)
class Dense:
    matrix: Floats

    @classmethod
    def inverting(cls, information: Floats, free: Ints) -> "Dense":
        """A direction without curvature gets a huge variance rather than an error."""
        inner = information[np.ix_(free, free)]
        try:
            np.linalg.cholesky(inner)
            inverse = np.linalg.inv(inner)
        except np.linalg.LinAlgError:
            values, vectors = np.linalg.eigh(inner)
            inverse = vectors / np.maximum(np.abs(values), RIDGE) @ vectors.T
        matrix = np.zeros_like(information)
        matrix[np.ix_(free, free)] = inverse
        return cls(matrix)

    def solve(self, vector: Floats) -> Floats:
        return self.matrix @ vector

    def covariance(self, index: Ints) -> Floats:
        return self.matrix[index[:, :, None], index[:, None, :]]

    def square(self, gradients: Floats) -> Floats:
        """What `sandwich` needs of some independent gradients, in a form that adds across batches."""
        return gradients.T @ gradients

    def sandwich(self, squares: Floats | float, priors: Sequence[Prior]) -> "Dense":
        """The covariance of a Newton step, given its gradient's.

        The priors add their precision to that, since the truth departs from their means by their SDs.
        """
        meat = squares + assemble((prior.blocks for prior in priors), len(self.matrix))
        return Dense(self.matrix @ meat @ self.matrix)


@dataclass(frozen=True)
class Widened:
    """`base`, plus the outer product of each row of `departures`."""

    base: Covariance
    departures: Floats

    def covariance(self, index: Ints) -> Floats:
        departures = self.departures.T[index]
        return np.asarray(self.base.covariance(index) + departures @ departures.mT)


@dataclass(frozen=True)
class Bordered:
    """Each parameter's covariance with its own block and the border, as `Pattern.gather` lays them out."""

    pattern: Pattern
    entries: Floats

    def covariance(self, index: Ints) -> Floats:
        columns = self.pattern.column[index][:, None, :]
        among = np.pad(self.entries, ((0, 0), (0, 1)))[index[:, :, None], columns]
        # A shared parameter's row has no place for the items' own, so those come from the transpose.
        is_own = columns < self.pattern.width
        return np.asarray(np.where(is_own & ~is_own.mT, among.mT, among))

    def calibrated(self, bread: Covariance, simple: Covariance) -> "Bordered":
        """A sandwich counts the error of an approximate `bread` twice, and this takes it out.

        `simple` is the sandwich of independent people, which would equal an exact bread. The items'
        parameters are all stretched by how far it typically falls short: each one's own ratio is too noisy.
        """
        pattern = self.pattern
        own, stretch = np.setdiff1d(pattern.free, pattern.shared), np.ones(len(self.entries))
        stretch[own] = ratio = np.median(bread.covariance(own[:, None]) / simple.covariance(own[:, None]))
        columns = np.where(np.arange(self.entries.shape[1]) < pattern.width, ratio, 1.0)
        return Bordered(pattern, self.entries * stretch[:, None] * columns)


def assemble(terms: Iterable[Blocks], size: int) -> Floats:
    matrix = np.zeros((size, size))
    for index, blocks in terms:
        np.add.at(matrix, (index[:, :, None], index[:, None, :]), blocks)
    return matrix


def information(here: Evaluation, sheets: Sheets, observed: bool) -> Floats:
    """The observed information (Louis, 1982), or else the outer product of the people's gradients.

    The former is the information with known nodes, less the posterior variance of each person's gradient.
    """
    derivatives, size = Derivatives(here), len(here.table.x)

    def outer_product(persons: slice, logliks: Floats, posteriors: Floats) -> tuple[Floats, Floats]:
        order, total = _by_place(posteriors), np.zeros((size, size))
        rows, roots = sheets.rows(persons), np.sqrt(sheets.weights[persons, None])
        for batch in np.array_split(order, -(-len(order) // BATCH)):
            # Single precision halves the largest cost. This sum does not cancel, so it keeps six digits.
            scores = derivatives.first.means(rows[batch], posteriors[batch] * roots[batch], np.float32)
            total += scores.T @ scores
        return logliks, total

    matrix, logliks, n_persons = np.zeros((size, size)), np.zeros(0), len(sheets.weights)
    for more, total in sheets.each_chunk(here.table.prob, outer_product):
        matrix, logliks = matrix + total, np.r_[logliks, more]
        progress.report("Standard errors", len(logliks) / n_persons / (1 + observed))
    if observed:
        matrix += assemble(derivatives.complete, size) - _second_moment(
            here, sheets, derivatives.first, logliks
        )
    return matrix


def _second_moment(here: Evaluation, sheets: Sheets, first: RowFunctions, logliks: Floats) -> Floats:
    """Taken a few nodes at a time, since each piece has a fixed cost for each node, whatever its people."""

    def piece(job: tuple[slice, Shard]) -> Floats:
        nodes, shard = job
        partial, posteriors = shard.posteriors(np.ascontiguousarray(here.table.prob[:, nodes]))
        shares = np.exp(partial - logliks[shard.persons])
        present = np.flatnonzero(shares > FAINT)
        order = present[_by_place(posteriors[present])]
        posteriors = posteriors[order] * (shares * sheets.weights[shard.persons])[order, None]
        return first.on(nodes).second_moment(
            np.ascontiguousarray(sheets.rows(shard.persons)[order]), posteriors
        )

    jobs = [
        (slice(at, at + NODES), shard)
        for at in range(0, here.table.grid.size, NODES)
        for shard in sheets.shards
    ]
    total = np.zeros((first.n_columns, first.n_columns))
    for done, part in enumerate(in_parallel(piece, jobs), start=1):
        total += part
        progress.report("Standard errors", (1 + done / len(jobs)) / 2)
    return total


def _by_place(posteriors: Floats) -> Ints:
    """Neighbours in this order use the same nodes, which keeps branches predictable and caches warm."""
    return np.argsort(posteriors.argmax(1).astype(np.uint16), kind="stable")


def person_gradients(here: Evaluation, sheets: Sheets) -> Callable[[Ints], Floats]:
    """A function from a batch of people, in any order, to their unweighted gradients."""
    first = Derivatives(here).first
    rows = np.vstack([sheets.rows(shard.persons) for shard in sheets.shards])

    def gradients(persons: Ints) -> Floats:
        shard = Shard.of(slice(0, len(persons)), rows[persons], np.ones(len(persons)))
        return first.means(rows[persons], shard.posteriors(here.table.prob)[1])

    return gradients


class Corrected:
    """For many parameters: the block form, corrected in the directions where it is furthest out.

    Blocks alone treat abilities as known, and so miss the uncertainty of the scale itself. Lanczos iteration
    finds those directions, at one pass each.
    """

    def __init__(
        self,
        evaluate: Callable[[Floats], Evaluation],
        here: Evaluation,
        priors: Sequence[Prior],
        pattern: Pattern,
    ) -> None:
        self._pattern = pattern
        self._blocks = Arrow(pattern, [*here.information, *(prior.blocks for prior in priors)])
        x = here.table.x
        pull = penalty(priors, x)[1]
        n_directions = min(DIRECTIONS, len(pattern.free))
        directions, duals, images = np.zeros((3, n_directions, len(x)))
        dual = np.random.default_rng(0).standard_normal(len(x))
        for k in range(n_directions):
            for _ in range(2):  # once leaves too much rounding error
                dual = dual - (directions @ dual) @ duals
            direction = self._blocks.solve(dual)
            length = np.sqrt(direction @ dual)
            directions[k], duals[k] = direction / length, dual / length
            size = STEP / np.abs(directions[k]).max()
            moved = x + size * directions[k]
            change = here.gradient - evaluate(moved).gradient + penalty(priors, moved)[1] - pull
            dual = images[k] = change / size
            progress.report("Standard errors", (k + 1) / n_directions)
        values, vectors = np.linalg.eigh(directions @ images.T)
        self._directions = directions.T @ vectors
        self._excess = 1 / np.maximum(values, RIDGE) - 1

    def covariance(self, index: Ints) -> Floats:
        directions = self._directions[index]
        correction: Floats = directions * self._excess @ directions.mT
        return self._blocks.covariance(index) + correction

    def square(self, gradients: Floats) -> Floats:
        """See `Dense.square`. The whole outer product is too large, so this is part of the Newton steps'."""
        pattern = self._pattern
        steps = np.zeros((pattern.size + 1, len(gradients)))
        steps[:-1] = self._directions * self._excess @ (gradients @ self._directions).T
        steps[:-1] += np.array([self._blocks.solve(gradient) for gradient in gradients]).T
        own = np.zeros((len(steps), pattern.width))
        own[pattern.members] = steps[pattern.members] @ steps[pattern.members].mT
        return np.hstack([own, steps @ steps[pattern.shared].T])

    def sandwich(self, squares: Floats | float, priors: Sequence[Prior]) -> Bordered:
        """See `Dense.sandwich`."""
        roots = (root for prior in priors for root in _roots(prior, self._pattern.size))
        return Bordered(self._pattern, np.asarray(sum(map(self.square, roots), squares)))


def _roots(prior: Prior, size: int) -> Iterator[Floats]:
    """Batches of gradients whose outer products add up to the prior's precision."""
    root = (np.linalg.cholesky(prior.precision).T @ prior.contrasts).reshape(-1, prior.index.shape[1])
    step = max(BATCH // len(root), 1)
    for index in np.split(prior.index, range(step, len(prior.index), step)):
        gradients = np.zeros((len(index), size, len(root)))
        np.add.at(gradients, (np.arange(len(index))[:, None], index), root.T)
        yield gradients.mT.reshape(-1, size)
