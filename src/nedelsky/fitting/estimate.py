"""Finds the optimum: roughly while the grid and the priors settle, then exactly."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nedelsky import population
from nedelsky.arrays import Floats
from nedelsky.engine.grid import Grid
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.optimise import climb
from nedelsky.engine.priors import Prior, learn
from nedelsky.engine.sheets import Sheets
from nedelsky.fitting.structure import Structure

# Tolerances, in units of twice the log-likelihood. The priors' widths are learnt after each rough one.
ROUGH = (3.0, 1.0, 0.3)
EXACT = 1e-6
# Node spacings, in posterior SDs. The quadrature's relative error is about 1e-3, 1e-6 and 1e-8.
COARSE, ADEQUATE, FINE = 1.6, 1.2, 1.0
FIRST_STEP = 0.55
# Without priors a slope can grow without end, and the grid must not follow it.
NARROWEST_STEP = 0.01
MOST_GRIDS = 3
# For a rule whose fixed scores follow from the estimates.
MOST_REVISIONS, SETTLED = 200, 1e-4


@dataclass(frozen=True)
class Estimate:
    structure: Structure
    sheets: Sheets
    evaluation: Evaluation
    priors: list[Prior]
    converged: bool

    def at(self, x: Floats) -> Evaluation:
        return Evaluation.of(self.structure.table(self.evaluation.table.grid, x), self.sheets)


def estimate(structure: Structure, sheets: Sheets, *, shrink: bool) -> Estimate:
    priors = structure.priors(optional=shrink)

    def on(grid: Grid, x: Floats) -> Evaluation:
        return Evaluation.of(structure.table(grid, x), sheets)

    bounds = population.bounds(structure.parameters)
    grid = Grid.spanning(bounds, np.full(len(bounds), FIRST_STEP))
    here = on(grid, structure.layout.vector(structure.parameters))

    for tolerance in ROUGH if shrink else ROUGH[:1]:
        if (wanted := _grid(structure, here, COARSE)).size > grid.size:
            here = on(grid := wanted, here.table.x)
        here = climb(partial(on, grid), here, priors, structure.pattern, tolerance).evaluation
        if shrink:
            priors = learn(priors, here.table.x, here.gradient, here.information, structure.pattern)

    for _ in range(MOST_GRIDS):
        grid = _grid(structure, here, FINE)
        summit = climb(partial(on, grid), on(grid, here.table.x), priors, structure.pattern, EXACT)
        here = summit.evaluation
        if not summit.converged or _grid(structure, here, ADEQUATE).size <= grid.size:
            break
    converged = summit.converged
    for _ in range(MOST_REVISIONS):
        named = structure.layout.named(here.table.x)
        revised = structure.rule.revised(structure.bank, named, grid.nodes[0], here.people.sum(0))
        if all(np.abs(values - named[name]).max() < SETTLED for name, values in revised.items()):
            break
        structure = replace(structure, parameters=named | revised)
        here = on(grid, structure.layout.vector(structure.parameters))
        here, converged = climb(partial(on, grid), here, priors, structure.pattern, EXACT)
    else:
        converged = False

    if shrink:
        here = on(grid, _standardised(structure, here))
    return Estimate(structure, sheets, here, priors, converged)


def _standardised(structure: Structure, here: Evaluation) -> Floats:
    """The same estimates, on the scale where the first group's posteriors have mean 0 and SD 1.

    Maximum likelihood gives that scale by itself. But when items outnumber people, their priors outweigh the
    population's and drag the origin along.
    """
    theta, weights = here.table.grid.nodes[0], here.people[0]
    mean = np.average(theta, weights=weights)
    return structure.reframed(here.table.x, mean, np.sqrt(np.average((theta - mean) ** 2, weights=weights)))


def _grid(structure: Structure, here: Evaluation, spacing: float) -> Grid:
    """The grid that the test's information calls for at these estimates."""
    sds = here.table.grid.posterior_sds(here.table.prob, here.counts, here.people.sum(0))
    bounds = population.bounds(structure.layout.named(here.table.x))
    return Grid.spanning(bounds, np.maximum(spacing * sds, NARROWEST_STEP))
