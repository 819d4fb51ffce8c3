"""Each person's ability. Everyone is scored against one pooled prior, so equal sheets get equal scores.

Under the joint rules the posterior can rank someone who stops early above one who goes on and does better.
So `theta` counts their blanks as wrong, and the posterior mean stands beside it as `theta_inferred`.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from nedelsky import progress
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.engine.grid import Grid
from nedelsky.engine.products import sums_by_row
from nedelsky.errors import choose
from nedelsky.fitting import modes
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.passes import Passes
from nedelsky.fitting.tables import joined
from nedelsky.missing.effects import OMIT
from nedelsky.models.family import fisher_sums
from nedelsky.population import LOG_SD
from nedelsky.threads import serial_blas

METHODS = ("eap", "map", "ml", "wle")
# Stands for no information at all, where differences of probabilities are lost in rounding.
NO_INFORMATION = 1e-12
Columns = dict[str, Floats]


@serial_blas()
def scores(fit: FittedModel, data: Responses, method: str) -> pl.DataFrame:
    method = choose("scoring method", method.lower(), METHODS)
    fitted = fit.marginal(data)
    # With no blanks in the model or on the sheets, counting them wrong would change nothing.
    is_complete = OMIT not in fit.parameters and data.answers.min() >= 0
    counted = data.without_pretest()
    is_as_fitted = counted is data and (is_complete or not fitted.rule.marking)
    marking = fitted if is_as_fitted else fit.marginal(counted, marking=True)
    columns = inferred = _means(fitted, fit.grid, fit.pooled(data))
    loglik = inferred["loglik"]
    if (groups := group_numbers(data, fit.group_names)).min() < len(fit.group_names):
        loglik = _means(fitted, fit.grid, groups)["loglik"]
    if method != "eap":
        columns = _modes(fit, marking, method)
    elif marking is not fitted:
        columns = _means(marking, Grid(fit.grid.theta), fit.pooled(data))
    prior_sd = float(np.exp(fitted.parameters[LOG_SD][-1, 0]))
    abilities = _abilities(fit, "theta", columns, prior_sd if method in ("eap", "map") else np.inf)
    if fitted.rule.marking:
        abilities |= _abilities(fit, "theta_inferred", inferred, prior_sd)

    blank = counted.answers.max(1) < 0
    flags = {
        "no_answers": blank,
        "infinite": np.isinf(columns["theta"]) & ~blank,
        "several_modes": (columns.get("rivalled", 0) > 0) & ~blank,
    }
    return pl.DataFrame(
        {
            "id": data.persons["id"],
            "n_correct": data.n_correct,
            **{name: np.where(blank, np.nan, fit.scale * values) for name, values in abilities.items()},
            "loglik": loglik,
            "flags": _with_doubts(joined(flags), data),
        },
        nan_to_null=True,
    )


def _with_doubts(flags: pl.Series, data: Responses) -> pl.Series:
    """Add the flags that reading raised about each person's row."""
    if "flags" not in data.persons.columns:
        return flags
    return (flags + ";" + data.persons["flags"].fill_null("")).str.strip_chars(";")


def _abilities(fit: FittedModel, name: str, columns: Columns, prior_sd: float) -> Columns:
    """The scores, and their errors with the items' uncertainty added."""
    theta, errors = columns["theta"], columns["theta_se"]
    if fit.item_error:
        errors = fit.item_error.widened(theta, errors, prior_sd)
    return {name: theta, f"{name}_se": errors}


def _means(marginal: MarginalModel, grid: Grid, groups: Ints) -> Columns:
    theta = grid.theta.nodes

    def moments(_: slice, logliks: Floats, posteriors: Floats) -> Columns:
        mean, square = sums_by_row(posteriors, np.stack([theta, theta**2]))
        return {"theta": mean, "theta_se": np.sqrt((square - mean**2).clip(0)), "loglik": logliks}

    return _collect(Passes(marginal, groups).posteriors(grid, moments), len(groups))


def _modes(fit: FittedModel, marginal: MarginalModel, method: str) -> Columns:
    """Standard errors are from the test's information at the score, plus the prior's for MAP."""
    data, (of_items, skew) = marginal.data, _information(fit)
    prior_information = np.exp(-2 * marginal.parameters[LOG_SD][-1, 0]) if method == "map" else 0.0
    passes = Passes(marginal, fit.pooled(data) if method == "map" else None)

    def peaks(persons: slice, _: Floats, posteriors: Floats) -> Columns:
        tests, test = item_sets(data, persons, marginal.encoding.rows(persons))
        information = tests @ of_items + prior_information + NO_INFORMATION
        curves = np.log(np.maximum(posteriors, np.finfo(float).tiny))
        if method == "wle":
            curves += modes.integral(tests @ skew / (2 * information))[test]
        found = modes.Peaks.of(curves)
        errors = np.where(found.infinite, np.inf, np.exp(-0.5 * found.read(np.log(information)[test])))
        return {"theta": found.theta, "theta_se": errors, "rivalled": found.rivalled.astype(float)}

    return _collect(passes.posteriors(Grid(modes.LINE), peaks), data.n_persons)


def _information(fit: FittedModel) -> Floats:
    """`fisher_sums` for each item, along the line."""
    sums = np.zeros((2, len(fit.test), modes.LINE.size))
    for family in fit.measurement.families:
        sums[:, family.items] = fisher_sums(*family.rates(family.gather(fit.parameters), modes.LINE.nodes))
    return sums


def item_sets(data: Responses, persons: slice, rows: Ints) -> tuple[Any, Ints]:
    """The different sets of items that count, as a matrix of those by items, and which each person has."""
    return data.matrix.take(persons).item_sets(rows[:, : data.answers.shape[1]] > 0, data.n_items)


def _collect(chunks: Iterable[Columns], n_persons: int) -> Columns:
    parts, done = [], 0
    for chunk in chunks:
        parts.append(chunk)
        progress.report("Scoring", (done := done + len(chunk["theta"])) / n_persons)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
