"""Climbs the penalised likelihood until its gradient vanishes.

This is L-BFGS whose starting metric, renewed as it goes, is the information that each item would have if
abilities were known. That metric handles the ill-conditioning within items, and leaves to the secant pairs
the few directions in which all items move together, which are what make EM slow.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nedelsky import progress
from nedelsky.arrays import Floats
from nedelsky.engine.arrow import Arrow, Pattern
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.priors import Prior, penalty

MEMORY = 30
MOST_STEPS = 2000
MOST_HALVINGS = 30
# Each item is damped so that its own step is shorter than this. Otherwise one item whose optimum lies at
# infinity would use up the whole step. The damping vanishes with the gradient.
ITEM_REACH = 3.0
LONGEST_STEP = 1.5
# The relative error of a log-likelihood: a step that loses less than this is not held against the search.
ROUNDING = 1e-14


class Pair(NamedTuple):
    """A step, the fall in the gradient along it, and their product."""

    step: Floats
    change: Floats
    bend: float


class Summit(NamedTuple):
    evaluation: Evaluation
    converged: bool


def climb(
    evaluate: Callable[[Floats], Evaluation],
    here: Evaluation,
    priors: Sequence[Prior],
    pattern: Pattern,
    tolerance: float,
) -> Summit:
    """Stop when `g' H^-1 g`, twice the gain that a Newton step promises, is below `tolerance`."""
    pairs: deque[Pair] = deque(maxlen=MEMORY)
    x = here.table.x
    cost, pull = penalty(priors, x)
    value, gradient = here.loglik - cost, here.gradient - pull
    for _ in range(MOST_STEPS):
        terms = [*here.information, *(prior.blocks for prior in priors)]
        metric = Arrow(pattern, terms, damping=pattern.block_norms(gradient) / ITEM_REACH)
        direction = _direction(gradient, metric, pairs)
        promise = float(gradient @ direction)
        if promise < tolerance:
            return Summit(here, converged=True)
        # The promise falls geometrically, from about 1e4 to about 1e-6.
        progress.report("Fitting", min(max((4 - np.log10(promise)) / 10, 0.0), 1.0))

        step = direction * min(1.0, LONGEST_STEP / np.abs(direction).max())
        for _ in range(MOST_HALVINGS):
            there = evaluate(x + step)
            cost, pull = penalty(priors, x + step)
            gain, slope = there.loglik - cost - value, float(gradient @ step)
            if gain >= 1e-4 * slope - ROUNDING * abs(value):
                break
            step = step * (max(0.5 * slope / (slope - gain), 0.1) if np.isfinite(gain) else 0.1)
        else:
            break
        change = gradient - (there.gradient - pull)
        if (bend := float(step @ change)) > 0:
            pairs.append(Pair(step, change, bend))
        here, x, value, gradient = there, x + step, value + gain, gradient - change
    return Summit(here, converged=False)


def _direction(gradient: Floats, metric: Arrow, pairs: Sequence[Pair]) -> Floats:
    direction, shares = gradient.copy(), []
    for pair in reversed(pairs):
        shares.append(pair.step @ direction / pair.bend)
        direction -= shares[-1] * pair.change
    direction = metric.solve(direction)
    for pair, share in zip(pairs, reversed(shares), strict=True):
        direction += (share - pair.change @ direction / pair.bend) * pair.step
    return direction
