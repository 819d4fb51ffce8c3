"""How reliable the scores are, and would be under each way of scoring."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from nedelsky.analysis.precision.information import extra_items, with_scored_items
from nedelsky.analysis.precision.subtest import Subtest
from nedelsky.arrays import Floats
from nedelsky.data import Responses
from nedelsky.fitting.groups import person_weights
from nedelsky.fitting.reporting_scale import ReportingScale
from nedelsky.fitting.result import Fit, internals, model_of, reporting_scale, sheets_of
from nedelsky.fitting.scores import item_sets
from nedelsky.inference.sampling import ratio
from nedelsky.inference.scorings import SCORINGS, fitted_scoring, information_by_scoring
from nedelsky.threads import in_parallel, runs, serial_blas


@serial_blas()
def reliability(
    fit: Fit,
    data: Responses | None = None,
    *,
    items: Iterable[str] | None = None,
    eap: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """How reliable the scores are, and would be under each way of scoring.

    Args:
        fit: The fitted model. It may be a loaded one.
        data: Sheets to use in place of the fitted ones.
        items: Describe a test of just these items, whatever people were given.
        eap: `fit.scores(data)`, if it is at hand. This saves scoring everyone again.

    Returns:
        A row for each `scoring`. `n_items`, `information`, `extra_items` and `marginal` are means over the
        population, for the items that each person was given or, without sheets, for all. `empirical` needs
        sheets, and is in the row of the scoring that the model itself uses.

    Example:
        >>> import nedelsky as nd
        >>> table = reliability(nd.fit(nd.simulate(500, 20, seed=1).responses))
        >>> table["marginal"].is_sorted(descending=True)
        True
    """
    subtest = Subtest.of(model_of(fit), items)
    sheets = sheets_of(fit, data) if items is None and (data or internals(fit).data) else None
    empirical = np.full(len(SCORINGS), np.nan)
    if sheets is not None:
        scores = fit.scores(sheets) if eap is None else eap
        empirical[fitted_scoring(subtest.model)] = _empirical(scores, person_weights(sheets))
    table = model_reliability(subtest, sheets, reporting_scale(fit))
    return table.with_columns(empirical=pl.Series(empirical, nan_to_null=True))


@serial_blas()
def model_reliability(subtest: Subtest, sheets: Responses | None, scale: ReportingScale) -> pl.DataFrame:
    """`reliability` without the column `empirical`, which alone needs everyone to be scored."""
    n_items, information, marginal = _means(subtest, sheets)
    columns = {
        "scoring": SCORINGS,
        "n_items": n_items,
        "information": scale.information(information),
        "extra_items": extra_items(information, ratio(information[-1], n_items)),
        "marginal": marginal,
    }
    return pl.DataFrame(columns, nan_to_null=True)


def _means(subtest: Subtest, sheets: Responses | None) -> Floats:
    """The mean number of items, information and reliability, by scorings."""
    theta, shares = subtest.quadrature()
    of_items = with_scored_items(information_by_scoring(subtest.model, theta)[:, subtest.positions])
    by_item = (of_items * subtest.counts[:, None]).swapaxes(0, 1).reshape(len(subtest.positions), -1)

    def sums(given: Floats, weights: Floats) -> Floats:
        """`given` is sets of items by items, and may be sparse."""
        tests = (given @ by_item).reshape(len(weights), len(SCORINGS), -1)
        figures = (
            (given @ subtest.counts.astype(float))[:, None],
            tests @ shares,
            tests / (tests + subtest.model.prior[1] ** -2) @ shares,
        )
        return np.asarray(weights @ np.stack(np.broadcast_arrays(*figures)))

    if sheets is None:
        return sums(np.ones((1, len(by_item))), np.ones(1))
    weights, width = person_weights(sheets), max(sheets.matrix.answers.shape[1], by_item.shape[1])

    def of_run(persons: slice) -> Floats:
        is_given = sheets.matrix.take(persons).administered
        given, which = item_sets(sheets, persons, is_given.astype(np.int8))
        return sums(given, np.bincount(which, weights[persons]).astype(float))

    return np.asarray(sum(in_parallel(of_run, runs(sheets.n_persons, width, 2**22))) / weights.sum())


def _empirical(scores: pl.DataFrame, weights: Floats) -> float:
    """The variance of the EAP scores, as a share of that plus their mean squared error."""
    counted = scores["theta"].is_not_null().to_numpy() & (weights > 0)
    if counted.sum() < 2:
        return np.nan
    theta, error = scores["theta", "theta_se"].to_numpy()[counted].T
    variance = np.cov(theta, aweights=weights[counted])
    return float(variance / (variance + np.average(error**2, weights=weights[counted])))
