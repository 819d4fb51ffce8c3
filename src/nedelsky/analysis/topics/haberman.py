"""Haberman's test: whether a topic's points predict its true score better than the total's do.

The measure is the proportional reduction in mean squared error (PRMSE). That of the topic's own points is
their reliability.
"""

from dataclasses import replace
from math import factorial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.polynomial.hermite_e import hermevander
from scipy.special import ndtri, stdtrit

from nedelsky.analysis.precision.of_points import FEWEST_PARTS
from nedelsky.analysis.precision.subtest import Subtest
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.classical.points import MarkScheme
from nedelsky.classical.weights import has_several_marks, is_pretest
from nedelsky.data import Responses
from nedelsky.data.administrations import members
from nedelsky.data.matrix import KINDS
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import person_weights
from nedelsky.fitting.topics.model import Topics, topic_numbers
from nedelsky.inference.choices import choice_model
from nedelsky.inference.clusters import cluster_numbers, dealt
from nedelsky.inference.sampling import ratio

# A verdict needs a 95% interval that lies on one side of 0.
QUANTILE = 0.975
# A variance or a lead that is smaller than this is rounding.
TINY = 1e-9
# The degree of the Hermite polynomials in which a true score is expanded.
DEGREE = 8


class Prmse(NamedTuple):
    """For each topic, the PRMSE of its own points and of the total, and an interval for the former's lead.

    Only the signs of `low` and `high` have a meaning. What cannot be told is NaN.
    """

    own: Floats
    total: Floats
    low: Floats
    high: Floats


def classical(data: Responses, scheme: MarkScheme) -> Prmse:
    """For people who were all given the same items. The interval is a jackknife's, over any clusters.

    Reliability is alpha or, in a topic with several-mark items, Feldt and Raju's coefficient. The first can
    be too low and the second too high, so the interval spans both.
    """
    topics = np.eye(topic_numbers(data.items).max() + 1)[topic_numbers(data.items)]
    topics *= (data.matrix.items_given(data.n_items) & ~is_pretest(data.items))[:, None]
    topics *= np.array([[item.points > 0] for item in data.items])
    sums = _sums(data, scheme, topics)
    n_units = len(sums[0])
    # The whole sample comes first, and then each unit is left out in turn.
    weight, *rest = (each.sum(0) - np.vstack([np.zeros_like(each[:1]), each]) for each in sums)
    item, item_square, with_topic, topic_square, with_total = (ratio(each, weight) for each in rest)
    mean = item @ topics
    variance, covariance = topic_square - mean**2, with_total - mean * mean.sum(1, keepdims=True)
    variance = np.where(variance > TINY, variance, np.nan)
    of_total, between = covariance.sum(1, keepdims=True), variance - (item_square - item**2) @ topics
    of_total = np.where(of_total > TINY, of_total, np.nan)
    n_items = np.where(topics.sum(0) > 1, topics.sum(0), np.nan)
    n_parts = ratio(variance**2, (with_topic - item * (mean @ topics.T)) ** 2 @ topics)
    n_parts = np.minimum(np.maximum(n_parts, FEWEST_PARTS), n_items)
    true = np.stack([between * parts / (parts - 1) for parts in (n_items, n_parts)])
    with_true = covariance - (variance - true)

    # The difference of the roots of the PRMSEs, times that of the reliability, which may be near 0.
    lead = true / variance - np.abs(with_true) / np.sqrt(variance * of_total)
    margin = stdtrit(n_units - 1, QUANTILE) * np.sqrt((n_units - 1) * lead[:, 1:].var(1))
    reported = (has_several_marks(data.items) @ topics > 0).astype(int), 0, np.arange(topics.shape[1])
    total = with_true[reported] ** 2 / (np.where(true[reported] > TINY, true[reported], np.nan) * of_total[0])
    low, high = (lead[:, 0] - margin).min(0), (lead[:, 0] + margin).max(0)
    return Prmse(true[reported] / variance[0], np.minimum(total, 1.0), low, high)


def _sums(data: Responses, scheme: MarkScheme, topics: Floats) -> list[Floats]:
    """Units by figures: the weighted sums from which `classical` takes its moments."""
    worth, weights, corrections = (
        np.zeros((data.n_items, KINDS)),
        person_weights(data),
        data.credit_corrections(),
    )
    for row, item in zip(worth, data.items, strict=True):
        row[: len(item.options)] = scheme.worth(item)

    def of_unit(persons: Ints) -> list[Floats]:
        points = worth[np.arange(data.n_items), data.matrix.take(persons).to_dense(data.n_items)]
        for position, correction in corrections.items():
            points[:, position] += worth[position].max() * correction[persons]
        own = points @ topics
        figures = points, points**2, points * (own @ topics.T), own**2, own * own.sum(1, keepdims=True)
        return [weights[persons] @ each for each in (np.ones((len(persons), 1)), *figures)]

    clusters = cluster_numbers(data)
    units = dealt(np.arange(data.n_persons) if clusters is None else clusters)
    return [np.array(each) for each in zip(*map(of_unit, members(pl.Series(units)).values()), strict=True)]


def by_model(overall: FittedModel, fitted: Topics, data: Responses, scheme: MarkScheme) -> Prmse:
    """What the model of the topics expects of each person's items, averaged over those given the topic.

    The interval allows for the errors of the correlations, all at once, and of a reliability in this sample.
    """
    means, covariance = fitted.model.pooled(overall)
    sds, topics = np.sqrt(np.diag(covariance)), topic_numbers(overall.test)
    terms = _true_scores(overall, fitted, scheme, means, sds)
    given, sets = data.matrix.item_sets(data.matrix.administered, data.n_items)
    sums = np.stack([given @ (terms * (topics == topic)[:, None]) for topic in range(len(sds))], axis=1)
    coefficients, error = sums[..., :-1], sums[..., -1]
    true = np.square(coefficients).sum(2)
    is_given: Bools = true > TINY
    weights = person_weights(data)
    shares = np.bincount(sets, weights)[:, None] * is_given
    sizes = ratio(shares.sum(0) ** 2, np.bincount(sets, weights**2) @ is_given)

    def averaged(top: Floats, bottom: Floats) -> Floats:
        return ratio((shares * top / np.maximum(bottom, TINY**2)).sum(0), shares.sum(0))

    def of_total(correlations: Floats) -> Floats:
        # By Mehler's formula, terms of degree k correlate as the k-th power of the abilities' correlation.
        with_total = sum(
            coefficients[..., k] * (coefficients[..., k] @ correlations ** (k + 1)) for k in range(DEGREE)
        )
        return averaged(np.square(with_total), true * (with_total + error).sum(1, keepdims=True))

    correlations, errors = covariance / np.outer(sds, sds), np.zeros(covariance.shape)
    table = fitted.correlations
    if len(table):
        known = table["correlation_se"].to_numpy() if "correlation_se" in table.columns else np.nan
        errors[np.triu_indices(len(sds), 1)] = np.where(table["correlation"].is_null().to_numpy(), 0.0, known)
    own, total, z = averaged(true, true + error), of_total(correlations), ndtri(QUANTILE)
    # That of alpha for two items, which is the largest that it can be.
    own_error = z * (1 - own) * 2 / np.sqrt(sizes) * (len(sds) > 1)
    up, down = (
        np.hypot(of_total((correlations + sign * z * (errors + errors.T)).clip(-1, 1)) - total, own_error)
        for sign in (1, -1)
    )
    return Prmse(own, total, own - total - up, own - total + down)


def _true_scores(
    overall: FittedModel, fitted: Topics, scheme: MarkScheme, means: Floats, sds: Floats
) -> Floats:
    """For each item, its expected points in orthonormal Hermite terms, and last its error variance."""
    model = choice_model(replace(overall, parameters=overall.parameters | fitted.model.parameters))
    theta, shares = Subtest.of(overall, None).quadrature()
    z, topics = (theta - overall.prior[0]) / overall.prior[1], topic_numbers(model.test)
    polynomials = (hermevander(z, DEGREE) / np.sqrt([factorial(k) for k in range(DEGREE + 1)]))[:, 1:]
    points, penalty = np.array([(item.points, scheme.penalty(item)) for item in model.test]).T[..., None]
    worth = np.where(model.credit > 0, model.credit * points, -penalty) * ~is_pretest(model.test)[:, None]
    terms = np.empty((len(topics), DEGREE + 1))
    for topic, (mean, sd) in enumerate(zip(means, sds, strict=True)):
        its = topics == topic
        chances = model.probabilities(overall.scale * (mean + sd * z))[its]
        expected, squares = (np.einsum("icq,ic->iq", chances, worth[its] ** power) for power in (1, 2))
        terms[its] = np.column_stack([expected * shares @ polynomials, (squares - expected**2) @ shares])
    return terms
