"""Lagrange multiplier tests of the plain model against a slope for each item.

The scores are those of the sloped model at the plain one's optimum. Priors keep that optimum from being a
stationary point of the likelihood, so the other parameters' scores are regressed out, as in Neyman's C(alpha)
test. So is the common slope's, which the plain model already has as its SD.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import chdtrc

from nedelsky import population
from nedelsky.analysis.checks.answers import sheets_of
from nedelsky.arrays import Floats, Ints
from nedelsky.classical.tally import tally
from nedelsky.data import Cell, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.engine.arrow import RIDGE
from nedelsky.engine.information import BATCH, information
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.patterns import PackedPatterns
from nedelsky.engine.sandwich import gradient_totals
from nedelsky.fitting.adaptive import is_adaptive
from nedelsky.fitting.fit import fit as fit_model
from nedelsky.fitting.groups import group_numbers, person_weights
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.result import Fit
from nedelsky.fitting.uncertainty import DENSE_LIMIT
from nedelsky.inference.clusters import DesignEffect, tested_clusters
from nedelsky.inference.sampling import counted_sheets, ratio
from nedelsky.missing import RULES
from nedelsky.models import MODELS
from nedelsky.models.measurement import MeasurementModel
from nedelsky.significance import LEVEL, critical, holm, verdicts
from nedelsky.simulation.draws import draw_answers
from nedelsky.threads import serial_blas

# The expected information is that of this many simulated sheets, and this many more for each parameter.
SHEETS, SHEETS_A_PARAMETER = 10_000, 5
# The information of a slope that cannot be tested, as a share of the largest.
UNTESTABLE = 1e-5
# The relative error of a sum in single precision.
ROUNDING = 1e-5
# A test that would probably miss a `slope_ratio` this far from 1, as a flat item has, clears no item.
GROSS = 1.0


@dataclass(frozen=True, eq=False)
class SlopeTests:
    """A figure that is undefined is null.

    Attributes:
        items: For each item, the test that its slope is the common one. `unequal` is null where there was
            no test, or one too weak to clear the item.
        overall: One row: the test that all are.
    """

    items: pl.DataFrame
    overall: pl.DataFrame

    def tables(self) -> dict[str, pl.DataFrame]:
        """Each table, under the stem of its file's name."""
        return {"fit_slopes": self.items, "fit_slopes_overall": self.overall}


@serial_blas()
def slope_tests(source: Responses | Fit) -> SlopeTests:
    """Test `nedelsky` against `nedelsky-slope` or, if every item came already scored, `rasch` against `2pl`.

    Args:
        source: The sheets, or a fit of any model that holds them.

    Returns:
        The tables `items` and `overall`.

    Example:
        >>> import nedelsky as nd
        >>> slope_tests(nd.simulate(1000, 20, seed=1).responses).overall["p"].item() < 0.001
        True
    """
    data = counted_sheets(sheets_of(source))
    plain = fit_model(
        data, "rasch" if all(item.scored for item in data.items) else "nedelsky", "ignore", se=False
    )
    marginal, slopes, unit = _sloped(plain, data)
    weights, clusters = person_weights(data), tested_clusters(data)
    scores, variance, whitened = _scores(plain, marginal, slopes, clusters)

    of_weights, df = weights @ weights / weights.sum(), max(np.isfinite(variance).sum() - 1, 0)
    z, errors = scores[0] / np.sqrt(of_weights * variance), np.sqrt(of_weights / variance) / unit
    chi_square = np.array([whitened[0] @ whitened[0] / of_weights if df else np.nan])
    p, overall_p = chdtrc(1, z**2), chdtrc(df, chi_square)
    if clusters is not None:
        sizes = _cluster_sizes(data, clusters, weights)
        effect = DesignEffect.of(scores[1:].T[..., None], sizes, of_weights * variance)
        p, z, errors = effect.p(p, z**2), z / np.sqrt(effect.inflation), errors * np.sqrt(effect.inflation)
        effect = DesignEffect.of(whitened[None, 1:], sizes.sum(0)[None], of_weights * df)
        overall_p, chi_square = effect.p(overall_p, chi_square, df), chi_square / effect.inflation
    if is_adaptive(data):
        p, overall_p = np.full_like(p, np.nan), np.array([np.nan])
    items = {
        "item": [item.name for item in data.items],
        "slope_ratio": 1 + scores[0] / variance / unit,
        "slope_ratio_se": errors,
        "z": z,
        "p": p,
        "p_adjusted": holm(p),
        "unequal": verdicts(p, holm(p) < LEVEL, critical(p) * errors**2 <= GROSS**2),
    }
    overall = {"chi_square": chi_square, "df": [df], "p": overall_p}
    return SlopeTests(pl.DataFrame(items, nan_to_null=True), pl.DataFrame(overall, nan_to_null=True))


def _cluster_sizes(data: Responses, clusters: Ints, weights: Floats) -> Floats:
    """Items by clusters: the weight of the answers."""
    return np.asarray(tally(data, clusters, clusters.max() + 1, weights)[..., :MAX_OPTIONS].sum(2))


def _scores(
    plain: Fit, marginal: MarginalModel, slopes: Ints, clusters: Ints | None
) -> tuple[Floats, Floats, Floats]:
    """The items' scores given the common slope, their variances, and the same scores made uncorrelated.

    The scores have a row for everyone, and then one for each cluster.
    """
    n_rows = 1 if clusters is None else clusters.max() + 2
    scores, whitened = np.zeros((2, n_rows, marginal.layout.size))
    own, common, stretch = np.zeros((3, marginal.layout.size))
    for index, efficient, matrices in _efficient(plain, marginal, slopes, clusters):
        scores[:, index] = np.moveaxis(efficient, 2, 0)
        own[index], common[index] = np.einsum("bpp->bp", matrices), matrices.sum(2)
        values, vectors = np.linalg.eigh(_ridged(matrices))
        root = vectors.mT / np.sqrt(values.clip(RIDGE))[..., None]
        whitened[:, index] = np.moveaxis(root @ efficient, 2, 0)
        stretch[index] = (root @ common[index][..., None])[..., 0]
    # Moving every slope alike only stretches the scale of ability.
    share = ratio(common, common.sum())
    scores -= share * scores.sum(1, keepdims=True)
    whitened -= np.outer(whitened @ stretch, ratio(stretch, stretch @ stretch))
    variance = (own - share * common)[slopes]
    is_tested = (slopes >= 0) & (variance > UNTESTABLE * own.max() + RIDGE)
    return scores[:, slopes], np.where(is_tested, variance, np.nan), whitened[:, slopes[slopes >= 0]]


def _sloped(plain: Fit, data: Responses) -> tuple[MarginalModel, Ints, float]:
    """The sloped model at the plain one's estimates.

    With it come each item's slope's position, or -1, and the change there that doubles it, to first order.
    """
    if plain.model == "rasch":
        model, name, value, unit = "2pl", "slope", plain.scale, plain.scale
    else:
        model, name, value, unit = "nedelsky-slope", "log_slope", np.log(plain.scale), 1.0
    measurement = MeasurementModel(MODELS[model], data.items)
    parameters = measurement.start(np.zeros_like(measurement.option_codes))
    parameters |= {
        each: plain.parameters[each] for each in (*measurement.owned, *population.NAMES) if each != name
    }
    parameters[name] = np.where(np.isnan(parameters[name]), np.nan, value)
    marginal = MarginalModel(measurement, RULES["ignore"], data, parameters)
    return marginal, marginal.layout.positions[name], unit


def _efficient(
    plain: Fit, marginal: MarginalModel, slopes: Ints, clusters: Ints | None
) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Blocks of slopes: their positions, and their scores and information given the other parameters.

    The scores' last axis has everyone, and then each cluster.

    With too many parameters for one matrix, each item's own information stands in. That takes abilities as
    known, and so errs towards accepting.
    """
    data = marginal.data
    groups, weights = group_numbers(data, plain.group_names), person_weights(data)
    sheets = marginal.patterns(groups, weights)
    here = Evaluation.of(marginal.table(plain.grid), sheets)
    gradients = here.gradient[:, None]
    if clusters is not None:
        gradients = np.hstack([gradients, _cluster_gradients(here, sheets, clusters).T])
    blocks, free = here.information[1:], marginal.pattern.free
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


def _cluster_gradients(here: Evaluation, sheets: PackedPatterns, clusters: Ints) -> Floats:
    """Clusters by parameters."""
    totals = gradient_totals(here, sheets, np.zeros_like(here.gradient))
    sums = np.zeros((clusters.max() + 1, len(here.gradient)))
    for persons in np.array_split(np.argsort(clusters, kind="stable"), len(clusters) // BATCH + 1):
        present, owners = np.unique(clusters[persons], return_inverse=True)
        sums[present] += totals(persons, owners, sheets.weights[persons])
    return sums


def _expected_information(plain: Fit, marginal: MarginalModel, groups: Ints, weights: Floats) -> Floats:
    """From sheets drawn from the model, with the groups and blanks of the real ones.

    The real sheets' own information is so noisy in a class that the test would reject far too often.
    """
    rng, size = np.random.default_rng(0), len(marginal.pattern.free)
    n_sheets = SHEETS + SHEETS_A_PARAMETER * size
    who = np.searchsorted(weights.cumsum(), (np.arange(n_sheets) + 0.5) * weights.sum() / n_sheets)
    mean, log_sd = (plain.parameters[name][groups[who], 0] for name in (population.MEAN, population.LOG_SD))
    cells = draw_answers(plain.measurement, plain.parameters, rng.normal(mean, np.exp(log_sd)), rng).cells
    real = marginal.data.take(who)
    cells[real.cells < 0] = Cell.NOT_ADMINISTERED
    drawn = replace(marginal, data=Responses(plain.test, cells, real.persons))
    sheets = drawn.patterns(groups[who])
    matrix = information(Evaluation.of(drawn.table(plain.grid), sheets), sheets, observed=False)
    # Each parameter that is regressed out uses up one sheet.
    return np.asarray(matrix * weights.sum() / (n_sheets - size))


def _ridged(matrices: Floats) -> Floats:
    """The ridge is for parameters that no answer informs, and for rounding."""
    return np.asarray(matrices + np.eye(matrices.shape[2]) * (RIDGE + ROUNDING * matrices))
