"""The latent regression of ability on covariates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.data import Responses
from nedelsky.fitting.result import Fit, internals, model_of, reporting_scale, sheets_of
from nedelsky.fitting.survey import Survey
from nedelsky.fitting.topics.model import topic_names
from nedelsky.inference.regression.estimands import AVERAGED, TRAITS, Estimands
from nedelsky.inference.regression.estimation import Point, Problem, solve
from nedelsky.inference.regression.fingerprints import fitted_sheets, places_in
from nedelsky.inference.regression.linkage import Linkage
from nedelsky.inference.regression.standard_errors import effective_draws, standard_errors
from nedelsky.inference.regression.topics import TopicRegression
from nedelsky.text import listed
from nedelsky.threads import serial_blas

# A term that rests on fewer effective draws than the first has no scatter to show its error. Under the
# second, normal intervals are noticeably too short.
ONE_DRAW, FEW_DRAWS = 1.2, 10


@dataclass(frozen=True, eq=False, repr=False)
class Regression:
    """What `regress` found.

    Attributes:
        table: `trait`, `term`, `estimate` and `estimate_se`. The terms are the intercept, each group against
            the reference, each category against the first, each number, and then `residual_sd` and
            `r_squared`. The traits are ability, any propensity and any topics. What the design cannot
            identify is null.
        converged: Whether the estimates are a stationary point.
        se: The form of the standard errors.
        notes: Which form that is, why any figure is null, and any doubts.
        fit, data, replication: The fit, the sheets and the scheme of replicate weights that were used.
        point, topics, linkage: The estimates and who is on the scale, which `plausible_values` draws from.
    """

    table: pl.DataFrame
    converged: bool
    se: str | None
    notes: tuple[str, ...]
    fit: Fit
    data: Responses
    replication: str | None
    point: Point
    linkage: Linkage
    topics: TopicRegression | None

    def __repr__(self) -> str:
        return f"Regression(converged={self.converged}, se={self.se!r})\n{self.table}"


@serial_blas()
def regress(
    fit: Fit, data: Responses | None = None, *, se: bool | str = True, replication: str | None = None
) -> Regression:
    """Regress ability on the groups and covariates by marginal likelihood, with the fit's items held fixed.

    Where the fit has a propensity to leave blanks, that is regressed too, so that blanks do not pass for
    differences in ability. The standard errors include the uncertainty of the items and of the scale.

    Args:
        fit: The model that gives the items and the scale. It may be a loaded one.
        data: Sheets to use in place of the fitted ones.
        se: The form of the standard errors, as for `nedelsky.fit`. False leaves them out.
        replication: How the replicate weights were made. The fitted sheets keep the fit's.

    Returns:
        The table of coefficients, with notes. `plausible_values` takes it.

    Example:
        >>> import nedelsky as nd
        >>> fit = nd.fit(nd.simulate(500, 20, seed=1, gap=0.5).responses)
        >>> regress(fit).table["term"].to_list()
        ['intercept', 'group=B', 'residual_sd', 'r_squared']
    """
    replication = replication or (internals(fit).settings.replication if data is None else None)
    data = sheets_of(fit, data)
    survey, fitted = Survey.of(data, se, replication), fitted_sheets(fit, data)
    linkage = Linkage.of(fit, data, survey, is_fitted=_is_among(data, fitted))
    point = solve(Problem.of(model_of(fit), data, survey, linkage))
    estimands = Estimands(point, survey, linkage, model_of(fit).scale)
    draws = effective_draws(estimands) if survey.is_robust else np.full(len(estimands.confounded), np.inf)
    # The survey itself says which groups have few draws.
    draws[1 : len(estimands.groups)] = np.inf
    table = _overall_table(fit, estimands, standard_errors(fit, fitted, estimands) if se else None, draws)
    notes = tuple(_notes(estimands, draws))
    if topics := regress_topics(fit, data, point):
        estimates, errors = topics.figures(estimands)
        for name, *figures in zip(topic_names(model_of(fit).test), estimates, errors, strict=True):
            table = table.vstack(_table(trait_of(name), estimands, *_reported(fit, *figures), draws))
        if not topics.converged:
            notes += ("The regression of the topics did not converge, so treat their results with caution.",)
    converged = point.converged and (topics is None or topics.converged)
    return Regression(
        table, converged, survey.se_method, notes, fit, data, replication, point, linkage, topics
    )


def regress_topics(fit: Fit, data: Responses, overall: Point) -> TopicRegression | None:
    """With the model of the `overall` regression. None if the fit has no topics."""
    topics = internals(fit).topics
    return TopicRegression.of(model_of(fit), topics.model, data, overall) if topics else None


def trait_of(topic: str) -> str:
    """A topic's name in the column `trait`."""
    return f"{topic} (topic)" if topic in TRAITS else topic


def _is_among(data: Responses, fitted: Responses | None) -> bool:
    """Whether these are the fitted people in their fitted groups, whatever else is said of them."""
    if fitted is None or fitted.n_persons != data.n_persons:
        return False
    groups, others = (each.persons.select(pl.col("^group$")) for each in (data, fitted))
    return groups.equals(others) and np.array_equal(places_in(data, fitted), np.arange(data.n_persons))


def _overall_table(fit: Fit, estimands: Estimands, errors: Floats | None, draws: Floats) -> pl.DataFrame:
    point, survey = estimands.point, estimands.survey
    estimates = estimands.values(point.x, survey.weights).reshape(point.model.n_traits, -1)
    errors = np.full_like(estimates, np.nan) if errors is None else errors.reshape(estimates.shape)
    estimates[0], errors[0] = _reported(fit, estimates[0], errors[0])
    tables = []
    for trait, is_varying in enumerate(point.model.varying):
        table = _table(TRAITS[trait], estimands, estimates[trait], errors[trait], draws)
        tables.append(table if is_varying else table.head(-len(AVERAGED)))
    return pl.concat(tables)


def _reported(fit: Fit, estimates: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """On the reporting scale. The first figure is the intercept, and the last is R^2."""
    scale = reporting_scale(fit)
    units = np.r_[np.full(len(estimates) - 1, scale.unit), 1.0]
    return units * estimates + scale.origin * (np.arange(len(units)) == 0), units * errors


def _table(
    trait: str, estimands: Estimands, estimates: Floats, errors: Floats, draws: Floats
) -> pl.DataFrame:
    is_lone = estimands.survey.lone[estimands.groups]
    errors[np.flatnonzero(is_lone | is_lone[0])] = np.nan
    errors[np.flatnonzero(draws < ONE_DRAW)] = np.nan
    estimates[estimands.unidentified] = errors[estimands.unidentified] = np.nan
    columns = {"trait": trait, "term": estimands.terms, "estimate": estimates, "estimate_se": errors}
    return pl.DataFrame(columns, nan_to_null=True)


def _notes(estimands: Estimands, draws: Floats) -> Iterator[str]:
    if not estimands.point.converged:
        yield (
            "The regression did not converge, so treat it and any plausible values with caution. "
            "A covariate that comes from the same answers, such as the total score, can cause this."
        )
    yield from estimands.point.model.predictors.notes
    yield from estimands.linkage.notes(estimands.survey.labels)
    covariates, first = estimands.point.model.predictors.names, len(estimands.groups)
    confounded = estimands.confounded[first:]
    draws = np.where(confounded, np.inf, draws[first:])
    if names := np.compress(confounded, covariates).tolist():
        yield (
            f"No effect is given for {listed(names)}: the people who differ in it have no items in common, "
            "so abler people cannot be told from easier items."
        )
    yield from estimands.survey.notes()
    if names := np.compress(draws < ONE_DRAW, covariates).tolist():
        yield f"The effect of {listed(names)} rests on one cluster or person, so it has no standard error."
    if (few := (draws >= ONE_DRAW) & (draws < FEW_DRAWS)).any():
        yield (
            f"The effect of {listed(np.compress(few, covariates).tolist())} rests on few clusters or people. "
            f"For intervals, use Student's t with as few as {max(draws[few].min() - 1, 1):.0f} degrees of "
            "freedom."
        )
