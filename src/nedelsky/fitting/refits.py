"""Fits a model again under each replicate's weights."""

from typing import cast

from nedelsky import progress
from nedelsky.arrays import Floats
from nedelsky.engine.patterns import PackedPatterns
from nedelsky.fitting.estimate import FINE, Estimate
from nedelsky.fitting.replication import Replicates

# The most that unfinished refits may add to any variance, as a share of it.
REFIT_ERROR = 0.01


def refitted(estimate: Estimate, replicates: Replicates) -> tuple[Floats, list[str]]:
    """The replicates' departures. Each is refitted from the full estimate, with the same priors."""
    tolerance = REFIT_ERROR / (replicates.count * replicates.multiplier)

    def refit(weights: Floats) -> Estimate:
        with progress.listening(lambda _stage, _share: None):
            start = estimate.on(cast(PackedPatterns, estimate.patterns).reweighted(weights))
            return start.maximised(tolerance, FINE).finished()

    others, failures = [], 0
    for found in map(refit, replicates):
        others.append(found.x)
        failures += not found.converged
        progress.report("Replicates", len(others) / replicates.count)
    note = f"{failures} of the replicates did not converge, so treat the standard errors with caution."
    return replicates.departures(refit(replicates.full).x, others), [note] if failures else []
