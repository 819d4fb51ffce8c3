"""Plausible values: draws of each person's ability, for describing populations and never individuals."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nedelsky.analysis.populations.moments import Moments
from nedelsky.analysis.populations.regression import Regression, regress, regress_topics, trait_of
from nedelsky.analysis.populations.statistics import Statistics
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Responses
from nedelsky.errors import InputError, choose
from nedelsky.fitting.groups import effective_sizes, sorted_labels
from nedelsky.fitting.replication import columns_of
from nedelsky.fitting.result import Fit, model_of, reporting_scale
from nedelsky.fitting.survey import FEW, Survey
from nedelsky.fitting.topics.model import topic_names
from nedelsky.inference.regression.clusters import clusters_of
from nedelsky.inference.regression.conditioning import Conditioning
from nedelsky.inference.regression.draws import conditioned, draw
from nedelsky.inference.regression.estimands import TRAITS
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
        topics: For each topic, persons by draws. The topics of one draw are drawn together.
        table: The same values, beside the people's columns.
    """

    values: Floats
    regression: Regression
    seed: int = 0
    topics: Mapping[str, Floats] = field(default_factory=dict)

    @property
    def traits(self) -> dict[str, Floats]:
        """The overall values and the topics', under their names in a column `trait`."""
        return {TRAITS[0]: self.values} | {trait_of(name): each for name, each in self.topics.items()}

    @property
    def table(self) -> pl.DataFrame:
        """`data.persons` and the covariates, then the runs that begin `pv1`, `pv1_<topic>`, `replicate1`."""
        data = self.regression.data
        arrays = {("pv", ""): self.values} | {("pv", f"_{name}"): each for name, each in self.topics.items()}
        if (replicates := columns_of(data, self.regression.replication or "")) is not None:
            arrays["replicate", ""] = replicates
        numbers = pl.DataFrame(
            pl.Series(f"{stem}{number}{suffix}", column, nan_to_null=True)
            for (stem, suffix), array in arrays.items()
            for number, column in enumerate(array.T, start=1)
        )
        taken = {*data.persons.columns, *numbers.columns}
        covariates = () if data.covariates is None else data.covariates
        renamed = (
            each.alias(f"{each.name}_covariate") if each.name in taken else each for each in covariates
        )
        return data.persons.with_columns(*renamed, *numbers)

    def means(self, by: str | ArrayLike | None = None, *, topic: str | None = None) -> pl.DataFrame:
        """Pooled means and SDs, with errors that follow the data's weights, clusters and replicates.

        Args:
            by: A column of `data.persons` or a covariate, or one value a person. If the values were not
                conditioned on it they would understate its differences, so new ones are drawn that are.
            topic: The topic to describe. The default is the overall ability.

        Returns:
            A row for each level of `by`: `n`, and `mean` and `sd`, each with `_se` and `_df`. They are null
            for a level that has people who are not on the scale.
        """
        return self._pooled(by, topic, against_reference=False)

    def differences(self, by: str | ArrayLike, *, topic: str | None = None) -> pl.DataFrame:
        """Each level's mean and SD less the first level's, or for the groups less the reference group's.

        The errors allow for the clusters and replicates that two levels share, as those of `means` cannot.

        Args:
            by, topic: As for `means`.

        Returns:
            The columns of `means`, with a row for each of the other levels.
        """
        return self._pooled(by, topic, against_reference=True)

    @serial_blas()
    def _pooled(
        self, by: str | ArrayLike | None, topic: str | None, *, against_reference: bool
    ) -> pl.DataFrame:
        if topic is not None and not self.topics:
            raise InputError("The fit has no topics. Give its key a column topic, with 2 to 12 of them.")
        topic = None if topic is None else choose("topic", topic, self.topics)
        breakdown = Breakdown.of(self if topic else replace(self, topics={}), by)
        reference, drawn = breakdown.reference if against_reference else None, breakdown.values
        pooled = breakdown.moments(Statistics(), reference).pooled(
            drawn.topics[topic] if topic else drawn.values
        )
        columns = {
            f"{name}{suffix}": figure[row]
            for row, name in enumerate(Statistics().names)
            for suffix, figure in (("", pooled.estimate), ("_se", pooled.se), ("_df", pooled.df))
        }
        table, labels = pl.DataFrame({"n": breakdown.sizes, **columns}, nan_to_null=True), breakdown.labels
        if by is not None:
            table.insert_column(0, labels.alias("by") if labels.name in table.columns else labels)
        return table.filter(np.arange(len(table)) != reference)


@dataclass(frozen=True, eq=False)
class Breakdown:
    """The people by the `labels` of a column: each one's level, and `values` that are conditioned on it."""

    labels: pl.Series
    levels: Ints
    values: PlausibleValues
    survey: Survey

    @classmethod
    def of(cls, values: PlausibleValues, by: str | ArrayLike | None) -> Breakdown:
        regression = values.regression
        column = _column(regression.data, by)
        labels = sorted_labels(column)
        levels = column.replace_strict(labels, range(len(labels)), return_dtype=pl.Int64).to_numpy()
        if regression.linkage.separates(levels):
            raise InputError(
                f"People who differ in {column.name} have no items in common, so abler people cannot be told "
                "from easier items. To compare them, give them some of the same items."
            )
        if model := _also_conditioned(regression, column, levels):
            values = _draw(
                regression, model, values.values.shape[1], values.seed, by_topic=bool(values.topics)
            )
        if regression.topics and values.topics:
            unseen = zip(values.topics.items(), regression.topics.unseen(levels)[levels].T, strict=True)
            known = {name: np.where(is_unseen[:, None], np.nan, each) for (name, each), is_unseen in unseen}
            values = replace(values, topics=known)
        return cls(labels, levels, values, Survey.of(regression.data, replication=regression.replication))

    @property
    def reference(self) -> int:
        return self.values.regression.linkage.reference if self.labels.name == "group" else 0

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.levels, self.survey.enrolled).astype(int)

    def moments(self, statistics: Statistics, reference: int | None) -> Moments:
        counted = ~self.values.regression.linkage.silent[self.survey.groups]
        return Moments(self.survey, self.levels, counted, reference, statistics)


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
    return _draw(regression, regression.point.model, n, seed, by_topic=True)


def _draw(
    regression: Regression, model: Conditioning, n: int, seed: int, *, by_topic: bool
) -> PlausibleValues:
    """`model` is the regression's, or conditions on more."""
    fit, data, groups = regression.fit, regression.data, regression.point.model.groups
    is_on_scale, rng = ~regression.linkage.unknown[groups], random_stream(fit, data, seed)
    clusters, scale = clusters_of(data), reporting_scale(fit)

    def reported(values: Floats, is_known: Bools) -> Floats:
        return np.where(is_known[:, None], scale.location(model_of(fit).scale * values), np.nan)

    point = conditioned(regression.point, model, clusters, is_on_scale)
    values = PlausibleValues(reported(draw(point, clusters, n, rng), is_on_scale), regression, seed)
    topics = regression.topics if by_topic else None
    if topics and point is not regression.point:
        topics = regress_topics(fit, data, point)
    if not topics:
        return values
    drawn = topics.draw(Survey.of(data, se=False), clusters, n, rng)
    by_name = map(reported, drawn, is_on_scale & ~topics.unseen(groups)[groups].T, strict=True)
    return replace(values, topics=dict(zip(topic_names(model_of(fit).test), by_name, strict=True)))


def _column(data: Responses, by: str | ArrayLike | None) -> pl.Series:
    if isinstance(by, str):
        known = {c.name: c for frame in (data.persons, data.covariates) if frame is not None for c in frame}
        spelt = {name.casefold(): name for name in known}
        by = by if by in known else spelt.get(by.casefold(), by)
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
    covariates = [] if data.covariates is None else list(data.covariates.drop(model.predictors.reduced))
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
