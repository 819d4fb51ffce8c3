"""The covariance of more parameters than a whole matrix can hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from nedelsky import progress
from nedelsky.arrays import Floats, Ints
from nedelsky.engine.arrow import RIDGE, Arrow, Blocks, Sparsity
from nedelsky.engine.covariance import Covariance
from nedelsky.engine.derivatives import STEP
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.priors import Prior, penalty
from nedelsky.engine.sandwich import sketched

# The directions in which `Corrected` replaces the block form by the observed information.
DIRECTIONS, MOST_DIRECTIONS = 30, 150
# More are sought while this many steps raise this many of the largest corrections by more than this factor.
WATCHED, SETTLED = 6, 1.02
# Limits on the share of an item's information that is kept when abilities are unknown.
KEPT = (0.1, 2.0)
PROBED_ITEMS = 500


@dataclass(frozen=True)
class Bordered:
    """Each parameter's covariance with its own block and the border, as `Sparsity.gather` lays them out."""

    sparsity: Sparsity
    entries: Floats

    def covariance(self, index: Ints) -> Floats:
        columns = self.sparsity.column[index][:, None, :]
        among = np.pad(self.entries, ((0, 0), (0, 1)))[index[:, :, None], columns]
        # A shared parameter's row has no place for the items' own, so those come from the transpose.
        in_block = columns < self.sparsity.width
        return np.asarray(np.where(in_block & ~in_block.mT, among.mT, among))

    def calibrated(self, bread: Covariance, simple: Covariance) -> Bordered:
        """A sandwich counts the error of an approximate `bread` twice, and this takes it out.

        `simple` is the sandwich of independent people, which would equal an exact bread. The items'
        parameters are all stretched by how far it typically falls short: each one's own ratio is too noisy.
        """
        sparsity = self.sparsity
        of_items, stretch = np.setdiff1d(sparsity.free, sparsity.shared), np.ones(len(self.entries))
        stretch[of_items] = ratio = np.median(
            bread.covariance(of_items[:, None]) / simple.covariance(of_items[:, None])
        )
        columns = np.where(np.arange(self.entries.shape[1]) < sparsity.width, ratio, 1.0)
        return Bordered(sparsity, self.entries * stretch[:, None] * columns)


class Corrected:
    """For many parameters: each item's block of the information, corrected where that is furthest out.

    Blocks alone miss the uncertainty of the scale itself. Lanczos iteration finds those directions. It all
    takes only products with the information, at one pass each.
    """

    def __init__(
        self,
        evaluate: Callable[[Floats], Evaluation],
        here: Evaluation,
        priors: Sequence[Prior],
        sparsity: Sparsity,
    ) -> None:
        x, passes, usual = here.table.x, count(1), sparsity.width * _rounds(sparsity) + DIRECTIONS
        slope = here.gradient - penalty(priors, x)[1]

        def times_information(direction: Floats) -> Floats:
            progress.report("Standard errors", min(next(passes) / usual, 1.0))
            size = STEP / np.abs(direction).max()
            moved = x + size * direction
            return np.asarray((slope - evaluate(moved).gradient + penalty(priors, moved)[1]) / size)

        terms = [*here.information, *(prior.blocks for prior in priors)]
        self._sparsity = sparsity
        self._blocks = Arrow(sparsity, [*terms, _lost(times_information, terms, sparsity)])
        most = min(MOST_DIRECTIONS, len(sparsity.free))
        self._directions, self._excess = _lanczos(times_information, self._blocks, len(x), most)

    def covariance(self, index: Ints) -> Floats:
        directions = self._directions[index]
        correction: Floats = directions * self._excess @ directions.mT
        return self._blocks.covariance(index) + correction

    def square(self, gradients: Floats) -> Floats:
        """See `Dense.square`. The whole outer product is too large, so this is part of the Newton steps'."""
        sparsity = self._sparsity
        steps = np.zeros((sparsity.size + 1, len(gradients)))
        steps[:-1] = self._directions * self._excess @ (gradients @ self._directions).T
        steps[:-1] += np.array([self._blocks.solve(gradient) for gradient in gradients]).T
        of_items = np.zeros((len(steps), sparsity.width))
        of_items[sparsity.members] = steps[sparsity.members] @ steps[sparsity.members].mT
        return np.hstack([of_items, steps @ steps[sparsity.shared].T])

    def sandwich(self, squares: Floats | float, priors: Sequence[Prior]) -> Bordered:
        """See `Dense.sandwich`."""
        return Bordered(self._sparsity, squares + self.square(_roots(priors, self._sparsity.size)))

    def calibrated_sandwich(
        self, squares: Floats, simple: Floats | float, priors: Sequence[Prior]
    ) -> Bordered:
        """`sandwich`, then `Bordered.calibrated` by the `simple` squares of independent people."""
        sparsity, of_priors = self._sparsity, self.sandwich(0.0, priors).entries
        return Bordered(sparsity, squares + of_priors).calibrated(
            self, Bordered(sparsity, simple + of_priors)
        )


def _lanczos(
    times_information: Callable[[Floats], Floats], blocks: Arrow, size: int, most: int
) -> tuple[Floats, Floats]:
    """Directions, as columns, and by what share the variance along each exceeds that under the `blocks`."""
    directions, duals, images = np.zeros((3, most, size))
    dual: Floats = np.random.default_rng(0).standard_normal(size)
    largest = []
    for k in range(most):
        for _ in range(2):  # once leaves too much rounding error
            dual = dual - (directions @ dual) @ duals
        direction = blocks.solve(dual)
        length = np.sqrt(direction @ dual)
        directions[k], duals[k] = direction / length, dual / length
        dual = images[k] = times_information(directions[k])
        values, vectors = np.linalg.eigh(directions[: k + 1] @ images[: k + 1].T)
        excess = 1 / np.maximum(values, RIDGE) - 1
        largest.append(excess[:WATCHED].sum())
        if k + 1 >= DIRECTIONS and largest[-1] <= SETTLED * largest[-1 - WATCHED]:
            break
    return directions[: len(excess)].T @ vectors, excess


def _lost(
    times_information: Callable[[Floats], Floats], terms: Sequence[Blocks], sparsity: Sparsity
) -> Blocks:
    """What to add to each item's block of `terms`, which take abilities as known, to get the observed one.

    All items are probed at once, with random signs, so that their effects on one another mostly cancel.
    """
    members, identity = sparsity.members, np.eye(sparsity.width)
    known = sparsity.gather(terms)[members][..., : sparsity.width]
    root = np.linalg.cholesky(known + identity * (RIDGE + 1e-11 * known))
    whiten, rng = np.linalg.inv(root), np.random.default_rng(0)
    shares = np.zeros_like(known)
    rounds = _rounds(sparsity)
    for offset in np.tile(np.arange(sparsity.width), rounds):
        signs, probe = rng.choice([-1.0, 1.0], (len(members), 1)), np.zeros(sparsity.size + 1)
        probe[members] = signs * whiten[:, offset]
        shares[:, offset] += signs * np.append(times_information(probe[:-1]), 0.0)[members] / rounds
    shares = shares @ whiten.mT
    values, vectors = np.linalg.eigh((shares + shares.mT) / 2)
    loadings, exists = root @ vectors, members < sparsity.size
    change = loadings * (values.clip(*KEPT) - 1)[:, None] @ loadings.mT
    return np.where(exists, members, members[:, :1] % sparsity.size), change * exists[:, None] * exists[
        ..., None
    ]


def _rounds(sparsity: Sparsity) -> int:
    """The fewer the items, the less their effects cancel, and the more probes are averaged."""
    return -(-PROBED_ITEMS // len(sparsity.members))


def _roots(priors: Sequence[Prior], size: int) -> Floats:
    """Gradients whose outer products add up to the priors' precision, or to a sketch of it."""
    roots = [(np.linalg.cholesky(p.precision).T @ p.contrasts).reshape(-1, p.index.shape[1]) for p in priors]
    ends = np.cumsum([len(prior.index) * len(root) for prior, root in zip(priors, roots, strict=True)])
    rows, signs = sketched(np.arange(ends[-1]), np.ones(ends[-1]))
    gradients = np.zeros((rows.max() + 1, size))
    for prior, root, of_items, sign in zip(
        priors, roots, np.split(rows, ends), np.split(signs, ends), strict=False
    ):
        shape = len(prior.index), len(root), 1
        np.add.at(gradients, (of_items.reshape(shape), prior.index[:, None]), sign.reshape(shape) * root)
    return gradients
