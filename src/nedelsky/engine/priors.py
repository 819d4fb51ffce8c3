"""Normal priors on contrasts of parameters, and learning their widths from the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.arrow import Arrow, Blocks, Sparsity

# The widths that a model states count as this many observed items, so that short tests stay near them.
STATED_WEIGHT = 4.0
ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Prior:
    """For each block and each draw, `contrasts[draw] @ x[index[block]]` is normal.

    Attributes:
        index: Blocks by parameters.
        contrasts: Draws by dimensions by parameters.
        sd: The stated SD of each dimension.
        mean: The mean of each dimension.
        pool: Priors that name the same pool learn one covariance together. Without one it stays as stated.
        learnt: That covariance.
        slack: The prior is flat this far on either side of the mean, and adds no information.
    """

    index: Ints
    contrasts: Floats
    sd: Floats
    mean: Floats | float = 0.0
    pool: str | None = None
    learnt: Floats | None = None
    slack: float = 0.0

    @classmethod
    def independent(cls, positions: Ints, mean: float, sd: float) -> Prior:
        return cls(positions[positions >= 0].reshape(-1, 1), np.ones((1, 1, 1)), np.array([sd]), mean)

    @cached_property
    def precision(self) -> Floats:
        return np.linalg.inv(np.diag(self.sd**2) if self.learnt is None else self.learnt)

    @cached_property
    def blocks(self) -> Blocks:
        """The second derivative of the penalty."""
        return self.index, (self.contrasts.mT @ self.precision @ self.contrasts).sum(0) * (not self.slack)

    def residuals(self, x: Floats) -> Floats:
        """One row for each block and draw."""
        flat = self.contrasts.reshape(-1, self.index.shape[1])
        residuals = (x[self.index] @ flat.T).reshape(-1, len(self.sd)) - self.mean
        return residuals - residuals.clip(-self.slack, self.slack) if self.slack else residuals


def penalty(priors: Sequence[Prior], x: Floats) -> tuple[float, Floats]:
    """Minus the log prior, up to a constant, and its gradient."""
    value, gradient = 0.0, np.zeros_like(x)
    for prior in priors:
        residuals = prior.residuals(x)
        pull = residuals @ prior.precision
        value += 0.5 * float(np.vdot(residuals, pull))
        local = pull.reshape(len(prior.index), -1) @ prior.contrasts.reshape(-1, prior.index.shape[1])
        gradient += np.bincount(prior.index.ravel(), local.ravel(), len(x))
    return value, gradient


def learn(
    priors: Sequence[Prior], x: Floats, gradient: Floats, information: Sequence[Blocks], sparsity: Sparsity
) -> list[Prior]:
    """Empirical Bayes: move each pool's covariance towards the one that makes the data likeliest.

    The log-likelihood is taken as quadratic around `x`, with this gradient and information, so no pass over
    the people is needed.
    """
    priors = list(priors)
    for _ in range(ROUNDS):
        posterior = Arrow(sparsity, [*information, *(prior.blocks for prior in priors)])
        mode = x + posterior.solve(gradient - penalty(priors, x)[1])
        pools = {prior.pool: [p for p in priors if p.pool == prior.pool] for prior in priors if prior.pool}
        learnt = {name: _covariance(pool, mode, posterior) for name, pool in pools.items()}
        priors = [replace(prior, learnt=learnt[prior.pool]) if prior.pool else prior for prior in priors]
    return priors


def _covariance(pool: Sequence[Prior], mode: Floats, posterior: Arrow) -> Floats:
    """MacKay's update: the scatter of the estimates, over the number of them that the data determine."""
    scatter = STATED_WEIGHT * np.diag(pool[0].sd ** 2)
    determined = STATED_WEIGHT * pool[0].precision
    for prior in pool:
        residuals = prior.residuals(mode)
        scatter += residuals.T @ residuals
        uncertainty = (prior.contrasts @ posterior.covariance(prior.index).sum(0) @ prior.contrasts.mT).sum(0)
        determined += len(residuals) * prior.precision - prior.precision @ uncertainty @ prior.precision
    # At the optimum, `determined` equals `precision @ scatter @ precision`. The step solves
    # `step @ determined @ step = scatter` for the covariance, which keeps it symmetric and positive.
    root = np.linalg.cholesky(scatter)
    values, vectors = np.linalg.eigh(root.T @ determined @ root)
    half: Floats = root @ vectors * values**-0.25
    return half @ half.T
