"""The scores and information for testing a model with one slope against one with a slope for each item.

The scores are those of the sloped model at the plain one's optimum. Priors keep that optimum from being a
stationary point of the likelihood, so the other parameters' scores are regressed out, as in Neyman's C(alpha)
test. So is the common slope's, which the plain model already has as its SD.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nedelsky import population
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.engine.arrow import RIDGE
from nedelsky.engine.information import BATCH, information
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.patterns import PackedPatterns
from nedelsky.engine.sandwich import gradient_totals
from nedelsky.fitting.fit import fit as fit_model
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import group_numbers, person_weights
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.result import model_of
from nedelsky.fitting.uncertainty import DENSE_LIMIT
from nedelsky.inference.sampling import ratio
from nedelsky.missing import RULES
from nedelsky.models import MODELS
from nedelsky.models.measurement import MeasurementModel
from nedelsky.simulation.draws import draw_answers

# The expected information is that of this many simulated sheets, and this many more for each parameter.
SHEETS, SHEETS_A_PARAMETER = 10_000, 5
# The information of a slope that cannot be tested, as a share of the largest.
UNTESTABLE = 1e-5
# The relative error of a sum in single precision.
ROUNDING = 1e-5


class SlopeScores(NamedTuple):
    """The efficient scores of the items' slopes. Scores have a row for everyone, then one for each cluster.

    Attributes:
        scores: Rows by items.
        variance: The information about each item's slope. NaN if it cannot be tested.
        whitened: The same scores, transformed to be uncorrelated with variance 1.
        unit: The change in a slope's parameter that doubles the slope, to first order.
    """

    scores: Floats
    variance: Floats
    whitened: Floats
    unit: float


def slope_scores(data: Responses, clusters: Ints | None, scored_model: str | None) -> SlopeScores:
    """Fit `nedelsky` or, if every item came already scored, `rasch`, and score the slopes there.

    Items with several marks help to measure ability, with slopes of their own, and are not tested.
    """
    if all(item.scores for item in data.items):
        none = np.zeros((1 if clusters is None else clusters.max() + 2, data.n_items))
        return SlopeScores(none, np.full(data.n_items, np.nan), none, 1.0)
    data = replace(data, items=tuple(replace(item, model=None) for item in data.items))
    scored_model = "graded" if scored_model == "graded" else "gpcm"
    is_scored = all(item.scored for item in data.items)
    plain = model_of(
        fit_model(
            data,
            "rasch" if is_scored else "nedelsky",
            "ignore",
            scored_model=scored_model,
            se=False,
            topics=False,
        )
    )
    if is_scored:
        model, name, value, unit = "2pl", "slope", plain.scale, plain.scale
    else:
        model, name, value, unit = "nedelsky-slope", "log_slope", np.log(plain.scale), 1.0
    marginal = _sloped(plain, data, model, name, value)
    return SlopeScores(*_scores(plain, marginal, marginal.layout.positions[name], clusters), unit)


def _scores(
    plain: FittedModel, marginal: MarginalModel, slopes: Ints, clusters: Ints | None
) -> tuple[Floats, Floats, Floats]:
    """The items' scores given the common slope, their variances, and the same scores made uncorrelated.

    `slopes` has the position of each item's slope among the parameters, or -1.
    """
    n_rows = 1 if clusters is None else clusters.max() + 2
    scores, whitened = np.zeros((2, n_rows, marginal.layout.size))
    diagonal, common, stretch = np.zeros((3, marginal.layout.size))
    for index, efficient, matrices in _efficient(plain, marginal, slopes, clusters):
        scores[:, index] = np.moveaxis(efficient, 2, 0)
        diagonal[index], common[index] = np.einsum("bpp->bp", matrices), matrices.sum(2)
        values, vectors = np.linalg.eigh(_ridged(matrices))
        root = vectors.mT / np.sqrt(values.clip(RIDGE))[..., None]
        whitened[:, index] = np.moveaxis(root @ efficient, 2, 0)
        stretch[index] = (root @ common[index][..., None])[..., 0]
    # Moving every slope alike only stretches the scale of ability.
    share = ratio(common, common.sum())
    scores -= share * scores.sum(1, keepdims=True)
    whitened -= np.outer(whitened @ stretch, ratio(stretch, stretch @ stretch))
    variance = (diagonal - share * common)[slopes]
    is_tested = (slopes >= 0) & (variance > UNTESTABLE * diagonal.max() + RIDGE)
    return scores[:, slopes], np.where(is_tested, variance, np.nan), whitened[:, slopes[slopes >= 0]]


def _sloped(plain: FittedModel, data: Responses, model: str, name: str, value: float) -> MarginalModel:
    """The sloped `model` at the plain one's estimates, with this `value` for each slope parameter `name`."""
    measurement = MeasurementModel(MODELS[model], plain.test, plain.scored_model)
    parameters = measurement.start(np.zeros_like(measurement.option_codes))
    parameters |= {
        each: plain.parameters[each] for each in (*measurement.owned, *population.NAMES) if each != name
    }
    parameters[name] = np.where(np.isnan(parameters[name]), np.nan, value)
    return MarginalModel(measurement, RULES["ignore"], data, parameters)


def _efficient(
    plain: FittedModel, marginal: MarginalModel, slopes: Ints, clusters: Ints | None
) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Blocks of slopes: their positions, and their scores and information given the other parameters.

    That information is a Schur complement. The scores' last axis has everyone, and then each cluster.

    With too many parameters for one matrix, each item's own information stands in. That takes abilities as
    known, and so errs towards accepting.
    """
    data = marginal.data
    groups, weights = group_numbers(data, plain.group_names), person_weights(data)
    patterns = marginal.patterns(groups, weights)
    evaluation = Evaluation.of(marginal.table(plain.grid), patterns)
    gradients = evaluation.gradient[:, None]
    if clusters is not None:
        gradients = np.hstack([gradients, _cluster_gradients(evaluation, patterns, clusters).T])
    blocks, free = evaluation.information[1:], marginal.sparsity.free
    if len(free) <= DENSE_LIMIT:
        blocks = [
            (free[None], _expected_information(plain, marginal, groups, weights)[np.ix_(free, free)][None])
        ]
    for index, matrices in blocks:
        tested, scores = np.isin(index[0], slopes), gradients[index]
        across = matrices[:, ~tested][..., tested]
        regression = np.linalg.solve(_ridged(matrices[:, ~tested][..., ~tested]), across)
        yield (
            index[:, tested],
            scores[:, tested] - regression.mT @ scores[:, ~tested],
            matrices[:, tested][..., tested] - across.mT @ regression,
        )


def _cluster_gradients(evaluation: Evaluation, patterns: PackedPatterns, clusters: Ints) -> Floats:
    """Clusters by parameters."""
    totals = gradient_totals(evaluation, patterns, np.zeros_like(evaluation.gradient))
    sums = np.zeros((clusters.max() + 1, len(evaluation.gradient)))
    for persons in np.array_split(np.argsort(clusters, kind="stable"), len(clusters) // BATCH + 1):
        present, owners = np.unique(clusters[persons], return_inverse=True)
        sums[present] += totals(persons, owners, patterns.weights[persons])
    return sums


def _expected_information(
    plain: FittedModel, marginal: MarginalModel, groups: Ints, weights: Floats
) -> Floats:
    """From sheets drawn from the model, with the groups and blanks of the real ones.

    The real sheets' own information is so noisy in a class that the test would reject far too often.
    """
    rng, size = np.random.default_rng(0), len(marginal.sparsity.free)
    n_sheets = SHEETS + SHEETS_A_PARAMETER * size
    who = np.searchsorted(weights.cumsum(), (np.arange(n_sheets) + 0.5) * weights.sum() / n_sheets)
    mean, log_sd = (plain.parameters[name][groups[who], 0] for name in (population.MEAN, population.LOG_SD))
    cells = draw_answers(plain.measurement, plain.parameters, rng.normal(mean, np.exp(log_sd)), rng).cells
    real = marginal.data.take(who)
    cells[real.cells < 0] = Cell.NOT_ADMINISTERED
    drawn = replace(marginal, data=Responses(plain.test, cells, real.persons))
    patterns = drawn.patterns(groups[who])
    matrix = information(Evaluation.of(drawn.table(plain.grid), patterns), patterns, observed=False)
    # Each parameter that is regressed out uses up one sheet.
    return np.asarray(matrix * weights.sum() / (n_sheets - size))


def _ridged(matrices: Floats) -> Floats:
    """The ridge is for parameters that no answer informs, and for rounding."""
    return np.asarray(matrices + np.eye(matrices.shape[2]) * (RIDGE + ROUNDING * matrices))
