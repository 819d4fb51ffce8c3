"""Chooses the form of the standard errors, and carries them over to the figures that users see."""

from collections.abc import Callable, Mapping

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.covariance import Corrected, Covariance, Dense, assemble, information
from nedelsky.errors import InputError
from nedelsky.fitting.estimate import Estimate

FORMS = ("observed", "outer-product")
# Beyond this many parameters the whole information matrix costs more than it is worth.
DENSE_LIMIT = 3000
# Standard errors need fewer digits than estimates, and so fewer nodes.
SPACING = np.array([1.5, 1.5])
STEP = 1e-6


def covariance(estimate: Estimate, form: str) -> tuple[Covariance, list[str]]:
    """The inverse of the information plus the priors' precision, and notes on how it was found."""
    estimate = estimate.regridded(SPACING)
    structure, here = estimate.structure, estimate.evaluation
    size, n_persons = len(structure.pattern.free), len(estimate.sheets.weights)
    if form == "outer-product" and size >= min(n_persons, DENSE_LIMIT):
        raise InputError(
            f"Outer-product standard errors need more people than parameters, and under {DENSE_LIMIT:,} "
            f"parameters. This fit has {n_persons:,} people and {size:,} parameters: use --se observed."
        )
    if size > DENSE_LIMIT:
        note = (
            f"With {size:,} parameters, standard errors use each item's own information, corrected for the "
            "uncertainty of the ability scale, in place of the whole matrix."
        )
        return Corrected(estimate.at, here, estimate.priors, structure.pattern), [note]
    matrix = information(here, estimate.sheets, observed=form == "observed")
    matrix += assemble((prior.blocks for prior in estimate.priors), len(matrix))
    return Dense.inverting(matrix, structure.pattern.free), []


def with_errors(
    figures: Callable[[Floats], Mapping[str, Floats]], x: Floats, index: Ints, spread: Covariance | None
) -> dict[str, Floats]:
    """`figures(x[index])`, each followed by its standard error by the delta method (NaN without `spread`).

    Each row of every figure must depend only on that row of `index`.
    """
    values = figures(x[index])
    errors = {name: np.full_like(value, np.nan) for name, value in values.items()}
    if spread is not None:
        moved = [figures(x[index] + step) for step in STEP * np.eye(index.shape[1])]
        among = spread.covariance(index)
        for name, value in values.items():
            slopes = np.stack([figure[name] - value for figure in moved], axis=-1) / STEP
            errors[name] = np.sqrt(np.einsum("b...p,bpq,b...q->b...", slopes, among, slopes).clip(0.0))
    return {
        key: array for name in values for key, array in [(name, values[name]), (f"{name}_se", errors[name])]
    }
