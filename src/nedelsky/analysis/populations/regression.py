"""The latent regression of ability on covariates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nedelsky.analysis.populations.direct import Point, Problem, solve
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.engine.covariance import Dense
from nedelsky.engine.sandwich import sum_squares, totals_of
from nedelsky.fitting.result import Fit
from nedelsky.fitting.survey import OUTER_PRODUCT, Survey
from nedelsky.threads import serial_blas

TRAITS = ("ability", "propensity")


@dataclass(frozen=True, eq=False, repr=False)
class Regression:
    """What `regress` found.

    Attributes:
        table: `trait`, `term`, `estimate` and `estimate_se`. The terms are the intercept, each group and
            category against the first, each number, and then `residual_sd` and `r_squared`.
        se: The form of the standard errors.
        notes: Which form that is, and any doubts.
        fit, data, replication, point: What plausible values need of it.
    """

    table: pl.DataFrame
    converged: bool
    se: str | None
    notes: tuple[str, ...]
    fit: Fit
    data: Responses
    replication: str | None
    point: Point

    def __repr__(self) -> str:
        return f"Regression(converged={self.converged}, se={self.se!r})\n{self.table}"


@serial_blas()
def regress(
    fit: Fit, data: Responses | None = None, *, se: bool | str = True, replication: str | None = None
) -> Regression:
    """Regress ability on the groups and covariates by marginal likelihood, with the fit's items held fixed.

    Where the fit has a propensity to leave blanks, that is regressed too, so that blanks do not pass for
    differences in ability.

    Args:
        data: Sheets to use in place of the fitted ones.
        se, replication: As for `nedelsky.fit`. The fitted sheets keep the fit's `replication`.

    Example:
        >>> import nedelsky as nd
        >>> fit = nd.fit(nd.simulate(500, 20, seed=1, gap=0.5).responses)
        >>> regress(fit).table["term"].to_list()
        ['intercept', 'group=B', 'residual_sd', 'r_squared']
    """
    replication = replication or (fit.replication if data is None else None)
    data = fit.sheets(data)
    survey = Survey.of(data, se, replication)
    point = solve(Problem.of(fit, data, survey))
    refits = [point.refitted(weights) for weights in survey.replicates or ()]
    table = pl.concat(
        Figures(point, survey, trait, fit.scale if trait == 0 else 1.0).table(refits)
        for trait in range(point.model.n_traits)
    )
    notes = tuple(_notes(point, survey))
    return Regression(table, point.converged, survey.form, notes, fit, data, replication, point)


def _notes(point: Point, survey: Survey) -> Iterator[str]:
    if not point.converged:
        yield (
            "The regression did not converge, so treat it and any plausible values with caution. "
            "A covariate that comes from the same answers, such as the total score, can cause this."
        )
    yield from survey.notes()


@dataclass(frozen=True)
class Figures:
    """One trait's rows of the table. `scale` is the reported unit, for each unit of the grid."""

    point: Point
    survey: Survey
    trait: int
    scale: float

    def table(self, refits: list[Floats]) -> pl.DataFrame:
        model, survey = self.point.model, self.survey
        groups = ["intercept", *(f"group={label}" for label in survey.labels[1:])]
        terms = [*groups, *model.predictors.names, "residual_sd", "r_squared"]
        estimates = self._values(self.point.x, survey.weights)
        errors = np.sqrt(self._variances(estimates, refits)) if survey.form else np.full(len(terms), np.nan)
        errors[: len(groups)][survey.unmeasured] = np.nan
        columns = {"trait": TRAITS[self.trait], "term": terms, "estimate": estimates, "estimate_se": errors}
        return pl.DataFrame(columns, nan_to_null=True).head(len(terms) if model.varying[self.trait] else -2)

    @cached_property
    def _contrasts(self) -> Floats:
        """The coefficients in the covariates' own units are these rows times the parameters."""
        model, picks = self.point.model, np.eye(len(self.point.x))
        groups = picks[model.own[:, self.trait]]
        slopes = picks[model.slopes[self.trait]] / model.predictors.units[:, None]
        intercept = groups[0] - model.predictors.centres @ slopes
        return np.asarray(self.scale * np.vstack([intercept, groups[1:] - groups[0], slopes]))

    def _parts(self, x: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each person's prediction less the mean, and their residual variance."""
        model = self.point.model
        predictions = model.predictions(x)[:, self.trait]
        residuals = np.linalg.inv(model.precisions(x))[model.groups, self.trait, self.trait]
        return predictions - np.average(predictions, weights=weights), residuals

    def _values(self, x: Floats, weights: Floats) -> Floats:
        away, residuals = self._parts(x, weights)
        explained, residual = np.average([away**2, residuals], 1, weights)
        return np.append(
            self._contrasts @ x, [self.scale * np.sqrt(residual), explained / (explained + residual)]
        )

    def _rates(self) -> tuple[Floats, Floats]:
        """The derivatives of `_values` in the parameters, and of the last two in each person's weight."""
        model, x, weights = self.point.model, self.point.x, self.survey.weights
        (away, residuals), shares = self._parts(x, weights), weights / weights.sum()
        parts = np.column_stack([away**2, residuals])
        explained, residual = shares @ parts
        of_r_squared = np.array([residual, -explained]) / (explained + residual) ** 2
        chain = np.array([[0.0, self.scale / (2 * np.sqrt(residual))], of_r_squared])

        covariances = np.linalg.inv(model.precisions(x))[:, self.trait]
        falls = np.einsum("ga,kab,gb->gk", covariances, model.basis, covariances)
        local = np.zeros((2, *self.point.gradients.shape))
        local[0, :, self.trait], local[1, :, model.n_traits :] = 2 * away, -falls[model.groups]
        of_parts = np.array([model.gradient(each * shares[:, None]) for each in local])
        return np.vstack([self._contrasts, chain @ of_parts]), (
            parts - shares @ parts
        ) @ chain.T / weights.sum()

    def _variances(self, estimates: Floats, refits: list[Floats]) -> Floats:
        """The SD and R^2 also vary with who was sampled, apart from any change in the parameters."""
        point, model, survey = self.point, self.point.model, self.survey
        (rates, by_weight), inverse, precision = self._rates(), point.local[1], model.prior(point.x)[2]
        if survey.form == OUTER_PRODUCT:
            products = np.einsum("n,ni,nj->nij", survey.weights, point.gradients, point.gradients)
            inverse = Dense.inverting(model.information(products) + precision, model.free)
        carried = rates @ inverse.matrix

        def influence(persons: Ints) -> Floats:
            effects: Floats = model.gradients(point.gradients, persons) @ carried.T
            effects[:, -2:] += by_weight[persons]
            return effects

        variances: Floats = (carried @ precision * carried if survey.is_robust else carried * rates).sum(1)
        if survey.replicates:
            others = map(self._values, refits, survey.replicates)
            variances += np.square(survey.replicates.departures(estimates, others)).sum(0)
        elif survey.is_robust:
            variances += sum_squares(
                survey.units, survey.leveraged, totals_of(influence), lambda totals: np.square(totals).sum(0)
            )
        else:
            variances[-2:] += survey.weights @ by_weight**2
        return variances
