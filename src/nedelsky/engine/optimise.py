"""Maximises the penalised likelihood by preconditioned L-BFGS.

The preconditioner, renewed as the search goes, is the information that each item would have if abilities were
known. It handles the ill-conditioning within items. That leaves to the secant pairs the few directions in
which all items move together, which are what make EM slow.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from nedelsky import progress
from nedelsky.arrays import Floats
from nedelsky.engine.arrow import Arrow, Blocks, Sparsity
from nedelsky.engine.covariance import Dense, assemble
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.priors import Prior, penalty

MEMORY = 30
MOST_STEPS = 1000
MOST_HALVINGS = 30
# Each item is damped so that its own step is shorter than this. Otherwise one item whose optimum lies at
# infinity would use up the whole step. The damping vanishes with the gradient.
ITEM_REACH = 3.0
LONGEST_STEP = 1.5
# The preconditioner is renewed when some parameter has moved this far, or after this many steps.
RENEWAL_DISTANCE, RENEWAL_STEPS = 0.3, 5
SLIVER = 0.003
# One preconditioner serves numbers of people whose logarithms are this close.
ALIKE = 0.2
# The relative error of a log-likelihood: a step that loses less than this is not held against the search.
ROUNDING = 1e-14


class SecantPair(NamedTuple):
    """A step, and the fall in the gradient along it."""

    step: Floats
    change: Floats


class Evaluated(Protocol):
    """What the search needs to know of a point. See `Evaluation`."""

    @property
    def x(self) -> Floats: ...
    @property
    def loglik(self) -> float: ...
    @property
    def gradient(self) -> Floats: ...
    @property
    def information(self) -> list[Blocks]: ...


class Optimum[Point](NamedTuple):
    evaluation: Point
    converged: bool


@dataclass(frozen=True)
class LBFGS:
    """A search. Its estimate of the Hessian also serves for another grid, other priors or more people.

    Attributes:
        information: An estimate of the observed information, to use as the preconditioner.
        inverse: That preconditioner, inverted once, where proper priors make damping needless.
    """

    sparsity: Sparsity
    information: Floats | None = None
    history: deque[SecantPair] = field(default_factory=lambda: deque(maxlen=MEMORY))
    inverse: Dense | None = None

    @classmethod
    def from_information(
        cls, sparsity: Sparsity, here: Evaluation, information: Floats, priors: Sequence[Prior]
    ) -> LBFGS:
        """Precondition by `information`. A sliver of the items' covers what a sample happened to miss."""
        return cls(sparsity, information + SLIVER * assemble(here.information, len(information)))._inverted(
            priors
        )

    def scaled(self, factor: float, priors: Sequence[Prior]) -> LBFGS:
        """A copy for `factor` times as many people."""
        history = deque((SecantPair(step, factor * change) for step, change in self.history), MEMORY)
        if self.information is None or abs(np.log(factor)) < ALIKE:
            return replace(self, history=history)
        return LBFGS(self.sparsity, factor * self.information, history)._inverted(priors)

    def _inverted(self, priors: Sequence[Prior]) -> LBFGS:
        if self.information is None or any(prior.slack for prior in priors):
            return self
        matrix = self.information + assemble((prior.blocks for prior in priors), len(self.information))
        return replace(self, inverse=Dense.inverting(matrix, self.sparsity.free))

    def maximise[Point: Evaluated](
        self,
        evaluate: Callable[[Floats], Point],
        here: Point,
        priors: Sequence[Prior],
        tolerance: float,
        within: Callable[[Point], bool] = lambda here: True,
        noise: float = 0.0,
    ) -> Optimum[Point]:
        """Stop when `g' H^-1 g`, twice the gain that a Newton step promises, is below `tolerance`.

        Also stop, unconverged, on leaving the region `within` which `evaluate` is accurate. A step may
        seem to lose as much as the `noise` in the log-likelihood.
        """
        x = here.x
        cost, of_penalty = penalty(priors, x)
        value, gradient = here.loglik - cost, here.gradient - of_penalty
        pairs = deque(_with_priors(self.history, priors), maxlen=MEMORY)
        staleness = np.inf
        for _ in range(MOST_STEPS):
            if staleness >= 1:
                preconditioner, staleness = self._preconditioner(here, priors, gradient), 0.0
            direction = _direction(gradient, preconditioner, pairs)
            decrement = float(gradient @ direction)
            if decrement < tolerance:
                return Optimum(here, converged=True)
            # The Newton decrement falls geometrically, from about 1e4 to about 1e-6.
            progress.report("Fitting", min(max((4 - np.log10(decrement)) / 10, 0.0), 1.0))

            step = direction * min(1.0, LONGEST_STEP / np.abs(direction).max())
            for _ in range(MOST_HALVINGS):
                there = evaluate(x + step)
                cost, of_penalty = penalty(priors, x + step)
                gain, slope = there.loglik - cost - value, float(gradient @ step)
                if gain >= 1e-4 * slope - ROUNDING * abs(value) - noise:
                    break
                step = step * (max(0.5 * slope / (slope - gain), 0.1) if np.isfinite(gain) else 0.1)
            else:
                break
            self.history.append(SecantPair(step, here.gradient - there.gradient))
            pairs.append(SecantPair(step, gradient - (there.gradient - of_penalty)))
            here, x, value, gradient = there, x + step, value + gain, there.gradient - of_penalty
            staleness += np.abs(step).max() / RENEWAL_DISTANCE + 1 / RENEWAL_STEPS
            if not within(here):
                break
        return Optimum(here, converged=False)

    def _preconditioner(self, here: Evaluated, priors: Sequence[Prior], gradient: Floats) -> Arrow | Dense:
        if self.inverse:
            return self.inverse
        damping, terms = self.sparsity.block_norms(gradient) / ITEM_REACH, [prior.blocks for prior in priors]
        if self.information is None:
            return Arrow(self.sparsity, [*here.information, *terms], damping)
        matrix = self.information + assemble(terms, len(gradient)) + np.diag(damping)
        return Dense.inverting(matrix, self.sparsity.free)


def _with_priors(pairs: Sequence[SecantPair], priors: Sequence[Prior]) -> list[SecantPair]:
    if not pairs:
        return []
    steps, changes = (np.array(column) for column in zip(*pairs, strict=True))
    for index, curvature in (prior.blocks for prior in priors):
        np.add.at(changes.T, index, (steps[:, index] @ curvature).transpose(1, 2, 0))
    return list(map(SecantPair, steps, changes, strict=True))


def _direction(gradient: Floats, preconditioner: Arrow | Dense, pairs: Sequence[SecantPair]) -> Floats:
    usable = [(step, change, curvature) for step, change in pairs if (curvature := step @ change) > 0]
    direction, shares = gradient.copy(), []
    for step, change, curvature in reversed(usable):
        shares.append(step @ direction / curvature)
        direction -= shares[-1] * change
    direction = preconditioner.solve(direction)
    for (step, change, curvature), share in zip(usable, reversed(shares), strict=True):
        direction += (share - change @ direction / curvature) * step
    return direction
