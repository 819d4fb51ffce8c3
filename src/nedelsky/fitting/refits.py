"""Fits a model again under each replicate's weights."""

from typing import cast

import numpy as np

from nedelsky import progress
from nedelsky.arrays import Floats
from nedelsky.engine.likelihood import WholeTable
from nedelsky.engine.patterns import PackedPatterns
from nedelsky.fitting.estimate import EXACT, EXACT_LIMITS, FINE, Estimate
from nedelsky.fitting.replication import Replicates

# The most that unfinished refits may add to any variance, as a share of it.
REFIT_ERROR = 0.01
# The full weights are refitted on the same grid, so most of the quadrature's error cancels in a departure.
SPACING = np.array([1.5])


def refitted(estimate: Estimate, replicates: Replicates) -> tuple[Floats, list[str]]:
    """The replicates' departures. Each is refitted from the full estimate, with the same priors."""
    patterns = cast(PackedPatterns, estimate.patterns)
    exact = float(np.clip(EXACT * len(patterns.weights), *EXACT_LIMITS))
    tolerance = min(REFIT_ERROR / (replicates.count * replicates.multiplier), exact)
    # Windows lose more on a coarse grid, and only `finished` revises imputed scores.
    is_plain = isinstance(estimate.evaluation.table, WholeTable) and not estimate.marginal.rule.imputes
    start = estimate.regridded(SPACING) if is_plain else estimate

    def refit(weights: Floats) -> Estimate:
        with progress.listening(lambda _stage, _share: None):
            found = start.on(patterns.reweighted(weights))
            if not is_plain:
                return found.maximised(tolerance, FINE).finished()
            found = found.maximised(tolerance, SPACING)
            return found.standardised() if estimate.settings.priors else found

    others, failures = [], 0
    for found in map(refit, replicates):
        others.append(found.x)
        failures += not found.converged
        progress.report("Replicates", len(others) / replicates.count)
    note = f"{failures} of the replicates did not converge, so treat the standard errors with caution."
    return replicates.departures(refit(replicates.full).x, others), [note] if failures else []
