"""Plausible values: draws of each person's ability, for describing populations and never individuals."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nedelsky.analysis.populations.moments import Moments
from nedelsky.analysis.populations.pooling import pool
from nedelsky.analysis.populations.regression import Regression, regress
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.errors import InputError, choose
from nedelsky.fitting.groups import effective_sizes, sorted_labels
from nedelsky.fitting.result import Fit, model_of
from nedelsky.fitting.survey import FEW, Survey
from nedelsky.inference.regression.clusters import clusters_of
from nedelsky.inference.regression.conditioning import Conditioning
from nedelsky.inference.regression.draws import draw
from nedelsky.inference.regression.fingerprints import random_stream
from nedelsky.inference.regression.predictors import MOST_CATEGORIES, dummies
from nedelsky.threads import serial_blas


@dataclass(frozen=True, eq=False, repr=False)
class PlausibleValues:
    """What `plausible_values` drew.

    Attributes:
        values: Persons by draws, on the scale of the scores. NaN for a group that is not on that scale.
        regression: What they are conditioned on, besides any clusters. Its notes apply to them.
        seed: The seed from which they were drawn.
        table: The same values, beside the people's columns.
    """

    values: Floats
    regression: Regression
    seed: int = 0

    @property
    def table(self) -> pl.DataFrame:
        """The columns of `data.persons`, then `pv1`, `pv2` and so on."""
        names = (f"pv{number + 1}" for number in range(self.values.shape[1]))
        draws = (pl.Series(*each, nan_to_null=True) for each in zip(names, self.values.T, strict=True))
        return self.regression.data.persons.with_columns(draws)

    def means(self, by: str | ArrayLike | None = None) -> pl.DataFrame:
        """Pooled means and SDs, with errors that follow the data's weights, clusters and replicates.

        Args:
            by: A column of `data.persons` or a covariate, or one value a person. If the values were not
                conditioned on it they would understate its differences, so new ones are drawn that are.

        Returns:
            A row for each level of `by`: `n`, and `mean` and `sd`, each with `_se` and `_df`. They are null
            for a level that has people who are not on the scale.
        """
        return self._pooled(by, against_reference=False)

    def differences(self, by: str | ArrayLike) -> pl.DataFrame:
        """Each level's mean and SD less the first level's, or for the groups less the reference group's.

        The errors allow for the clusters and replicates that two levels share, as those of `means` cannot.

        Args:
            by: As for `means`.

        Returns:
            The columns of `means`, with a row for each of the other levels.
        """
        return self._pooled(by, against_reference=True)

    @serial_blas()
    def _pooled(self, by: str | ArrayLike | None, *, against_reference: bool) -> pl.DataFrame:
        regression, data, linkage = self.regression, self.regression.data, self.regression.linkage
        column = _column(data, by)
        labels = sorted_labels(column)
        levels = column.replace_strict(labels, range(len(labels)), return_dtype=pl.Int64).to_numpy()
        if linkage.separates(levels):
            raise InputError(
                f"People who differ in {column.name} have no items in common, so abler people cannot be told "
                "from easier items. To compare them, give them some of the same items."
            )
        values = self.values
        if model := _also_conditioned(regression, column, levels):
            values = _draw(regression, model, values.shape[1], self.seed)

        survey = Survey.of(data, replication=regression.replication)
        reference = (linkage.reference if column.name == "group" else 0) if against_reference else None
        moments = Moments(survey, levels, ~linkage.silent[survey.groups], reference)
        estimates, variances = (np.array(each) for each in zip(*map(moments.of, values.T), strict=True))
        pooled = pool(estimates, variances)
        # Satterthwaite's sum of the two parts (Johnson and Rust, 1992). Barnard and Rubin's form would take
        # the errors of measurement to be as few as the clusters.
        freedom = 1 / (1 / pooled.df + (1 - pooled.missing_share) ** 2 / moments.freedom)
        pooled = pooled._replace(df=np.minimum(freedom, moments.freedom))
        columns = {
            f"{name}{suffix}": figure[row]
            for row, name in enumerate(("mean", "sd"))
            for suffix, figure in (("", pooled.estimate), ("_se", pooled.se), ("_df", pooled.df))
        }
        sizes = np.bincount(levels, survey.enrolled).astype(int)
        table = pl.DataFrame({"n": sizes, **columns}, nan_to_null=True)
        if by is not None:
            table.insert_column(0, labels.alias("by" if column.name in table.columns else column.name))
        return table.filter(np.arange(len(table)) != reference)


@serial_blas()
def plausible_values(source: Fit | Regression, n: int = 10, *, seed: int = 0) -> PlausibleValues:
    """Draw `n` abilities for everyone from their posterior, given their sheet, group, covariates and cluster.

    Args:
        source: A fit, or its regression. For other sheets, pass `regress(fit, data)`.
        n: The number of draws for each person.
        seed: The same seed, model and sheets give the same values. Another model or other sheets give
            independent ones, even with the same seed.

    Returns:
        The values, which can pool their own means and differences.

    Example:
        >>> import nedelsky as nd
        >>> fit = nd.fit(nd.simulate(500, 20, seed=1, gap=0.5).responses)
        >>> plausible_values(fit, 2, seed=1).table.columns
        ['id', 'group', 'pv1', 'pv2']
    """
    if n < 1 or seed < 0:
        raise InputError("Plausible values need a number of draws of 1 or more, and a seed of 0 or more.")
    regression = source if isinstance(source, Regression) else regress(source, se=False)
    return PlausibleValues(_draw(regression, regression.point.model, n, seed), regression, seed)


def _draw(regression: Regression, model: Conditioning, n: int, seed: int) -> Floats:
    """Persons by draws, on the reported scale. `model` is the regression's, or conditions on more."""
    fit, data, point = regression.fit, regression.data, regression.point
    is_on_scale, rng = ~regression.linkage.unknown[point.model.groups], random_stream(fit, data, seed)
    return model_of(fit).scale * draw(point, model, clusters_of(data), is_on_scale, n, rng)


def _column(data: Responses, by: str | ArrayLike | None) -> pl.Series:
    if isinstance(by, str):
        known = {c.name: c for frame in (data.persons, data.covariates) if frame is not None for c in frame}
        return known[choose("column", by, known)]
    values = np.zeros(data.n_persons) if by is None else np.asarray(by)
    column = pl.Series("by", values.tolist() if values.ndim == 1 else [], strict=False)
    if len(column) != data.n_persons:
        raise InputError(f"`by` needs a column's name, or a value for each of {data.n_persons:,} people.")
    return column.fill_nan(None) if column.dtype.is_float() else column


def _also_conditioned(regression: Regression, column: pl.Series, levels: Ints) -> Conditioning | None:
    """The regression's model with the levels of this column in it. None if they are there already."""
    model, data, weights = regression.point.model, regression.data, regression.point.weights
    given = [data.persons[name] for name in ("group", "cluster") if name in data.persons]
    covariates = [] if data.covariates is None else data.covariates.get_columns()
    is_fine = levels.max() >= MOST_CATEGORIES
    # A slope gives each level its own mean only if there are two. Clusters' effects give them shrunken ones.
    if not is_fine:
        covariates = [c for c in covariates if not c.dtype.is_numeric() or c.drop_nulls().n_unique() <= 2]
        given = [each for each in given if each.name == "group"]
    if not levels.any() or any(
        pl.DataFrame({"given": each, "level": levels}).n_unique() == each.n_unique()
        for each in (*given, *covariates)
    ):
        return None

    if is_fine and not column.dtype.is_numeric():
        raise InputError(
            f"{column.name} has {levels.max() + 1:,} levels, and plausible values can be conditioned on "
            f"{MOST_CATEGORIES}. Merge some, or read it as the group or the cluster."
        )
    pairs, cells = np.unique(model.groups * (levels.max() + 1) + levels, return_inverse=True)
    if effective_sizes(cells, weights).min() >= FEW:
        # There are enough people for each level of each group to have its own variance as well as mean.
        group = pairs // (levels.max() + 1)
        return replace(model, groups=cells, means=model.means[group], covariances=model.covariances[group])
    if is_fine:
        numbers = column.cast(pl.Float64).fill_null(strategy="mean").to_numpy()
        terms = numbers[:, None] / numbers.std()
    else:
        terms = dummies(levels)
    is_on_scale = ~regression.linkage.unknown[model.groups]
    return replace(model, predictors=model.predictors.controlling(terms, weights).among(is_on_scale))
