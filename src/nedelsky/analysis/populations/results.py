"""The table that a survey publishes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nedelsky.analysis.populations.plausible import Breakdown, PlausibleValues, plausible_values
from nedelsky.analysis.populations.statistics import PERCENTILES, Statistics
from nedelsky.errors import InputError
from nedelsky.fitting.result import Fit
from nedelsky.inference.regression.predictors import MOST_CATEGORIES
from nedelsky.threads import serial_blas

# Proficiency levels that all lie this many SDs from the mean were meant for another scale.
OFF_SCALE = 10


@dataclass(frozen=True, eq=False)
class SurveyResults:
    """What `survey_results` found.

    Attributes:
        estimates: A row for each `trait`, column (`by`), `category` and `statistic`: `n`, `estimate`,
            `estimate_se` and `df`. The rows for everyone have no `by`.
        differences: The same for each category less the one in `reference`. None with nothing to compare.
    """

    estimates: pl.DataFrame
    differences: pl.DataFrame | None

    def tables(self) -> dict[str, pl.DataFrame | None]:
        """The tables, as `analyze` writes them.

        Returns:
            Each under the name of its file.
        """
        return {"survey_estimates": self.estimates, "survey_differences": self.differences}


@serial_blas()
def survey_results(
    source: Fit | PlausibleValues,
    by: str | Sequence[str] = (),
    *,
    levels: str | Sequence[float] = (),
    percentiles: Sequence[float] = PERCENTILES,
) -> SurveyResults:
    """Means, SDs, percentiles, shares at proficiency levels and differences, overall and by topic.

    Each error follows the sample's weights, clusters and replicates, and includes that of measurement.

    Args:
        source: Plausible values, or a fit from which to draw ten.
        by: The covariates whose categories are to be described and compared. Any groups always are.
        levels: The score at which each proficiency level begins, on the reporting scale.
        percentiles: Which to give, between 0 and 100.

    Returns:
        The tables `estimates` and `differences`.

    Example:
        >>> import nedelsky as nd
        >>> fit = nd.fit(nd.simulate(500, 20, seed=1, gap=0.5).responses)
        >>> survey_results(fit, levels=[1], percentiles=[50]).differences["statistic"].to_list()
        ['mean', 'sd', 'percentile_50', 'reaching_1', 'below_1']
    """
    statistics = Statistics.of(percentiles, levels)
    values = source if isinstance(source, PlausibleValues) else plausible_values(source)
    centre, sd = np.nanmean(values.values), np.nanstd(values.values)
    if statistics.cuts and np.abs(np.array(statistics.cuts) - centre).min() > OFF_SCALE * sd:
        raise InputError(
            f"Abilities have mean {centre:.3g} and SD {sd:.3g}, so `levels` seem to be on another scale. "
            "Set the reporting scale with `scale`."
        )
    groups = ["group"] if "group" in values.regression.data.persons else []
    estimates, differences = [], []
    for name in (None, *dict.fromkeys([*groups, *([by] if isinstance(by, str) else by)])):
        breakdown = Breakdown.of(values, name)
        if name != "group" and len(breakdown.labels) > MOST_CATEGORIES:
            raise InputError(
                f"`by` needs categories, and {name} has {len(breakdown.labels):,} values. Merge them into "
                f"{MOST_CATEGORIES} or fewer."
            )
        estimates.append(_table(breakdown, name, statistics, None))
        if len(breakdown.labels) > 1:
            differences.append(_table(breakdown, name, statistics, breakdown.reference))
    return SurveyResults(pl.concat(estimates), pl.concat(differences) if differences else None)


def _table(
    breakdown: Breakdown, by: str | None, statistics: Statistics, reference: int | None
) -> pl.DataFrame:
    labels, names = breakdown.labels.cast(pl.String), np.array(statistics.names)
    if breakdown.labels.dtype.is_float():
        labels = labels.str.strip_suffix(".0")
    category, statistic = np.indices((len(labels), len(names))).reshape(2, -1)
    moments, tables = breakdown.moments(statistics, reference), []
    for trait, values in breakdown.values.traits.items():
        pooled = moments.pooled(values)
        columns = {
            "trait": trait,
            "by": pl.Series([by] * len(category), dtype=pl.String),
            "category": labels.gather(category) if by else labels.clear(len(category)),
            **({} if reference is None else {"reference": labels[reference]}),
            "n": breakdown.sizes[category],
            "statistic": names[statistic],
            "estimate": pooled.estimate.T.ravel(),
            "estimate_se": pooled.se.T.ravel(),
            "df": pooled.df.T.ravel(),
        }
        tables.append(pl.DataFrame(columns, nan_to_null=True).filter(category != reference))
    return pl.concat(tables)
