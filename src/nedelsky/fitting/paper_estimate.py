"""Runs the paper's EM, and hands its estimates over in the engine's terms."""

from dataclasses import replace

import numpy as np

from nedelsky import population
from nedelsky.arrays import distinct_rows
from nedelsky.engine.grid import Grid
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.optimise import LBFGS
from nedelsky.errors import InputError
from nedelsky.fitting.estimate import FINE, Estimate
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.paper_em import MOST_DISTRACTORS, PaperEM, by_laplace, by_quadrature
from nedelsky.fitting.settings import Settings
from nedelsky.fitting.survey import Survey
from nedelsky.models.base import SCALE
from nedelsky.models.measurement import MeasurementModel
from nedelsky.text import listed

INTEGRATORS = {"em": by_quadrature, "em-laplace": by_laplace}
# The spacing of the nodes from which the final ones are chosen, in SDs.
TRIAL_STEP = 0.25
APPROXIMATE = (
    "Laplace's approximation stops short of the maximum likelihood and understates sigma, most of all on a "
    'short test. `estimator="em"` does not.'
)


def by_paper_em(marginal: MarginalModel, survey: Survey, settings: Settings) -> Estimate:
    """The paper's estimates. The engine only evaluates them, for the likelihood and the standard errors."""
    _check(marginal.measurement, settings)
    measurement, start = marginal.measurement, marginal.parameters
    cells, codes = marginal.data.cells, measurement.option_codes.astype(np.int8)
    choices = np.column_stack(
        [np.where(column < 0, -1, code[column]) for code, column in zip(codes, cells.T, strict=True)]
    )
    firsts, sheet = distinct_rows(np.column_stack([choices + 1, survey.groups.astype(np.int16)]))
    weights = np.bincount(sheet, survey.weights).astype(float)
    em = PaperEM(
        measurement.sizes - 1,
        choices[firsts],
        survey.groups[firsts],
        weights,
        INTEGRATORS[settings.estimator],
    )

    zeta, n_groups = start["zeta"].copy(), marginal.n_groups
    exists = ~np.isnan(zeta)
    x, converged = em.solve(np.r_[zeta[exists], np.zeros(n_groups), np.full(n_groups, start[SCALE])])
    zeta[exists], means, log_sds = em.split(x)
    found = start | {
        "zeta": zeta,
        SCALE: np.array(log_sds[0]),
        population.MEAN: means[:, None] / np.exp(log_sds[0]),
        population.LOG_SD: log_sds[:, None] - log_sds[0],
    }
    grid = Grid.spanning(population.bounds(found), TRIAL_STEP * np.exp(found[population.LOG_SD].min(0)))
    patterns = marginal.patterns(survey.groups, survey.weights)
    here = Evaluation.of(marginal.table(grid, marginal.layout.vector(found)), patterns)
    priors, optimiser = marginal.priors(settings), LBFGS(marginal.sparsity)
    if em.integrate is by_laplace:
        marginal = replace(marginal, notes=(*marginal.notes, APPROXIMATE))
    return Estimate(marginal, patterns, settings, here, priors, optimiser, converged).regridded(FINE)


def _check(measurement: MeasurementModel, settings: Settings) -> None:
    name, otherwise = f'`estimator="{settings.estimator}"`', 'Use `estimator="direct"`.'
    if (settings.model, settings.missing, settings.priors) != ("nedelsky", "ignore", False):
        raise InputError(
            f"{name} is the paper's, which fits its plain model to the answers by maximum likelihood. "
            'Give it with `model="nedelsky"` `missing="ignore"` `priors=False`.'
        )
    if scored := [item.name for item in measurement.items if item.scored]:
        raise InputError(f"{name} needs the options chosen, but {listed(scored)} came scored. {otherwise}")
    if (total := (measurement.sizes - 1).sum()) > MOST_DISTRACTORS:
        raise InputError(
            f"{name} takes up to {MOST_DISTRACTORS} distractors, and this test has {total:,}. {otherwise}"
        )
