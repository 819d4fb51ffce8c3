"""Infit and outfit: the mean squared residuals of items and of people (Wright and Masters, 1982)."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nedelsky.analysis.checks.refit import refitted, sheets_to_test
from nedelsky.arrays import Floats
from nedelsky.data import Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.fitting.expected_counts import expected_counts
from nedelsky.fitting.fit import refit
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import person_weights
from nedelsky.fitting.result import Fit, internals, model_of
from nedelsky.fitting.scores import scores
from nedelsky.inference.answers import RAREST, AnswerLists
from nedelsky.lanes import WIDTH
from nedelsky.threads import serial_blas

# A person's terms are interpolated between this many abilities.
NODES = 301
FEWEST_ANSWERS = 2
# A variance below this is rounding error.
NO_VARIANCE = 1e-9


@dataclass(frozen=True, eq=False)
class MeanSquares:
    """What `nedelsky.mean_squares` found. Both tables have `infit`, `infit_t`, `outfit` and `outfit_t`.

    Attributes:
        items: A row for each `item`, with its number of answers, `n`.
        persons: A row for each person, in input order, with `id` and `n_answers`.
    """

    items: pl.DataFrame
    persons: pl.DataFrame

    def tables(self) -> dict[str, pl.DataFrame]:
        """Gather the tables for writing.

        Returns:
            Each table, under the stem of its file's name.
        """
        return {"mean_squares_items": self.items, "mean_squares_persons": self.persons}


@serial_blas()
def mean_squares(fit: Fit) -> MeanSquares:
    """Find the infit and outfit of each item and each person, from the answers that were given.

    Args:
        fit: A fit that holds its sheets. The figures are usual under "rasch", and defined under any model.

    Returns:
        The mean squares, which are near 1 if the model holds and above it for erratic answers, and their t.

    Example:
        >>> import nedelsky as nd
        >>> mean_squares(nd.fit(nd.simulate(500, 20, seed=1).responses, "rasch")).items.columns
        ['item', 'n', 'infit', 'infit_t', 'outfit', 'outfit_t']
    """
    data = sheets_to_test(fit)
    model = _of_answers(fit, data)
    return MeanSquares(_items(model, data), _persons(model, data.without_pretest()))


def _of_answers(fit: Fit, data: Responses) -> FittedModel:
    """A model of the answers alone, in which anchors and fixed items keep their parameters."""
    if fit.anchors is None:
        return refitted(fit).model
    if fit.missing == "ignore":
        return model_of(fit).answers_only()
    settings = replace(internals(fit).settings, missing="ignore", se=False, replication=None)
    return model_of(refit(data, settings, fit)).answers_only()


def _items(model: FittedModel, data: Responses) -> pl.DataFrame:
    """Each answer's terms are averaged over the person's posterior."""
    terms, counts, weights = (
        _terms(model, model.abilities),
        expected_counts(model, data),
        person_weights(data),
    )
    squared = counts if np.isin(weights, (0, 1)).all() else expected_counts(model, data, power=2)
    sums = [np.einsum("ticq,icq->ti", *pair) for pair in ((terms[:4], counts), (terms[4:], squared))]
    answers = data.take(weights > 0).counts()[:, :MAX_OPTIONS].sum(1)
    table = {"item": [item.name for item in model.test], "n": answers, **_figures(np.vstack(sums))}
    return pl.DataFrame(table, nan_to_null=True)


def _persons(model: FittedModel, data: Responses) -> pl.DataFrame:
    """Each answer's terms are taken at Warm's estimate of the person's ability."""
    answers = AnswerLists.of(data, model.categories)
    theta = scores(model, data, "wle")["theta"].to_numpy()
    is_judged = np.isfinite(theta) & (answers.lengths >= FEWEST_ANSWERS)
    theta = np.where(is_judged, theta, 0.0)
    nodes = np.linspace(theta.min() - 0.1, theta.max() + 0.1, NODES)
    terms = _terms(model, nodes)
    padded = np.zeros((NODES, *terms.shape[1:3], WIDTH))
    padded[..., : len(terms)] = terms.transpose(3, 1, 2, 0)
    sums = answers.interpolated_sums(slice(None), padded, nodes, theta).T[: len(terms)]
    table = {"id": data.persons["id"], "n_answers": answers.lengths, **_figures(sums * is_judged)}
    return pl.DataFrame(table, nan_to_null=True)


def _terms(model: FittedModel, theta: Floats) -> Floats:
    """What an answer adds to each of the sums in `_figures`: those by items by categories by abilities."""
    prob = model.probabilities(theta)
    marks = (model.credit * [[item.max_score] for item in model.test])[..., None]
    squares = (marks - (prob * marks).sum(1, keepdims=True)) ** 2
    variance = (prob * squares).sum(1, keepdims=True).clip(RAREST)
    noise = (prob * (squares - variance) ** 2).sum(1, keepdims=True)
    return np.stack(
        np.broadcast_arrays(squares, variance, squares / variance, 1.0, noise, noise / variance**2)
    )


def _figures(sums: Floats) -> dict[str, Floats]:
    """Each mean square, and its t by Wilson and Hilferty's cube root. NaN where there are no answers."""
    squares, variance, standardised, number, of_squares, of_standardised = np.where(sums[3] > 0, sums, np.nan)
    ratios = {"infit": (squares, variance, of_squares), "outfit": (standardised, number, of_standardised)}
    figures = {}
    for name, (observed, expected, noise) in ratios.items():
        sd = np.sqrt(np.where(noise > NO_VARIANCE, noise, np.nan)) / expected
        figures[name] = observed / expected
        figures[f"{name}_t"] = (np.cbrt(figures[name]) - 1) * 3 / sd + sd / 3
    return figures
