"""Lagrange multiplier (score) tests of the plain model against a slope for each item."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import chdtrc

from nedelsky.analysis.checks.refit import sheets_to_test
from nedelsky.arrays import Floats, Ints
from nedelsky.classical.tally import tally
from nedelsky.data import Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.fitting.adaptive import is_adaptive
from nedelsky.fitting.groups import person_weights
from nedelsky.fitting.result import Fit, model_of
from nedelsky.inference.clusters import DesignEffect, tested_clusters
from nedelsky.inference.sampling import counted_sheets
from nedelsky.inference.slope_scores import slope_scores
from nedelsky.significance import LEVEL, critical, holm, verdicts
from nedelsky.threads import serial_blas

# A test that would probably miss a `slope_ratio` this far from 1, as a flat item has, clears no item.
GROSS = 1.0


@dataclass(frozen=True, eq=False)
class SlopeTests:
    """What `nedelsky.slope_tests` found. A figure that is undefined is null.

    Attributes:
        items: For each item, the test that its slope is the common one. `unequal` is null where there was
            no test, or one too weak to clear the item.
        overall: One row: the test that all the items have the common slope.
    """

    items: pl.DataFrame
    overall: pl.DataFrame

    def tables(self) -> dict[str, pl.DataFrame]:
        """Gather the tables for writing.

        Returns:
            Each table, under the stem of its file's name.
        """
        return {"fit_slopes": self.items, "fit_slopes_overall": self.overall}


@serial_blas()
def slope_tests(source: Responses | Fit) -> SlopeTests:
    """Test `nedelsky` against `nedelsky-slope` or, if every item came already scored, `rasch` against `2pl`.

    Args:
        source: The sheets, or a fit of any model that holds them.

    Returns:
        The tables `items`, with a test for each item, and `overall`, with one test of them all. An item with
        several marks is not tested, and its figures are null.

    Example:
        >>> import nedelsky as nd
        >>> slope_tests(nd.simulate(1000, 20, seed=1).responses).overall["p"].item() < 0.001
        True
    """
    data = counted_sheets(sheets_to_test(source))
    weights, clusters = person_weights(data), tested_clusters(data)
    scored_model = model_of(source).scored_model if isinstance(source, Fit) else None
    scores, variance, whitened, unit = slope_scores(data, clusters, scored_model)

    # Unequal weights multiply the variance of a score by this factor (Kish).
    weighting_effect, df = weights @ weights / weights.sum(), max(np.isfinite(variance).sum() - 1, 0)
    z, errors = scores[0] / np.sqrt(weighting_effect * variance), np.sqrt(weighting_effect / variance) / unit
    chi_square = np.array([whitened[0] @ whitened[0] / weighting_effect if df else np.nan])
    p, overall_p = chdtrc(1, z**2), chdtrc(df, chi_square)
    if clusters is not None:
        sizes = _cluster_sizes(data, clusters, weights)
        effect = DesignEffect.of(scores[1:].T[..., None], sizes, weighting_effect * variance)
        p, z, errors = effect.p(p, z**2), z / np.sqrt(effect.inflation), errors * np.sqrt(effect.inflation)
        effect = DesignEffect.of(whitened[None, 1:], sizes.sum(0)[None], weighting_effect * df)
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
