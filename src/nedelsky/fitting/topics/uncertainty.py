"""The uncertainty of the topics' distribution.

The items are taken as known, and every mean and SD as free. That stands for the uncertainty of each topic's
origin and unit, which is nearly all that the items add. The parameters are the covariance's own entries, so
that a correlation keeps its error when its estimate is 1.
"""

from dataclasses import dataclass

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.covariance import Dense, assemble
from nedelsky.engine.layout import Layout
from nedelsky.engine.priors import Prior
from nedelsky.engine.propagation import Integrals
from nedelsky.engine.sandwich import sketched, sum_squares, totals_of
from nedelsky.fitting.survey import Survey
from nedelsky.fitting.topics.estimation import Point, curvatures_of
from nedelsky.fitting.topics.traits import MEANS, PRIOR_SDS, SLOPES, Traits, covariance_information

ENTRIES = "topic_covariance"
# About what the prior on the correlations amounts to, for an entry of the covariance of traits of SD 1.
ENTRY_SD = 0.35
# The outer product of the gradients gets half the say at this many people to an entry. Fisher's has the rest.
PEOPLE_AN_ENTRY = 10


@dataclass(frozen=True, eq=False)
class TraitErrors:
    """The estimates `x` of `MEANS`, `SLOPES` and `ENTRIES`, and their `covariance`, if that was wanted."""

    layout: Layout
    x: Floats
    covariance: Dense | None

    @classmethod
    def of(cls, point: Point, survey: Survey) -> TraitErrors:
        """In the form that the `survey` names. Replicates are taken to first order."""
        problem = point.problem
        named = problem.layout.named(point.x)
        matrix = problem.traits.normals(named).covariance
        lower = np.where(np.tri(len(matrix), dtype=bool), matrix, np.nan)
        parameters = {MEANS: named[MEANS], SLOPES: named[SLOPES], ENTRIES: lower}
        layout = Layout(parameters, {}, {})
        covariance = _covariance(point, layout, survey) if survey.se_method else None
        return cls(layout, layout.vector(parameters), covariance)

    @property
    def entries(self) -> Ints:
        """Topics by topics: the position of each entry of the covariance."""
        at = self.layout.positions[ENTRIES]
        return np.asarray(np.maximum(at, at.T))


def _covariance(point: Point, layout: Layout, survey: Survey) -> Dense:
    problem, at = point.problem, layout.positions
    traits, weights, entries = problem.traits, problem.weights, at[ENTRIES][at[ENTRIES] >= 0]
    normals = traits.normals(problem.layout.named(point.x))
    # Each entry below the diagonal stands in two places.
    places = 1.0 * (np.maximum(at[ENTRIES], at[ENTRIES].T).reshape(-1, 1) == entries)

    def of_run(who: slice, found: Integrals) -> tuple[Floats, ...]:
        curvatures, stretches = curvatures_of(found), normals.stretches[who]
        of_groups = np.zeros((len(traits.stretches), *normals.covariance.shape))
        np.add.at(of_groups, traits.groups[who], curvatures * weights[who, None, None])
        by_entry = stretches[:, None] * found.by_covariance.reshape(len(stretches), -1) @ places
        return (
            found.by_mean,
            by_entry,
            of_groups,
            covariance_information(curvatures, weights[who] * stretches**2),
        )

    runs = problem.sheets.integrals(problem.sheets.prob(point.x), normals, of_run, problem.sites)[0]
    by_mean, by_entry = (np.concatenate([run[k] for run in runs]) for k in (0, 1))
    of_groups, fisher = (np.sum([run[k] for run in runs], axis=0) for k in (2, 3))
    # One typical person more keeps a tiny group's information positive.
    sizes = traits.by_group(weights[:, None])[..., None]
    typical = (of_groups + of_groups.sum(0) / sizes.sum()) / (sizes + 1)
    trust = 1 / (1 + PEOPLE_AN_ENTRY * len(entries) / np.count_nonzero(weights))
    of_entries = trust * (by_entry.T * weights @ by_entry) + (1 - trust) * (places.T @ fisher @ places)

    sds = {**PRIOR_SDS, ENTRIES: ENTRY_SD * float(np.diag(normals.covariance).mean())}
    priors = [Prior.independent(index, 0.0, sds[name]) for name, index in at.items() if index.size]
    terms = [traits.of_means(layout, weights, typical), (entries[None], of_entries[None])]
    information = assemble([*terms, *(prior.blocks for prior in priors)], layout.size)
    inverse = Dense.inverting(information, np.arange(layout.size))
    if not survey.is_robust:
        return inverse
    return inverse.sandwich(_scatter(layout, traits, survey, by_mean, by_entry), priors)


def _scatter(layout: Layout, traits: Traits, survey: Survey, by_mean: Floats, by_entry: Floats) -> Floats:
    """The variance of the gradient under the sample's design."""

    def gradients(persons: Ints) -> Floats:
        of_means = np.zeros((len(persons), *layout.positions[MEANS].shape))
        of_means[np.arange(len(persons)), traits.groups[persons]] = by_mean[persons]
        of_slopes = traits.covariates[persons, :, None] * by_mean[persons, None]
        return np.hstack(
            [each.reshape(len(persons), -1) for each in (of_means, of_slopes, by_entry[persons])]
        )

    def total(weights: Floats) -> Floats:
        weighted = by_mean * weights[:, None]
        parts = traits.by_group(weighted), traits.covariates.T @ weighted, weights @ by_entry
        return np.concatenate([part.ravel() for part in parts])

    if replicates := survey.replicates:
        departures = replicates.departures(total(replicates.full), map(total, replicates))
        return np.asarray(departures.T @ departures)
    units, weights = sketched(survey.units, survey.leveraged)
    return sum_squares(units, weights, totals_of(gradients), lambda rows: rows.T @ rows)
