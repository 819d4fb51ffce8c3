"""The latent regression of all the topics at once, and plausible values from it.

It has the groups and terms of a regression of the overall ability, and holds the topics' items fixed.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from nedelsky import progress
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Responses
from nedelsky.engine.grid import Axis
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.propagation import Integrals
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.survey import CLUSTER, OBSERVED, Survey
from nedelsky.fitting.topics import estimation
from nedelsky.fitting.topics.model import TopicModel
from nedelsky.fitting.topics.tied import by_topic
from nedelsky.fitting.topics.traits import (
    MEANS,
    SLOPES,
    Traits,
    starting_traits,
    trait_priors,
    usual_covariance,
)
from nedelsky.fitting.topics.uncertainty import TraitErrors
from nedelsky.inference.regression.design_variance import HIGHEST_LEVERAGE, absorbed_shares
from nedelsky.inference.regression.draws import at_least
from nedelsky.inference.regression.estimands import Estimands
from nedelsky.inference.regression.estimation import Point
from nedelsky.inference.regression.predictors import means_by
from nedelsky.missing import RULES

# The search starts this far from the fit's correlations towards the usual ones. It could not leave exactly 1.
TOWARDS_USUAL = 0.2
# A mean over a person's cluster is drawn towards 0, which counts as this many people.
TYPICAL_PEOPLE = 5


@dataclass(frozen=True, eq=False)
class TopicRegression:
    """The estimates `point`, for the model of the `overall` regression. Everything is on the grid's scale."""

    overall: Point
    point: estimation.Point
    converged: bool

    @classmethod
    def of(cls, fitted: FittedModel, topics: TopicModel, data: Responses, overall: Point) -> TopicRegression:
        model, weights, n_topics = overall.model, overall.weights, len(topics.covariance)
        variances = np.linalg.inv(model.precisions(overall.x))[:, 0, 0]
        residual, total = (
            np.exp(np.average(np.log(each)[model.groups], weights=weights))
            for each in (variances, model.covariances[:, 0, 0])
        )
        covariance = topics.covariance * residual / total
        usual = usual_covariance(np.sqrt(np.diag(covariance)))
        means, slopes = (
            np.tile(overall.x[at][:, None], n_topics) for at in (model.group_positions[:, 0], model.slopes[0])
        )
        start = starting_traits(means, covariance + TOWARDS_USUAL * (usual - covariance), 0)
        traits = Traits(model.groups, variances / residual, model.predictors.values)
        parameters = topics.parameters | start | {SLOPES: slopes}
        return cls(overall, *_solved(fitted, data, traits, weights, parameters, topics.axis))

    @cached_property
    def answered(self) -> Bools:
        """Persons by topics: whether they have weight, and an answer in that topic."""
        problem = self.point.problem
        lengths = np.column_stack([rows.lengths for rows in problem.sheets.by_topic])
        return np.asarray(lengths * problem.weights[:, None] > 0)

    def unseen(self, groups: Ints) -> Bools:
        """Groups by topics: whether nobody answered."""
        return np.asarray(means_by(groups, self.answered.astype(float), self.overall.weights) == 0)

    def figures(self, estimands: Estimands) -> tuple[Floats, Floats]:
        """Topics by the `terms` of the estimands: the estimates and their standard errors."""
        model, survey, traits = self.overall.model, estimands.survey, self.point.problem.traits
        errors = TraitErrors.of(self._afresh(), survey)
        contrasts = estimands.contrasts[0][:, np.r_[model.group_positions[:, 0], model.slopes[0]]]
        shares = survey.weights * ~estimands.linkage.unknown[survey.groups]
        shares /= shares.sum()
        stretch, at = shares @ traits.stretches[traits.groups], errors.layout.positions
        estimates, variances = np.full((2, len(errors.entries), len(estimands.terms)), np.nan)
        for topic, entry in enumerate(np.diag(errors.entries)):
            means, slopes = at[MEANS][:, topic], at[SLOPES][:, topic]
            deviations = errors.x[means][traits.groups] + traits.covariates @ errors.x[slopes]
            deviations -= shares @ deviations
            explained, residual = shares @ deviations**2, stretch * errors.x[entry]
            index, sd = np.r_[means, slopes, entry], estimands.scale * np.sqrt(residual)
            estimates[topic] = *contrasts @ errors.x[index[:-1]], sd, explained / (explained + residual)
            if errors.covariance is None:
                continue
            jacobian, pulls = np.zeros((len(estimands.terms), len(index))), 2 * shares * deviations
            jacobian[:-2, :-1], jacobian[-2, -1] = contrasts, sd * stretch / (2 * residual)
            of_explained = np.r_[np.bincount(traits.groups, pulls), pulls @ traits.covariates]
            jacobian[-1] = np.r_[residual * of_explained, -explained * stretch] / (explained + residual) ** 2
            variances[topic] = (jacobian @ errors.covariance.covariance(index[None])[0] * jacobian).sum(1)
        unknown = np.zeros(estimates.shape, bool)
        unseen = self.unseen(survey.groups)[estimands.groups].T
        unknown[:, : len(estimands.groups)] = unseen | unseen[:, :1]
        unknown[:, -1] = (unseen & ~estimands.linkage.unknown[estimands.groups]).any(1)
        unknown[:, :-2] |= [estimands.confounded_among(each) for each in self.answered.T]
        unknown[unseen.all(1)] = True
        return np.where(unknown, np.nan, estimates), np.where(unknown, np.nan, np.sqrt(variances.clip(0)))

    def draw(self, survey: Survey, clusters: Ints | None, n: int, rng: np.random.Generator) -> Floats:
        """Topics by persons by draws. Each draw has its own means and slopes. Posteriors are normal."""
        point = self._afresh() if clusters is None else self._within(clusters)
        problem, at = point.problem, point.problem.layout.positions
        index, prob = np.r_[at[MEANS].ravel(), at[SLOPES].ravel()], problem.sheets.prob(point.x)
        root, values = np.linalg.cholesky(_variance(point, survey, clusters, len(index))), []
        for number in range(n):
            x = point.x.copy()
            x[index] += root @ rng.standard_normal(len(index))
            normals = problem.traits.normals(problem.layout.named(x))
            sample = partial(_sampled, rng.standard_normal(normals.means.shape))
            values.append(np.vstack(problem.sheets.integrals(prob, normals, sample, problem.sites)[0]))
            progress.report("Plausible values by topic", (number + 1) / n)
        return np.array(values).T

    def _afresh(self) -> estimation.Point:
        """A pass starts where the last one ended, so one that is to be repeatable needs its own start."""
        return replace(self.point, problem=replace(self.point.problem))

    def _within(self, clusters: Ints) -> estimation.Point:
        """With a term for each topic: how much better than predicted the rest of a person's cluster did."""
        problem = self._afresh().problem
        sheets, traits, named = problem.sheets, problem.traits, problem.layout.named(self.point.x)
        runs = sheets.integrals(sheets.prob(self.point.x), traits.normals(named), lambda _, of: of.by_mean)
        gradients = np.vstack(runs[0]) * (problem.weights > 0)[:, None]
        absorbed = absorbed_shares(self.overall.model, clusters, problem.weights)[clusters, None]
        totals = np.column_stack([np.bincount(clusters, each) for each in gradients.T])[clusters]
        others = np.bincount(clusters, self.answered.any(1))[clusters, None] - self.answered.any(1)[:, None]
        # The regression has taken a share of each person's own gradient out of their cluster's total already.
        terms = (totals - (1 - absorbed) * gradients) / (others + TYPICAL_PEOPLE)
        terms *= (others > 0) & (absorbed < HIGHEST_LEVERAGE)
        terms = terms[:, terms.any(0)]
        terms /= np.sqrt(np.mean(terms**2, axis=0))
        named[SLOPES] = np.vstack([named[SLOPES], np.zeros((terms.shape[1], gradients.shape[1]))])
        traits = replace(traits, covariates=np.hstack([traits.covariates, terms]))
        return _solved(sheets.overall, sheets.data, traits, problem.weights, named, sheets.axis)[0]


def _solved(
    fitted: FittedModel, data: Responses, traits: Traits, weights: Floats, start: Parameters, axis: Axis
) -> tuple[estimation.Point, bool]:
    """From `start`, which has the items too. A mean or slope that no answer tells of stays there."""
    sds = np.sqrt(np.diag(traits.normals(start).covariance))
    centre = starting_traits(start[MEANS], usual_covariance(sds), 0) | {SLOPES: start[SLOPES]}
    owners = dict.fromkeys(fitted.measurement.owned, np.arange(data.n_items))
    owners[MEANS] = data.n_items + np.arange(len(traits.stretches))
    layout = Layout(start, owners, {name: np.array(True) for name in start if name not in centre})
    x, priors = layout.vector(start), trait_priors(layout, layout.vector(start | centre))
    sheets = by_topic(fitted, data, RULES[fitted.missing], layout, x, axis)
    return estimation.solve(estimation.TopicProblem(sheets, traits, weights, x, priors, moves_items=False))


def _variance(point: estimation.Point, survey: Survey, clusters: Ints | None, size: int) -> Floats:
    """Of the means and slopes: the model's, raised wherever the sample scatters more than that says."""
    units = np.arange(len(survey.groups)) if clusters is None else clusters
    forms = (OBSERVED,) if survey.is_simple else (OBSERVED, CLUSTER)
    found = (TraitErrors.of(point, replace(survey, se_method=f, units=units, replicates=None)) for f in forms)
    matrices = [each.covariance.matrix[:size, :size] for each in found if each.covariance]
    return at_least(matrices[0], matrices[-1])


def _sampled(noise: Floats, who: slice, found: Integrals) -> Floats:
    variances, axes = np.linalg.eigh(found.covariances)
    roots = axes * np.sqrt(variances.clip(0))[:, None] @ axes.mT
    return np.asarray(found.means + np.matvec(roots, noise[who]))
