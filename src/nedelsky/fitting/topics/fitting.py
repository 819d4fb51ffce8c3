"""Sets up the model of the topics for a fit's own sheets, and makes its tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats
from nedelsky.data import Responses
from nedelsky.engine.grid import Axis
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.priors import Prior
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.survey import Survey
from nedelsky.fitting.topics.estimation import REACH, Point, TopicProblem, solve
from nedelsky.fitting.topics.model import (
    TopicModel,
    Topics,
    item_parameters,
    stretches_of,
    topic_names,
    topic_numbers,
)
from nedelsky.fitting.topics.tied import by_topic
from nedelsky.fitting.topics.traits import (
    LOG_SDS,
    MEANS,
    ROOT,
    Traits,
    covariance_of,
    starting_traits,
    trait_priors,
    usual_covariance,
)
from nedelsky.fitting.topics.uncertainty import TraitErrors
from nedelsky.fitting.uncertainty import with_errors
from nedelsky.lanes import WIDTH
from nedelsky.missing import RULES
from nedelsky.models import shrinkage
from nedelsky.models.base import SCALE
from nedelsky.models.measurement import MEANS as ITEM_MEANS
from nedelsky.text import listed


@dataclass(frozen=True, eq=False)
class TopicFit:
    """The topics of an `overall` model that was fitted to these sheets.

    Attributes:
        survey: The people, with the weights that the overall fit used.
        reference: The group that sets the scale.
        unlinked: Whether each group is off that scale.
        anchors: Whether each item keeps an earlier exam's parameters.
        learnt: The covariances of the items' priors, by pool.
    """

    overall: FittedModel
    data: Responses
    survey: Survey
    reference: int
    unlinked: Bools
    anchors: Bools
    learnt: Mapping[str | None, Floats | None]

    def topics(self, plain: FittedModel) -> tuple[Topics, list[str]]:
        """The estimates, and notes on them.

        A remainder (see `TiedSheets`) belongs to the overall items, so they cannot be fitted beside it.
        They are moved as far as those of the `plain` model move, which has a fixed rule, and are then held.
        """
        start = _starting(plain)
        point, converged = self._solved(plain, start, self.anchors)
        if plain is not self.overall:
            found = point.named
            moved: Parameters = {
                name: value + found[name] - start[name] for name, value in _starting(self.overall).items()
            }
            point, is_found = self._solved(self.overall, moved, np.ones_like(self.anchors))
            converged &= is_found
        errors = TraitErrors.of(point, self.survey)
        answered = np.column_stack([rows.lengths > 0 for rows in point.problem.sheets.by_topic])
        answered &= self.survey.weights[:, None] > 0
        topics = Topics(
            self._standardised(point),
            self._correlations(errors, answered),
            self._groups(errors, point, answered),
        )
        return topics, list(self._notes(topics, converged=converged))

    @cached_property
    def _held(self) -> tuple[Bools, Bools]:
        """For each topic, whether the reference group sets its origin, and its unit. Else its anchors do."""
        has_origin = np.bincount(topic_numbers(self.overall.test), self.anchors) == 0
        return has_origin, has_origin & (SCALE not in self.overall.parameters)

    @cached_property
    def _standard(self) -> tuple[float, float]:
        """The reference group's overall mean, and the variance that a stretch of 1 stands for."""
        start = _starting(self.overall)
        return float(start[MEANS][self.reference, 0]), float(np.exp(2 * start[LOG_SDS][0]))

    def _standardised(self, point: Point) -> TopicModel:
        """The estimates, on scales where the reference group is in each topic as it is overall."""
        named, (has_origin, has_unit), (mean, variance) = point.named, self._held, self._standard
        units = np.where(has_unit, np.exp(named[LOG_SDS]) / np.sqrt(variance), 1.0)
        origins = np.where(has_origin, named[MEANS][self.reference] - units * mean, 0.0)
        measurement, topics = self.overall.measurement, topic_numbers(self.overall.test)
        found = {name: named[name] for name in item_parameters(self.overall)}
        items = {name: values.copy() for name, values in found.items()}
        for topic, (origin, unit) in enumerate(zip(origins, units, strict=True)):
            rescaled = measurement.rescaled(found, origin, unit)
            for name in measurement.owned:
                items[name][topics == topic] = rescaled[name][topics == topic]
        means = (named[MEANS] - origins) / units
        covariance = covariance_of(named[LOG_SDS] - np.log(units), named[ROOT])
        reach = REACH * np.sqrt(np.outer(point.problem.traits.stretches, np.diag(covariance)))
        step = point.problem.sheets.axis.step / units.min()
        return TopicModel(
            items, means, covariance, Axis.spanning((means - reach).min(), (means + reach).max(), step, WIDTH)
        )

    def _solved(self, overall: FittedModel, start: Parameters, is_held: Bools) -> tuple[Point, bool]:
        """From `start`, with these items held."""
        layout, weights = self._layout(start, is_held), self.survey.weights
        x, centre = layout.vector(start), layout.vector(_starting(overall))
        of_items = shrinkage.priors(overall.measurement, layout, adaptive=False)
        of_items = (replace(prior, learnt=self.learnt.get(prior.pool)) for prior in of_items)
        priors = [*_centred(of_items, x), *trait_priors(layout, centre)]
        means, sds = (each / overall.scale for each in overall.group_priors)
        low, high = (means - REACH * sds).min(), (means + REACH * sds).max()
        axis = Axis.spanning(low, high, overall.grid.theta.step, WIDTH)
        sheets = by_topic(overall, self.data, RULES[overall.missing], layout, x, axis)
        traits = Traits(self.survey.groups, stretches_of(overall), np.zeros((len(weights), 0)))
        return solve(TopicProblem(sheets, traits, weights, x, priors, not is_held.all()))

    def _layout(self, parameters: Parameters, is_held: Bools) -> Layout:
        n_items, owned = len(is_held), self.overall.measurement.owned
        fixed = {name: np.array(True) for name in item_parameters(self.overall)}
        fixed |= {name: is_held.reshape(-1, *[1] * (parameters[name].ndim - 1)) for name in owned}
        groups = np.arange(len(parameters[MEANS]))
        # Items that move leave the scales to the reference group. Held ones set the scales themselves.
        if not is_held.all():
            fixed |= {MEANS: (groups == self.reference)[:, None] & self._held[0], LOG_SDS: self._held[1]}
            fixed |= {part.prefix + ITEM_MEANS: np.array(False) for part in self.overall.measurement.parts}
        return Layout(parameters, dict.fromkeys(owned, np.arange(n_items)) | {MEANS: n_items + groups}, fixed)

    def _correlations(self, errors: TraitErrors, answered: Bools) -> pl.DataFrame:
        names, entries = np.array(topic_names(self.overall.test)), errors.entries
        one, other = np.triu_indices(len(names), 1)
        index = np.column_stack([entries[one, other], entries[one, one], entries[other, other]])
        figures = with_errors(
            lambda v: {"correlation": v[:, 0] / np.sqrt(v[:, 1] * v[:, 2])},
            errors.x,
            index,
            errors.covariance,
        )
        is_known = (answered.T @ answered)[one, other]
        known = {name: np.where(is_known, values, np.nan) for name, values in figures.items()}
        return pl.DataFrame({"topic": names[one], "other": names[other], **known}, nan_to_null=True)

    def _groups(self, errors: TraitErrors, point: Point, answered: Bools) -> pl.DataFrame:
        """The errors allow for the reference group's, since it sets the origin and the unit."""
        names, traits, means = (
            topic_names(self.overall.test),
            point.problem.traits,
            errors.layout.positions[MEANS],
        )
        group, topic = np.indices(means.shape).reshape(2, -1)
        index = np.column_stack([means.ravel(), means[self.reference, topic], errors.entries[topic, topic]])
        origin, variance = self._standard
        has_origin, has_unit = (each[topic] for each in self._held)

        def figures(values: Floats) -> dict[str, Floats]:
            unit = np.where(has_unit, np.sqrt(variance / values[:, 2]), 1.0)
            mean = np.where(has_origin, (values[:, 0] - values[:, 1]) * unit + origin, values[:, 0])
            return {"mean": self.overall.scale * mean}

        estimates = with_errors(figures, errors.x, index, errors.covariance)
        variances = np.where(has_unit, variance, errors.x[index[:, 2]])
        estimates["sd"] = self.overall.scale * np.sqrt(variances * traits.stretches[group])
        sizes = traits.by_group(answered.astype(float)).astype(int).ravel()
        is_unknown = self.unlinked[group] | (sizes == 0)
        estimates["mean_se"][self.survey.unmeasured[group]] = np.nan
        labels = {"group": np.array(self.survey.labels)[group]} if self.survey.labels else {}
        known = {name: np.where(is_unknown, np.nan, values) for name, values in estimates.items()}
        return pl.DataFrame(
            {**labels, "topic": np.array(names)[topic], "n": sizes, **known}, nan_to_null=True
        )

    def _notes(self, topics: Topics, *, converged: bool) -> Iterator[str]:
        if not converged:
            yield "The model of the topics did not converge, so treat their abilities with caution."
        apart = topics.correlations.filter(pl.col("correlation").is_null())
        if pairs := [f"{one} and {other}" for one, other in apart["topic", "other"].iter_rows()]:
            yield f"Nobody answered items of both {listed(pairs)}, so no correlation is given."


def _starting(overall: FittedModel) -> Parameters:
    """Every topic starts as the overall ability, but for their correlations."""
    n_topics, (means, sds) = (
        len(topic_names(overall.test)),
        (each / overall.scale for each in overall.group_priors),
    )
    covariance = usual_covariance(np.full(n_topics, sds[0] / np.sqrt(stretches_of(overall)[0])))
    return item_parameters(overall) | starting_traits(np.tile(means[:, None], n_topics), covariance, 0)


def _centred(priors: Iterator[Prior], x: Floats) -> Iterator[Prior]:
    """The same curvature, about `x`."""
    return (replace(prior, mean=prior.residuals(x) + prior.mean) for prior in priors)
