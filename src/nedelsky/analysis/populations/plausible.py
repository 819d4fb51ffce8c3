"""Plausible values: draws of each person's ability, for describing populations and never individuals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nedelsky import progress
from nedelsky.analysis.populations.direct import Point
from nedelsky.analysis.populations.pooling import pool
from nedelsky.analysis.populations.regression import Regression, regress
from nedelsky.analysis.sampling import Sample, ratio
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.engine.grid import Axis
from nedelsky.errors import InputError, choose
from nedelsky.fitting.groups import sorted_labels
from nedelsky.fitting.result import Fit
from nedelsky.fitting.survey import Survey
from nedelsky.threads import serial_blas


@dataclass(frozen=True, eq=False, repr=False)
class PlausibleValues:
    """`values` is persons by draws, on the scale of the scores, and is conditioned on `regression`."""

    values: Floats
    regression: Regression

    @property
    def table(self) -> pl.DataFrame:
        """The columns of `data.persons`, then `pv1`, `pv2` and so on."""
        draws = {f"pv{number}": column for number, column in enumerate(self.values.T, start=1)}
        return self.regression.data.persons.with_columns(**draws)

    def means(self, by: str | ArrayLike | None = None) -> pl.DataFrame:
        """Pooled means and SDs, with errors that follow the data's weights, clusters and replicates.

        Args:
            by: A column of `data.persons` or a covariate, or one value a person. Differences by anything on
                which the values were not conditioned come out too small.
        """
        data = self.regression.data
        column = _column(data, by)
        labels = sorted_labels(column)
        levels = column.replace_strict(labels, range(len(labels)), return_dtype=pl.Int64).to_numpy()
        survey, sample = Survey.of(data, replication=self.regression.replication), Sample.of(data, levels)
        analyses = [_analysis(draw, sample, survey) for draw in self.values.T]
        estimates, variances = (np.array(each) for each in zip(*analyses, strict=True))
        pooled = pool(estimates, variances, _freedom(sample, survey))
        columns = {
            f"{name}{suffix}": figure[row]
            for row, name in enumerate(("mean", "sd"))
            for suffix, figure in (("", pooled.estimate), ("_se", pooled.se), ("_df", pooled.df))
        }
        table = pl.DataFrame({"n": np.bincount(levels), **columns}, nan_to_null=True)
        return table if by is None else table.insert_column(0, labels.alias(_free_name(column.name, table)))


@serial_blas()
def plausible_values(source: Fit | Regression, n: int = 10, *, seed: int = 0) -> PlausibleValues:
    """Draw `n` abilities for everyone from their posterior, given their sheet, group and covariates.

    Args:
        source: A fit, or its regression. For other sheets, pass `regress(fit, data)`.

    Example:
        >>> import nedelsky as nd
        >>> fit = nd.fit(nd.simulate(500, 20, seed=1, gap=0.5).responses)
        >>> plausible_values(fit, 2, seed=1).table.columns
        ['id', 'group', 'pv1', 'pv2']
    """
    if n < 1 or seed < 0:
        raise InputError("Plausible values need a number of draws of 1 or more, and a seed of 0 or more.")
    regression = source if isinstance(source, Regression) else regress(source, se=False)
    draws = np.vstack(list(_draws(regression.point, n, np.random.default_rng(seed))))
    return PlausibleValues(regression.fit.scale * draws, regression)


def _draws(point: Point, n: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Each draw has its own regression parameters, so that pooling counts their uncertainty too."""
    model, grid = point.model, point.grid
    steps = np.zeros((n, len(point.x)))
    root = np.linalg.cholesky(point.local[1].matrix[np.ix_(model.free, model.free)])
    steps[:, model.free] = rng.standard_normal((n, len(root))) @ root.T
    parameters, chances = [model.moved(point.x, step) for step in steps], rng.random((n, len(model.groups)))
    features = model.features(grid.nodes[: model.n_traits])

    def draw(persons: slice, _: Floats, likelihoods: Floats) -> Floats:
        posteriors = (likelihoods * model.densities(x, persons, features) for x in parameters)
        margins = np.array([each.reshape(-1, *grid.shape).sum(1) for each in posteriors])
        return _quantiles(margins, grid.theta, chances[:, persons]).T

    done = 0
    for batch in point.problem.each_batch(grid, draw):
        yield batch
        progress.report("Plausible values", (done := done + len(batch)) / len(model.groups))


def _quantiles(masses: Floats, axis: Axis, chances: Floats) -> Floats:
    """Spread each node's mass evenly over its cell, then shrink away the variance that this adds."""
    sums = np.vstack([np.tri(axis.size + 1, axis.size, -1), axis.nodes, axis.nodes**2]) @ masses.mT
    below, whole = sums[:, :-2], sums[:, -3]
    mean, target = sums[:, -2] / whole, chances * whole
    variance = (sums[:, -1] / whole - mean**2).clip(0)
    node = (below[:, 1:-1] <= target[:, None]).sum(1, keepdims=True, dtype=np.int16)
    low, high = (np.take_along_axis(below, node + side, 1)[:, 0] for side in (0, 1))
    values = axis.nodes[node[:, 0]] + axis.step * ((target - low) / (high - low) - 0.5)
    return np.asarray(mean + (values - mean) * np.sqrt(variance / (variance + axis.step**2 / 12)))


def _column(data: Responses, by: str | ArrayLike | None) -> pl.Series:
    if isinstance(by, str):
        known = {c.name: c for frame in (data.persons, data.covariates) if frame is not None for c in frame}
        return known[choose("column", by, known)]
    values = np.zeros(data.n_persons) if by is None else np.asarray(by)
    column = pl.Series("by", values.tolist() if values.ndim == 1 else [], strict=False)
    if len(column) != data.n_persons or column.has_nulls() or (values != values).any():
        raise InputError(f"by needs a column's name, or a value for each of {data.n_persons:,} people.")
    return column


def _free_name(name: str, table: pl.DataFrame) -> str:
    return "by" if name in table.columns else name


def _moments(values: Floats, levels: Ints, weights: Floats) -> Floats:
    """Each level's mean, and its SD."""
    sizes = np.bincount(levels, weights)
    mean = ratio(np.bincount(levels, weights * values), sizes)
    return np.array(
        [mean, np.sqrt(ratio(np.bincount(levels, weights * (values - mean[levels]) ** 2), sizes))]
    )


def _analysis(values: Floats, sample: Sample, survey: Survey) -> tuple[Floats, Floats]:
    """One draw's `_moments`, and their sampling variances."""
    levels = sample.groups
    moments = _moments(values, levels, sample.weights)
    if survey.replicates:
        others = (_moments(values, levels, weights) for weights in survey.replicates)
        return moments, np.square(survey.replicates.departures(moments, others)).sum(0)
    (mean, sd), sizes = moments[:, levels], np.bincount(levels, sample.weights)[levels]
    influences = ratio(values - mean, sizes), ratio((values - mean) ** 2 - sd**2, 2 * sd * sizes)
    return moments, np.square([sample.errors(influence) for influence in influences])


def _freedom(sample: Sample, survey: Survey) -> Floats:
    """One less than each level's number of independent draws."""
    first = np.unique(np.where(sample.weights > 0, sample.units, -1), return_index=True)[1]
    draws = np.bincount(sample.groups[first], sample.weights[first] > 0, sample.groups.max() + 1)
    return np.asarray(np.minimum(draws, survey.replicates.count if survey.replicates else np.inf) - 1).clip(1)
