"""The rows of a regression's table, as functions of its parameters and of the people's weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.fitting.survey import Survey
from nedelsky.inference.regression.estimation import Point
from nedelsky.inference.regression.linkage import Linkage
from nedelsky.inference.regression.predictors import means_by
from nedelsky.inference.regression.reduction import REDUNDANT

TRAITS = ("ability", "propensity")
AVERAGED = ("residual_sd", "r_squared")


@dataclass(frozen=True, eq=False)
class Estimands:
    """The figures that a regression reports. An array of them has all the `terms` of each trait in turn.

    Attributes:
        point, survey, linkage: The fitted regression, the sample's design, and who is on the scale.
        scale: Reported ability, for each unit of the grid.
    """

    point: Point
    survey: Survey
    linkage: Linkage
    scale: float

    @cached_property
    def groups(self) -> Ints:
        """The reference, and then the others in order."""
        reference = self.linkage.reference
        return np.insert(np.delete(np.arange(len(self.point.model.means)), reference), 0, reference)

    @cached_property
    def terms(self) -> list[str]:
        contrasts = [f"group={self.survey.labels[group]}" for group in self.groups[1:]]
        return ["intercept", *contrasts, *self.point.model.predictors.names, *AVERAGED]

    @property
    def averaged(self) -> Ints:
        """The positions of the figures that are averages over the people."""
        return np.arange(len(self._traits) * len(self.terms)).reshape(len(self._traits), -1)[:, -2:].ravel()

    @property
    def in_ability_units(self) -> Bools:
        """All of ability's figures but R^2."""
        return np.arange(len(self._traits) * len(self.terms)) < len(self.terms) - 1

    @cached_property
    def confounded(self) -> Bools:
        """Whether each coefficient can be changed without changing the prediction of anyone on the scale."""
        return self.confounded_among(self._on_scale)

    def confounded_among(self, persons: Bools) -> Bools:
        """The same, if only these people count."""
        model, weights = self.point.model, self.survey.weights * (self._on_scale & persons)
        means = means_by(model.groups, model.predictors.values, weights)
        within = model.predictors.values - means[model.groups]
        values, vectors = np.linalg.eigh(within.T * weights @ within)
        free = vectors[:, values < REDUNDANT * weights.sum()]
        directions = np.zeros((len(self.point.x), free.shape[1]))
        directions[model.slopes[0]], directions[model.group_positions[:, 0]] = free, -means @ free
        contrasts = self.contrasts[0]
        return np.asarray(np.abs(contrasts @ directions).sum(1) > 1e-6 * np.abs(contrasts).max(1))

    @property
    def unidentified(self) -> Bools:
        """Whether the design leaves each of the `terms` unknown."""
        unknown = self.confounded.copy()
        unknown[: len(self.groups)] |= self.linkage.unknown[self.groups]
        is_split = self.linkage.unlinked.any() or self.confounded[len(self.groups) :].any()
        return np.append(unknown, [is_split] * len(AVERAGED))

    def values(self, x: Floats, weights: Floats) -> Floats:
        figures, weights = [], weights * self._on_scale
        for trait, unit in enumerate(self._traits):
            deviations, residuals = self._parts(x, weights, trait)
            explained, residual = np.average([deviations**2, residuals], 1, weights)
            figures += [*self.contrasts[trait] @ x, unit * residual**0.5, explained / (explained + residual)]
        return np.array(figures)

    def jacobians(self) -> tuple[Floats, Floats]:
        """The derivatives of `values` in the parameters, and of the `averaged` ones in each weight."""
        in_parameters, in_weights = zip(*map(self._jacobians, range(len(self._traits))), strict=True)
        return np.vstack(in_parameters), np.hstack(in_weights)

    @property
    def _traits(self) -> list[float]:
        """Each trait's reported unit."""
        return [self.scale, 1.0][: self.point.model.n_traits]

    @cached_property
    def _on_scale(self) -> Bools:
        return ~self.linkage.unknown[self.survey.groups]

    @cached_property
    def contrasts(self) -> list[Floats]:
        """For each trait, the rows that turn the parameters into coefficients in the covariates' units."""
        model, picks = self.point.model, np.eye(len(self.point.x))
        contrasts: list[Floats] = []
        for trait, unit in enumerate(self._traits):
            groups = picks[model.group_positions[self.groups, trait]]
            slopes = (
                picks[model.slopes[trait, : len(model.predictors.names)]] / model.predictors.units[:, None]
            )
            intercept = groups[0] - model.predictors.centres @ slopes
            contrasts.append(unit * np.vstack([intercept, groups[1:] - groups[0], slopes]))
        return contrasts

    def _parts(self, x: Floats, weights: Floats, trait: int) -> tuple[Floats, Floats]:
        """Each person's prediction less the mean, and their residual variance."""
        model = self.point.model
        predictions = model.predictions(x)[:, trait]
        residuals = np.linalg.inv(model.precisions(x))[model.groups, trait, trait]
        return predictions - np.average(predictions, weights=weights), residuals

    def _jacobians(self, trait: int) -> tuple[Floats, Floats]:
        model, x, weights = self.point.model, self.point.x, self.survey.weights * self._on_scale
        (deviations, residuals), shares = self._parts(x, weights, trait), weights / weights.sum()
        parts = np.column_stack([deviations**2, residuals])
        explained, residual = shares @ parts
        of_r_squared = np.array([residual, -explained]) / (explained + residual) ** 2
        chain = np.array([[0.0, self._traits[trait] / (2 * np.sqrt(residual))], of_r_squared])

        covariances = np.linalg.inv(model.precisions(x))[:, trait]
        variance_slopes = np.einsum("ga,kab,gb->gk", covariances, model.basis, covariances)
        local = np.zeros((2, *self.point.gradients.shape))
        local[0, :, trait], local[1, :, model.n_traits :] = 2 * deviations, -variance_slopes[model.groups]
        of_parts = np.array([model.gradient(each * shares[:, None]) for each in local])
        in_weights = (parts - shares @ parts) @ chain.T / weights.sum() * self._on_scale[:, None]
        return np.vstack([self.contrasts[trait], chain @ of_parts]), in_weights
