"""Finds a fit's standard errors, and carries them over to the figures that users see."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.blockwise import Corrected
from nedelsky.engine.covariance import Covariance, Dense, Transformed, Widened, add_blocks
from nedelsky.engine.information import information, outer_product_serves
from nedelsky.engine.layout import Layout
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.optimise import LBFGS
from nedelsky.engine.patterns import PackedPatterns
from nedelsky.engine.priors import Prior
from nedelsky.engine.sandwich import gradient_totals, sketched, sum_squares
from nedelsky.errors import InputError
from nedelsky.fitting import hyperparameters
from nedelsky.fitting.estimate import Estimate
from nedelsky.fitting.refits import refitted
from nedelsky.fitting.survey import OBSERVED, OUTER_PRODUCT, Survey
from nedelsky.models.base import SCALE
from nedelsky.models.shrinkage import Means
from nedelsky.population import LOG_SD, MEAN, NAMES

# Beyond this many parameters the whole information matrix costs more than it is worth.
DENSE_LIMIT = 3000
# Where most of them are the groups', the items are too few for the block form to be quick, and the limit is:
DENSE_LIMIT_OF_GROUPS = 5000
# Standard errors need fewer digits than estimates, and so fewer nodes.
SPACING = np.array([1.5, 1.6, 1.7])
STEP = 1e-6
# Nobody's gradient moves a parameter that the data do not determine, so a sandwich would call it exact.
# Counting a prior this wide gives it a huge error, and leaves the others as they are.
VAGUE = 100.0


class Errors(NamedTuple):
    """The estimates' covariance, its method, and notes on how it was found."""

    covariance: Covariance | None = None
    se_method: str | None = None
    notes: Sequence[str] = ()


def standard_errors(estimate: Estimate, survey: Survey) -> Errors:
    """By the method that the `survey` names."""
    if survey.se_method is None:
        return Errors()
    fitted, estimate = estimate, hyperparameters.for_errors(estimate)
    coarse, sparsity, notes = estimate.regridded(SPACING), estimate.marginal.sparsity, list(survey.notes())
    here, size, n_persons = coarse.evaluation, len(sparsity.free), int((survey.weights > 0).sum())
    if survey.se_method == OUTER_PRODUCT and size >= min(n_persons, DENSE_LIMIT):
        raise InputError(
            f"Outer-product standard errors need more people than parameters, and under {DENSE_LIMIT:,} "
            f'parameters. This fit has {n_persons:,} people and {size:,} parameters: use `se="observed"`.'
        )
    inverse: Corrected | Dense
    se_method = OUTER_PRODUCT if survey.se_method == OUTER_PRODUCT else OBSERVED
    of_groups = sum(estimate.marginal.parameters[name].size for name in NAMES)
    if size > (DENSE_LIMIT_OF_GROUPS if of_groups > size / 2 else DENSE_LIMIT):
        notes.append(
            f"With {size:,} parameters, standard errors use each item's own information, corrected for the "
            "uncertainty of the ability scale, in place of the whole matrix."
        )
        inverse = Corrected(coarse.at, here, estimate.priors, sparsity)
    else:
        if not survey.is_named and outer_product_serves(here.table, n_persons, size):
            se_method = OUTER_PRODUCT
            notes.append(
                f"With {n_persons:,} people, standard errors take the information from the outer product of "
                "their gradients, which is quicker. Name a form with `se` to use the observed information."
            )
        matrix = information(here, estimate.patterns, observed=se_method == OBSERVED)
        if survey.replicates:
            optimiser = LBFGS.from_information(fitted.marginal.sparsity, here, matrix, fitted.priors)
            fitted = replace(fitted, optimiser=optimiser)
        inverse = Dense.inverting(
            add_blocks((prior.blocks for prior in estimate.priors), matrix), sparsity.free
        )
    if not survey.is_robust:
        return Errors(_on_reported_scale(inverse, estimate), se_method, notes)

    vague = [] if estimate.settings.priors else [Prior.independent(sparsity.free, 0.0, VAGUE)]
    priors = [*estimate.priors, *vague]
    if survey.replicates:
        departures, remarks = refitted(fitted, survey.replicates)
        of_priors = _on_reported_scale(inverse.sandwich(0.0, priors), estimate)
        return Errors(Widened(of_priors, departures), survey.se_method, notes + remarks)
    work = partial(_squares, here, survey.units, survey.leveraged, float(survey.weights.sum()), inverse)
    squares, simple = estimate.patterns.total(work)
    sandwich = (
        inverse.calibrated_sandwich(squares, simple, priors)
        if isinstance(inverse, Corrected)
        else inverse.sandwich(squares, priors)
    )
    return Errors(_on_reported_scale(sandwich, estimate), survey.se_method, notes)


def _on_reported_scale(covariance: Covariance, estimate: Estimate) -> Covariance:
    """Where the items set the scale, the reference group is uncertain. This moves its error to the rest."""
    marginal, x = estimate.marginal, estimate.x
    if marginal.means is not Means.SET_SCALE or marginal.held:
        return covariance
    moved = [marginal.rescaled(x, STEP, 1.0), marginal.rescaled(x, 0.0, np.exp(STEP))]
    return Transformed(covariance, marginal.origin_and_unit, (np.array(moved) - x).T / STEP)


def with_link_error(
    covariance: Covariance | None, layout: Layout, x: Floats, errors: tuple[float, float]
) -> Covariance | None:
    """With errors in the reported scale's origin and log unit, which move all means, and all SDs, alike."""
    if covariance is None:
        return None
    departures = np.zeros((2, len(x)))
    departures[0, layout.positions[MEAN][:, 0]] = errors[0] / np.exp(layout.named(x).get(SCALE, 0.0))
    departures[1, layout.positions[LOG_SD][:, 0]] = errors[1]
    return Widened(covariance, departures)


def _squares(
    here: Evaluation,
    units: Ints,
    weights: Floats,
    everyone: float,
    inverse: Corrected | Dense,
    patterns: PackedPatterns,
) -> tuple[Floats, Floats | float]:
    """The sandwich's meat; and, if its bread is approximate, the meat of independent people."""
    persons = slice(patterns.first, patterns.first + len(patterns.weights))
    # The people's gradients balance the priors' pull, so their mean is not 0.
    totals = gradient_totals(here, patterns, here.gradient / everyone)
    if isinstance(inverse, Dense):
        return sum_squares(units[persons], weights[persons], totals, inverse.square), 0.0
    real = sketched(units[persons], weights[persons])
    independent = sketched(np.arange(len(patterns.weights)), np.sqrt(patterns.weights))
    return sum_squares(*real, totals, inverse.square), sum_squares(*independent, totals, inverse.square)


def with_errors(
    figures: Callable[[Floats], Mapping[str, Floats]], x: Floats, index: Ints, covariance: Covariance | None
) -> dict[str, Floats]:
    """`figures(x[index])`, each followed by its standard error by the delta method, or else NaN.

    Each row of every figure must depend only on that row of `index`.
    """
    values = figures(x[index])
    errors = {name: np.full_like(value, np.nan) for name, value in values.items()}
    if covariance is not None:
        moved = [figures(x[index] + step) for step in STEP * np.eye(index.shape[1])]
        among = covariance.covariance(index)
        for name, value in values.items():
            slopes = np.stack([figure[name] - value for figure in moved], axis=-1) / STEP
            errors[name] = np.sqrt(np.einsum("b...p,bpq,b...q->b...", slopes, among, slopes).clip(0.0))
    return {
        key: array for name in values for key, array in [(name, values[name]), (f"{name}_se", errors[name])]
    }
