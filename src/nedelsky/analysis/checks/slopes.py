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
from nedelsky.data import Cell, Responses
from nedelsky.engine.arrow import RIDGE
from nedelsky.engine.information import information
from nedelsky.engine.likelihood import Evaluation
from nedelsky.fitting.fit import fit as fit_model
from nedelsky.fitting.groups import group_numbers, person_weights
from nedelsky.fitting.result import Fit
from nedelsky.fitting.structure import Structure
from nedelsky.fitting.uncertainty import DENSE_LIMIT
from nedelsky.missing import RULES
from nedelsky.models import MODELS
from nedelsky.models.bank import Bank
from nedelsky.significance import LEVEL, holm
from nedelsky.simulation.draws import draw_answers
from nedelsky.threads import serial_blas

# The expected information is that of this many simulated sheets, and this many more for each parameter.
SHEETS, SHEETS_A_PARAMETER = 10_000, 5
# The information of a slope that cannot be tested, as a share of the largest.
UNTESTABLE = 1e-5
# The relative error of a sum in single precision.
ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class SlopeTests:
    """A figure that is undefined is null.

    Attributes:
        items: For each item, the test that its slope is the common one.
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

    Example:
        >>> import nedelsky as nd
        >>> slope_tests(nd.simulate(1000, 20, seed=1).responses).overall["p"].item() < 0.001
        True
    """
    data = sheets_of(source)
    plain = fit_model(
        data, "rasch" if all(item.scored for item in data.items) else "nedelsky", "ignore", se=False
    )
    structure, slopes, unit = _sloped(plain, data)
    score, own, common = np.zeros((3, structure.layout.size))
    chi_square = 0.0
    for index, scores, matrices in _efficient(plain, structure, slopes):
        score[index], own[index], common[index] = scores, np.einsum("bpp->bp", matrices), matrices.sum(2)
        chi_square += np.vdot(scores, _solve(matrices, scores[..., None]))
    # Moving every slope alike only stretches the scale of ability.
    share = common / common.sum()
    chi_square -= score.sum() ** 2 / common.sum()
    score, variance = (score - share * score.sum())[slopes], (own - share * common)[slopes]
    variance = np.where((slopes >= 0) & (variance > UNTESTABLE * own.max() + RIDGE), variance, np.nan)

    weights = person_weights(data)
    design_effect, df = weights @ weights / weights.sum(), max(np.isfinite(variance).sum() - 1, 0)
    z = score / np.sqrt(design_effect * variance)
    p = chdtrc(1, z**2)
    items = {
        "item": [item.name for item in data.items],
        "slope_ratio": 1 + score / variance / unit,
        "slope_ratio_se": np.sqrt(design_effect / variance) / unit,
        "z": z,
        "p": p,
        "p_adjusted": holm(p),
        "unequal": holm(p) < LEVEL,
    }
    chi_square = max(chi_square, 0.0) / design_effect if df else np.nan
    overall = {"chi_square": np.array([chi_square]), "df": [df], "p": np.array([chdtrc(df, chi_square)])}
    return SlopeTests(pl.DataFrame(items, nan_to_null=True), pl.DataFrame(overall, nan_to_null=True))


def _sloped(plain: Fit, data: Responses) -> tuple[Structure, Ints, float]:
    """The sloped model at the plain one's estimates.

    With it come each item's slope's position, or -1, and the change there that doubles it, to first order.
    """
    if plain.model == "rasch":
        model, name, value, unit = "2pl", "slope", plain.scale, plain.scale
    else:
        model, name, value, unit = "nedelsky-slope", "log_slope", np.log(plain.scale), 1.0
    bank = Bank(MODELS[model], data.items)
    parameters = bank.start(np.zeros_like(bank.slots))
    parameters |= {each: plain.parameters[each] for each in (*bank.owned, *population.NAMES) if each != name}
    parameters[name] = np.where(np.isnan(parameters[name]), np.nan, value)
    structure = Structure(bank, RULES["ignore"], data, parameters)
    return structure, structure.layout.positions[name], unit


def _efficient(plain: Fit, structure: Structure, slopes: Ints) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Blocks of slopes: their positions, and their scores and information given the other parameters.

    With too many parameters for one matrix, each item's own information stands in. That takes abilities as
    known, and so errs towards accepting.
    """
    data = structure.data
    groups, weights = group_numbers(data, plain.group_names), person_weights(data)
    here = Evaluation.of(structure.table(plain.grid), structure.sheets(groups, weights))
    blocks, free = here.information[1:], structure.pattern.free
    if len(free) <= DENSE_LIMIT:
        blocks = [
            (free[None], _expected_information(plain, structure, groups, weights)[np.ix_(free, free)][None])
        ]
    for index, matrices in blocks:
        tested, scores = np.isin(index[0], slopes), here.gradient[index]
        across = matrices[:, ~tested][..., tested]
        lean = _solve(matrices[:, ~tested][..., ~tested], across)
        yield (
            index[:, tested],
            scores[:, tested] - np.einsum("bn,bnt->bt", scores[:, ~tested], lean),
            matrices[:, tested][..., tested] - across.mT @ lean,
        )


def _expected_information(plain: Fit, structure: Structure, groups: Ints, weights: Floats) -> Floats:
    """From sheets drawn from the model, with the groups and blanks of the real ones.

    The real sheets' own information is so noisy in a class that the test would reject far too often.
    """
    rng, size = np.random.default_rng(0), len(structure.pattern.free)
    n_sheets = SHEETS + SHEETS_A_PARAMETER * size
    who = np.searchsorted(weights.cumsum(), (np.arange(n_sheets) + 0.5) * weights.sum() / n_sheets)
    mean, log_sd = (plain.parameters[name][groups[who], 0] for name in (population.MEAN, population.LOG_SD))
    cells = draw_answers(plain.bank, plain.parameters, rng.normal(mean, np.exp(log_sd)), rng).cells
    real = structure.data.take(who)
    cells[real.cells < 0] = Cell.NOT_ADMINISTERED
    drawn = replace(structure, data=Responses(plain.test, cells, real.persons))
    sheets = drawn.sheets(groups[who])
    matrix = information(Evaluation.of(drawn.table(plain.grid), sheets), sheets, observed=False)
    # Each parameter that is regressed out uses up one sheet.
    return np.asarray(matrix * weights.sum() / (n_sheets - size))


def _solve(matrices: Floats, right: Floats) -> Floats:
    """The ridge is for parameters that no answer informs, and for rounding."""
    return np.linalg.solve(matrices + np.eye(matrices.shape[2]) * (RIDGE + ROUNDING * matrices), right)
